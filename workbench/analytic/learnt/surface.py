"""A log density over u = ln β and a = ln α, and all its peaks.

At each ρ = u − a it is concave in u, under every prior that a scale can have. So every peak lies
on one ridge, and a scan along that finds them all.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq

from workbench.analytic.learnt.misfit import Misfit
from workbench.arrays import LOG_2PI, Array
from workbench.model.kernel import Kernel
from workbench.priors import Known, Scale

# A scale's log prior, or else its known log precision.
type Stated = Kernel | float

# u is sought this far to each side of the rows' own choice, to the last digit.
_REACH = 256.0
_HALVINGS = 53
# Heights closer than this share of their size are equal. On a plateau rounding makes many turns.
_LEVEL = 1e-13
_MOST_TURNS = 4


class Top(NamedTuple):
    """A peak. At the `edge` −1 or 1 it lies beyond the scan, where τ/σ is 0 or infinite."""

    u: float
    a: float
    height: float
    edge: int = 0

    @property
    def rho(self) -> float:
        return self.u - self.a


class Ridge(NamedTuple):
    u: Array
    height: Array
    slope: Array


def stated(prior: Scale, kernel: Kernel) -> Stated:
    return math.log(prior.beta) if isinstance(prior, Known) else kernel


@dataclass(frozen=True)
class Surface:
    misfit: Callable[[Array], Misfit]
    rows: int
    noise: Stated
    spread: Stated

    def log_p(self, u: Array, a: Array) -> Array:
        with np.errstate(all="ignore"):
            return self._height(u, a, self.misfit(u - a))

    def _height(self, u: Array, a: Array, misfit: Misfit) -> Array:
        height = (self.rows * (u - LOG_2PI) - misfit.log_det - np.exp(u) * misfit.squares) / 2
        for prior, x in ((self.noise, u), (self.spread, a)):
            height = height + (prior.log_density(x) if isinstance(prior, Kernel) else 0.0)
        return np.asarray(height)

    def ridge(self, rho: Array) -> Ridge:
        """The best u at each ρ, and the height there with its slope."""
        with np.errstate(all="ignore"):
            misfit = self.misfit(rho)
            u = self._best_u(rho, misfit.squares)
            slope = -(misfit.log_det_slope + np.exp(u) * misfit.squares_slope) / 2
            if isinstance(self.spread, Kernel):
                slope -= self.spread.derivative(u - rho)
            else:  # u moves with ρ
                slope += self._by_u(u, rho, misfit.squares)
            return Ridge(u, self._height(u, u - rho, misfit), slope)

    def _by_u(self, u: Array, rho: Array, squares: Array) -> Any:
        slope = (self.rows - np.exp(u) * squares) / 2
        for prior, x in ((self.noise, u), (self.spread, u - rho)):
            slope = slope + (prior.derivative(x) if isinstance(prior, Kernel) else 0.0)
        return slope

    def _best_u(self, rho: Array, squares: Array) -> Array:
        if not isinstance(self.noise, Kernel):
            return np.full(len(rho), self.noise)
        if not isinstance(self.spread, Kernel):
            return self.spread + rho
        if not any(prior.rate or prior.tail for prior in (self.noise, self.spread)):
            count = self.rows + 2 * (self.noise.slope + self.spread.slope)
            return np.asarray(np.log(count / squares))
        u = np.clip(np.log(self.rows / squares), -_REACH, _REACH)
        for step in _REACH / 2 ** np.arange(1, _HALVINGS):
            u = u + np.where(self._by_u(u, rho, squares) > 0, step, -step)
        return np.asarray(u)

    def tops(self, grid: Array) -> list[Top]:
        """The peaks along this grid of ρ, the highest first."""
        if not isinstance(self.noise, Kernel) and not isinstance(self.spread, Kernel):
            return [self._top(self.noise - self.spread)]
        u, heights, slopes = self.ridge(grid)
        heights = np.where(np.isnan(heights), -np.inf, heights)
        rising = slopes > 0
        (turns,) = np.nonzero(rising[:-1] & ~rising[1:] & np.isfinite(heights[1:]))
        turns = turns[np.argsort(-heights[turns])[:_MOST_TURNS]]
        found = [self._top(self._turn(grid[j : j + 2], slopes[j : j + 2])) for j in turns]
        best = max([heights.max(), *(top.height for top in found)])
        found.sort(key=lambda top: -top.height)
        for j, edge in ((-1, 1), (0, -1)):
            if heights[j] >= best - _LEVEL * (abs(best) + self.rows):
                found.insert(0, Top(float(u[j]), float(u[j] - grid[j]), float(heights[j]), edge))
        return found

    def _turn(self, ends: Array, slopes: Array) -> float:
        known = dict(zip(ends.tolist(), slopes.tolist(), strict=True))

        def slope(rho: float) -> float:
            return float(known[rho] if rho in known else self.ridge(np.array([rho])).slope[0])

        return float(brentq(slope, ends[0], ends[1], xtol=1e-10))

    def _top(self, rho: float) -> Top:
        (u,), (height,), _ = self.ridge(np.array([rho]))
        return Top(float(u), float(u - rho), float(height))
