"""Turn a regression's draws into quantities that are standard normal under any prior.

A scale is scored under its marginal. Each weight is scored under its normal distribution given the
scales of the same draw, which stays sharp however heavy the marginal's tails are, and also shows
draws whose weights and scales do not belong together.
"""

from typing import Any

import numpy as np
from scipy import special

from workbench.analytic.conditional import Conditional
from workbench.analytic.exact import Scores
from workbench.analytic.noise import NoiseLaw
from workbench.arrays import Array

# Under this, the shortest axis is lost in the rounding of ρ, and takes the slower SVD of its root.
_RESOLVED_VARIANCE = 1e-10


def of_weights(given: Conditional, w: Array, u: Array, a: Any, steps: Array) -> Scores:
    """Each weight, the two extreme axes of their correlation, and the χ² pivot."""
    m = len(given.B)
    sd = np.linalg.norm(given.B, axis=1)
    root = given.B / sd[:, None]
    rho = root @ root.T
    axes = _extreme_axes(root, rho) / sd
    offsets = w - given.centre
    shifts, variances = given.along(np.vstack([given.B, axes @ given.B]), u, a)
    linear = (np.hstack([offsets, offsets @ axes.T]) - shifts) / np.sqrt(variances)
    white = given.whitened(w, u, a)
    pivot = special.ndtri(special.chdtr(m, np.sum(white**2, axis=1)))
    stepped = given.centre + np.diag(steps)[steps > 0]
    joint_step = float(np.linalg.norm(given.coordinates(stepped)))
    z = np.vstack([linear.T, pivot])
    return Scores(list(range(m)), z, root @ white.T, rho, steps / sd, joint_step)


def _extreme_axes(root: Array, rho: Array) -> Array:
    """An error in many correlations shows most along the longest and the shortest axis."""
    if len(rho) < 2:
        return rho[:0]
    variances, axes = np.linalg.eigh(rho)
    if variances[0] < _RESOLVED_VARIANCE:
        return np.asarray(np.linalg.svd(root).U[:, [0, -1]].T)
    return np.asarray(axes[:, [-1, 0]].T)


def with_scale(others: Scores, place: int, law: NoiseLaw, z: Array, step: float) -> Scores:
    """A scale goes first, since a wrong one spoils the rest. It is independent of their scores.

    `z` is its score, and `step` that to which the logarithm of its precision was rounded.
    """
    step /= law.peaks()[0].width
    return Scores(
        singles=[place, *others.singles],
        z=np.vstack([z, others.z]),
        joint=np.vstack([z, others.joint]),
        rho=np.pad(others.rho, (1, 0)),
        steps=np.append(step, others.steps),
        joint_step=max(step, others.joint_step),
        integrated=tuple(range(len(others.integrated) + 1)),
    )
