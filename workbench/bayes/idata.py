"""Draws as ArviZ holds them, and as plain arrays."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from workbench.arrays import Array

# nutpie's names for the sampler's statistics, and those under which ArviZ looks for them.
ARVIZ_NAMES = {"logp": "lp", "depth": "tree_depth", "maxdepth_reached": "reached_max_treedepth"}


def labelled(
    w: Array, beta: Array, stats: Mapping[str, Array], terms: tuple[str, ...]
) -> xr.DataTree:
    """A tree whose posterior holds `w` (dim `term`), `beta` and `sigma`."""
    dims = ("chain", "draw")
    with np.errstate(all="ignore"):
        sigma = beta**-0.5
    coords = {"chain": np.arange(len(w)), "draw": np.arange(w.shape[1])}
    posterior = xr.Dataset(
        {"w": ((*dims, "term"), w), "beta": (dims, beta), "sigma": (dims, sigma)},
        coords | {"term": list(terms)},
    )
    sample_stats = xr.Dataset(
        {ARVIZ_NAMES.get(name, name): (dims, values) for name, values in stats.items()}, coords
    )
    return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": sample_stats})


def unlabelled(idata: xr.DataTree) -> tuple[Array, Array]:
    """w as chain × draw × term, and β as chain × draw."""
    return np.asarray(idata["posterior/w"]), np.asarray(idata["posterior/beta"])


def stacked(idata: xr.DataTree) -> Array:
    """The draws as parameter × chain × draw: the weights, then β and σ."""
    w, beta = unlabelled(idata)
    return np.concatenate([np.moveaxis(w, 2, 0), [beta, np.asarray(idata["posterior/sigma"])]])
