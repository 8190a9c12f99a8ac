"""Turn a regression's draws into quantities that are standard normal under any prior.

A scale is scored under its marginal. Each weight is scored under its normal distribution given the
scales of the same draw, which stays sharp however heavy the marginal's tails are, and also shows
draws whose weights and scales do not belong together.
"""

import numpy as np
from scipy import special

from workbench import parallel
from workbench.analytic.conditional import Conditional
from workbench.analytic.exact import Scores
from workbench.analytic.noise import NoiseLaw
from workbench.arrays import Array

# Under this, the shortest axis is lost in the rounding of ρ, and takes the slower SVD of its root.
_RESOLVED_VARIANCE = 1e-10
# BLAS needs about so many at a time to run at full speed.
_MANY_DRAWS = 256


def of_weights(given: Conditional, w: Array, u: Array, a: Array, steps: Array) -> Scores:
    """Each weight, the two extreme axes of their correlation, and the χ² pivot."""
    m, count = w.shape
    sd = np.linalg.norm(given.B, axis=1)
    root = given.B / sd[:, None]
    rho = root @ root.T
    axes = _extreme_axes(root, rho) / sd
    AB = np.vstack([given.B, axes @ given.B])
    squares = AB**2
    z = np.empty((len(AB) + 1, count))
    joint = np.empty((m, count))

    def fill(some: slice) -> None:
        mean, precision = given.moments(u[some], a[some])
        d = given.coordinates(w[:, some].T) - mean
        white = d * np.sqrt(precision)
        z[:-1, some] = (AB @ d.T) / np.sqrt(squares @ (1 / precision).T)
        z[-1, some] = special.ndtri(special.chdtr(m, np.vecdot(white, white)))
        joint[:, some] = root @ white.T

    stepped = given.centre + np.diag(steps)[steps > 0]
    joint_step = float(np.linalg.norm(given.coordinates(stepped)))
    parallel.each_slice(fill, count, m, least=_MANY_DRAWS)
    return Scores(list(range(m)), z, joint, rho, steps / sd, joint_step)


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
