"""A comparison as one NetCDF file: ArviZ's groups, and a `workbench` group with the rest."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench import runtime
from workbench.analytic.posterior import posterior_of
from workbench.arrays import Array
from workbench.bayes.idata import ARVIZ_NAMES
from workbench.comparison.compare import Comparison
from workbench.comparison.verdict import Check, Verdict
from workbench.data.fitted import Model, Point
from workbench.data.preview import Preview, numeric_frame
from workbench.errors import WorkbenchError
from workbench.linalg.least_squares import LeastSquares
from workbench.views.records import Functions, record_model, restore_model
from workbench.views.writing import write_whole

FORMAT = 2
_GROUPS = ("posterior", "sample_stats", "workbench")
_PREVIEW = ("Phi", "t", "x", "grid", "grid_Phi")


def save(result: Comparison, path: str | os.PathLike[str]) -> None:
    runtime.load("h5netcdf")
    fit = result.exact.given_beta.fit
    arrays = {"w_ml": fit.w, "R": fit.R, "z": fit.z, "B": fit.B, "table": result.table.to_numpy()}
    arrays |= {f"preview_{name}": getattr(result.preview, name) for name in _PREVIEW}
    record = {
        "model": record_model(result.exact.model),
        "fit": {"rss": fit.rss, "n": fit.n, "rank": fit.rank, "t_norm": fit.t_norm},
        "map": result.map and {"w": result.map.w.tolist(), "beta": result.map.beta},
        "columns": list(result.table.columns),
        "checks": [asdict(check) for check in result.verdict.checks],
        "sampler": result.sampler,
        "seed": result.seed,
        "versions": result.versions,
    }
    ours = {name: ([f"{name}_{k}" for k in range(a.ndim)], a) for name, a in arrays.items()}
    tree = xr.DataTree.from_dict(
        {
            "posterior": result.idata["posterior"].to_dataset().drop_attrs(),
            "sample_stats": result.idata["sample_stats"].to_dataset().drop_attrs(),
            "workbench": xr.Dataset(ours, attrs={"record": json.dumps(record)}),
        }
    )
    tree.attrs = {"workbench_format": FORMAT, "workbench_sha256": _digest(tree)}
    write_whole(path, tree.to_netcdf(engine="h5netcdf"))


def load(path: str | os.PathLike[str], *, functions: Functions | None = None) -> Comparison:
    """Open what `Comparison.save` wrote. Nothing in the file is run.

    Args:
        functions: A `Custom` basis's functions, by name. Only `predict` needs them.
    """
    tree = _read(path)
    try:
        if _digest(tree) != tree.attrs["workbench_sha256"]:
            raise ValueError("its contents do not match their checksum")
        result = _comparison(tree, functions or {})
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise _damaged(path, error) from None
    if functions:
        _check_functions(result.exact.model, result.preview)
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


def _digest(tree: xr.DataTree) -> str:
    digest = hashlib.sha256(tree["workbench"].attrs["record"].encode())
    for group in _GROUPS:
        for name in sorted(map(str, tree[group].data_vars)):
            digest.update(np.ascontiguousarray(tree[group][name], dtype="<f8").tobytes())
    return digest.hexdigest()


def _comparison(tree: xr.DataTree, functions: Functions) -> Comparison:
    record: dict[str, Any] = json.loads(tree["workbench"].attrs["record"])
    arrays: dict[str, Array] = {
        str(name): a.values for name, a in tree["workbench"].data_vars.items()
    }
    model, found = restore_model(record["model"], functions), record["map"]
    fit = LeastSquares(
        w=arrays["w_ml"], R=arrays["R"], z=arrays["z"], B=arrays["B"], **record["fit"]
    )
    posterior = tree["posterior"].to_dataset().assign_coords(term=list(model.terms))
    stats = tree["sample_stats"].to_dataset()
    stats = stats.rename({old: new for old, new in ARVIZ_NAMES.items() if old in stats})
    return Comparison(
        exact=posterior_of(model, fit),
        map=found and Point(model.by_term(np.array(found["w"]), "w"), found["beta"]),
        idata=xr.DataTree.from_dict({"posterior": posterior, "sample_stats": stats}),
        table=pd.DataFrame(arrays["table"], model.parameters, record["columns"]),
        verdict=Verdict(tuple(Check(**check) for check in record["checks"])),
        preview=Preview(*(arrays[f"preview_{name}"] for name in _PREVIEW)),
        sampler=record["sampler"],
        seed=record["seed"],
        versions=record["versions"],
    )


def _check_functions(model: Model, preview: Preview) -> None:
    if isinstance(model.spec.model, str):
        return
    Phi = model.encoder.Phi(numeric_frame(model.encoder.inputs, preview.x))
    if not np.allclose(Phi, preview.Phi, rtol=1e-9, atol=1e-12 * np.abs(preview.Phi).max(axis=0)):
        raise WorkbenchError(
            "These functions do not give the design matrix that was fitted. "
            "Pass the ones that the `Custom` basis was made with."
        )
