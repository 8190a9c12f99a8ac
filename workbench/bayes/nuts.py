"""Run nutpie's NUTS, and label its draws for ArviZ."""

from typing import Any

import numpy as np
import nutpie
import xarray as xr

from workbench import progress
from workbench.arrays import Array
from workbench.bayes.run import Run


def run_nuts(compiled: Any, run: Run, **settings: Any) -> xr.DataTree:
    """Sample to the end. An interrupt discards the draws, where nutpie would return a part."""
    with progress.stage(f"Sampling {run.chains} × {run.draws:,} draws"):
        sampler = nutpie.sample(
            compiled,
            draws=run.draws,
            chains=run.chains,
            seed=int(np.random.SeedSequence(run.seed).generate_state(1)[0]),
            save_warmup=False,
            progress_bar=False,
            blocking=False,
            **settings,
        )
        try:
            trace: xr.DataTree = sampler.wait()
        except BaseException:
            sampler.cancel()
            raise
    return trace


def labelled(w: Array, beta: Array, stats: xr.Dataset, terms: tuple[str, ...]) -> xr.DataTree:
    """A tree whose posterior holds `w` (dim `term`), `beta` and `sigma`."""
    dims = ("chain", "draw")
    with np.errstate(all="ignore"):
        sigma = beta**-0.5
    posterior = xr.Dataset(
        {"w": ((*dims, "term"), w), "beta": (dims, beta), "sigma": (dims, sigma)},
        {"chain": np.arange(len(w)), "draw": np.arange(w.shape[1]), "term": list(terms)},
    )
    return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": stats})
