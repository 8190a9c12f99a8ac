"""Find a tail of a scale's posterior that the chains never enter, such as the neck of a funnel."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from workbench.analytic.exact import Scores
from workbench.arrays import Array
from workbench.checks.mixing import ess_of_mean
from workbench.model.parameters import Draws

# A miss that is likelier than this, or that leaves out less than this, is not worth a word.
_NOTABLE = 0.05
_LEAST_MASS = 0.005


class Tail(NamedTuple):
    """`log_p` is the chance that right draws miss as much of any tail."""

    log_p: float
    mass: float
    text: str

    @property
    def is_notable(self) -> bool:
        return self.log_p < math.log(_NOTABLE) and self.mass > _LEAST_MASS


def least_visited(draws: Draws, scores: Scores, sharp: Array) -> Tail | None:
    """Each effective draw misses a tail of mass g with chance 1 − g."""
    places = [k for k in scores.integrated if sharp[k]]
    if not places:
        return None
    u = ndtr(scores.z[places])
    # Chain by chain, since one that is stuck takes nothing from what the others show.
    ess = np.minimum(np.nan_to_num(ess_of_mean(u[:, :, None])), u.shape[2] / 2).sum(axis=1)
    masses = np.array([u.min(axis=(1, 2)), 1 - u.max(axis=(1, 2))])
    log_p = ess * np.log1p(-np.minimum(masses, 1 - 1e-12)) + math.log(masses.size)
    side, k = np.unravel_index(np.argmin(log_p), log_p.shape)
    j = scores.singles[places[k]]
    values = draws.values[j]
    bound = f"below {values.min():.3g}" if side == 0 else f"above {values.max():.3g}"
    mass = float(masses[side, k])
    share = f"{100 * mass:.3g}%"
    text = f"The draws of {draws.name(j)} never go {bound}, where {share} of its posterior lies."
    return Tail(float(log_p[side, k]), mass, text)
