"""From a spec and its data to what the rows say, and to the MLE."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from workbench import limits, progress
from workbench.analytic import bishop
from workbench.analytic.mle import MLE
from workbench.analytic.regression import Regression
from workbench.arrays import EPS, Array
from workbench.design.binding import bind
from workbench.design.blocks import Design
from workbench.errors import WorkbenchError
from workbench.linalg import groups, sums
from workbench.linalg.solver import solve
from workbench.model.spec import Spec
from workbench.spelling import INTERCEPT

if TYPE_CHECKING:
    from workbench.analytic.learnt.fits import EmpiricalBayes, GroupMLE

# The literal formulas lose digits, so their exact fit leaves this many roundings.
_LITERAL_ROUNDINGS = 1e3


def regress(design: Design, is_last: bool = False) -> Regression:
    """Reduce the rows to what they say about w. Say if this `is_last` to need them."""
    has_intercept = design.terms[0] == INTERCEPT
    means = design.weights.means  # any pass for these comes first, so that the solver's is last
    if design.spec.group:
        fit = groups.solve(design).factor()
    else:
        fit = solve(design, is_last and has_intercept)
    constant = np.zeros(len(design.terms))
    if has_intercept:
        constant[0] = 1.0
    elif fit.is_unique and not design.spec.group:
        constant = sums.constant_in(design, fit.B, fit.norms)
    return Regression(
        spec=design.spec,
        encoder=design.encoder,
        fit=fit,
        dropped=design.rows.counts().dropped,
        reading=design.rows.source.reading(),
        log_factor=design.log_factor,
        constant=constant,
        means=means,
    )


def maximum(regression: Regression) -> "MLE | GroupMLE":
    """The maximum-likelihood fit, whether or not it is unique."""
    if not regression.spec.group:
        return MLE(regression)
    from workbench.analytic.learnt.fits import GroupMLE  # SciPy's root finder is slow to import

    return GroupMLE(regression)


def empirical_bayes(spec: Spec, data: Any) -> "EmpiricalBayes":
    """Maximise the evidence over σ and τ, with every weight integrated out (Bishop 3.5).

    With a group term this is REML. The priors on σ and τ play no part, but a `Known` one is used.

    >>> import workbench as wb
    >>> spec = wb.Spec(wb.basis.Polynomial(3), w_prior=wb.priors.Learnt())
    >>> 3 < empirical_bayes(spec, wb.datasets.sinusoid(seed=0)).gamma < 4
    True
    """
    from workbench.analytic.learnt.fits import EmpiricalBayes

    if isinstance(spec, Spec) and not spec.has_tau:
        raise WorkbenchError(
            "`empirical_bayes` learns a scale τ, and this spec has none. Add a group term such as "
            "`(1 | g)`, or `w_prior=priors.Learnt()`."
        )
    with progress.stage("Fitting"):
        return EmpiricalBayes(regress(bind(spec, data))).unique()


def mle(
    spec: Spec, data: Any, *, solver: Literal["auto", "normal", "pinv"] = "auto"
) -> "MLE | GroupMLE":
    """Fit w_ML and β_ML. The spec's priors play no part, but a `Known` noise is used.

    A group term's weights are integrated out, as lme4 does with `REML=FALSE`.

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
        if spec.group and solver != "auto":
            raise WorkbenchError('The book has no formula for a group term. Use `solver="auto"`.')
        regression = regress(design, is_last=solver == "auto")
        found = MLE(regression) if solver == "pinv" else maximum(regression).unique()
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
