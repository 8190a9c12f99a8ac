"""The profile likelihood of one parameter: its likelihood with all the others at their best."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri

from workbench.analytic.learnt.fits import GroupMLE
from workbench.analytic.mle import MLE
from workbench.analytic.regression import Regression
from workbench.errors import WorkbenchError

# A scale is as good as zero at this share of its standard error.
_ZERO = 1e-9
# A curvature is taken over this share of a rough standard error.
_STEP = 1e-2
_MOST_DOUBLINGS = 100


@dataclass(frozen=True)
class Profile:
    """`drop` is how far the log-likelihood lies under its peak, and `se` is from its curvature."""

    estimate: float
    se: float
    drop: Callable[[float], float]
    is_scale: bool

    def interval(self, prob: float) -> tuple[float, float]:
        """The values that a likelihood-ratio test does not reject."""
        level = float(chdtri(1, 1 - prob)) / 2
        return self._crossing(level, -1), self._crossing(level, 1)

    def _crossing(self, level: float, side: int) -> float:
        inner = self.estimate
        least = _ZERO * min(self.se, self.estimate or math.inf) if self.is_scale else -math.inf
        for doublings in range(_MOST_DOUBLINGS):
            outer = max(self.estimate + side * self.se * 2.0**doublings, least)
            if self.drop(outer) > level:
                return float(
                    brentq(lambda x: self.drop(x) - level, inner, outer, xtol=_ZERO * self.se)
                )
            if outer == least:
                return 0.0
            inner = outer
        return side * math.inf


def fit_for(regression: Regression, name: str) -> MLE | GroupMLE:
    """The fit that estimates this parameter, or a refusal."""
    parameters = regression.parameters
    j = parameters.index(name)
    if not parameters.free[j]:
        raise WorkbenchError(f"`{name}` is known, so it has no interval.")
    if len(regression.encoder.common.terms) <= j < len(regression.terms):
        raise WorkbenchError(
            f"`{name}` is integrated out of the likelihood, so it has only a credible interval. "
            "See `exact_posterior(spec, data).summary()`."
        )
    is_tau = j == len(regression.terms) + 2
    fit = (GroupMLE if regression.spec.group or is_tau else MLE)(regression).unique()
    if not fit.exists:
        raise WorkbenchError(
            "The weights fit every row exactly, so the likelihood has no finite maximum to put an "
            "interval around. Use more rows or fewer terms."
        )
    return fit


def profile_of(fit: MLE | GroupMLE, name: str) -> Profile:
    j = fit.regression.parameters.index(name)
    if j < len(fit.w):
        return _of_weight(fit, j) if isinstance(fit, MLE) else _of_common_weight(fit, j)
    if name == "tau":
        assert isinstance(fit, GroupMLE)
        return _by_curvature(fit.tau, fit.given.tau_sd, partial(_drop_at, fit, "a"))
    rough = fit.sigma / math.sqrt(2 * fit.n)
    if isinstance(fit, MLE):
        sigma = Profile(fit.sigma, rough, partial(_drop_in_sigma, fit), is_scale=True)
    else:
        sigma = _by_curvature(fit.sigma, rough, partial(_drop_at, fit, "u"))
    if name == "sigma":
        return sigma
    se = 2 * fit.beta * sigma.se / fit.sigma
    return Profile(fit.beta, se, lambda beta: sigma.drop(beta**-0.5), is_scale=True)


def _of_weight(fit: MLE, j: int) -> Profile:
    se = fit.sigma * float(np.linalg.norm(fit.fit.B[j]))

    def drop(w: float) -> float:
        squared = float((w - fit.weights[j]) / se) ** 2
        return fit.n / 2 * math.log1p(squared / fit.n) if fit.estimates_noise else squared / 2

    return Profile(float(fit.weights[j]), se, drop, is_scale=False)


def _drop_in_sigma(fit: MLE, sigma: float) -> float:
    ratio = sigma / fit.sigma
    return fit.n * (math.log(ratio) + (ratio**-2 - 1) / 2)


def _of_common_weight(fit: GroupMLE, j: int) -> Profile:
    def drop(w: float) -> float:
        held = replace(fit.likelihood, arrow=fit.likelihood.arrow.holding(j, w))
        return fit.top.height - held.top().height

    return Profile(float(fit.weights[j]), float(fit.se.iloc[j]), drop, is_scale=False)


def _drop_at(fit: GroupMLE, log_precision: str, sd: float) -> float:
    log = -2 * math.log(max(abs(sd), 1e-100))
    held = (
        replace(fit.likelihood, u=log) if log_precision == "u" else replace(fit.likelihood, a=log)
    )
    return fit.top.height - held.top().height


def _by_curvature(estimate: float, rough: float, drop: Callable[[float], float]) -> Profile:
    """The likelihood of an sd is even about zero, so it has a curvature there too."""
    step = _STEP * rough
    curvature = (drop(estimate + step) + drop(estimate - step)) / step**2
    return Profile(estimate, curvature**-0.5 if curvature > 0 else rough, drop, is_scale=True)
