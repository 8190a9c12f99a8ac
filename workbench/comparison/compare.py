"""One call: the MLE, PyMC's MAP and draws, the exact posterior, and a verdict."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from workbench import limits, progress, runtime
from workbench.bayes import startup
from workbench.checks.estimate import read_estimate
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
    tolerance: float = 1e-3,
    idata: Any = None,
    model: Any = None,
    names: Mapping[str, Any] | None = None,
) -> Comparison:
    """Fit by maximum likelihood and by PyMC, and check each against the other.

    Args:
        draws: Draws a chain. A run that only lacks draws is repeated with up to four times as many.
        engine: `"textbook"` optimises and samples `pymc_model` as it stands.
        estimate: Your own MLE to judge, as `{"w": ..., "beta": ...}`. Either key may be absent,
            and `"sigma"` may stand for `"beta"`.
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
    with progress.stage("Comparing"), ExitStack() as limit:
        limit.enter_context(runtime.one_blas_thread)
        design, exact = prepare(spec, data, engine, run)
        if len(design.terms) >= _MANY_WEIGHTS:
            limit.close()
        theirs = None if estimate is None else read_estimate(estimate, design.terms, tolerance)
        if theirs and not exact.mle.exists:
            raise WorkbenchError(
                "The likelihood has no single, finite maximum on these data, so there is nothing "
                "to judge `estimate` against. Use more rows or fewer terms."
            )
        startup.load()  # only now that the input is known to be sound
        from workbench.comparison.draws import checked_names, read_draws
        from workbench.comparison.judge import Theirs, judge
        from workbench.comparison.stated import read_stated

        names = checked_names(names)
        stated = None if model is None else read_stated(model, names, exact.regression)
        their_draws = None if idata is None else read_draws(idata, names, exact.regression)
        return judge(design, exact, engine, run, Theirs(theirs, stated, their_draws))
