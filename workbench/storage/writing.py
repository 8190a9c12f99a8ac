"""Write a result as one NetCDF file."""

import json
import os
from typing import TYPE_CHECKING, Any

import xarray as xr

from workbench import basis, priors, runtime
from workbench.bayes.idata import to_arviz
from workbench.errors import WorkbenchError
from workbench.storage import schema
from workbench.storage.schema import stored
from workbench.storage.whole import write_whole

if TYPE_CHECKING:
    from workbench.comparison.results import Comparison


def save(result: "Comparison", path: str | os.PathLike[str]) -> None:
    runtime.load("h5netcdf")
    regression = result.exact.regression
    learnt = schema.LEARNT["formula" if isinstance(result.spec.model, str) else "basis"]
    record = {
        "model": {
            "spec": _record(result.spec),
            "encoder": stored(regression.encoder, learnt),
            "n": regression.fit.n,
            "dropped": regression.dropped,
            "reading": [regression.reading.text, regression.reading.skipped],
        },
        "fit": stored(regression.fit, schema.FIT),
        "map": result.map and {"w": result.map.w.tolist(), "beta": result.map.beta},
        "columns": list(result.table.columns),
        "checks": [stored(check, schema.CHECK) for check in result.verdict.checks],
        "sampler": result.sampler,
        "seed": result.seed,
        "versions": result.versions,
    }
    arrays = stored(regression.fit, schema.ARRAYS["fit"]) | {"table": result.table.to_numpy()}
    arrays |= stored(result.preview, schema.ARRAYS["preview"])
    ours = {name: ([f"{name}_{k}" for k in range(a.ndim)], a) for name, a in arrays.items()}
    tree = to_arviz(result.draws)
    tree["workbench"] = xr.Dataset(ours, attrs={"record": json.dumps(record)})
    tree.attrs = {"workbench_format": schema.FORMAT, "workbench_sha256": schema.digest(tree)}
    write_whole(path, tree.to_netcdf(engine="h5netcdf"))


def _record(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_record(item) for item in value]
    for name, (kind, names) in schema.STATED.items():
        if type(value) is kind:
            stated = stored(value, names)
            if isinstance(value, basis.Custom):
                stated["functions"] = tuple(dict(value.functions))
            return {"class": name} | {key: _record(item) for key, item in stated.items()}
    if isinstance(value, basis.Basis | priors.Scale | priors.Normal):
        raise WorkbenchError(
            f"`{type(value).__name__}` is a class of your own, which a saved file cannot hold. "
            "Use `to_html`, or save the draws with `result.idata.to_netcdf`."
        )
    return value
