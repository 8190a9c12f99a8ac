"""Run the five checks."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.analytic.degeneracy import why_exact
from workbench.analytic.mle import MLE
from workbench.analytic.posterior import ExactPosterior
from workbench.arrays import Array
from workbench.bayes import textbook_density
from workbench.bayes.fast_engine import LEAST_PEAK_MASS
from workbench.bayes.idata import unlabelled
from workbench.bayes.run import Run
from workbench.comparison import audit, points, slips
from workbench.comparison.calibration import calibrate
from workbench.comparison.convergence import Diagnostics, check_convergence, diagnose
from workbench.comparison.draws import UserDraws, read_draws
from workbench.comparison.engines import Job
from workbench.comparison.estimate import Estimate
from workbench.comparison.table import build_table
from workbench.comparison.verdict import Check, Verdict
from workbench.data.design import Design
from workbench.data.fitted import Point
from workbench.model.priors import Known


@dataclass(frozen=True)
class Judgement:
    map: Point | None
    idata: xr.DataTree
    table: pd.DataFrame
    verdict: Verdict


def judge(
    job: Job, run: Run, estimate: Estimate | None, tolerance: float, idata: Any, names: Any
) -> Judgement:
    """Judge our own run, or the user's estimate and draws where they are given."""
    exact, model = job.exact, job.exact.model
    theirs = None if idata is None else read_draws(idata, names, model)
    audit_check, optimum_check = _check_rows(job, estimate, tolerance)
    if exact.mode is None:
        found, map_check = (
            None,
            Check("MAP", "skipped", "There is no MAP: the density peaks at σ = 0."),
        )
    else:
        found = job.find_map()
        map_check = points.check_map(found, exact, exact.mode, partial(_heights, job.design))
    if theirs is None:
        idata, diagnostics = job.sample_enough(run)
    else:
        idata = theirs.idata
        known = isinstance(model.spec.noise_prior, Known)
        diagnostics = diagnose(idata, known, first=int(theirs.lacks_intercept))
    checks: tuple[Check, ...] = (
        audit_check,
        optimum_check,
        map_check,
        check_convergence(diagnostics, model.parameters, _advice(job, diagnostics, theirs)),
        _check_posterior(idata, diagnostics, exact, theirs),
    )
    if audit_check.outcome == "inconclusive":
        checks = tuple(map(_excused, checks))
    table = build_table(exact, found, idata, diagnostics, estimate)
    return Judgement(found, idata, table, Verdict(checks))


def _excused(check: Check) -> Check:
    """Where float64 cannot hold the density, rounding alone may make the two sides differ."""
    if check.name == "optimum" or check.outcome != "disagree":
        return check
    return Check(check.name, "inconclusive", f"{check.reason} Rounding may be the cause.")


def _check_rows(job: Job, estimate: Estimate | None, tolerance: float) -> tuple[Check, Check]:
    """The audit and the optimum, from one pass of the textbook model over the rows."""
    fit, model = job.exact.given_beta.fit, job.exact.model
    mle, x = MLE(model, fit), audit.audit_points(len(fit.w))
    w, u = job.fast.parameters(x)
    optima = [fit.w] if mle.exists else []
    if estimate and estimate.w is not None:
        optima.append(estimate.w)
    u = np.append(u, [math.log(mle.beta) for _ in optima])
    found = textbook_density.evaluate(job.design, np.vstack([w, *optima]), u)
    counts = audit.RowCounts(
        held=job.design.rows.source.count(),
        dropped=model.dropped,
        solved=fit.n,
        sampled=job.fast.stated.n,
        audited=found.rows,
    )
    audit_check = audit.check_audit(job.fast, x, found.first(len(x)), fit, counts)
    if not fit.is_unique:
        reason = f"The MLE is not unique: Φ has rank {fit.rank} of {len(fit.w)}."
        return audit_check, Check("optimum", "skipped", reason)
    if not mle.exists:
        reason = f"{why_exact(fit, model.terms, model.encoder.target)}. β_ML is not finite."
        return audit_check, Check("optimum", "skipped", reason)
    optimum = points.check_optimum(mle, found.likelihood[len(x)])
    if optimum.passed and estimate:
        optimum = points.check_estimate(estimate, mle, job.exact, found.likelihood[-1], tolerance)
    return audit_check, optimum


def _heights(design: Design, at: list[Point]) -> Array:
    with np.errstate(all="ignore"):
        u = np.clip(np.nan_to_num(np.log([point.beta for point in at])), -600, 600)
    found = textbook_density.evaluate(design, np.array([point.w for point in at]), u)
    return np.asarray(found.likelihood[:, 0] + found.prior[:, 0])


def _advice(job: Job, diagnostics: Diagnostics, theirs: UserDraws | None) -> str:
    if sum(peak.mass >= LEAST_PEAK_MASS for peak in job.exact.noise.peaks()) > 1:
        return "The prior conflicts with the data: β has two modes, which NUTS seldom crosses."
    if theirs is not None and np.any(theirs.steps[:-1] > job.exact.scale[:-2]):
        return "The draws are rounded to steps of over one posterior sd. Keep more digits."
    if theirs is None and job.name == "textbook":
        return 'NUTS struggles with correlated raw weights; `engine="fast"` decorrelates them.'
    return "Draw more." if diagnostics.may_improve and not diagnostics.divergences else ""


def _check_posterior(
    idata: xr.DataTree, diagnostics: Diagnostics, exact: ExactPosterior, theirs: UserDraws | None
) -> Check:
    if not diagnostics.converged:
        return Check("posterior", "skipped", "Draws that have not converged are not judged.")
    w, beta = unlabelled(idata)
    if theirs and theirs.contradiction:
        return Check("posterior", "disagree", theirs.contradiction)
    if theirs and theirs.lacks_intercept:
        slip = slips.in_short_draws(w, exact, diagnostics.least_ess)
        return Check("posterior", "disagree", f"The draws have no `Intercept`. {slip}".strip())
    found = calibrate(w, beta, exact, diagnostics.least_ess, theirs.steps if theirs else None)
    if found.outcome != "disagree":
        return Check("posterior", found.outcome, found.reason)

    def fits(w: Array, beta: Array, exact: ExactPosterior) -> bool:
        return calibrate(w, beta, exact, diagnostics.least_ess).outcome == "agree"

    with np.errstate(all="ignore"):
        slip = slips.in_draws(w, beta, exact, fits)
    return Check("posterior", "disagree", f"{found.reason} {slip}".strip())
