"""Minimise ‖t − Φw‖² to the last digit that the inputs hold, with as little work as will do."""

import math
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from workbench import limits, runtime
from workbench.arrays import EPS, Array
from workbench.design.blocks import Design
from workbench.errors import WorkbenchError
from workbench.linalg import chebyshev, compensated, sums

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
# From this degree on, powers are seldom well conditioned, so no pass is spent on finding out.
HIGH_DEGREE = 6
# A job of this many values takes a millisecond or two even with twice the digits.
SMALL_JOB = 50_000
# On many rows, another pass is not worth the digits beyond the twelfth.
MANY_ROWS_GOAL = 1e-12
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
    degree = chebyshev.degree_in(design)
    if degree >= HIGH_DEGREE and (found := _by_series(design)):
        return found
    gram = _gram(design)
    # Only the sum of ΦᵀΦ gains from threads. In what follows, NumPy's and SciPy's separate pools
    # would spin against each other. On a small job neither starts any.
    with runtime.one_blas_thread if _is_large(design) else nullcontext():
        return _solve(design, gram, try_series=degree < HIGH_DEGREE)


def _gram(design: Design) -> sums.Sums:
    gram = sums.gram(design)
    if math.sqrt(gram.c) < 1 / limits.MAGNITUDE and gram.b.any():
        raise WorkbenchError(
            f"`{design.encoder.target}` is under the limit of {1 / limits.MAGNITUDE:g} in every "
            "row. Use a smaller unit."
        )
    return gram


class _Start(NamedTuple):
    """A solution from a factor alone, whose `rss` is still to be found."""

    fit: LeastSquares
    norms: Array
    condition: float


def _is_large(design: Design) -> bool:
    return design.rows.counts().n * len(design.terms) > SMALL_JOB


def _solve(design: Design, gram: sums.Sums, try_series: bool) -> LeastSquares:
    start = _by_cholesky(gram)
    if _is_large(design) and start.condition > WELL_CONDITIONED:
        if try_series and (found := _by_series(design)):
            return found
    elif _is_large(design):
        rss = gram.c - float(start.fit.w @ gram.b)
        is_orthogonal = start.condition**2 <= NEARLY_ORTHOGONAL * len(gram.b)
        if is_orthogonal and rss > LEAST_UNEXPLAINED * gram.c:
            return replace(start.fit, rss=rss)
        fit, _ = _corrected(design, start)
        if _has_ten_digits(fit, start.norms):
            return fit
        start = start._replace(fit=fit)
    if start.condition > CHOLESKY_LIMIT:
        triangle = sums.singular_triangle(design, SINGULAR)
        if triangle is None:
            triangle = sums.triangle(design)
        R, z = triangle[:-1, :-1], triangle[:-1, -1]
        if len(span(R)) < len(R):
            return _singular(R, z, triangle[-1, -1], gram.n, start.fit.t_norm)
        B = _inverse(R)
        fit = replace(start.fit, w=B @ z, R=R, z=z, B=B)
        start = _Start(fit, start.norms, _condition(B, start.norms))
    return _refined(design, *start)


def _by_cholesky(gram: sums.Sums) -> _Start:
    norms = np.sqrt(gram.G.diagonal())
    R, failed = lapack.dpotrf(gram.G.T)
    B = R if failed else _inverse(R)
    condition = math.inf if failed or norms.min() < 1 / limits.MAGNITUDE else _condition(B, norms)
    z = gram.b @ B if condition <= CHOLESKY_LIMIT else np.zeros_like(gram.b)
    w = B @ z if condition <= CHOLESKY_LIMIT else z
    return _Start(
        LeastSquares(w, 0.0, R, z, B, gram.n, len(w), math.sqrt(gram.c)), norms, condition
    )


def _corrected(design: Design, start: _Start) -> tuple[LeastSquares, Array]:
    """One Newton step in float64, and what of it w could not hold."""
    fit = start.fit
    found = sums.residuals(design, fit.w)
    step = np.add(*found.gradient) @ fit.B
    w, w_lo = compensated.two_sum(fit.w, fit.B @ step)
    return replace(fit, w=w, rss=found.squares - float(step @ step), z=fit.R @ w), w_lo


def _has_ten_digits(fit: LeastSquares, norms: Array) -> bool:
    """Whether RSS does."""
    return fit.rss > (1e10 * _rounding(fit.t_norm, norms, fit.w)) ** 2


def _by_series(design: Design) -> LeastSquares | None:
    """Solve for a polynomial in Chebyshev's terms. None if that would not hold every digit."""
    found = chebyshev.in_series(design) if _is_large(design) else None
    if not found:
        return None
    turned, series = found
    start = _by_cholesky(_gram(turned))
    if start.condition > WELL_CONDITIONED:
        return None
    R = series.undone(start.fit.R)
    norms = np.linalg.norm(R, axis=0)
    with np.errstate(all="ignore"):
        B = series.on_the_left(start.fit.B)
        if not _condition(B, norms) < SINGULAR / len(B):  # QR decides on the rank
            return None
    fit, v_lo = _corrected(turned, start)
    w = series.weights(fit.w, v_lo)
    # The rows' roundings are independent, so this much of them lies along any one direction.
    error = _rounding(fit.t_norm, start.norms, fit.w) / math.sqrt(fit.n)
    if not _has_ten_digits(fit, start.norms) or error > MANY_ROWS_GOAL * _least_weight(w, B):
        return None
    rss = _zero_if_rounding(fit.rss, _rounding(fit.t_norm, norms, w))
    return replace(fit, w=w, rss=rss, R=R, B=B)


def _least_weight(w: Array, B: Array) -> float:
    """How far t must move for some weight to vanish."""
    return float((np.abs(w) / np.sqrt((B * B).sum(axis=1))).min())


def _refined(design: Design, start: LeastSquares, norms: Array, condition: float) -> LeastSquares:
    """Newton steps, with the residuals and their sums to twice the digits."""
    w = start.w
    w_lo = np.zeros_like(start.w)
    R, B = start.R, start.B
    m = len(w)
    z = None
    correct_factor = condition > WELL_CONDITIONED
    contraction = 10 * EPS * (condition if correct_factor else condition**2)
    goal = MANY_ROWS_GOAL if _is_large(design) else 10 * EPS
    by_levels = condition <= CHOLESKY_LIMIT
    for _ in range(MOST_REFINEMENTS):
        found = sums.exact_residuals(design, (w, w_lo), B if correct_factor else None, by_levels)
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
        least = max(_least_weight(w, B), rounding)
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
    return math.sqrt(np.einsum("ij,ij->i", B, B) @ norms**2)


def _rounding(t_norm: float, norms: Array, w: Array) -> float:
    return EPS * (t_norm + float(norms @ np.abs(w)))


def _zero_if_rounding(rss: float, rounding: float) -> float:
    return rss if rss > (EXACT_FIT_ROUNDINGS * rounding) ** 2 else 0.0
