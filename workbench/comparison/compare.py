"""One call: the MLE, PyMC's MAP and draws, the exact posterior, and a verdict."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from workbench import limits, progress, runtime
from workbench.bayes import startup
from workbench.checks.estimate import Against, read_estimate
from workbench.checks.goal import goal_of
from workbench.comparison.engines import EngineName, plan, prepare
from workbench.comparison.results import Comparison
from workbench.errors import WorkbenchError
from workbench.model.spec import Spec

# From here on, the products of M×M matrices gain more from BLAS's threads than the sampler loses.
_MANY_WEIGHTS = 500


def compare(
    spec: Spec,
    data: Any,
    *,
    seed: int | None = None,
    draws: int = 1000,
    chains: int = 4,
    engine: EngineName = "fast",
    estimate: Mapping[str, Any] | None = None,
    against: Against = "mle",
    tolerance: float = 1e-3,
    idata: Any = None,
    model: Any = None,
    names: Mapping[str, Any] | None = None,
) -> Comparison:
    """Fit by maximum likelihood and by PyMC, and check each against the other.

    Args:
        draws: Draws a chain. A run that only lacks draws is repeated with up to four times as many.
        engine: `"textbook"` optimises and samples `pymc_model` as it stands.
        estimate: Your own estimate to judge, with any of `"w"`, its standard errors `"se"`,
            `"beta"` or `"sigma"`, and `"tau"` or `"alpha"`.
        against: `"map"` judges it as the mode of the posterior, such as a ridge estimate.
        tolerance: How far your estimate may be from the maximum, in posterior sd.
        idata: Your own draws, to judge in place of ours: ArviZ data, a dict of arrays, a
            DataFrame, or the output of `exact.draw`.
        model: Your own PyMC or Bambi model, to compare with the spec's density.
        names: Your variables, where they differ: `{"w": "coefs", "sigma": "s"}`, or
            `{"w": ["a", "b"]}` for separate ones.

    >>> import workbench as wb
    >>> data = wb.datasets.sinusoid(n=25, seed=0)
    >>> compare(wb.Spec("t ~ x"), data, estimate={"w": [0, 0]}, seed=0).verdict.outcome
    'disagree'
    """
    run = plan(draws, chains, seed)
    tolerance = limits.positive("tolerance", tolerance)
    if names is not None and idata is None and model is None:
        raise WorkbenchError("`names` describes the variables of `idata` or `model`. Give one too.")
    if against != "mle" and estimate is None:
        raise WorkbenchError("`against` says what `estimate` should be. Give that too.")
    with progress.stage("Comparing"), ExitStack() as limit:
        limit.enter_context(runtime.one_blas_thread)
        design, exact = prepare(spec, data, engine, run)
        if len(design.terms) >= _MANY_WEIGHTS:
            limit.close()
        marked = None
        if estimate is not None:
            theirs = read_estimate(estimate, exact.regression, against, tolerance)
            marked = theirs, goal_of(exact, against)
        startup.load(len(spec.scales))  # only now that the input is known to be sound
        from workbench.comparison.draws import read_draws
        from workbench.comparison.judge import Theirs, judge
        from workbench.comparison.locating import checked_names
        from workbench.comparison.stated import read_stated

        names = checked_names(names, spec)
        stated = None if model is None else read_stated(model, names, exact.regression)
        their_draws = None if idata is None else read_draws(idata, names, exact.regression)
        return judge(design, exact, engine, run, Theirs(marked, stated, their_draws))
