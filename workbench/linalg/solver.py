"""Minimise ‖t − Φw‖² to the last digit that the inputs hold, with as little work as will do."""

import math
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from workbench import limits, runtime
from workbench.arrays import EPS, Array
from workbench.design.blocks import Design
from workbench.errors import WorkbenchError
from workbench.linalg import chebyshev, compensated, sums
from workbench.linalg.least_squares import (
    CHOLESKY_LIMIT,
    SINGULAR,
    SMALL_JOB,
    WELL_CONDITIONED,
    LeastSquares,
    Start,
    by_cholesky,
    condition_of,
    has_ten_digits,
    inverse,
    rounding_in,
    singular,
    span,
    stepped,
    zero_if_rounding,
)
from workbench.linalg.one_pass import first_guess, in_one_step

# From this degree on, powers are seldom well conditioned, so no pass is spent on finding out.
HIGH_DEGREE = 6
# On many rows, another pass is not worth the digits beyond the twelfth.
MANY_ROWS_GOAL = 1e-12
# Each refinement gains three digits or more.
MOST_REFINEMENTS = 6


def solve(design: Design, is_last: bool = False) -> LeastSquares:
    """The least-squares solution. On a singular design, one of them.

    If it `is_last` to need the rows and expects to make one pass, a large file's are not kept.
    """
    degree = chebyshev.degree_in(design)
    if degree >= HIGH_DEGREE and (found := _by_series(design)):
        return found
    guess = first_guess(design)
    with design.rows.unkept() if is_last and guess.is_safe else nullcontext():
        gram, residuals = sums.gram_and_residuals(design, guess.w)
    _check_target(design, gram)
    # Only the sum of ΦᵀΦ gains from threads. In what follows, NumPy's and SciPy's separate pools
    # would spin against each other. On a small job neither starts any.
    with runtime.one_blas_thread if _is_large(design) else nullcontext():
        start = by_cholesky(gram)
        if _is_large(design) and (found := in_one_step(start, guess.w, residuals)):
            return found
        return _solve(design, start, try_series=degree < HIGH_DEGREE)


def _check_target(design: Design, gram: sums.Sums) -> None:
    if math.sqrt(gram.c) < 1 / limits.MAGNITUDE and gram.b.any():
        raise WorkbenchError(
            f"`{design.encoder.target}` is under the limit of {1 / limits.MAGNITUDE:g} in every "
            "row. Use a smaller unit."
        )


def _is_large(design: Design) -> bool:
    return design.rows.counts().n * len(design.terms) > SMALL_JOB


def _solve(design: Design, start: Start, try_series: bool) -> LeastSquares:
    if _is_large(design) and start.condition > WELL_CONDITIONED:
        if try_series and (found := _by_series(design)):
            return found
    elif _is_large(design):
        fit, _ = stepped(start.fit, sums.residuals(design, start.fit.w))
        if has_ten_digits(fit, start.norms):
            return fit
        start = start._replace(fit=fit)
    if start.condition > CHOLESKY_LIMIT:
        triangle = sums.singular_triangle(design, SINGULAR)
        if triangle is None:
            triangle = sums.triangle(design)
        R, z = triangle[:-1, :-1], triangle[:-1, -1]
        if len(span(R)) < len(R):
            return singular(R, z, triangle[-1, -1], start.fit.n, start.fit.t_norm)
        B = inverse(R)
        fit = replace(start.fit, w=B @ z, R=R, z=z, B=B)
        start = Start(fit, start.norms, condition_of(B, start.norms))
    return _refined(design, *start)


def _by_series(design: Design) -> LeastSquares | None:
    """Solve for a polynomial in Chebyshev's terms. None if that would not hold every digit."""
    found = chebyshev.in_series(design) if _is_large(design) else None
    if not found:
        return None
    turned, series = found
    gram = sums.gram(turned)
    _check_target(design, gram)
    start = by_cholesky(gram)
    if start.condition > WELL_CONDITIONED:
        return None
    R = series.undone(start.fit.R)
    norms = np.linalg.norm(R, axis=0)
    with np.errstate(all="ignore"):
        B = series.on_the_left(start.fit.B)
        if not condition_of(B, norms) < SINGULAR / len(B):  # QR decides on the rank
            return None
    fit, v_lo = stepped(start.fit, sums.residuals(turned, start.fit.w))
    w = series.weights(fit.w, v_lo)
    # The rows' roundings are independent, so this much of them lies along any one direction.
    error = rounding_in(fit.t_norm, start.norms, fit.w) / math.sqrt(fit.n)
    if not has_ten_digits(fit, start.norms) or error > MANY_ROWS_GOAL * _least_weight(w, B):
        return None
    rss = zero_if_rounding(fit.rss, rounding_in(fit.t_norm, norms, w))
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
            correction = inverse(factor)
            joined = correction.T @ projections[:, m:]
            R = np.triu(joined[:, :-1])
            z = joined[:, -1]
            B = B @ correction
            correct_factor = False
        step = np.add(*found.gradient) @ B
        hi, error = compensated.two_sum(w, B @ step)
        w, w_lo = compensated.two_sum(hi, error + w_lo)
        length = math.sqrt(step @ step)
        rounding = rounding_in(start.t_norm, norms, w)
        rss = found.squares - length**2
        # The error that this step leaves, against the last digit of the least weight and of RSS.
        least = max(_least_weight(w, B), rounding)
        left = contraction * length
        if left <= goal * least and left * length <= max(10 * EPS * rss, rounding**2 / 100):
            break
    rss = 0.0 if start.n == m else zero_if_rounding(rss, rounding)
    return replace(start, w=w, rss=rss, R=R, z=R @ w if z is None else z, B=B)
