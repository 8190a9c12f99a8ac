"""Run nutpie's NUTS."""

from typing import Any

import numpy as np
import nutpie
import xarray as xr

from workbench import progress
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
