"""What a saved file holds. The names here belong to the format, whatever the code calls things.

    attributes    workbench_format; workbench_sha256, of the record and of every array
    posterior     the draws, as ArviZ holds them
    sample_stats  the sampler's statistics
    workbench     the `ARRAYS` below, and the attribute `record`, in JSON:
        model     spec (`STATED`), encoder (`LEARNT`), groups (a group term's levels), n, dropped,
                  reading (its text; lines skipped; any decimal marks), log_factor, constant, means
        fit       `FIT`
        map       w, beta and tau, or null
        checks    `CHECK` and its parts, for each
        columns (of the table), sampler, seed, versions

The result of `check` has no `model`, `fit`, `map`, `sampler` or `seed`. Its record has instead:
        posterior  `POSTERIOR`; variables, as name and [dimension, labels]; tabulated, the places
                   of the parameters whose CDF is in the arrays `x_<place>` and `z_<place>`
        judged     the variables that the draws hold
NetCDF forbids `/` in the name of a variable or a dimension, so there it is written `∕`.

Format 1 has no result of `check`, no `ByTerm`, `Covariance` or `Learnt`, and nothing in `LATER`.
Its `sample_stats` have nutpie's names.
Each table below maps a name in the file to the attribute, and the argument, that it stands for.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from workbench import basis, priors
from workbench.basis.base import Joined
from workbench.model.normal import ByTerm, Covariance
from workbench.model.parameters import Parameters, Variable
from workbench.model.spec import Spec

type Names = Mapping[str, str]

FORMAT = 2


def _alike(names: str) -> Names:
    return {name: name for name in names.split()}


# What a user states, under its "class" in the file. Nothing else is ever built from a file.
STATED: dict[str, tuple[type, Names]] = {
    "Spec": (Spec, _alike("model target w_prior noise_prior tau_prior errors weights missing")),
    "Linear": (basis.Linear, _alike("intercept")),
    "Polynomial": (basis.Polynomial, _alike("intercept degree")),
    "Gaussian": (basis.Gaussian, _alike("intercept centres width")),
    "Sigmoid": (basis.Sigmoid, _alike("intercept centres width")),
    "Fourier": (basis.Fourier, _alike("intercept harmonics period")),
    "Custom": (basis.Custom, _alike("intercept functions")),  # their names alone
    "Joined": (Joined, _alike("intercept bases")),
    "Normal": (priors.Normal, _alike("mean sd cov centred")),
    "Learnt": (priors.Learnt, _alike("intercept")),
    "Covariance": (Covariance, _alike("names root")),
    "ByTerm": (ByTerm, _alike("names values")),
    "Flat": (priors.Flat, _alike("on")),
    "Known": (priors.Known, _alike("beta")),
    "Gamma": (priors.Gamma, _alike("shape rate")),
    "HalfNormal": (priors.HalfNormal, _alike("sd")),
    "HalfCauchy": (priors.HalfCauchy, _alike("scale")),
    "HalfStudentT": (priors.HalfStudentT, _alike("nu scale")),
    "Exponential": (priors.Exponential, _alike("rate")),
}
LEARNT = {
    "formula": _alike("formula available default_target words states levels fields"),
    "basis": _alike("inputs target terms"),
}
FIT = _alike("rss n rank t_norm")
POSTERIOR = _alike("log_normaliser flat_priors integrated left_out")
CHECK = _alike("name outcome reason slip")
# Beside `table`: the least-squares factors and the rows that the plots show; or a model's rule.
ARRAYS = {
    "fit": {"w_ml": "w", **_alike("R z B")},
    "preview": {
        f"preview_{name}": name for name in ("Phi", "t", "x", "sd", "grid", "grid_Phi", "grid_z")
    },
    "nodes": _alike("weights means sds"),
    "moments": _alike("mean sd"),
}
# What format 1 lacks. A stated thing takes its default for it.
LATER = {
    *("tau_prior", "errors", "weights", "cov", "centred", "slip", "parts", "tau"),
    *("reading", "groups", "log_factor", "constant", "means", "preview_sd", "preview_grid_z"),
}


def stored(thing: object, names: Names) -> dict[str, Any]:
    """An object's attributes, under the file's names."""
    return {key: getattr(thing, attribute) for key, attribute in names.items()}


def arguments(record: Mapping[str, Any], names: Names) -> dict[str, Any]:
    """The reverse of `stored`."""
    return {
        argument: record[key]
        for key, argument in names.items()
        if key in record or key not in LATER
    }


def as_in_file(parameters: Parameters) -> Parameters:
    def allowed(name: str) -> str:
        return name.replace("/", "∕")

    variables = (
        Variable(allowed(v.name), {allowed(dim): along for dim, along in v.coords.items()})
        for v in parameters.variables
    )
    return Parameters(tuple(variables), parameters.names)


def digest(tree: xr.DataTree) -> str:
    found = hashlib.sha256(tree["workbench"].attrs["record"].encode())
    for group in ("posterior", "sample_stats", "workbench"):
        for name in sorted(map(str, tree[group].data_vars)):
            found.update(np.ascontiguousarray(tree[group][name], dtype="<f8").tobytes())
    return found.hexdigest()
