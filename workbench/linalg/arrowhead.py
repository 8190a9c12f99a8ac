"""Least squares in [X Z], where the columns of Z are orthogonal, as a group's indicators are.

The factor of such a matrix has the shape of an arrowhead, so it costs O(q) for q such columns.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from workbench import limits
from workbench.arrays import EPS, Array
from workbench.linalg.least_squares import SINGULAR, LeastSquares, span

# Where columns differ in length by more than this, the usual SVD loses the short ones' digits.
_GRADED = 1e5
# No refinement follows QR here, so an exact fit leaves this many roundings.
_EXACT_FIT_ROUNDINGS = 100


class Decomposition(NamedTuple):
    U: Array
    s: Array
    V: Array


def graded_svd(A: Array) -> Decomposition:
    """A = U·diag(s)·Vᵀ, for no fewer rows than columns, whatever the units of the columns."""
    norms = np.linalg.norm(A, axis=0)
    if norms.max() <= _GRADED * norms.min(initial=np.inf, where=norms > 0):
        U, s, Vt = np.linalg.svd(A, full_matrices=False)
        return Decomposition(U, s, Vt.T)
    s, U, V, work, *_ = lapack.dgejsv(A, joba=0, jobp=0)  # Jacobi's method
    return Decomposition(U, s * work[0] / work[1], V)


@dataclass(frozen=True, eq=False)
class Arrowhead:
    """‖t − Xb − Zv‖² = rest + ‖within·(b, −1)‖² + ‖between·(b, −1) + lengths∘v‖².

    A row of `within` is what the rows say of b whatever v is, or else zero. Where Z's columns were
    not orthogonal, v stands for `turn`ᵀ times their weights.
    """

    lengths: Array
    between: Array
    within: Array
    rest: float
    n: int
    turn: Array | None = None

    @classmethod
    def of(
        cls, lengths: Array, between: Array, triangle: Array, n: int, turn: Array | None = None
    ) -> "Arrowhead":
        """`triangle` is the square factor of what Z leaves of [X t]."""
        norms = np.linalg.norm(np.vstack([between, triangle]), axis=0)
        scale = np.maximum(norms[:-1], 1 / limits.MAGNITUDE)
        U, s, Vt = np.linalg.svd(triangle[:-1, :-1] / scale)
        within = U.T @ triangle[:-1]
        is_rounding = s < 1 / SINGULAR
        rest = float(triangle[-1, -1] ** 2 + np.sum(within[is_rounding, -1] ** 2))
        within[is_rounding] = 0.0
        scaled_b = (within[:, -1] / np.maximum(s, 1 / SINGULAR)) @ Vt
        rounding = _EXACT_FIT_ROUNDINGS * EPS * (norms[-1] + np.abs(scaled_b).sum())
        rank = np.count_nonzero(lengths) + np.count_nonzero(~is_rounding)
        return cls(
            lengths, between, within, 0.0 if n <= rank or rest <= rounding**2 else rest, n, turn
        )

    @classmethod
    def of_dense(cls, fit: LeastSquares, k: int) -> "Arrowhead":
        """Turn all but the first k columns to be orthogonal."""
        rows = np.column_stack([fit.R, fit.z])
        if not fit.is_unique:
            rows = np.pad(span(fit.R) @ rows, [(0, len(fit.w) - fit.rank), (0, 0)])[: len(rows)]
        Z = rows[:, k:-1]
        others = np.delete(rows, np.s_[k:-1], axis=1)
        U, lengths, turn = graded_svd(Z)
        rank = Z.shape[1] if fit.is_unique else len(span(Z))
        lengths[rank:] = 0.0
        U[:, rank:] = 0.0
        between = U.T @ others
        beyond = np.append(np.zeros(k), fit.rss**0.5)
        triangle = np.linalg.qr(np.vstack([others - U @ between, beyond]), mode="r")
        return cls.of(lengths, between, triangle, fit.n, turn)

    @classmethod
    def of_factor(cls, fit: LeastSquares, k: int) -> "Arrowhead":
        """The reverse of `factor`."""
        others = np.column_stack([fit.R[:, :k], fit.z])
        return cls(fit.R.diagonal()[k:], others[k:], others[:k], fit.rss, fit.n)

    @property
    def k(self) -> int:
        return len(self.within)

    @property
    def rank(self) -> int:
        """That of [X Z]."""
        return int(np.count_nonzero(self.lengths) + np.count_nonzero(self.within.any(axis=1)))

    def turned(self, v: Array) -> Array:
        """The weights of Z's own columns, along the first axis."""
        return v if self.turn is None else np.asarray(self.turn @ v)

    def holding(self, j: int, value: float) -> "Arrowhead":
        """With entry j of b held at a value."""
        beyond = np.append(np.zeros(self.k), self.rest**0.5)
        rows = np.vstack([self.within, beyond, self.between])
        rows[:, -1] -= value * rows[:, j]
        within, between = np.split(np.delete(rows, j, axis=1), [self.k + 1])
        return Arrowhead.of(
            self.lengths, between, np.linalg.qr(within, mode="r"), self.n, self.turn
        )

    def factor(self) -> LeastSquares:
        """With one of the many best w. Its R is a root of ΦᵀΦ, though no triangle."""
        k = self.k
        others = np.vstack([self.within, self.between])
        m = len(others)
        R = np.zeros((m, m))
        R[:, :k] = others[:, :k]
        np.fill_diagonal(R[k:, k:], self.lengths)
        scale = np.maximum(np.linalg.norm(others[:, :k], axis=0), 1 / limits.MAGNITUDE)
        b = np.linalg.lstsq(self.within[:, :k] / scale, self.within[:, k], rcond=EPS)[0] / scale
        v = self.between @ np.append(-b, 1) / np.where(self.lengths > 0, self.lengths, 1)
        z = others[:, k]
        t_norm = float(np.sqrt(self.rest + z @ z))
        no_inverse = np.broadcast_to(np.nan, R.shape)
        return LeastSquares(np.append(b, v), self.rest, R, z, no_inverse, self.n, self.rank, t_norm)
