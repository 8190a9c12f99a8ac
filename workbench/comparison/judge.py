"""Run the checks on a spec."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from workbench.analytic.posterior import ExactPosterior
from workbench.bayes import textbook_density
from workbench.bayes.fast_engine import LEAST_PEAK_MASS, FastEngine, fast_engine
from workbench.bayes.run import Run
from workbench.checks import draw_slips
from workbench.checks.audit import audit_points, check_audit
from workbench.checks.convergence import Diagnostics, check_convergence, diagnose, usual_advice
from workbench.checks.estimate import Estimate
from workbench.checks.goal import Goal
from workbench.checks.map import check_map
from workbench.checks.marking import check_estimate
from workbench.checks.model import check_model
from workbench.checks.observed import against_targets
from workbench.checks.optimum import check_optimum, optimum_points
from workbench.checks.posterior import check_posterior
from workbench.checks.slips import Slips
from workbench.checks.verdict import Check, Verdict
from workbench.comparison.draws import UserDraws
from workbench.comparison.engines import Engine, EngineName, mode_of, start
from workbench.comparison.results import Comparison, versions
from workbench.comparison.table import build_table
from workbench.design.blocks import Design
from workbench.design.preview import preview
from workbench.model.density import Density
from workbench.model.parameters import Draws
from workbench.model.stated import StatedModel

# A run that only lacks draws is repeated with twice as many, this many times at most.
MOST_DOUBLINGS = 2
_TWO_MODES = "The prior conflicts with the data: a scale has two modes, which NUTS seldom crosses."


class Theirs(NamedTuple):
    """What the user gave to be judged."""

    estimate: tuple[Estimate, Goal] | None
    model: StatedModel | None
    draws: UserDraws | None


def judge(
    design: Design, exact: ExactPosterior, name: EngineName, run: Run, theirs: Theirs
) -> Comparison:
    """Judge our own run, or what the user gave."""
    density = partial(textbook_density.evaluate, design)
    fast = fast_engine(design, exact.coordinates)
    engine = fast if name == "fast" else start(design, exact, name)
    complete_rows = design.rows.source.count() - exact.regression.dropped
    audit, optimum = _check_rows(density, fast, exact, complete_rows)
    estimate = theirs.estimate and theirs.estimate[0]
    if theirs.estimate and optimum.outcome != "disagree":
        optimum = check_estimate(*theirs.estimate, Slips(*theirs.estimate, exact, design))
    # With a learnt scale, the textbook model has no peak for an optimiser to find.
    mode = exact.mode and mode_of(fast if design.spec.has_tau else engine, exact)
    shown = preview(design)
    checks = [audit, optimum, check_map(mode, exact, density)]
    if theirs.model:
        checks.insert(0, check_model(theirs.model, exact, density, design.arrays))
    if theirs.draws is None:
        sampler: str = name
        draws, mixing = sample_enough(engine, run)
        other_data = ""
    else:
        sampler = "yours"
        draws = theirs.draws.draws
        mixing = diagnose(draws, first=1 if theirs.draws.lacks_intercept else 0)
        targets = shown.t if len(shown.t) == exact.fit.n else None
        norm = None if design.spec.row_column else exact.fit.t_norm  # that of scaled targets
        other_data = against_targets(theirs.draws.observed, targets, exact.fit.n, norm)
    if theirs.model and theirs.draws is None:
        for each in ("convergence", "posterior"):
            checks.append(Check(each, "skipped", "No draws were given."))
    else:
        checks.append(check_convergence(mixing, draws, _advice(draws, mixing, exact, sampler)))
        posterior = _check_draws(draws, mixing, exact, theirs.draws).adding(other_data)
        checks.append(posterior if theirs.draws else _of_our_run(posterior, mixing, exact))
    table = build_table(exact, mode, draws, mixing, estimate)
    if theirs.draws and (filled := theirs.draws.filled):
        table.loc[table.index[filled.start : filled.stop], "sampled_mean":"ess_tail"] = np.nan
        checks[-1] = checks[-1].adding(
            f"They do not hold the weights of `{design.spec.group}`, so nothing is said of those."
        )
    if audit.outcome == "inconclusive":
        checks = [_excused(check) for check in checks]
    return Comparison(
        exact=exact,
        map=mode,
        draws=draws,
        table=table,
        verdict=Verdict(tuple(checks)),
        preview=shown,
        sampler=sampler,
        seed=run.seed,
        versions=versions(),
    )


def sample_enough(engine: Engine, run: Run) -> tuple[Draws, Diagnostics]:
    """Sample, and again with more draws while that is all the run lacks."""
    most = min(run.draws * 2**MOST_DOUBLINGS, run.most_draws(len(engine.parameters.names)))
    while True:
        draws = engine.sample(run)
        found = diagnose(draws)
        if found.has_converged or not found.may_improve or 2 * run.draws > most:
            return draws, found
        run = replace(run, draws=2 * run.draws, careful=run.careful or bool(found.divergences))


def _excused(check: Check) -> Check:
    """Where float64 cannot hold the density, rounding alone may make the two sides differ."""
    if check.name == "optimum" or check.outcome != "disagree":
        return check
    return Check(check.name, "inconclusive", f"{check.reason} Rounding may be the cause.")


def _check_rows(
    density: Density, fast: FastEngine, exact: ExactPosterior, complete_rows: int
) -> tuple[Check, Check]:
    """The audit and the optimum, from one pass of the textbook model over the rows."""
    x = audit_points(fast)
    found = density(fast.located(x).joined(optimum_points(exact.mle)))
    audit = check_audit(fast, x, found.at(slice(len(x))), exact.fit, complete_rows)
    return audit, check_optimum(exact.mle, found.at(slice(len(x), None)))


def _of_our_run(posterior: Check, mixing: Diagnostics, exact: ExactPosterior) -> Check:
    """Where our own NUTS is seen to fail, its draws say nothing against the user's model."""
    if posterior.outcome != "disagree":
        return posterior
    if not mixing.meets(mixing.bar):
        return replace(posterior, outcome="inconclusive")
    if _has_two_modes(exact):
        return replace(posterior, outcome="inconclusive").adding(_TWO_MODES)
    return posterior


def _has_two_modes(exact: ExactPosterior) -> bool:
    return sum(peak.mass >= LEAST_PEAK_MASS for peak in exact.noise.peaks()) > 1


def _advice(draws: Draws, diagnostics: Diagnostics, exact: ExactPosterior, sampler: str) -> str:
    if _has_two_modes(exact):
        return _TWO_MODES
    if sampler == "textbook" and exact.regression.spec.has_tau:
        return 'NUTS struggles in the funnel of τ and its weights; `engine="fast"` has none.'
    if sampler == "textbook":
        return 'NUTS struggles with correlated raw weights; `engine="fast"` decorrelates them.'
    return usual_advice(diagnostics, draws, exact.scale)


def _check_draws(
    draws: Draws, mixing: Diagnostics, exact: ExactPosterior, theirs: UserDraws | None
) -> Check:
    if theirs and theirs.contradiction:
        return Check("posterior", "disagree", theirs.contradiction)
    if theirs and theirs.lacks_intercept:
        slip = draw_slips.in_short_draws(draws["w"], exact, mixing)
        return Check("posterior", "disagree", "The draws have no `Intercept`.").adding(slip)
    found = check_posterior(draws, exact, mixing)
    if found.outcome != "disagree":
        return found
    return found.adding(draw_slips.in_draws(draws, exact, mixing))
