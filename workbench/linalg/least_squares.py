"""Minimise ‖t − Φw‖² to the last digit that the inputs hold, with as little work as will do."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from workbench import limits
from workbench.arrays import EPS, Array
from workbench.data.design import Design
from workbench.linalg import compensated, sums

# Condition numbers are those of Φ with unit columns, so they do not depend on the units.
# With a mean variance inflation under this, and this share of tᵀt left in the residuals, the normal
# equations lose a digit of w and three of RSS, so a second pass over the rows would add little.
NEARLY_ORTHOGONAL, LEAST_UNEXPLAINED = 4.0, 1e-3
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
    norms, t_norm = np.sqrt(gram.G.diagonal()), math.sqrt(gram.c)
    R, failed = lapack.dpotrf(gram.G)
    B = R if failed else lapack.dtrtri(R)[0]
    condition = math.inf if failed or norms.min() < 1 / limits.MAGNITUDE else _condition(B, norms)
    if condition <= CHOLESKY_LIMIT:
        w = B @ (gram.b @ B)
    else:
        triangle = sums.triangle(design)
        R, projected = triangle[:-1, :-1], triangle[:-1, -1]
        if len(row_space(R)) < len(R):
            return _singular(R, projected, triangle[-1, -1], gram.n, t_norm)
        B = lapack.dtrtri(R)[0]
        w, condition = B @ projected, _condition(B, norms)

    if condition <= WELL_CONDITIONED and gram.n * len(w) > SMALL_JOB:
        rss = gram.c - float(w @ gram.b)
        if condition**2 <= NEARLY_ORTHOGONAL * len(w) and rss > LEAST_UNEXPLAINED * gram.c:
            return LeastSquares(w, rss, R, B, gram.n, len(w), t_norm)
        found = sums.residuals(design, w)
        step = np.add(*found.gradient) @ B
        w, rss = w + B @ step, found.squares - float(step @ step)
        if rss > (1e10 * _rounding(t_norm, norms, w)) ** 2:  # RSS has ten digits too
            return LeastSquares(w, rss, R, B, gram.n, len(w), t_norm)
    return _refined(design, LeastSquares(w, 0.0, R, B, gram.n, len(w), t_norm), norms, condition)


def _refined(design: Design, start: LeastSquares, norms: Array, condition: float) -> LeastSquares:
    """Newton steps, with the residuals and their sums to twice the digits."""
    w, R, B = (start.w, np.zeros_like(start.w)), start.R, start.B
    correct_factor = condition > WELL_CONDITIONED
    contraction = 10 * EPS * (condition if correct_factor else condition**2)
    for _ in range(MOST_REFINEMENTS):
        found = sums.exact_residuals(design, w, B if correct_factor else None)
        if correct_factor:
            correction = lapack.dpotrf(np.asarray(found.G))[0]
            R, B, correct_factor = correction @ R, B @ lapack.dtrtri(correction)[0], False
        step = np.add(*found.gradient) @ B
        hi, error = compensated.two_sum(w[0], B @ step)
        w = compensated.two_sum(hi, error + w[1])
        length, rounding = math.sqrt(step @ step), _rounding(start.t_norm, norms, w[0])
        rss = found.squares - length**2
        # The error that this step leaves, against the last digit of the least weight and of RSS.
        least = max((np.abs(w[0]) / np.sqrt((B * B).sum(axis=1))).min(), rounding)
        left = contraction * length
        if left <= 10 * EPS * least and left * length <= max(10 * EPS * rss, rounding**2 / 100):
            break
    rss = 0.0 if start.n == len(R) else _zero_if_rounding(rss, rounding)
    return LeastSquares(w[0], rss, R, B, start.n, len(R), start.t_norm)


def row_space(R: Array) -> Array:
    """A matrix with the same RᵀR, and as many rows as R's rank."""
    scale = _column_scale(R)
    _, s, Vt = np.linalg.svd(R / scale, full_matrices=False)
    kept = s > s[0] / SINGULAR
    return np.asarray(s[kept, None] * Vt[kept] * np.where(np.isinf(scale), 0.0, scale))


def _singular(R: Array, projected: Array, beyond: float, n: int, t_norm: float) -> LeastSquares:
    scale = _column_scale(R)
    scaled, _, rank, _ = np.linalg.lstsq(R / scale, projected, rcond=1 / SINGULAR)
    w = scaled / scale
    rss = beyond**2 + float(np.sum((projected - R @ w) ** 2))
    # QR's own error grows with the rows, and no refinement follows here.
    rounding = _rounding(t_norm, np.linalg.norm(R, axis=0), w) * math.log2(n + 1)
    rss = 0.0 if rank == n else _zero_if_rounding(rss, rounding)
    return LeastSquares(w, rss, R, np.full_like(R, np.nan), n, int(rank), t_norm)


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
