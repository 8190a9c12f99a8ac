"""Say, in the user's own terms, why the rows do not fix w or β."""

import numpy as np
from scipy.linalg import solve_triangular

from workbench import limits
from workbench.arrays import Array
from workbench.errors import counted, quoted
from workbench.linalg.least_squares import SINGULAR, LeastSquares
from workbench.spelling import INTERCEPT, factors_of


def why_not_unique(R: Array, n: int, rank: int, terms: tuple[str, ...]) -> str:
    """Why columns of Φ, whose triangular factor is R, have less than full rank."""
    if n < len(terms):
        return (
            f"N={n} rows cannot fix M={len(terms)} weights ({quoted(terms)}). "
            "Use more rows or fewer terms"
        )
    norms = np.linalg.norm(R, axis=0)
    ranks = f"Φ has rank {rank} of {len(terms)}"
    if (empty := norms < 1 / limits.MAGNITUDE).any():
        names = np.array(terms)[empty].tolist()
        advice = _advice(names[:1], "Drop it or rescale it")
        return (
            f"{ranks}: {quoted(names)} is zero in every row, or under {1 / limits.MAGNITUDE:g}, "
            f"so the rows say nothing about its weight. {advice}"
        )
    # The diagonal is each column's distance from the span of those before it.
    distance = np.abs(R.diagonal()) / norms
    j = int(np.argmax(distance <= max(distance.min(), 1 / SINGULAR)))
    shares = solve_triangular(R[:j, :j] / norms[:j], R[:j, j] / norms[j])
    (others,) = np.nonzero(np.abs(shares) > 1e-7 * np.abs(shares).max())
    involved = [terms[j], *(terms[i] for i in others)]
    if len(others) > 1:
        usual = "Drop one (if they are powers of an input far from zero, centre that input)"
        return (
            f"{ranks}: `{terms[j]}` is, to rounding, a linear combination of "
            f"{quoted(terms[i] for i in others)}, so their weights cannot be told apart. "
            f"{_advice(involved, usual)}"
        )
    i = others[0]
    relation = f"is {shares[i] * norms[j] / norms[i]:.6g} × `{terms[i]}`"
    if terms[i] == INTERCEPT:
        relation = f"is constant, like `{INTERCEPT}`"
    advice = _advice(involved, "Drop one")
    return f"{ranks}: `{terms[j]}` {relation}, so their weights cannot be told apart. {advice}"


def _advice(involved: list[str], usual: str) -> str:
    """A formula cannot drop one column of a spline or a category. The dependent term is first."""
    factors = factors_of(involved[0])
    several = [factor.base for factor in factors if factor.level]
    splines = [base for base in several if base.startswith(("cr(", "bs("))]
    if splines and len(involved) > 1 and len(factors) == 1:
        if splines[0].startswith("cr(") and "constraints" not in splines[0]:
            centred = f"{splines[0][:-1]}, constraints='center')"
            return f"The columns of a natural spline add up to 1. Write `{centred}`"
        if "include_intercept" in splines[0]:
            return "The columns of this spline add up to 1. Leave out `include_intercept`"
    if splines:
        return f"Give `{splines[0]}` fewer knots, or leave out the terms that it already spans"
    if several and len(factors) > 1:
        apart = " + ".join(factor.base for factor in factors)
        return (
            f"Some levels of {quoted(several)} have no rows, or too few, for this interaction. "
            f"Write `{apart}` without it, or merge levels"
        )
    if several and not all(factor.level.isdigit() for factor in factors):
        return (
            f"The other terms already fix `{several[0]}`. Leave it or them out, or merge its levels"
        )
    return usual


def why_exact(fit: LeastSquares, terms: tuple[str, ...], target: str) -> str:
    """Why RSS is zero."""
    if fit.n == len(terms):
        return f"N=M={fit.n}, so the curve passes through every row: an exact fit"
    if fit.n == fit.rank:
        return f"M={len(terms)} weights fit {counted(fit.n, 'row')} exactly"
    level = np.zeros_like(fit.w)
    if terms[0] == INTERCEPT:
        level[0] = fit.R[0] @ fit.w / fit.R[0, 0]  # the mean of t
    if fit.rss_at(level) <= (100 * fit.rounding(level)) ** 2:
        return f"The target `{target}` is constant, so this is an exact fit"
    return f"This is an exact fit of `{target}`: RSS is zero to rounding"
