"""Draws as ArviZ holds them."""

from typing import Any

import numpy as np
import xarray as xr

from workbench.arrays import Array
from workbench.errors import WorkbenchError
from workbench.model.parameters import Draws, Parameters

# nutpie's names for the sampler's statistics, and those under which ArviZ looks for them.
ARVIZ_NAMES = {"logp": "lp", "depth": "tree_depth", "maxdepth_reached": "reached_max_treedepth"}
DIMS = ("chain", "draw")


def to_arviz(draws: Draws) -> xr.DataTree:
    """A tree with the groups `posterior` and `sample_stats`."""
    numbers = dict(zip(DIMS, map(np.arange, draws.values.shape[1:]), strict=True))
    variables = draws.parameters.variables
    posterior = xr.Dataset(
        {v.name: ((*DIMS, *v.coords), draws[v.name].copy()) for v in variables},
        numbers | {dim: list(labels) for v in variables for dim, labels in v.coords.items()},
    )
    stats = {ARVIZ_NAMES.get(name, name): (DIMS, values) for name, values in draws.stats.items()}
    return xr.DataTree.from_dict(
        {"posterior": posterior, "sample_stats": xr.Dataset(stats, numbers)}
    )


def from_arviz(tree: xr.DataTree, parameters: Parameters) -> Draws:
    """The reverse of `to_arviz`."""
    arrays = [np.asarray(tree["posterior"][v.name]) for v in parameters.variables]
    values = np.concatenate([array.reshape(*array.shape[:2], -1) for array in arrays], axis=2)
    return Draws(parameters, np.moveaxis(values, 2, 0), statistics(tree, values.shape[:2]))


def statistics(idata: Any, shape: tuple[int, ...]) -> dict[str, Array]:
    """The sampler's numbers for each draw."""
    found = {
        str(name): np.array(values.transpose(*DIMS))
        for name, values in getattr(idata, "sample_stats", xr.Dataset()).data_vars.items()
        if set(values.dims) == set(DIMS) and values.dtype.kind in "biuf"
    }
    if any(values.shape != shape for values in found.values()):
        raise WorkbenchError(
            "`posterior` and `sample_stats` hold different draws. Select from both at once, "
            "with `idata.sel(...)`, or pass the posterior alone as a Dataset."
        )
    return found
