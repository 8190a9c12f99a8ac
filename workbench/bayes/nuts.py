"""Run nutpie's NUTS."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import nutpie
import pyarrow as pa

from workbench import progress
from workbench.arrays import Array
from workbench.bayes.run import Run

# What ArviZ's diagnostics and plots read.
_STATS = ("diverging", "energy", "logp", "depth", "maxdepth_reached", "n_steps", "step_size")


def run_nuts(compiled: Any, run: Run, names: Sequence[str], **settings: Any) -> dict[str, Array]:
    """The named variables and the sampler's statistics, each as chain × draw × ….

    An interrupt discards the draws, where nutpie would return a part of them.
    """
    with progress.stage(f"Sampling {run.chains} × {run.draws:,} draws"):
        sampler = nutpie.sample(
            compiled,
            draws=run.draws,
            chains=run.chains,
            seed=int(np.random.SeedSequence(run.seed).generate_state(1)[0]),
            return_raw_trace=True,  # its own conversion would take as long as the sampling
            progress_bar=False,
            blocking=False,
            progress_callback=partial(_report, progress.reporter()),
            **settings,
        )
        try:
            draws, stats = sampler.wait().get_arrow_trace()
        except BaseException:
            sampler.cancel()
            raise
    found = {name: _kept(draws, name, run.draws) for name in names}
    return found | {name: _kept(stats, name, run.draws)[..., 0] for name in _STATS}


def _report(report: Callable[[str], None], chains: Sequence[Any]) -> None:
    done = sum(chain.finished_draws / chain.total_draws for chain in chains) / len(chains)
    report(f"{done:.0%}")


def _kept(chains: Sequence[Any], name: str, draws: int) -> Array:
    """A column of every chain's Arrow batch, without the warm-up."""
    columns = (pa.array(chain.column(name))[-draws:] for chain in chains)
    flat = (column.flatten() if pa.types.is_nested(column.type) else column for column in columns)
    return np.array([values.to_numpy(zero_copy_only=False).reshape(draws, -1) for values in flat])
