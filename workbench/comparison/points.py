"""The checks on single points: the MLE, ours or the user's, and the MAP."""

import math
from collections.abc import Callable

import numpy as np

from workbench.analytic.mle import MLE
from workbench.analytic.posterior import ExactPosterior
from workbench.arrays import EPS, Array
from workbench.comparison import slips
from workbench.comparison.audit import MARGIN, grain
from workbench.comparison.estimate import Estimate
from workbench.comparison.verdict import Check
from workbench.data.fitted import Point
from workbench.model.priors import Flat

# In posterior sd: far below what any inference feels, and far above a converged optimiser's error.
TOLERANCE = 1e-3
# Correlated weights can each be close and yet together fit badly. Rounding a right answer for
# print does a little of that, so the joint distance gets this many times the tolerance.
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
    step = np.append(
        likelihood[1:-1] @ mle.fit.B * mle.sigma, likelihood[-1] / math.sqrt(mle.n / 2)
    )
    gap = float(np.linalg.norm(step))
    if gap <= TOLERANCE + _rounding(mle):
        reason = f"The likelihood's gradient at w_ML and β_ML is zero, to {gap:.1g} posterior sd."
        return Check("optimum", "agree", reason)
    reason = (
        f"The likelihood still rises at w_ML and β_ML: its peak is {gap:.2g} posterior sd away."
    )
    return Check("optimum", "disagree", reason)


def check_estimate(
    estimate: Estimate, mle: MLE, exact: ExactPosterior, likelihood: Array, tolerance: float
) -> Check:
    """`likelihood` is the textbook model's value and gradient at the user's w, with β_ML."""
    sd, fit, names = yardstick(mle, exact), mle.fit, mle.model.parameters
    gaps, faults = [], []
    if estimate.w is not None:
        # One Newton step from the rows reaches the optimum, without leaning on our own w_ML.
        with np.errstate(all="ignore"):
            step = likelihood[1:-1] @ fit.B / mle.beta
            each, joint = np.abs(fit.B @ step) / sd[:-1], np.linalg.norm(step) / mle.sigma
        worst, rounding = int(np.argmax(each)), _rounding(mle)
        gaps.append(each[worst])
        if not np.isfinite(joint):
            faults.append(
                "Your weights are not finite, or far too large, as when an optimiser diverges."
            )
        elif each[worst] > tolerance + rounding or estimate.lacks_intercept:
            faults.append(
                f"Your weight for `{names[worst]}` is {estimate.w[worst]:.6g}, which is "
                f"{each[worst]:.2g} posterior sd from the maximum at {fit.w[worst]:.6g} "
                f"(tolerance {tolerance:g})."
            )
            faults.append(slips.in_weights(estimate, exact, sd[:-1], tolerance))
        elif joint > JOINT_FACTOR * tolerance + rounding:
            faults.append(
                f"Each of your weights is close, but together they are {joint:.2g} posterior sd "
                "from the maximum. Weights this correlated need more digits."
            )
    if estimate.beta is not None:
        gaps.append(abs(estimate.beta - mle.beta) / sd[-1])
        if not gaps[-1] <= tolerance + MARGIN * EPS * mle.beta / sd[-1]:
            faults.append(
                f"Your β is {estimate.beta:.6g}, which is {gaps[-1]:.2g} posterior sd from "
                f"β_ML = N/RSS = {mle.beta:.6g} (tolerance {tolerance:g})."
            )
            faults.append(slips.in_beta(estimate, fit, tolerance * sd[-1] / mle.beta))
    if faults:
        return Check("optimum", "disagree", " ".join(filter(None, faults)))
    parts = " and ".join(n for n, v in (("w", estimate.w), ("β", estimate.beta)) if v is not None)
    reason = f"Your {parts} maximise{'s' * (len(gaps) == 1)} the likelihood, to {max(gaps):.1g}"
    return Check("optimum", "agree", f"{reason} posterior sd (tolerance {tolerance:g}).")


def check_map(
    found: Point, exact: ExactPosterior, mode: Point, heights: Callable[[list[Point]], Array]
) -> Check:
    """`heights` is the textbook log density, which tells a stall from a wrong mode."""
    given, u = exact.given_beta, math.log(mode.beta)
    with np.errstate(all="ignore"):
        in_w = math.sqrt(given.pivot(found.w.to_numpy(), np.array(u)))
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
