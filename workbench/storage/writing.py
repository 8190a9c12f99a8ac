"""Write a result as one NetCDF file."""

import json
import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import xarray as xr

from workbench import basis, priors, runtime
from workbench.bayes.idata import to_arviz
from workbench.checks.verdict import Check
from workbench.errors import WorkbenchError
from workbench.storage import schema
from workbench.storage.schema import stored
from workbench.storage.whole import write_whole

if TYPE_CHECKING:
    from workbench.comparison.results import Comparison, Judged, ModelCheck


def save(result: "Judged", path: str | os.PathLike[str]) -> None:
    runtime.load("h5netcdf")
    of_kind: Any = _of_comparison if hasattr(result, "spec") else _of_check
    record, arrays = of_kind(result)
    record["columns"] = list(result.table.columns)
    record["checks"] = list(map(_of_one_check, result.verdict.checks))
    record["versions"] = result.versions
    arrays["table"] = result.table.to_numpy()
    ours = {name: ([f"{name}_{k}" for k in range(a.ndim)], a) for name, a in arrays.items()}
    tree = to_arviz(replace(result.draws, parameters=schema.as_in_file(result.draws.parameters)))
    tree["workbench"] = xr.Dataset(ours, attrs={"record": json.dumps(record)})
    tree.attrs = {"workbench_format": schema.FORMAT, "workbench_sha256": schema.digest(tree)}
    write_whole(path, tree.to_netcdf(engine="h5netcdf"))


def _of_one_check(check: Check) -> dict[str, Any]:
    return stored(check, schema.CHECK) | {"parts": list(map(_of_one_check, check.parts))}


def _of_comparison(result: "Comparison") -> tuple[dict[str, Any], dict[str, Any]]:
    regression = result.exact.regression
    reading = regression.reading
    learnt = schema.LEARNT["formula" if isinstance(result.spec.model, str) else "basis"]
    record = {
        "model": {
            "spec": _record(result.spec),
            "encoder": stored(regression.encoder.common, learnt),
            "groups": regression.encoder.groups,
            "n": regression.fit.n,
            "dropped": regression.dropped,
            "reading": [reading.text, reading.skipped, reading.marks],
            "log_factor": regression.log_factor,
            "constant": regression.constant.tolist(),
            "means": None if regression.means is None else regression.means.tolist(),
        },
        "fit": stored(regression.fit, schema.FIT),
        "map": result.map
        and {"w": result.map.w.tolist(), "beta": result.map.beta, "tau": result.map.tau},
        "sampler": result.sampler,
        "seed": result.seed,
    }
    arrays = stored(regression.fit, schema.ARRAYS["fit"])
    return record, arrays | stored(result.preview, schema.ARRAYS["preview"])


def _of_check(result: "ModelCheck") -> tuple[dict[str, Any], dict[str, Any]]:
    exact = result.exact
    posterior = stored(exact, schema.POSTERIOR)
    posterior["variables"] = [[v.name, list(v.coords.items())] for v in exact.parameters.variables]
    posterior["tabulated"] = list(exact.tables)
    arrays = stored(exact.nodes, schema.ARRAYS["nodes"]) | stored(
        exact.moments, schema.ARRAYS["moments"]
    )
    for place, table in exact.tables.items():
        arrays |= {f"x_{place}": table.x, f"z_{place}": table.z}
    return {"posterior": posterior, "judged": list(result.draws.parameters.places)}, arrays


def _record(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_record(item) for item in value]
    for name, (kind, names) in schema.STATED.items():
        if type(value) is kind:
            stated = stored(value, names)
            if isinstance(value, basis.Custom):
                stated["functions"] = tuple(dict(value.functions))
            return {"class": name} | {key: _record(item) for key, item in stated.items()}
    if isinstance(value, basis.Basis | priors.Scale | priors.Normal | priors.Learnt):
        raise WorkbenchError(
            f"`{type(value).__name__}` is a class of your own, which a saved file cannot hold. "
            "Use `to_html`, or save the draws with `result.idata.to_netcdf`."
        )
    return value
