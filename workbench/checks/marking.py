"""Judge a user's estimate, part by part."""

import math
from typing import NamedTuple

import numpy as np

from workbench.arrays import EPS, Array
from workbench.checks.estimate import Estimate, GivenScale
from workbench.checks.goal import Goal
from workbench.checks.precision import MARGIN
from workbench.checks.rounding import rounds_to
from workbench.checks.slips import Slips
from workbench.checks.verdict import Check
from workbench.errors import listing

# Correlated weights can each be close and yet together fit badly. An optimiser that has converged
# does a little of that, so the joint distance gets this many times the tolerance.
JOINT_FACTOR = 100
_MAXIMUM = "the maximum at"
_CALLED = {"weights": "w", "noise": "β", "tau": "τ"}


class _Finding(NamedTuple):
    """How far one part of an estimate is from the maximum, in posterior sd."""

    gap: float
    fault: str = ""
    slip: str = ""
    rounded: bool = False


def check_estimate(estimate: Estimate, goal: Goal, slips: Slips) -> Check:
    """The optimum check, with a part for each thing that was given."""
    found = {}
    with np.errstate(all="ignore"):
        if estimate.w is not None:
            found["weights"] = _weights(estimate.w, estimate, goal, slips)
        if estimate.noise:
            found["noise"] = _noise(estimate.noise, estimate, goal, slips)
        if estimate.tau:
            found["tau"] = _tau(estimate.tau, estimate, goal, slips)
        if estimate.se is not None:
            found["se"] = _errors(estimate.se, estimate, goal, slips)
    parts = tuple(
        Check(name, "disagree", f"{each.fault} {each.slip}".strip(), slip=each.slip)
        if each.fault
        else Check(name, "agree", _praise({name: each}, estimate, goal))
        for name, each in found.items()
    )
    faults = [part.reason for part in parts if not part]
    right = _praise({name: each for name, each in found.items() if not each.fault}, estimate, goal)
    reason = " ".join([*faults, right]).strip()
    return Check("optimum", "disagree" if faults else "agree", reason, parts=parts)


def _praise(found: dict[str, _Finding], estimate: Estimate, goal: Goal) -> str:
    errors = "Your standard errors are right." if "se" in found else ""
    placed = {_CALLED[name]: each for name, each in found.items() if name in _CALLED}
    if not placed:
        return errors
    gap = max(each.gap for each in placed.values())
    subject = f"Your {listing(placed)} {'maximises' if len(placed) == 1 else 'maximise'} {goal.of}"
    rest = f"to {gap:.1g} posterior sd (tolerance {estimate.tolerance:g})"
    if any(each.rounded for each in placed.values()):
        rest = (
            "once it is rounded as your numbers are. That rounding moves the estimate by "
            f"{gap:.2g} posterior sd{', so keep more digits to predict with it' if gap > 1 else ''}"
        )
    return f"{subject}, {rest}. {errors}".strip()


def _from_maximum(gap: float, right: float, tolerance: float, name: str = _MAXIMUM) -> str:
    return f"which is {gap:.2g} posterior sd from {name} {right:.6g} (tolerance {tolerance:g})"


def _weights(w: Array, estimate: Estimate, goal: Goal, slips: Slips) -> _Finding:
    tolerance = estimate.tolerance
    each = np.abs(w - goal.w) / goal.w_sd
    joint = float(np.linalg.norm(goal.R @ (w - goal.w)))
    if not math.isfinite(joint):
        return _Finding(math.inf, "Your weights are not finite, or far too large.")

    def is_near(gaps: Array) -> bool:
        singly = np.all(np.abs(gaps) / goal.w_sd <= tolerance + goal.blur)
        jointly = np.linalg.norm(goal.R @ gaps) <= JOINT_FACTOR * tolerance + goal.blur
        return bool(singly and jointly and not estimate.lacks_intercept)

    if is_near(w - goal.w):
        return _Finding(each.max())
    # What is left of the gap, once each weight that is the right one rounded is set aside.
    left = np.where(rounds_to(goal.w, w), 0.0, w - goal.w)
    if is_near(left):
        return _Finding(joint, rounded=True)
    worst = int(np.argmax(np.abs(left) / goal.w_sd))
    if estimate.lacks_intercept:
        fault = "You gave no weight for `Intercept`."
    elif each[worst] > tolerance + goal.blur:
        off = _from_maximum(each[worst], goal.w[worst], tolerance)
        fault = f"Your weight for `{slips.exact.parameters.names[worst]}` is {w[worst]:.6g}, {off}."
    else:
        fault = (
            f"Each of your weights is close, but together they are {joint:.2g} posterior sd from "
            "the maximum."
        )
    return _Finding(each[worst], fault, slips.in_weights(w, tolerance * goal.w_sd))


def _is_rounded(given: GivenScale, precision: float) -> bool:
    return bool(rounds_to(np.array([precision]) ** given.power, np.array([given.value])).all())


def _noise(given: GivenScale, estimate: Estimate, goal: Goal, slips: Slips) -> _Finding:
    tolerance = estimate.tolerance
    beta = np.float64(given.precision)
    gap = abs(beta - goal.beta) / goal.beta_sd
    if gap <= tolerance + MARGIN * EPS * goal.beta / goal.beta_sd:
        return _Finding(gap)
    if _is_rounded(given, goal.beta):
        return _Finding(gap, rounded=True)
    name = "β_ML = N/RSS =" if slips.is_plain else _MAXIMUM
    fault = _from_maximum(gap, goal.beta, tolerance, name)
    if not slips.exact.regression.spec.noise_prior.is_free:
        fault = f"but the spec states that it is {goal.beta:.6g}"
    slip = slips.in_noise(given, tolerance * goal.beta_sd / goal.beta)
    return _Finding(gap, f"Your β is {beta:.6g}, {fault}.", slip)


def _tau(given: GivenScale, estimate: Estimate, goal: Goal, slips: Slips) -> _Finding:
    tolerance = estimate.tolerance
    gap = abs(given.sd - goal.tau) / goal.tau_sd
    if gap <= tolerance:
        return _Finding(gap)
    if goal.tau and _is_rounded(given, goal.tau**-2):
        return _Finding(gap, rounded=True)
    fault = f"Your τ is {given.sd:.6g}, {_from_maximum(gap, goal.tau, tolerance)}."
    return _Finding(gap, fault, slips.in_tau(given, tolerance * goal.tau_sd))


def _errors(se: Array, estimate: Estimate, goal: Goal, slips: Slips) -> _Finding:
    """Standard errors are judged as shares of themselves."""
    allowed = (estimate.tolerance + goal.blur) * goal.se
    wrong = ~((np.abs(se - goal.se) <= allowed) | rounds_to(goal.se, se))
    if not wrong.any():
        return _Finding(0.0)
    j = int(np.argmax(np.where(wrong, np.nan_to_num(np.abs(se / goal.se - 1), nan=np.inf), 0)))
    fault = (
        f"Your standard error for `{slips.exact.parameters.names[j]}` is {se[j]:.6g}, and it "
        f"should be {goal.se[j]:.6g}."
    )
    return _Finding(0.0, fault, slips.in_errors(se, allowed))
