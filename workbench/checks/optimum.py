"""The optimum check: does the MLE, ours or the user's, maximise the likelihood?"""

import math
from typing import NamedTuple

import numpy as np

from workbench.analytic.degeneracy import why_exact
from workbench.analytic.mle import MLE
from workbench.analytic.posterior import ExactPosterior
from workbench.arrays import EPS, Array
from workbench.checks import slips
from workbench.checks.estimate import Estimate
from workbench.checks.precision import MARGIN, TOLERANCE, grain
from workbench.checks.rounding import rounds_to
from workbench.checks.verdict import Check
from workbench.model.density import Heights
from workbench.priors import Flat

# Correlated weights can each be close and yet together fit badly. An optimiser that has converged
# does a little of that, so the joint distance gets this many times the tolerance.
JOINT_FACTOR = 100


def yardstick(exact: ExactPosterior) -> Array:
    """The sd that a gap in each weight and in β is measured in.

    Under a flat prior it is the posterior's. A proper prior may narrow the posterior at will,
    which has no bearing on an MLE, so there it is the likelihood's own.
    """
    mle = exact.mle
    spec = exact.regression.spec
    if spec.w_prior is None and isinstance(spec.noise_prior, Flat):
        return exact.scale[:-1]
    w = np.linalg.norm(mle.fit.B, axis=1) * mle.sigma
    return np.append(w, mle.beta * math.sqrt(2 / mle.n))


def _rounding(mle: MLE) -> float:
    """What float64 may add to a distance from the MLE, in posterior sd."""
    return MARGIN * grain(mle.fit, mle.fit.w, math.log(mle.beta), mle.fit.B * mle.sigma)


def check_optimum(mle: MLE, likelihood: Heights) -> Check:
    """`likelihood` is the textbook model's at (w_ML, β_ML)."""
    fit, regression = mle.fit, mle.regression
    if not fit.is_unique:
        return Check(
            "optimum", "skipped", f"The MLE is not unique: Φ has rank {fit.rank} of {len(fit.w)}."
        )
    if not mle.exists:
        why = why_exact(fit, regression.terms, regression.encoder.target)
        return Check("optimum", "skipped", f"{why}. β_ML is not finite.")
    in_w = np.linalg.norm(likelihood.by_w @ fit.B * mle.sigma)
    in_beta = likelihood.by_u / math.sqrt(mle.n / 2) if mle.estimates_noise else 0.0
    gap = math.hypot(in_w, in_beta)
    point = "w_ML and β_ML" if mle.estimates_noise else "w_ML"
    if gap <= TOLERANCE + _rounding(mle):
        reason = f"The likelihood's gradient at {point} is zero, to {gap:.1g} posterior sd."
        return Check("optimum", "agree", reason)
    reason = f"The likelihood still rises at {point}: its peak is {gap:.2g} posterior sd away."
    return Check("optimum", "disagree", reason)


class _Finding(NamedTuple):
    """How far one part of an estimate is from the maximum, in posterior sd."""

    gap: float
    fault: str = ""
    rounded: bool = False


def check_estimate(estimate: Estimate, exact: ExactPosterior, likelihood: Heights) -> Check:
    """`likelihood` is the textbook model's at the user's w, with β_ML."""
    tolerance = estimate.tolerance
    w_sd, (beta_sd,) = np.split(yardstick(exact), [-1])
    found = {}
    if estimate.w is not None:
        found["w"] = _judge_weights(estimate, exact, likelihood.by_w, w_sd, tolerance)
    if estimate.beta is not None:
        found["β"] = _judge_noise(estimate, exact.mle, beta_sd, tolerance)
    if faults := [finding.fault for finding in found.values() if finding.fault]:
        return Check("optimum", "disagree", " ".join(faults))
    gap = max(finding.gap for finding in found.values())
    subject = f"Your {' and '.join(found)} {'maximises' if len(found) == 1 else 'maximise'}"
    if any(finding.rounded for finding in found.values()):
        reason = (
            f"{subject} the likelihood, once it is rounded as your numbers are. "
            f"That rounding moves the estimate by {gap:.2g} posterior sd"
            f"{', so keep more digits to predict with it' if gap > 1 else ''}."
        )
    else:
        reason = f"{subject} the likelihood, to {gap:.1g} posterior sd (tolerance {tolerance:g})."
    return Check("optimum", "agree", reason)


def _judge_weights(
    estimate: Estimate, exact: ExactPosterior, gradient: Array, sd: Array, tolerance: float
) -> _Finding:
    w = np.asarray(estimate.w)
    mle, fit = exact.mle, exact.fit
    blur = _rounding(mle)
    # One Newton step from the rows reaches the optimum, without leaning on our own w_ML.
    with np.errstate(all="ignore"):
        step = gradient @ fit.B / mle.beta
        each = np.abs(fit.B @ step) / sd
        joint = float(np.linalg.norm(step)) / mle.sigma
    if not math.isfinite(joint):
        return _Finding(math.inf, "Your weights are not finite, or far too large.")

    def is_near(each: Array, joint: float) -> bool:
        within = each.max() <= tolerance + blur and joint <= JOINT_FACTOR * tolerance + blur
        return within and not estimate.lacks_intercept

    if is_near(each, joint):
        return _Finding(each.max())
    # What is left of the gap, once each weight that is the right one rounded is set aside.
    left = np.where(rounds_to(fit.w, w), 0.0, w - fit.w)
    if is_near(np.abs(left) / sd, float(np.linalg.norm(fit.R @ left)) / mle.sigma):
        return _Finding(joint, rounded=True)
    worst = int(np.argmax(np.abs(left) / sd))
    if estimate.lacks_intercept:
        fault = "You gave no weight for `Intercept`."
    elif each[worst] > tolerance + blur:
        fault = (
            f"Your weight for `{exact.parameters.names[worst]}` is {w[worst]:.6g}, which is "
            f"{each[worst]:.2g} posterior sd from the maximum at {fit.w[worst]:.6g} "
            f"(tolerance {tolerance:g})."
        )
    else:
        fault = (
            f"Each of your weights is close, but together they are {joint:.2g} posterior sd from "
            "the maximum."
        )
    return _Finding(each[worst], f"{fault} {slips.in_weights(w, exact, tolerance * sd)}".strip())


def _judge_noise(estimate: Estimate, mle: MLE, sd: float, tolerance: float) -> _Finding:
    beta = np.float64(estimate.beta)
    gap = abs(beta - mle.beta) / sd
    if gap <= tolerance + MARGIN * EPS * mle.beta / sd:
        return _Finding(gap)
    if rounds_to(np.array([mle.beta**estimate.power]), np.array([estimate.noise])).all():
        return _Finding(gap, rounded=True)
    if not mle.estimates_noise:
        fault = f"Your β is {beta:.6g}, but the spec states that it is {mle.beta:.6g}."
    else:
        fault = (
            f"Your β is {beta:.6g}, which is {gap:.2g} posterior sd from "
            f"β_ML = N/RSS = {mle.beta:.6g} (tolerance {tolerance:g})."
        )
    slip = slips.in_noise(estimate, mle, tolerance * sd / mle.beta)
    return _Finding(gap, f"{fault} {slip}".strip())
