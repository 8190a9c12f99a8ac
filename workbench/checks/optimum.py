"""The optimum check: does our MLE maximise the likelihood?"""

import math

import numpy as np

from workbench.analytic.degeneracy import why_exact
from workbench.analytic.learnt.fits import GroupMLE
from workbench.analytic.learnt.given import Given
from workbench.analytic.mle import MLE
from workbench.checks.precision import MARGIN, TOLERANCE, grain
from workbench.checks.verdict import Check
from workbench.model.density import Evaluation, Heights, Points

# Whether τ = 0 is the maximum shows in the slope where the rows decide this share of an effect.
_NEARLY_ZERO = 1e-7


def optimum_points(mle: MLE | GroupMLE) -> Points:
    """Where `check_optimum` needs the textbook density.

    With a group term, the likelihood's gradient is the mean of the joint density's over the
    effects. These are independent and it is quadratic, so two points give that mean exactly.
    """
    if not mle.exists:
        return Points(np.empty((0, len(mle.regression.terms))), np.empty(0), np.empty(0))
    if isinstance(mle, MLE):
        return Points(mle.weights[None], np.log([mle.beta]), np.zeros(1))
    given = _off_zero(mle)
    step = np.append(np.zeros(len(mle.w)), given.sds)
    w = np.array([given.weights + step, given.weights - step])
    return Points(w, np.full(2, given.u), np.full(2, given.u - given.rho))


def _off_zero(mle: GroupMLE) -> Given:
    arrow = mle.regression.arrowhead
    u = math.log(mle.beta)
    least = math.log(_NEARLY_ZERO) - 2 * math.log(arrow.lengths.max())
    is_near = mle.regression.spec.tau_prior.is_free and mle.given.rho < least
    return Given(arrow, u, least if is_near else u - math.log(mle.alpha))


def rounding_of(mle: MLE | GroupMLE) -> float:
    """What float64 may add to a distance from the MLE, in posterior sd."""
    root = mle.fit.B * mle.sigma if isinstance(mle, MLE) else mle.given.root
    return MARGIN * grain(mle.regression.fit, mle.weights, math.log(mle.beta), root)


def check_optimum(mle: MLE | GroupMLE, textbook: Evaluation) -> Check:
    """`textbook` is at the `optimum_points`."""
    if not mle.exists:
        return Check("optimum", "skipped", why_no_maximum(mle))
    if isinstance(mle, MLE):
        gap = _gap(mle, textbook.likelihood.at(0))
        point = "w_ML and β_ML" if mle.estimates_noise else "w_ML"
    else:
        gap = _gap_with_groups(mle, textbook)
        point = "the MLE"
    if gap <= TOLERANCE + rounding_of(mle):
        at_edge = "it falls as τ leaves 0, and is otherwise level"
        slope = at_edge if mle.tau == 0 else "its slope is zero"
        reason = f"The likelihood peaks at {point}: {slope} there, to {gap:.1g} posterior sd."
        return Check("optimum", "agree", reason)
    reason = f"The likelihood still rises at {point}: its peak is {gap:.2g} posterior sd away."
    return Check("optimum", "disagree", reason)


def why_no_maximum(mle: MLE | GroupMLE) -> str:
    regression = mle.regression
    if isinstance(mle, GroupMLE):
        if mle.is_unique:
            return "The likelihood is highest at σ = 0, where β_ML is not finite."
        return "The MLE is not unique: the rows cannot tell τ from σ."
    if not mle.is_unique:
        return f"The MLE is not unique: Φ has rank {mle.fit.rank} of {len(mle.weights)}."
    return f"{why_exact(mle.fit, regression.terms, regression.encoder.target)}. β_ML is not finite."


def _gap(mle: MLE, likelihood: Heights) -> float:
    in_w = np.linalg.norm(likelihood.by_w @ mle.fit.B * mle.sigma)
    in_beta = likelihood.by_u / math.sqrt(mle.n / 2) if mle.estimates_noise else 0.0
    return math.hypot(in_w, in_beta)


def _gap_with_groups(mle: GroupMLE, textbook: Evaluation) -> float:
    joint = Heights(*map(np.add, textbook.likelihood, textbook.weights_prior))
    given = _off_zero(mle)
    k = len(mle.w)
    _, by_w, by_u, by_a = (part.mean(axis=0) for part in joint)
    # One sd to each side of an effect's mean, its slope is ∓1/sd.
    in_sds = (joint.by_w[1, k:] - joint.by_w[0, k:]) / 2 * given.sds - 1
    in_beta = by_u / math.sqrt(mle.n / 2) if mle.estimates_noise else 0.0
    in_tau = float(by_a) / math.sqrt(given.shares @ given.shares / 2)
    falls_from_zero = given.rho > mle.given.rho + 1e-9 and in_tau > 0
    if falls_from_zero or not mle.regression.spec.tau_prior.is_free:
        in_tau = 0.0
    return math.hypot(*by_w @ given.root, *in_sds, in_beta, in_tau)
