"""Minimise ‖t − Φw‖² to the last digit that the inputs hold, with as little work as will do."""

import math
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from workbench import limits, runtime
from workbench.arrays import EPS, Array
from workbench.design.blocks import Design
from workbench.errors import WorkbenchError
from workbench.linalg import compensated, sums

# Condition numbers are those of Φ with unit columns, so they do not depend on the units.
# With a mean variance inflation under this, and this share of tᵀt left in the residuals, the normal
# equations lose a digit of w and three of RSS, so a second pass over the rows would add little.
NEARLY_ORTHOGONAL = 4.0
LEAST_UNEXPLAINED = 1e-3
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
# Each refinement gains three digits or more.
MOST_REFINEMENTS = 6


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
        return _rounding(self.t_norm, self.norms, w)


def solve(design: Design) -> LeastSquares:
    """The least-squares solution. On a singular design, one of them."""
    gram = sums.gram(design)
    norms = np.sqrt(gram.G.diagonal())
    t_norm = math.sqrt(gram.c)
    if t_norm < 1 / limits.MAGNITUDE and gram.b.any():
        raise WorkbenchError(
            f"`{design.encoder.target}` is under the limit of {1 / limits.MAGNITUDE:g} in every "
            "row. Use a smaller unit."
        )
    # Only the sum of ΦᵀΦ gains from threads. In what follows, NumPy's and SciPy's separate pools
    # would spin against each other. On a small job neither starts any.
    with runtime.one_blas_thread if gram.n * len(norms) > SMALL_JOB else nullcontext():
        return _solve(design, gram, norms, t_norm)


def _solve(design: Design, gram: sums.Sums, norms: Array, t_norm: float) -> LeastSquares:
    R, failed = lapack.dpotrf(gram.G)
    B = R if failed else _inverse(R)
    condition = math.inf if failed or norms.min() < 1 / limits.MAGNITUDE else _condition(B, norms)
    if condition <= CHOLESKY_LIMIT:
        z = gram.b @ B
    else:
        triangle = sums.triangle(design)
        R, z = triangle[:-1, :-1], triangle[:-1, -1]
        if len(span(R)) < len(R):
            return _singular(R, z, triangle[-1, -1], gram.n, t_norm)
        B = _inverse(R)
        condition = _condition(B, norms)
    w = B @ z

    if condition <= WELL_CONDITIONED and gram.n * len(w) > SMALL_JOB:
        rss = gram.c - float(w @ gram.b)
        if condition**2 <= NEARLY_ORTHOGONAL * len(w) and rss > LEAST_UNEXPLAINED * gram.c:
            return LeastSquares(w, rss, R, R @ w, B, gram.n, len(w), t_norm)
        found = sums.residuals(design, w)
        step = np.add(*found.gradient) @ B
        w = w + B @ step
        rss = found.squares - float(step @ step)
        if rss > (1e10 * _rounding(t_norm, norms, w)) ** 2:  # RSS has ten digits too
            return LeastSquares(w, rss, R, R @ w, B, gram.n, len(w), t_norm)
    return _refined(design, LeastSquares(w, 0.0, R, z, B, gram.n, len(w), t_norm), norms, condition)


def _refined(design: Design, start: LeastSquares, norms: Array, condition: float) -> LeastSquares:
    """Newton steps, with the residuals and their sums to twice the digits."""
    w = start.w
    w_lo = np.zeros_like(start.w)
    R, B = start.R, start.B
    m = len(w)
    z = None
    correct_factor = condition > WELL_CONDITIONED
    contraction = 10 * EPS * (condition if correct_factor else condition**2)
    # On many rows, another pass is not worth the digits beyond the twelfth.
    goal = 10 * EPS if start.n * m <= SMALL_JOB else 1e-12
    for _ in range(MOST_REFINEMENTS):
        found = sums.exact_residuals(design, (w, w_lo), B if correct_factor else None)
        if correct_factor:
            # ΦB is nearly orthonormal. One Cholesky factor makes it Q, and gives Qᵀ[Φ t].
            projections = np.asarray(found.projections)
            factor, _ = lapack.dpotrf(projections[:, :m])
            correction = _inverse(factor)
            joined = correction.T @ projections[:, m:]
            R = np.triu(joined[:, :-1])
            z = joined[:, -1]
            B = B @ correction
            correct_factor = False
        step = np.add(*found.gradient) @ B
        hi, error = compensated.two_sum(w, B @ step)
        w, w_lo = compensated.two_sum(hi, error + w_lo)
        length = math.sqrt(step @ step)
        rounding = _rounding(start.t_norm, norms, w)
        rss = found.squares - length**2
        # The error that this step leaves, against the last digit of the least weight and of RSS.
        least = max((np.abs(w) / np.sqrt((B * B).sum(axis=1))).min(), rounding)
        left = contraction * length
        if left <= goal * least and left * length <= max(10 * EPS * rss, rounding**2 / 100):
            break
    rss = 0.0 if start.n == m else _zero_if_rounding(rss, rounding)
    return replace(start, w=w, rss=rss, R=R, z=R @ w if z is None else z, B=B)


def span(R: Array) -> Array:
    """Orthonormal rows that span the columns of R: as many as its rank."""
    U, s, _ = np.linalg.svd(R / _column_scale(R), full_matrices=False)
    return np.asarray(U.T[s > s[0] / SINGULAR])


def _singular(R: Array, z: Array, beyond: float, n: int, t_norm: float) -> LeastSquares:
    scale = _column_scale(R)
    scaled, _, rank, _ = np.linalg.lstsq(R / scale, z, rcond=1 / SINGULAR)
    w = scaled / scale
    rss = beyond**2 + float(np.sum((z - R @ w) ** 2))
    # QR's own error grows with the rows, and no refinement follows here.
    rounding = _rounding(t_norm, np.linalg.norm(R, axis=0), w) * math.log2(n + 1)
    rss = 0.0 if rank == n else _zero_if_rounding(rss, rounding)
    return LeastSquares(w, rss, R, z, np.full_like(R, np.nan), n, int(rank), t_norm)


def _inverse(R: Array) -> Array:
    inverse, _ = lapack.dtrtri(R)
    return np.asarray(inverse)


def _column_scale(R: Array) -> Array:
    """Each column's length, or infinity to wipe out a column that is as good as zero."""
    norms = np.linalg.norm(R, axis=0)
    return np.where(norms < 1 / limits.MAGNITUDE, np.inf, norms)


def _condition(B: Array, norms: Array) -> float:
    """The root of the summed variance inflation factors: within √M of the condition number."""
    scaled = (B * norms[:, None]).ravel()
    return math.sqrt(scaled @ scaled)


def _rounding(t_norm: float, norms: Array, w: Array) -> float:
    return EPS * (t_norm + float(norms @ np.abs(w)))


def _zero_if_rounding(rss: float, rounding: float) -> float:
    return rss if rss > (EXACT_FIT_ROUNDINGS * rounding) ** 2 else 0.0
