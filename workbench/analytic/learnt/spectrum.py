"""The directions in which the weights are independent at every σ and τ (Bishop 3.87)."""

import math
from dataclasses import dataclass

import numpy as np

from workbench.analytic.conditional import Conditional
from workbench.analytic.learnt.misfit import Misfit
from workbench.arrays import LOG_2PI, Array
from workbench.linalg.arrowhead import Arrowhead, graded_svd
from workbench.linalg.coordinates import JointDiagonal
from workbench.linalg.least_squares import LeastSquares

# A sum over the directions is taken for this many values at a time.
_HELD_VALUES = 1 << 16


@dataclass(frozen=True)
class Spectrum:
    """With w = centre + B·d, ‖t − Φw‖² = rest + ‖y − c∘d‖².

    The first k entries of d are flat, and the others are the learnt weights, turned.
    """

    centre: Array
    B: Array
    c: Array
    y: Array
    k: int
    rest: float
    log_det: float  # that of XᵀX

    @classmethod
    def of(cls, arrow: Arrowhead) -> "Spectrum":
        k = arrow.k
        others = np.vstack([arrow.within, arrow.between])
        Q, R = np.linalg.qr(others[:, :k], mode="complete")
        Z = Q[k:].T * arrow.lengths
        t = others[:, k] @ Q
        U, c, V = graded_svd(Z[k:])
        y = t[k:] @ U
        # The flat weights can do all that the last directions can, so the rows leave those open.
        c[arrow.rank - k :] = 0.0
        y[arrow.rank - k :] = 0.0
        inverse = np.linalg.inv(R[:k])
        B = np.block([[inverse, -inverse @ Z[:k] @ V], [np.zeros((len(V), k)), arrow.turned(V)]])
        centre = np.append(inverse @ t[:k], np.zeros(len(V)))
        log_det = 2 * float(np.log(np.abs(R.diagonal())).sum())
        c = np.append(np.ones(k), c)
        y = np.append(np.zeros(k), y)
        return cls(centre, B, c, y, k, arrow.rest, log_det)

    def misfit(self, rho: Array) -> Misfit:
        """That of the evidence, at a cost of O(M) for each ρ."""
        size = max(_HELD_VALUES // len(self.c), 1)
        return Misfit(
            *np.hstack([self._misfit(rho[j : j + size]) for j in range(0, len(rho), size)])
        )

    def _misfit(self, rho: Array) -> Misfit:
        ratios = np.exp(rho)[:, None] * self.c[self.k :] ** 2
        left = 1 / (1 + ratios)
        shares = ratios * left
        squares = self.y[self.k :] ** 2
        log_det = self.log_det + np.log1p(ratios).sum(axis=1)
        slope = -(shares * left) @ squares
        return Misfit(log_det, self.rest + left @ squares, shares.sum(axis=1), slope)

    def conditional(self, fit: LeastSquares, u0: float, a0: float) -> Conditional:
        """In coordinates that are white at β = exp(u0) and α = exp(a0)."""
        k = self.k
        m = len(self.c)
        c = math.exp(u0 / 2) * self.c
        s = math.exp(a0 / 2) * (np.arange(m) >= k)
        sd = 1 / np.hypot(c, s)
        B = self.B * sd
        log_det = float(np.log(sd).sum()) - self.log_det / 2
        axes = JointDiagonal(B, np.eye(m), c * sd, math.exp(a0 / 2) * B[k:], s * sd, log_det)
        y = math.exp(u0 / 2) * self.y
        log_constant = (m - k) * (a0 - LOG_2PI) / 2
        return Conditional(
            fit, u0, self.centre, axes, self.rest, y, np.zeros(m - k), log_constant, a0
        )
