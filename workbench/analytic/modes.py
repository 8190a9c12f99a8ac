"""Find every mode of a smooth log density of u = ln β, however narrow."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import brentq

from workbench.arrays import IMAGINARY_STEP, Array

type LogDensity = Callable[[Any], Array]

# σ is sought within a factor of e¹⁰⁰ of a first guess. The densities are sums of exponentials
# and logistic steps in u, so their slopes change over distances of about 1 even at large N.
SPAN = 200.0
STEP = 0.5


def scan(u0: float) -> Array:
    """The grid that covers the range of u, within what exp(u) can hold."""
    grid = u0 + np.arange(-SPAN, SPAN + STEP, STEP)
    return np.asarray(grid[np.abs(grid) < 680])


def slope(log_density: LogDensity, u: Any) -> Array:
    """The derivative by a complex step, which loses no digits."""
    return np.asarray(log_density(u + 1j * IMAGINARY_STEP).imag / IMAGINARY_STEP)


def find_modes(log_density: LogDensity, u0: float) -> list[float]:
    """The modes, the highest first."""
    with np.errstate(all="ignore"):
        found = _roots(log_density, scan(u0))
        # Two modes that have only just parted lie within one step of the grid.
        near = [mode + np.arange(-0.99, 1, 0.02) for mode in found]
        found = _roots(log_density, np.unique(near)) if near else []
        return sorted(found, key=lambda mode: -float(log_density(mode)))


def _roots(log_density: LogDensity, grid: Array, most: int = 4) -> list[float]:
    rising = slope(log_density, grid) > 0
    turns = np.flatnonzero(rising[:-1] & ~rising[1:])
    # On a plateau rounding makes many turns; the highest few are all that can matter.
    turns = turns[np.argsort(-log_density(grid[turns]))[:most]]
    return [_root(log_density, grid[i], grid[i + 1]) for i in turns]


def _root(log_density: LogDensity, low: float, high: float) -> float:
    ends = [float(slope(log_density, u)) for u in (low, high)]
    if not ends[0] > 0 > ends[1]:  # zero, to rounding, at one end
        return low if abs(ends[0]) < abs(ends[1]) else high
    return float(brentq(lambda u: float(slope(log_density, u)), low, high, xtol=1e-14))
