"""Put a spec and its data in front of PyMC, after the analytic side's refusals."""

import secrets
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from workbench import limits, progress
from workbench.analytic.learnt.posterior import posterior_of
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
    if run and run.draws > (most := run.most_draws(len(design.terms) + 1 + len(spec.scales))):
        raise WorkbenchError(
            f"{run.chains} × {run.draws:,} draws of {len(design.terms)} weights are over the limit "
            f"of {limits.DRAWN_VALUES:,} values. Use `draws={most}` or fewer."
        )
    return design, posterior_of(regress(design))


def start(design: Design, exact: ExactPosterior, name: EngineName) -> Engine:
    """PyMC is imported only now."""
    startup.load(len(design.spec.scales))
    from workbench.bayes import fast_engine, textbook, textbook_engine

    if name == "fast":
        return fast_engine.fast_engine(design, exact.coordinates)
    return textbook_engine.TextbookEngine(textbook.model_of(design), exact.parameters)


def mode_of(engine: Engine, exact: ExactPosterior) -> Point:
    w, u, a = engine.find_map()
    tau = float(np.exp(-a / 2)) if exact.regression.spec.has_tau else None
    if tau == 0:
        w[exact.regression.weights.first_learnt :] = 0.0
    return Point(exact.regression.by_term(w, "w"), float(np.exp(u)), tau)


def plan(draws: int, chains: int, seed: int | None) -> Run:
    """Checked settings. Without a seed one is chosen, so that the run can be repeated."""
    seed = limits.seed(seed)
    return Run(
        limits.whole("draws", draws, 1, limits.DRAWS),
        limits.whole("chains", chains, 1, limits.CHAINS),
        secrets.randbits(31) if seed is None else seed,
    )


def pymc_model(spec: Spec, data: Any) -> Any:
    """The `pm.Model`, with `w` (dim `term`), `beta`, `sigma` and any `tau`, to take further.

    Its data are `Phi`, `t`, and any `errors` or `weights`. To predict, set them with `pm.set_data`.
    """
    design = bind(spec, data)
    startup.load_pymc()
    from workbench.bayes import textbook

    return textbook.model_of(design)


def find_map(spec: Spec, data: Any, *, engine: EngineName = "fast") -> Point:
    """PyMC's posterior mode, with `.w`, `.beta`, `.sigma` and `.tau`.

    It is the mode in the coordinate in which the noise prior is stated, with no Jacobian. The
    textbook engine can stall far from it; `compare` says when it has. With a learnt scale it is
    the mode of the scales' own posterior, and the mean of the weights there.
    """
    with progress.stage("Finding the MAP"):
        design, exact = prepare(spec, data, engine)
        if exact.mode is None:
            raise WorkbenchError(
                "The weights can fit every row exactly, so the density rises without end as σ → 0 "
                "and there is no MAP. Sample instead, or use `priors.Gamma` or `priors.Known`."
            )
        if spec.has_tau and engine == "textbook":
            raise WorkbenchError(
                "With a learnt scale the joint density rises without end as τ → 0, so there is no "
                'peak for `pm.find_MAP`. `engine="fast"` finds that of the scales alone.'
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
    """NUTS draws for ArviZ, with `w` (dim `term`), `beta`, `sigma` and any `tau`."""
    run = plan(draws, chains, seed)
    with progress.stage("Sampling"):
        sampler = start(*prepare(spec, data, engine, run), engine)
        from workbench.bayes.idata import to_arviz

        return to_arviz(sampler.sample(run))
