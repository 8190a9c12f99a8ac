"""The exact joint posterior of two weights, on a grid that follows its shape."""

from typing import NamedTuple

import numpy as np

from workbench.analytic.posterior import ExactPosterior
from workbench.arrays import Array


class PairDensity(NamedTuple):
    """Points (a, b), and at each the posterior mass of the region that is denser than it."""

    a: Array
    b: Array
    mass: Array


def pair_density(exact: ExactPosterior, i: int, j: int, points: int = 121) -> PairDensity:
    """The contour of `mass` at 0.95 bounds the smallest region that holds 95% of the posterior."""
    given = exact.given_beta
    u, weights, a = exact.short_rule
    # In these coordinates the pair is white at the mode of β, however correlated it is.
    Q, T = np.linalg.qr(given.B[[i, j]].T)
    mean, precision = given.moments(u, a)
    centres = mean @ Q
    covariances = np.einsum("mp,km,mq->kpq", Q, 1 / precision, Q)
    spread = np.abs(centres).max(axis=1) + 4.5 * np.sqrt(np.trace(covariances, axis1=1, axis2=2))
    # Cells widen outwards, so that one grid holds both the peak and a heavy tail.
    axis = np.sinh(np.linspace(-1, 1, points) * np.arcsinh(spread[weights > 1e-4].max()))
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    density = np.zeros(len(grid))
    for k in np.flatnonzero(weights > 1e-7):
        offset = grid - centres[k]
        distance = np.sum(offset @ np.linalg.inv(covariances[k]) * offset, axis=1)
        density += weights[k] * np.exp(-distance / 2) / np.sqrt(np.linalg.det(covariances[k]))
    cells = density * np.outer(np.gradient(axis), np.gradient(axis)).ravel() / (2 * np.pi)
    # Equal densities are merged, or symmetry would make the contours ragged.
    levels, rank = np.unique(np.round(-np.log(density + 1e-300), 9), return_inverse=True)
    shares = np.bincount(rank, cells, len(levels))
    mass = (np.cumsum(shares) - shares / 2)[rank]
    x, y = (given.centre[[i, j]] + grid @ T).T
    return PairDensity(*(values.reshape(points, points) for values in (x, y, mass)))
