"""Put a spec and its data in front of a PyMC engine, after the analytic side's refusals."""

import secrets
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from workbench import limits, progress
from workbench.analytic.posterior import ExactPosterior, posterior_of
from workbench.bayes import startup
from workbench.bayes.run import Run
from workbench.data.design import Design, bind
from workbench.data.fitted import Point
from workbench.errors import WorkbenchError
from workbench.linalg import least_squares
from workbench.model.priors import Known
from workbench.model.spec import Spec

if TYPE_CHECKING:
    import xarray as xr

    from workbench.bayes.fast_engine import FastEngine
    from workbench.bayes.textbook_engine import TextbookEngine
    from workbench.comparison.convergence import Diagnostics

type EngineName = Literal["fast", "textbook"]

# A run that only lacks draws is repeated with twice as many, this many times at most.
MOST_DOUBLINGS = 2


@dataclass(frozen=True)
class Job:
    """A design whose posterior is proper. PyMC is imported only when an engine is needed."""

    design: Design
    exact: ExactPosterior
    name: EngineName

    @cached_property
    def fast(self) -> "FastEngine":
        startup.load()
        from workbench.bayes.fast_engine import fast_engine

        return fast_engine(self.design, self.exact.coordinates)

    @cached_property
    def engine(self) -> "FastEngine | TextbookEngine":
        if self.name == "fast":
            return self.fast
        from workbench.bayes import textbook, textbook_engine

        return textbook_engine.TextbookEngine(textbook.model_of(self.design))

    def find_map(self) -> Point:
        w, beta = self.engine.find_map()
        return Point(self.exact.model.by_term(w, "w"), beta)

    def sample_enough(self, run: Run) -> "tuple[xr.DataTree, Diagnostics]":
        """Sample, and again with more draws while that is all the run lacks."""
        startup.load()
        from workbench.comparison.convergence import diagnose

        known = isinstance(self.design.spec.noise_prior, Known)
        most = min(run.draws * 2**MOST_DOUBLINGS, _most_draws(run.chains, len(self.design.terms)))
        while True:
            idata = self.engine.sample(run)
            found = diagnose(idata, known)
            if found.converged or not found.may_improve or 2 * run.draws > most:
                return idata, found
            run = replace(run, draws=2 * run.draws, careful=run.careful or bool(found.divergences))


def prepare(spec: Spec, data: Any, engine: str, run: Run | None = None) -> Job:
    """Solve the analytic side, which refuses bad input before anything compiles."""
    limits.one_of("engine", engine, ("fast", "textbook"))
    design = bind(spec, data)
    if run and run.draws > (most := _most_draws(run.chains, len(design.terms))):
        raise WorkbenchError(
            f"{run.chains} × {run.draws:,} draws of {len(design.terms)} weights are over the limit "
            f"of {limits.DRAWN_VALUES:,} values. Use `draws={most}` or fewer."
        )
    fit = least_squares.solve(design)
    return Job(design, posterior_of(design.model, fit), "fast" if engine == "fast" else "textbook")


def plan(draws: int, chains: int, seed: int | None) -> Run:
    """Checked settings. Without a seed one is chosen, so that the run can be repeated."""
    seed = limits.seed(seed)
    return Run(
        limits.whole("draws", draws, 1, limits.DRAWS),
        limits.whole("chains", chains, 1, limits.CHAINS),
        secrets.randbits(31) if seed is None else seed,
    )


def _most_draws(chains: int, m: int) -> int:
    return min(limits.DRAWS, limits.DRAWN_VALUES // (chains * (m + 2)))


def find_map(spec: Spec, data: Any, *, engine: EngineName = "fast") -> Point:
    """PyMC's posterior mode, with `.w`, `.beta` and `.sigma`.

    It is the mode in the coordinate in which the noise prior is stated, with no Jacobian. The
    textbook engine can stall far from it; `compare` says when it has.
    """
    with progress.stage("Finding the MAP"):
        job = prepare(spec, data, engine)
        if job.exact.mode is None:
            raise WorkbenchError(
                "The weights can fit every row exactly, so the density rises without end as σ → 0 "
                "and there is no MAP. Sample instead, or use `priors.Gamma` or `priors.Known`."
            )
        return job.find_map()


def sample(
    spec: Spec,
    data: Any,
    *,
    seed: int | None = None,
    draws: int = 1000,
    chains: int = 4,
    engine: EngineName = "fast",
) -> "xr.DataTree":
    """NUTS draws for ArviZ, with `w` (dim `term`), `beta` and `sigma` in the posterior group."""
    run = plan(draws, chains, seed)
    with progress.stage("Sampling"):
        return prepare(spec, data, engine, run).engine.sample(run)
