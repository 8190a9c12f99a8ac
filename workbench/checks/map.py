"""The MAP check: is PyMC's mode the exact mode?"""

import math
from typing import Any

import numpy as np

from workbench.analytic.learnt.posterior import LearntPosterior
from workbench.analytic.posterior import ExactPosterior
from workbench.analytic.regression import Point
from workbench.arrays import Array
from workbench.checks.precision import MARGIN, TOLERANCE, grain
from workbench.checks.verdict import Check
from workbench.model.density import Density, Points

# exp(u) must stay inside float64.
_LARGEST_U = 300


def check_map(found: Point | None, exact: ExactPosterior, density: Density) -> Check:
    """The textbook `density` tells a stall from a wrong mode."""
    mode = exact.mode
    if mode is None or found is None:
        return Check("MAP", "skipped", f"There is no MAP: {why_no_mode(exact)}.")
    given = exact.given_beta
    w = np.array([found.w, mode.w])
    u = _logs([found.beta, mode.beta])
    with np.errstate(all="ignore"):
        gaps = [(u[0] - u[1]) / (exact.noise.peaks()[0].width or 1.0)]
        if isinstance(exact, LearntPosterior):
            tau = np.array([found.tau, mode.tau])
            gaps += [*np.subtract(*given.coordinates(w))]
            gaps.append((tau[0] - tau[1]) / (exact.scale[-1] or 1))
            a = _logs(tau**-2.0)
        else:
            gaps += [*given.whitened(w[0], u[1])]
    gap = math.hypot(*gaps)
    typical = w[1] + given.B.sum(axis=1)  # a mode near zero has large neighbours
    if gap <= TOLERANCE + MARGIN * grain(given.fit, typical, u[1], given.B):
        of_what = " of the scales, with the weights integrated out," if mode.tau is not None else ""
        reason = f"PyMC's mode{of_what} is the exact mode, to {gap:.1g} posterior sd."
        return Check("MAP", "agree", reason)
    if isinstance(exact, LearntPosterior):
        at_found, at_mode = exact.surface.log_p(u, a)
    else:
        heights = density(Points(w, u, np.zeros(2)))
        at_found, at_mode = heights.likelihood.value + heights.prior.value
    if at_found >= at_mode:
        reason = f"PyMC's mode is {gap:.2g} posterior sd from the exact mode, and no lower."
        return Check("MAP", "disagree", reason)
    return Check(
        "MAP",
        "inconclusive",
        f"The optimiser stalled {gap:.2g} posterior sd from the exact mode, where the log density "
        f"is higher by {at_mode - at_found:.2g}.",
    )


def why_no_mode(exact: ExactPosterior) -> str:
    return "the density peaks at σ = 0" + (" or τ = ∞" if exact.regression.spec.has_tau else "")


def _logs(precisions: Any) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(np.clip(np.nan_to_num(np.log(precisions)), -_LARGEST_U, _LARGEST_U))
