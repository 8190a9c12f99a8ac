"""From a spec and its data to what the rows say, and to the MLE."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from workbench import limits, progress
from workbench.analytic import bishop
from workbench.analytic.mle import MLE
from workbench.analytic.regression import Regression
from workbench.arrays import EPS, Array
from workbench.design.binding import bind
from workbench.design.blocks import Design
from workbench.errors import WorkbenchError
from workbench.linalg import least_squares, sums
from workbench.model.spec import Spec

# The literal formulas lose digits, so their exact fit leaves this many roundings.
_LITERAL_ROUNDINGS = 1e3


def regress(design: Design) -> Regression:
    """Reduce the rows to what they say about w."""
    fit = least_squares.solve(design)
    rows = design.rows
    return Regression(
        design.spec, design.encoder, fit, rows.counts().dropped, rows.source.reading()
    )


def mle(spec: Spec, data: Any, *, solver: Literal["auto", "normal", "pinv"] = "auto") -> MLE:
    """Fit w_ML and β_ML. The spec's priors play no part, but a `Known` noise is used.

    Args:
        solver: `"auto"` is accurate on any design of full rank. `"normal"` and `"pinv"` take
            (ΦᵀΦ)⁻¹Φᵀt and Φ⁺t literally, lost digits and all, for teaching. `"pinv"` gives the
            minimum-norm answer on a singular design.

    >>> import workbench as wb
    >>> fit = mle(wb.Spec(wb.basis.Linear()), ([0, 1, 2, 3], [1, 2, 4, 5]))
    >>> fit.w.round(6).to_dict(), round(fit.beta, 6)
    ({'Intercept': 0.9, 'x': 1.4}, 20.0)
    """
    limits.one_of("solver", solver, ("auto", "normal", "pinv"))
    with progress.stage("Fitting"):
        design = bind(spec, data)
        regression = regress(design)
        found = MLE(regression) if solver == "pinv" else MLE(regression).unique()
        if solver == "auto":
            return found
        w = _normal_equations(design) if solver == "normal" else _pseudo_inverse(design)
    fit = regression.fit
    rss = fit.rss_at(w)
    if not fit.rss and rss <= (_LITERAL_ROUNDINGS * fit.rounding(w)) ** 2:
        rss = 0.0
    return MLE(replace(regression, fit=replace(fit, w=w, rss=rss)))


def _normal_equations(design: Design) -> Array:
    found = sums.gram(design)
    try:
        return bishop.solve_normal_equations(found.G, found.b)
    except np.linalg.LinAlgError:
        raise WorkbenchError('ΦᵀΦ is singular in float64. Use `solver="auto"`.') from None


def _pseudo_inverse(design: Design) -> Array:
    """w = Φ⁺t (Bishop 3.17). With Φ = QR that is R⁺Qᵀt, which streams."""
    triangle = sums.triangle(design)
    cutoff = EPS * max(design.rows.counts().n, len(design.terms))
    return np.asarray(np.linalg.pinv(triangle[:-1, :-1], rtol=cutoff) @ triangle[:-1, -1])
