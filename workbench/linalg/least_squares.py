"""A least-squares solution, and the steps that `solver.py` finds it by."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from workbench import limits
from workbench.arrays import EPS, Array
from workbench.linalg import compensated, sums

# Condition numbers are those of Φ with unit columns, so they do not depend on the units.
# Up to here a Cholesky factor of ΦᵀΦ has ten digits, and can stand as it is.
WELL_CONDITIONED = 1e3
# Up to here it has enough to be corrected from the rows. Beyond, it takes QR.
CHOLESKY_LIMIT = 1e6
# Columns that are collinear but for rounding measure 1e15 or so; NIST's Filip measures 5e9.
SINGULAR = 1e13
# A job of this many values takes a millisecond or two even with twice the digits.
SMALL_JOB = 50_000
# Residuals within this many roundings of the fit's own terms are zero.
EXACT_FIT_ROUNDINGS = 4


@dataclass(frozen=True)
class LeastSquares:
    """All that the rows say about w: ‖t − Φv‖² = rss + ‖R(v − w)‖² for any v."""

    w: Array
    rss: float
    R: Array
    # Qᵀt, where Φ = QR. It equals Rw, but without the cancellation among large weights.
    z: Array
    # BBᵀ = (ΦᵀΦ)⁻¹, to more digits than inverting R would give. NaN on a singular design.
    B: Array
    n: int
    rank: int
    t_norm: float

    @property
    def is_unique(self) -> bool:
        return self.rank == len(self.w)

    @property
    def norms(self) -> Array:
        """The length of each column of Φ."""
        return np.asarray(np.linalg.norm(self.R, axis=0))

    def rss_at(self, w: Array) -> float:
        return self.rss + float(np.sum((self.R @ (w - self.w)) ** 2))

    def rounding(self, w: Array) -> float:
        """The length of the error that float64 puts into t − Φw."""
        return rounding_in(self.t_norm, self.norms, w)


class Start(NamedTuple):
    """A solution from a factor alone, whose `rss` is still to be found."""

    fit: LeastSquares
    norms: Array
    condition: float


def by_cholesky(gram: sums.Sums) -> Start:
    norms = np.sqrt(gram.G.diagonal())
    R, failed = lapack.dpotrf(gram.G.T)
    B = R if failed else inverse(R)
    condition = math.inf if failed or norms.min() < 1 / limits.MAGNITUDE else condition_of(B, norms)
    z = gram.b @ B if condition <= CHOLESKY_LIMIT else np.zeros_like(gram.b)
    w = B @ z if condition <= CHOLESKY_LIMIT else z
    return Start(LeastSquares(w, 0.0, R, z, B, gram.n, len(w), math.sqrt(gram.c)), norms, condition)


def stepped(fit: LeastSquares, found: sums.Residuals) -> tuple[LeastSquares, Array]:
    """One Newton step in float64 from the residuals at w, and what of it w could not hold."""
    step = np.add(*found.gradient) @ fit.B
    w, w_lo = compensated.two_sum(fit.w, fit.B @ step)
    return replace(fit, w=w, rss=found.squares - float(step @ step), z=fit.R @ w), w_lo


def has_ten_digits(fit: LeastSquares, norms: Array) -> bool:
    """Whether RSS does."""
    return fit.rss > (1e10 * rounding_in(fit.t_norm, norms, fit.w)) ** 2


def span(R: Array) -> Array:
    """Orthonormal rows that span the columns of R: as many as its rank."""
    U, s, _ = np.linalg.svd(R / _column_scale(R), full_matrices=False)
    return np.asarray(U.T[s > s[0] / SINGULAR])


def singular(R: Array, z: Array, beyond: float, n: int, t_norm: float) -> LeastSquares:
    scale = _column_scale(R)
    scaled, _, rank, _ = np.linalg.lstsq(R / scale, z, rcond=1 / SINGULAR)
    w = scaled / scale
    rss = beyond**2 + float(np.sum((z - R @ w) ** 2))
    # QR's own error grows with the rows, and no refinement follows here.
    rounding = rounding_in(t_norm, np.linalg.norm(R, axis=0), w) * math.log2(n + 1)
    rss = 0.0 if rank == n else zero_if_rounding(rss, rounding)
    return LeastSquares(w, rss, R, z, np.full_like(R, np.nan), n, int(rank), t_norm)


def inverse(R: Array) -> Array:
    B, _ = lapack.dtrtri(R)
    return np.asarray(B)


def _column_scale(R: Array) -> Array:
    """Each column's length, or infinity to wipe out a column that is as good as zero."""
    norms = np.linalg.norm(R, axis=0)
    return np.where(norms < 1 / limits.MAGNITUDE, np.inf, norms)


def condition_of(B: Array, norms: Array) -> float:
    """The root of the summed variance inflation factors: within √M of the condition number."""
    return math.sqrt(np.einsum("ij,ij->i", B, B) @ norms**2)


def rounding_in(t_norm: float, norms: Array, w: Array) -> float:
    return EPS * (t_norm + float(norms @ np.abs(w)))


def zero_if_rounding(rss: float, rounding: float) -> float:
    return rss if rss > (EXACT_FIT_ROUNDINGS * rounding) ** 2 else 0.0
