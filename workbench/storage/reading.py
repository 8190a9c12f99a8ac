"""Open a saved file. Nothing in it is ever run."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench import runtime
from workbench.analytic.exact import Moments
from workbench.analytic.joint.posterior import ModelPosterior, Nodes
from workbench.analytic.joint.tables import Tabulated
from workbench.analytic.learnt.posterior import posterior_of
from workbench.analytic.regression import Point, Regression
from workbench.arrays import Array
from workbench.bayes.idata import from_arviz
from workbench.checks.verdict import Check, Verdict
from workbench.comparison.results import Comparison, ModelCheck
from workbench.data.source import Reading
from workbench.design.basis_encoder import BasisEncoder
from workbench.design.encoder import Encoder
from workbench.design.preview import Preview, numeric_columns
from workbench.errors import WorkbenchError
from workbench.linalg.least_squares import LeastSquares
from workbench.model.parameters import Parameters, Variable, listed
from workbench.model.spec import Spec
from workbench.spelling import INTERCEPT
from workbench.storage import schema
from workbench.storage.schema import FORMAT, arguments

type Functions = Mapping[str, Callable[[Array], Any]]


def load(
    path: str | os.PathLike[str], *, functions: Functions | None = None
) -> Comparison | ModelCheck:
    """Open what the result of `compare` or `check` saved.

    Args:
        functions: A `Custom` basis's functions, by name. Only `predict` needs them.
    """
    tree = _read(path)
    try:
        if schema.digest(tree) != tree.attrs["workbench_sha256"]:
            raise ValueError("its contents do not match their checksum")
        result = _result(tree, functions or {})
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise _damaged(path, error) from None
    if functions and isinstance(result, Comparison):
        _check_functions(result.exact.regression, result.preview)
    return result


def _read(path: str | os.PathLike[str]) -> xr.DataTree:
    runtime.load("h5netcdf")
    file = Path(path).expanduser()
    if not file.is_file():
        raise WorkbenchError(f"There is no file {path}. Check the path.")
    try:
        tree = xr.load_datatree(file, engine="h5netcdf")
    except Exception as error:  # HDF5 raises errors of many kinds on damage
        raise _damaged(path, error) from None
    found = tree.attrs.get("workbench_format")
    if not isinstance(found, int | np.integer):
        raise WorkbenchError(
            f"{path} was not written by `Comparison.save`. If it holds ArviZ draws, open it with "
            "`xarray.load_datatree`, and judge it with `compare(..., idata=...)`."
        )
    if found > FORMAT:
        raise WorkbenchError(
            f"{path} has format version {found}, newer than the {FORMAT} that this release reads. "
            "Upgrade workbench."
        )
    return tree


def _damaged(path: str | os.PathLike[str], error: Exception) -> WorkbenchError:
    return WorkbenchError(
        f"{path} is damaged, or is no saved comparison ({error}). Restore it from a copy, or run "
        "`compare` and save again."
    )


def _result(tree: xr.DataTree, functions: Functions) -> Comparison | ModelCheck:
    record = json.loads(tree["workbench"].attrs["record"])
    arrays = {str(name): a.values for name, a in tree["workbench"].data_vars.items()}

    def judged(parameters: Parameters) -> dict[str, Any]:
        draws = from_arviz(tree, schema.as_in_file(parameters))
        return {
            "draws": replace(draws, parameters=parameters),
            "table": pd.DataFrame(arrays["table"], list(parameters.names), record["columns"]),
            "verdict": Verdict(tuple(map(_check, record["checks"]))),
            "versions": record["versions"],
        }

    if "posterior" in record:
        exact = _model_posterior(record["posterior"], arrays)
        held, _ = exact.parameters.only(record["judged"])
        return ModelCheck(exact=exact, **judged(held))
    mode = record["map"]
    fit = LeastSquares(
        **arguments(arrays, schema.ARRAYS["fit"]), **arguments(record["fit"], schema.FIT)
    )
    regression = _regression(record["model"], fit, functions)
    plain = {
        "sd": np.ones_like(arrays["preview_t"]),
        "grid_z": np.zeros_like(arrays["preview_grid"]),
    }
    return Comparison(
        exact=posterior_of(regression),
        map=mode
        and Point(regression.by_term(np.array(mode["w"]), "w"), mode["beta"], mode.get("tau")),
        preview=Preview(**plain | arguments(arrays, schema.ARRAYS["preview"])),
        sampler=record["sampler"],
        seed=record["seed"],
        **judged(regression.parameters),
    )


def _check(record: dict[str, Any]) -> Check:
    return Check(
        **arguments(record, schema.CHECK), parts=tuple(map(_check, record.get("parts", ())))
    )


def _regression(model: dict[str, Any], fit: LeastSquares, functions: Functions) -> Regression:
    spec = _restored(model["spec"], functions)
    encoder = _encoder(spec, model["encoder"], tuple(model.get("groups", ())))
    # Format 1 does not say whether terms without an intercept add up to a constant.
    is_intercept = [term == INTERCEPT for term in encoder.terms]
    constant = model.get("constant", is_intercept if any(is_intercept) else np.nan * fit.w)
    return Regression(
        spec=spec,
        encoder=encoder,
        fit=fit,
        dropped=model["dropped"],
        reading=Reading(*model.get("reading", ())),
        log_factor=model.get("log_factor", 0.0),
        constant=np.array(constant, dtype=float),
        means=None if model.get("means") is None else np.array(model["means"]),
    )


def _model_posterior(record: dict[str, Any], arrays: dict[str, Array]) -> ModelPosterior:
    record = {key: _restored(value, {}) for key, value in record.items()}
    return ModelPosterior(
        named=listed([Variable(name, dict(coords)) for name, coords in record["variables"]]),
        nodes=Nodes(**arguments(arrays, schema.ARRAYS["nodes"])),
        tables={j: Tabulated(arrays[f"x_{j}"], arrays[f"z_{j}"]) for j in record["tabulated"]},
        exact_moments=Moments(**arguments(arrays, schema.ARRAYS["moments"])),
        **arguments(record, schema.POSTERIOR),
    )


def _encoder(spec: Spec, record: dict[str, Any], groups: tuple[str, ...]) -> Encoder:
    learnt = {key: _restored(value, {}) for key, value in record.items()}
    if not isinstance(spec.model, str):
        return BasisEncoder(spec.model, **arguments(learnt, schema.LEARNT["basis"]))
    from workbench.design.formula.encoder import FormulaEncoder  # formulaic is slow to import
    from workbench.design.formula.grouped import GroupedEncoder

    for key in ("levels", "fields"):
        learnt[key] = {factor: tuple(names) for factor, names in learnt[key].items()}
    encoder = FormulaEncoder(**arguments(learnt, schema.LEARNT["formula"]))
    return GroupedEncoder(encoder, groups) if spec.group else encoder


def _restored(value: Any, functions: Functions) -> Any:
    if isinstance(value, list):
        return tuple(_restored(item, functions) for item in value)
    if not isinstance(value, dict) or not isinstance(value.get("class"), str):
        return value
    kind, names = schema.STATED[value["class"]]
    stated = {key: _restored(item, functions) for key, item in value.items()}
    if "functions" in stated:
        stated["functions"] = {
            n: functions.get(n, partial(_absent, n)) for n in stated["functions"]
        }
    return kind(**arguments(stated, names))


def _absent(name: str, _: Array) -> Array:
    raise WorkbenchError(
        f"A saved file holds no code, so the `Custom` function `{name}` is absent. To predict, "
        f'load the file with `load(path, functions={{"{name}": ...}})`.'
    )


def _check_functions(regression: Regression, preview: Preview) -> None:
    if isinstance(regression.spec.model, str):
        return
    Phi = regression.encoder.Phi(numeric_columns(regression.encoder.inputs, preview.x))
    if not np.allclose(Phi, preview.Phi, rtol=1e-9, atol=1e-12 * np.abs(preview.Phi).max(axis=0)):
        raise WorkbenchError(
            "These functions do not give the design matrix that was fitted. "
            "Pass the ones that the `Custom` basis was made with."
        )
