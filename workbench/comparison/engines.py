"""Put a spec and its data in front of PyMC, after the analytic side's refusals."""

import secrets
from typing import TYPE_CHECKING, Any, Literal

from workbench import limits, progress
from workbench.analytic.posterior import ExactPosterior
from workbench.analytic.regression import Point
from workbench.analytic.solve import regress
from workbench.bayes import startup
from workbench.bayes.run import Run
from workbench.design.binding import bind
from workbench.design.blocks import Design
from workbench.errors import WorkbenchError
from workbench.model.spec import Spec

if TYPE_CHECKING:
    import xarray as xr

    from workbench.bayes.fast_engine import FastEngine
    from workbench.bayes.textbook_engine import TextbookEngine

type EngineName = Literal["fast", "textbook"]
type Engine = FastEngine | TextbookEngine


def prepare(
    spec: Spec, data: Any, engine: str, run: Run | None = None
) -> tuple[Design, ExactPosterior]:
    """Solve the analytic side, which refuses bad input before anything compiles."""
    limits.one_of("engine", engine, ("fast", "textbook"))
    design = bind(spec, data)
    if run and run.draws > (most := run.most_draws(len(design.terms) + 2)):
        raise WorkbenchError(
            f"{run.chains} × {run.draws:,} draws of {len(design.terms)} weights are over the limit "
            f"of {limits.DRAWN_VALUES:,} values. Use `draws={most}` or fewer."
        )
    return design, ExactPosterior.of(regress(design))


def start(design: Design, exact: ExactPosterior, name: EngineName) -> Engine:
    """PyMC is imported only now."""
    startup.load()
    from workbench.bayes import fast_engine, textbook, textbook_engine

    if name == "fast":
        return fast_engine.fast_engine(design, exact.coordinates)
    return textbook_engine.TextbookEngine(textbook.model_of(design), exact.parameters)


def mode_of(engine: Engine, exact: ExactPosterior) -> Point:
    w, beta = engine.find_map()
    return Point(exact.regression.by_term(w, "w"), beta)


def plan(draws: int, chains: int, seed: int | None) -> Run:
    """Checked settings. Without a seed one is chosen, so that the run can be repeated."""
    seed = limits.seed(seed)
    return Run(
        limits.whole("draws", draws, 1, limits.DRAWS),
        limits.whole("chains", chains, 1, limits.CHAINS),
        secrets.randbits(31) if seed is None else seed,
    )


def pymc_model(spec: Spec, data: Any) -> Any:
    """The `pm.Model`, with `w` (dim `term`), `beta` and `sigma`, for you to take further.

    Its data are `Phi` and `t`. To predict, set `Phi` to a new design matrix with `pm.set_data`.
    """
    design = bind(spec, data)
    startup.load_pymc()
    from workbench.bayes import textbook

    return textbook.model_of(design)


def find_map(spec: Spec, data: Any, *, engine: EngineName = "fast") -> Point:
    """PyMC's posterior mode, with `.w`, `.beta` and `.sigma`.

    It is the mode in the coordinate in which the noise prior is stated, with no Jacobian. The
    textbook engine can stall far from it; `compare` says when it has.
    """
    with progress.stage("Finding the MAP"):
        design, exact = prepare(spec, data, engine)
        if exact.mode is None:
            raise WorkbenchError(
                "The weights can fit every row exactly, so the density rises without end as σ → 0 "
                "and there is no MAP. Sample instead, or use `priors.Gamma` or `priors.Known`."
            )
        return mode_of(start(design, exact, engine), exact)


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
        sampler = start(*prepare(spec, data, engine, run), engine)
        from workbench.bayes.idata import to_arviz

        return to_arviz(sampler.sample(run))
