"""Five kinds of interval for one parameter, side by side."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import chdtri, ndtri

from workbench import limits, progress
from workbench.analytic.bootstrap import bootstrap
from workbench.analytic.learnt.fits import GroupMLE
from workbench.analytic.learnt.misfit import grid_for
from workbench.analytic.learnt.posterior import posterior_of
from workbench.analytic.marginals import Marginal
from workbench.analytic.mle import MLE
from workbench.analytic.profile import Profile, fit_for, profile_of
from workbench.analytic.solve import regress
from workbench.arrays import Array
from workbench.comparison.results import Intervals
from workbench.design.binding import bind
from workbench.errors import WorkbenchError
from workbench.model.spec import Spec


class _Row(NamedTuple):
    estimate: float
    lower: float
    upper: float
    note: str


def intervals(
    spec: Spec,
    data: Any,
    name: str,
    *,
    prob: float = 0.95,
    resamples: int = 2000,
    seed: int | None = None,
) -> Intervals:
    """The Wald, likelihood-ratio, exact, bootstrap and credible intervals of one parameter.

    Args:
        name: A term, `"beta"`, `"sigma"` or `"tau"`.

    >>> import workbench as wb
    >>> found = intervals(wb.Spec("t ~ x"), wb.datasets.sinusoid(seed=0), "x", seed=0)
    >>> found.table.index.tolist()
    ['wald', 'likelihood_ratio', 'exact', 'bootstrap', 'credible']
    """
    prob = limits.probability(prob)
    resamples = limits.whole("resamples", resamples, 20, limits.RESAMPLES)
    rng = np.random.default_rng(limits.seed(seed))
    levels = np.array([1 - prob, 1 + prob]) / 2
    with progress.stage("Finding the intervals"):
        design = bind(spec, data)
        regression = regress(design)
        fit = fit_for(regression, name)
        profile = profile_of(fit, name)
        estimate = profile.estimate
        ratio = "Every value that a likelihood-ratio test does not reject."
        resampled, how = bootstrap(design, fit, regression.parameters.index(name), resamples, rng)
        percentiles = np.quantile(resampled if len(resampled) else np.nan, levels)
        rows = {
            "wald": _wald(profile, levels),
            "likelihood_ratio": _Row(estimate, *profile.interval(prob), ratio),
            "exact": _exact(fit, name, estimate, levels),
            "bootstrap": _row(estimate, percentiles, how),
        }
        marginal: Marginal | None = None
        try:
            marginal = posterior_of(regression).marginal(name)
            note = "The middle of the exact posterior under the spec's priors, about its median."
            rows["credible"] = _row(float(marginal.ppf(0.5)), marginal.ppf(levels), note)
        except WorkbenchError as refusal:
            rows["credible"] = _absent(str(refusal))
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="interval"))
    return Intervals(regression, name, prob, table, profile, marginal)


def _row(estimate: float, bounds: Array, note: str) -> _Row:
    return _Row(estimate, float(bounds.min()), float(bounds.max()), note)


def _absent(why: str) -> _Row:
    return _Row(math.nan, math.nan, math.nan, why)


def _wald(profile: Profile, levels: Array) -> _Row:
    bounds = profile.estimate + ndtri(levels) * profile.se
    note = "The MLE ± z standard errors, from the curvature of the log-likelihood at its peak."
    if profile.is_scale and bounds[0] < 0:
        note += " It takes the likelihood for normal, and so runs below zero."
    return _row(profile.estimate, bounds, note)


def _exact(fit: MLE | GroupMLE, name: str, estimate: float, levels: Array) -> _Row:
    """From a quantity whose distribution does not depend on any unknown."""
    covers = "it covers the truth exactly as often as it says"
    squares = fit.regression.fit
    if name in ("beta", "sigma") and squares.rss:
        beta = chdtri(squares.n - squares.rank, levels) / squares.rss
        bounds = beta if name == "beta" else beta**-0.5
        return _row(estimate, bounds, f"From the χ² distribution of β·RSS: {covers}.")
    if isinstance(fit, MLE):
        row = fit.summary(levels[1] - levels[0]).iloc[fit.regression.parameters.index(name)]
        law = "Student's t" if fit.estimates_noise else "the normal distribution"
        return _Row(estimate, row["lower"], row["upper"], f"From {law}: {covers}.")
    if name == "tau" and not fit.estimates_noise:
        bounds = np.array([_tau_with_chi2(fit, level) for level in levels])
        note = f"From the χ² of the residuals at each τ (the Q-profile): {covers}."
        return _row(estimate, bounds, note)
    return _absent("With a learnt scale, this parameter has no exact interval.")


def _tau_with_chi2(fit: GroupMLE, level: float) -> float:
    arrow = fit.likelihood.arrow
    wanted = chdtri(arrow.n - arrow.k, level)

    def excess(rho: float) -> float:
        return float(fit.beta * fit.likelihood.surface.misfit(np.array([rho])).squares[0] - wanted)

    low, *_, high = grid_for(arrow)
    if excess(low) <= 0 or excess(high) >= 0:
        return 0.0 if excess(low) <= 0 else math.inf
    return fit.sigma * math.exp(brentq(excess, low, high) / 2)
