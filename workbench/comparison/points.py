"""The checks on single points: the MLE, ours or the user's, and the MAP."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workbench.analytic.mle import MLE
from workbench.analytic.posterior import ExactPosterior
from workbench.arrays import EPS, Array
from workbench.comparison import slips
from workbench.comparison.audit import MARGIN, grain
from workbench.comparison.estimate import Estimate
from workbench.comparison.rounding import rounds_to
from workbench.comparison.verdict import Check
from workbench.data.fitted import Point
from workbench.model.priors import Flat

# In posterior sd: far below what any inference feels, and far above a converged optimiser's error.
TOLERANCE = 1e-3
# Correlated weights can each be close and yet together fit badly. An optimiser that has converged
# does a little of that, so the joint distance gets this many times the tolerance.
JOINT_FACTOR = 100


def yardstick(mle: MLE, exact: ExactPosterior) -> Array:
    """The sd that a gap in each weight and in β is measured in.

    Under a flat prior it is the posterior's. A proper prior may narrow the posterior at will,
    which has no bearing on an MLE, so there it is the likelihood's own.
    """
    spec = mle.model.spec
    if spec.w_prior is None and isinstance(spec.noise_prior, Flat):
        return exact.scale[:-1]
    w = np.linalg.norm(mle.fit.B, axis=1) * mle.sigma
    return np.append(w, mle.beta * math.sqrt(2 / mle.n))


def _rounding(mle: MLE) -> float:
    """What float64 may add to a distance from the MLE, in posterior sd."""
    return MARGIN * grain(mle.fit, mle.fit.w, math.log(mle.beta), mle.fit.B * mle.sigma)


def check_optimum(mle: MLE, likelihood: Array) -> Check:
    """`likelihood` is the textbook model's value and gradient at (w_ML, β_ML)."""
    in_w = np.linalg.norm(likelihood[1:-1] @ mle.fit.B * mle.sigma)
    in_beta = 0.0 if mle.noise_is_known else likelihood[-1] / math.sqrt(mle.n / 2)
    gap = math.hypot(in_w, in_beta)
    point = "w_ML" if mle.noise_is_known else "w_ML and β_ML"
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


def check_estimate(
    estimate: Estimate, mle: MLE, exact: ExactPosterior, likelihood: Array, tolerance: float
) -> Check:
    """`likelihood` is the textbook model's value and gradient at the user's w, with β_ML."""
    sd = yardstick(mle, exact)
    found = {}
    if estimate.w is not None:
        found["w"] = _judge_weights(estimate, mle, exact, likelihood[1:-1], sd[:-1], tolerance)
    if estimate.beta is not None:
        found["β"] = _judge_noise(estimate, mle, sd[-1], tolerance)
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
    estimate: Estimate,
    mle: MLE,
    exact: ExactPosterior,
    gradient: Array,
    sd: Array,
    tolerance: float,
) -> _Finding:
    w, fit, blur = np.asarray(estimate.w), mle.fit, _rounding(mle)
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
            f"Your weight for `{mle.model.parameters[worst]}` is {w[worst]:.6g}, which is "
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
    if mle.noise_is_known:
        fault = f"Your β is {beta:.6g}, but the spec states that it is {mle.beta:.6g}."
    else:
        fault = (
            f"Your β is {beta:.6g}, which is {gap:.2g} posterior sd from "
            f"β_ML = N/RSS = {mle.beta:.6g} (tolerance {tolerance:g})."
        )
    slip = slips.in_noise(estimate, mle, tolerance * sd / mle.beta)
    return _Finding(gap, f"{fault} {slip}".strip())


def check_map(
    found: Point, exact: ExactPosterior, mode: Point, heights: Callable[[list[Point]], Array]
) -> Check:
    """`heights` is the textbook log density, which tells a stall from a wrong mode."""
    given, u = exact.given_beta, math.log(mode.beta)
    with np.errstate(all="ignore"):
        in_w = np.linalg.norm(given.whitened(found.w.to_numpy(), np.array(u)))
        in_beta = abs(np.log(found.beta) - u) / (exact.noise.peaks()[0].width or 1.0)
    gap = math.hypot(in_w, in_beta)
    typical = mode.w.to_numpy() + given.B.sum(axis=1)  # a mode near zero has large neighbours
    if gap <= TOLERANCE + MARGIN * grain(given.fit, typical, u, given.B):
        return Check("MAP", "agree", f"PyMC's mode is the exact mode, to {gap:.1g} posterior sd.")
    at_found, at_mode = heights([found, mode])
    if at_found >= at_mode:
        reason = f"PyMC's mode is {gap:.2g} posterior sd from the exact mode, and no lower."
        return Check("MAP", "disagree", reason)
    return Check(
        "MAP",
        "inconclusive",
        f"The optimiser stalled {gap:.2g} posterior sd from the exact mode, where the log density "
        f"is higher by {at_mode - at_found:.2g}.",
    )
