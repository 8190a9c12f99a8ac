"""What integrating the weights out leaves, as a function of ρ = ln(τ²/σ²).

ln p(t | β, α) = ½[rows·ln(β/2π) − log_det(ρ) − β·squares(ρ)]. With every weight integrated out
that is the evidence, and `rows` is N − k. With the k flat weights at their best instead, it is the
likelihood, and `rows` is N.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.arrays import Array
from workbench.linalg.arrowhead import Arrowhead

# The factors of this many values are held at a time.
_HELD_VALUES = 1 << 21


class Misfit(NamedTuple):
    """Each for every ρ, and the slopes in ρ."""

    log_det: Array
    squares: Array
    log_det_slope: Array
    squares_slope: Array


@dataclass(frozen=True)
class Generalised:
    """Least squares for b, with v integrated out at each ρ of a vector."""

    ratios: Array  # each v's precision from the rows, over that from its prior
    rows: Array  # `between`, as far as v cannot explain it
    triangle: Array
    rest: float

    @classmethod
    def of(cls, arrow: Arrowhead, rho: Array) -> "Generalised":
        k = arrow.k
        ratios = np.exp(rho)[:, None] * arrow.lengths**2
        stacked = np.empty((len(rho), k + 1, k + len(arrow.lengths)))
        stacked[..., :k] = arrow.within.T
        np.divide(arrow.between.T, np.sqrt(1 + ratios)[:, None], out=stacked[..., k:])
        return cls(ratios, stacked[..., k:], np.linalg.qr(stacked.mT, mode="r"), arrow.rest)

    @property
    def inverse(self) -> Array:
        """A root of the covariance of b, at σ = 1."""
        return np.linalg.inv(self.triangle[:, :-1, :-1])

    def b(self, inverse: Array) -> Array:
        return np.asarray(inverse @ self.triangle[:, :-1, -1:])[..., 0]

    def misfit(self, restricted: bool) -> Misfit:
        inverse = self.inverse
        shares = self.ratios / (1 + self.ratios)
        residuals = self.rows[:, -1] - (self.b(inverse)[:, None] @ self.rows[:, :-1])[:, 0]
        log_det = np.log1p(self.ratios).sum(axis=1)
        slopes = shares
        if restricted:
            diagonal = self.triangle.diagonal(axis1=1, axis2=2)[:, :-1]
            log_det += 2 * np.log(np.abs(diagonal)).sum(axis=1)
            slopes = shares * (1 - np.sum((inverse.mT @ self.rows[:, :-1]) ** 2, axis=1))
        squares = self.rest + self.triangle[:, -1, -1] ** 2
        return Misfit(log_det, squares, slopes.sum(axis=1), -np.vecdot(shares, residuals**2))


def misfit_of(arrow: Arrowhead, restricted: bool, rho: Array) -> Misfit:
    """That of the evidence if `restricted`, or else of the likelihood."""
    size = max(_HELD_VALUES // arrow.between.size, 1)
    parts = (Generalised.of(arrow, rho[j : j + size]) for j in range(0, len(rho), size))
    return Misfit(*np.hstack([part.misfit(restricted) for part in parts]))


def grid_for(arrow: Arrowhead) -> Array:
    """Values of ρ between which the likelihood and the evidence turn once at most.

    Each v goes from shrunk to free within a few units of its own ρ, and little happens beyond.
    """
    turns = -2 * np.log(arrow.lengths[arrow.lengths > 0])
    low, high = turns.min(), turns.max()
    before = low - np.array([30, 12, 6, 4])
    after = high + np.array([3, 4.5, 6, 8, 11, 15, 20, 30, 50, 90])
    return np.concatenate([before, np.arange(low - 2.5, high + 2.5, 0.8), after])
