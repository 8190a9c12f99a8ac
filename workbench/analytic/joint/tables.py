"""A distribution as a table of its CDF, cut as finely as its shape needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special, stats
from scipy.interpolate import CubicSpline
from scipy.optimize.elementwise import find_root

from workbench.arrays import Array

# The table leaves out this much of each tail.
TAIL = 1e-8
# An interval is halved, this often at most, while the table misses the CDF at its middle by more.
_MOST_HALVINGS = 30
_MOST_POINTS = 5_000
_CLOSE = 2e-7


@dataclass(frozen=True)
class Tabulated:
    """A distribution, by the normal score z of its CDF at rising values x."""

    x: Array
    z: Array

    @cached_property
    def _score(self) -> Any:
        return CubicSpline(self.x, self.z, extrapolate=False)

    def pdf(self, x: Any) -> Array:
        return np.asarray(np.fmax(stats.norm.pdf(self._score(x)) * self._score(x, 1), 0))

    def cdf(self, x: Any) -> Array:
        inside = special.ndtr(self._score(x))
        return np.select([np.less(x, self.x[0]), np.greater(x, self.x[-1])], [0.0, 1.0], inside)

    def ppf(self, q: Any) -> Array:
        z = np.clip(special.ndtri(q), self.z[0], self.z[-1] - 1e-12)
        above = np.clip(np.searchsorted(self.z, z, side="right"), 1, len(self.z) - 1)
        bracket: Any = self.x[above - 1], self.x[above]
        args: Any = (z,)
        return np.asarray(find_root(self._excess, bracket, args=args).x)

    def _excess(self, x: Array, z: Array) -> Array:
        return np.asarray(self._score(x) - z)


def refined(points: Array, read: Callable[[Array], tuple[Array, Array]]) -> Tabulated | None:
    """`read` gives a quantity and its CDF at points. None if no table can be made to follow it."""
    x, cdf = read(points)
    between = (points[:-1] + points[1:]) / 2
    for _ in range(_MOST_HALVINGS):
        if (table := _table(x, cdf)) is None or len(x) > _MOST_POINTS:
            return None
        new_x, new_cdf = read(between)
        is_off = np.abs(table.cdf(new_x) - new_cdf) > _CLOSE
        points, order = np.unique(np.append(points, between), return_index=True)
        x = np.append(x, new_x)[order]
        cdf = np.append(cdf, new_cdf)[order]
        if not is_off.any():
            return _table(x, cdf)
        off = np.isin(points, between[is_off])
        between = ((points[:-1] + points[1:]) / 2)[off[:-1] | off[1:]]
    return None


def _table(x: Array, cdf: Array) -> Tabulated | None:
    inside = (cdf > TAIL) & (cdf < 1 - TAIL)
    x, z = x[inside], special.ndtri(cdf[inside])
    if len(x) < 4 or not np.isfinite(x).all():
        return None
    if x[-1] < x[0]:
        x, z = x[::-1], z[::-1]
    if np.any(np.diff(x) < 0):
        return None
    distinct = np.diff(x, prepend=-np.inf) > 1e-90  # a transform may saturate, or underflow
    return Tabulated(x[distinct], np.maximum.accumulate(z)[distinct])
