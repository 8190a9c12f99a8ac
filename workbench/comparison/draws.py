"""A user's own draws, read from ArviZ data and put in our order."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from workbench import limits
from workbench.analytic.likelihood import term_order
from workbench.arrays import Array
from workbench.bayes.idata import labelled
from workbench.comparison.estimate import with_intercept
from workbench.data.fitted import Model
from workbench.errors import WorkbenchError, nearest, quoted
from workbench.model.priors import Known

# Loose enough for draws that were kept in float32, or printed to six digits as Stan does.
_SAME_BETA = 1e-4


@dataclass(frozen=True)
class UserDraws:
    """The draws under our names, and what is already seen to be wrong with them."""

    idata: xr.DataTree
    lacks_intercept: bool
    contradiction: str


def read_draws(idata: Any, names: Any, model: Model) -> UserDraws:
    """`names` maps "w" to a variable, a list or a dict by term; "beta" or "sigma" to a variable."""
    posterior = idata if isinstance(idata, xr.Dataset) else getattr(idata, "posterior", None)
    if not isinstance(posterior, xr.Dataset | xr.DataTree):
        raise WorkbenchError(
            "`idata` must be ArviZ data with a `posterior` group, as `pm.sample` gives."
        )
    names = {} if names is None else names
    if not isinstance(names, Mapping) or not set(names) <= {"w", "beta", "sigma"}:
        raise WorkbenchError(
            '`names` must map "w", and "beta" or "sigma", to your variables, as in '
            f'{{"w": "coefs", "sigma": "s"}}. It is {names!r}.'
        )
    variables = _weight_variables(names.get("w"), posterior, model.terms)
    w, lacks_intercept = with_intercept(_weights(posterior, variables, model.terms), model.terms)
    noise = {key: names[key] for key in ("beta", "sigma") if key in names} or {
        key: key for key in ("beta", "sigma") if key in posterior and key not in variables.values()
    }
    betas = {f"`{name}`": _beta(posterior, key, name) for key, name in noise.items()}
    if isinstance(prior := model.spec.noise_prior, Known):
        betas = {"the known β": np.full(w.shape[:2], prior.beta)} | betas
    if not betas:
        raise WorkbenchError(
            'The draws have no `beta` or `sigma`. Name the noise, as in `names={"sigma": "s"}`. '
            f"Their variables are {quoted(posterior.data_vars)}."
        )
    beta, *others = betas.values()
    consistent = all(np.allclose(beta, b, rtol=_SAME_BETA, atol=0, equal_nan=True) for b in others)
    contradiction = "" if consistent else f"{' and '.join(betas).capitalize()} break β = 1/σ²."
    kept = _statistics(getattr(idata, "sample_stats", xr.Dataset()), beta.shape)
    return UserDraws(labelled(w, beta, kept, model.terms), lacks_intercept, contradiction)


def _statistics(stats: Any, shape: tuple[int, ...]) -> dict[str, Array]:
    """The sampler's numbers for each draw."""
    found = {
        str(name): np.array(values.transpose("chain", "draw"))
        for name, values in stats.data_vars.items()
        if set(values.dims) == {"chain", "draw"} and values.dtype.kind in "biuf"
    }
    if any(values.shape != shape for values in found.values()):
        raise WorkbenchError(
            "`posterior` and `sample_stats` hold different draws. Select from both at once, "
            "with `idata.sel(...)`, or pass the posterior alone as a Dataset."
        )
    return found


def _weight_variables(given: Any, posterior: Any, terms: tuple[str, ...]) -> dict[str, str]:
    """The variables that hold the weights, each under the name to match with the terms."""
    if given is None:
        as_terms = "w" not in posterior and all(term in posterior for term in terms)
        given = terms if as_terms else "w"
    if isinstance(given, Mapping):
        for term in set(given) - set(terms):
            raise WorkbenchError(f"The model has no term `{term}`. {nearest(str(term), terms)}")
        return dict(given)
    listed = given if isinstance(given, list | tuple) else [given]
    return {str(name): str(name) for name in listed}


def _weights(posterior: Any, variables: dict[str, str], terms: tuple[str, ...]) -> Array:
    parts, labels = [], []
    for label, name in variables.items():
        variable = _variable(posterior, name)
        parts.append(_values(variable))
        if variable.ndim == 3:
            labels += variable[variable.dims[2]].values.tolist()
        else:
            labels += [label] * parts[-1].shape[2]
    if not parts:
        raise WorkbenchError('`names["w"]` is empty. Name the variables that hold the weights.')
    return np.concatenate(parts, axis=2)[..., term_order(labels, terms)]


def _beta(posterior: Any, key: str, name: str) -> Array:
    values = _values(_variable(posterior, name))
    if values.shape[2] != 1:
        raise WorkbenchError(
            f"`{name}` holds {values.shape[2]} values a draw, so it is not the noise. If it holds "
            f'the weights, say so with `names={{"w": "{name}"}}`.'
        )
    positive = np.where(values[..., 0] > 0, values[..., 0], np.nan)
    with np.errstate(all="ignore"):
        return positive if key == "beta" else positive**-2.0


def _variable(posterior: Any, name: str) -> xr.DataArray:
    if not isinstance(name, str) or name not in posterior.data_vars:
        hint = nearest(str(name), map(str, posterior.data_vars))
        raise WorkbenchError(f"The draws have no variable `{name}`. {hint} Map it with `names`.")
    variable: xr.DataArray = posterior[name]
    if not {"chain", "draw"} <= set(variable.dims) or not variable.size:
        raise WorkbenchError(f"`{name}` must have draws, along the dimensions `chain` and `draw`.")
    limits.whole(f"the size of {name}", variable.size, 1, limits.DRAWN_VALUES)
    return variable.transpose("chain", "draw", ...)


def _values(variable: xr.DataArray) -> Array:
    return np.array(variable, dtype=float).reshape(*variable.shape[:2], -1)
