"""Run the five checks on a spec."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from workbench.analytic.posterior import ExactPosterior
from workbench.bayes import textbook_density
from workbench.bayes.fast_engine import LEAST_PEAK_MASS, FastEngine, fast_engine
from workbench.bayes.run import Run
from workbench.checks import slips
from workbench.checks.audit import audit_points, check_audit
from workbench.checks.convergence import Diagnostics, check_convergence, diagnose
from workbench.checks.estimate import Estimate
from workbench.checks.map import check_map
from workbench.checks.optimum import check_estimate, check_optimum
from workbench.checks.posterior import check_posterior
from workbench.checks.verdict import Check, Verdict
from workbench.comparison.draws import UserDraws
from workbench.comparison.engines import Engine, EngineName, mode_of, start
from workbench.comparison.results import Comparison, versions
from workbench.comparison.table import build_table
from workbench.design.blocks import Design
from workbench.design.preview import preview
from workbench.model.density import Density
from workbench.model.parameters import Draws

# A run that only lacks draws is repeated with twice as many, this many times at most.
MOST_DOUBLINGS = 2


def judge(
    design: Design,
    exact: ExactPosterior,
    name: EngineName,
    run: Run,
    estimate: Estimate | None,
    theirs: UserDraws | None,
) -> Comparison:
    """Judge our own run, or the user's estimate and draws where they are given."""
    density = partial(textbook_density.evaluate, design)
    fast = fast_engine(design, exact.coordinates)
    engine = fast if name == "fast" else start(design, exact, name)
    complete_rows = design.rows.source.count() - exact.regression.dropped
    audit, optimum = _check_rows(density, fast, exact, complete_rows, estimate)
    mode = exact.mode and mode_of(engine, exact)
    if theirs is None:
        draws, diagnostics = sample_enough(engine, run)
    else:
        draws = theirs.draws
        diagnostics = diagnose(draws, first=1 if theirs.lacks_intercept else 0)
    sampler = name if theirs is None else "yours"
    checks = [
        audit,
        optimum,
        check_map(mode, exact, density),
        check_convergence(
            diagnostics, exact.parameters.names, _advice(draws, diagnostics, exact, sampler)
        ),
        _check_draws(draws, diagnostics, exact, theirs),
    ]
    verdict = Verdict(tuple(map(_excused, checks) if audit.outcome == "inconclusive" else checks))
    table = build_table(exact, mode, draws, diagnostics, estimate)
    return Comparison(
        exact, mode, draws, table, verdict, preview(design), sampler, run.seed, versions()
    )


def sample_enough(engine: Engine, run: Run) -> tuple[Draws, Diagnostics]:
    """Sample, and again with more draws while that is all the run lacks."""
    most = min(run.draws * 2**MOST_DOUBLINGS, run.most_draws(len(engine.parameters.names)))
    while True:
        draws = engine.sample(run)
        found = diagnose(draws)
        if found.converged or not found.may_improve or 2 * run.draws > most:
            return draws, found
        run = replace(run, draws=2 * run.draws, careful=run.careful or bool(found.divergences))


def _excused(check: Check) -> Check:
    """Where float64 cannot hold the density, rounding alone may make the two sides differ."""
    if check.name == "optimum" or check.outcome != "disagree":
        return check
    return Check(check.name, "inconclusive", f"{check.reason} Rounding may be the cause.")


def _check_rows(
    density: Density,
    fast: FastEngine,
    exact: ExactPosterior,
    complete_rows: int,
    estimate: Estimate | None,
) -> tuple[Check, Check]:
    """The audit and the optimum, from one pass of the textbook model over the rows."""
    mle = exact.mle
    x = audit_points(len(exact.fit.w))
    w, u = fast.located(x)
    optima = [exact.fit.w] if mle.exists else []
    if estimate and estimate.w is not None:
        optima.append(estimate.w)
    found = density(np.vstack([w, *optima]), np.append(u, [math.log(mle.beta) for _ in optima]))
    audit = check_audit(fast, x, found.at(slice(len(x))), exact.fit, complete_rows)
    optimum = check_optimum(mle, found.likelihood.at(-len(optima)))
    if optimum.passed and estimate:
        optimum = check_estimate(estimate, exact, found.likelihood.at(-1))
    return audit, optimum


def _advice(draws: Draws, diagnostics: Diagnostics, exact: ExactPosterior, sampler: str) -> str:
    if sum(peak.mass >= LEAST_PEAK_MASS for peak in exact.noise.peaks()) > 1:
        return "The prior conflicts with the data: β has two modes, which NUTS seldom crosses."
    if np.any((draws.steps > exact.scale) & draws.parameters.free):
        return "The draws are rounded to steps of over one posterior sd. Keep more digits."
    if sampler == "textbook":
        return 'NUTS struggles with correlated raw weights; `engine="fast"` decorrelates them.'
    return "Draw more." if diagnostics.may_improve and not diagnostics.divergences else ""


def _check_draws(
    draws: Draws, diagnostics: Diagnostics, exact: ExactPosterior, theirs: UserDraws | None
) -> Check:
    if not diagnostics.converged:
        return Check("posterior", "skipped", "Draws that have not converged are not judged.")
    if theirs and theirs.contradiction:
        return Check("posterior", "disagree", theirs.contradiction)
    if theirs and theirs.lacks_intercept:
        slip = slips.in_short_draws(draws["w"], exact, diagnostics.least_ess)
        return Check("posterior", "disagree", f"The draws have no `Intercept`. {slip}".strip())
    check = partial(check_posterior, tail_ess=diagnostics.least_ess)
    found = check(draws, exact)
    if found.outcome != "disagree":
        return found
    with np.errstate(all="ignore"):
        slip = slips.in_draws(draws, exact, lambda mended, other: check(mended, other).passed)
    return replace(found, reason=f"{found.reason} {slip}".strip())
