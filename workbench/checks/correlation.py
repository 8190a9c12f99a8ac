"""Test the correlation of every pair of quantities that should be jointly normal."""

import math
from dataclasses import dataclass

import numpy as np

from workbench.arrays import Array
from workbench.checks.chance import log_p_of
from workbench.checks.mixing import ess_of_mean

# Where 1 − ρ² is less than this, rounding would pass for a gap.
_LEAST_SPREAD = 1e-6
# How many of the likeliest pairs get an effective sample size of their own.
_SUSPECTS = 8


@dataclass(frozen=True)
class Pair:
    """The pair whose correlation fits worst."""

    i: int
    j: int
    found: float
    exact: float


def worst_pair(z: Array, rho: Array, ess: Array, alarms: float) -> Pair | None:
    """z (quantity × chain × draw) should be standard normal, with the correlation matrix ρ.

    zᵢzⱼ − ρ(zᵢ² + zⱼ²)/2, over 1 − ρ², is distributed as the product of two independent standard
    normals, whatever ρ is. So one test serves a weak correlation and a strong one. `ess` is the
    effective sample size of each quantity's spread. None if no gap is rarer than `alarms`.
    """
    flat = z.reshape(len(z), -1)
    moments = flat @ flat.T / flat.shape[1]
    squares = moments.diagonal()
    spread = np.maximum(1 - rho**2, _LEAST_SPREAD)
    gaps = np.triu((moments - rho * (squares[:, None] + squares) / 2) / spread, 1)
    pair_ess = np.minimum.outer(ess, ess)
    count = min(_SUSPECTS, len(z) * (len(z) - 1) // 2)
    likeliest = np.argpartition(-(gaps**2 * pair_ess).ravel(), count)[:count]
    i, j = np.unravel_index(likeliest, gaps.shape)

    products = z[i] * z[j] - rho[i, j, None, None] * (z[i] ** 2 + z[j] ** 2) / 2
    products /= spread[i, j, None, None]
    own_ess = np.fmin(ess_of_mean(products), pair_ess[i, j])
    # In a funnel the products vary more than under a normal.
    standard = gaps[i, j] / np.maximum(products.std(axis=(1, 2)), 1)
    log_p = log_p_of(np.sqrt(2 * own_ess * _rate(standard)), own_ess)
    k = int(np.argmin(log_p))
    if not log_p[k] <= math.log(alarms):
        return None
    with np.errstate(all="ignore"):
        found = np.corrcoef(flat[i[k]], flat[j[k]])[0, 1]
    return Pair(int(i[k]), int(j[k]), float(found), float(rho[i[k], j[k]]))


def _rate(mean: Array) -> Array:
    """Cramér's rate for the mean of such products. Their tails are heavier than a normal's."""
    t = 2 * mean / (1 + np.sqrt(1 + 4 * mean**2))
    return np.asarray(t * mean + np.log1p(-(t**2)) / 2)
