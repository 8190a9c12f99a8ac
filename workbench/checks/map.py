"""The MAP check: is PyMC's mode the exact mode?"""

import math

import numpy as np

from workbench.analytic.posterior import ExactPosterior
from workbench.analytic.regression import Point
from workbench.checks.precision import MARGIN, TOLERANCE, grain
from workbench.checks.verdict import Check
from workbench.model.density import Density

# exp(u) must stay inside float64.
_LARGEST_U = 600


def check_map(found: Point | None, exact: ExactPosterior, density: Density) -> Check:
    """The textbook `density` tells a stall from a wrong mode."""
    mode = exact.mode
    if mode is None or found is None:
        return Check("MAP", "skipped", "There is no MAP: the density peaks at σ = 0.")
    given = exact.given_beta
    u = math.log(mode.beta)
    with np.errstate(all="ignore"):
        found_u = np.clip(np.nan_to_num(np.log(found.beta)), -_LARGEST_U, _LARGEST_U)
        in_w = np.linalg.norm(given.whitened(found.w.to_numpy(), np.array(u)))
    gap = math.hypot(in_w, (found_u - u) / (exact.noise.peaks()[0].width or 1.0))
    typical = mode.w.to_numpy() + given.B.sum(axis=1)  # a mode near zero has large neighbours
    if gap <= TOLERANCE + MARGIN * grain(given.fit, typical, u, given.B):
        return Check("MAP", "agree", f"PyMC's mode is the exact mode, to {gap:.1g} posterior sd.")
    heights = density(np.array([found.w, mode.w]), np.array([found_u, u]))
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
