"""Integrate w out, and choose the form that the posterior of β then takes."""

import math
from functools import partial
from typing import Any

import numpy as np

from workbench.analytic import propriety
from workbench.analytic.conditional import Conditional, condition
from workbench.analytic.noise import GammaNoise, KnownNoise, NoiseLaw
from workbench.analytic.quadrature import QuadratureNoise, too_diffuse
from workbench.analytic.regression import Regression
from workbench.arrays import Array
from workbench.model.kernel import Kernel
from workbench.priors import Flat, Gamma, Known

# A Gamma posterior of smaller shape has mass beyond the range that quadrature would scan.
_LEAST_SHAPE = 0.1
# Coordinates that are white further than this from the mode of ln β lose digits there.
_NEAR_THE_MODE = 5


def noise_law(regression: Regression) -> NoiseLaw:
    """The marginal posterior of β."""
    noise, fit = regression.spec.noise_prior, regression.fit
    if isinstance(noise, Known):
        return KnownNoise(noise.beta)
    slopes = propriety.limiting_slopes(regression)
    kernel = noise.kernel_in_log_beta()
    if regression.prior.flat.all() and isinstance(noise, Flat | Gamma):
        if slopes.low < _LEAST_SHAPE:
            raise too_diffuse()
        return GammaNoise(slopes.low, fit.rss / 2 + kernel.rate)

    def integrate(u0: float) -> QuadratureNoise:
        given = condition(fit, regression.prior, u0)
        return QuadratureNoise(partial(_log_marginal, given, kernel), u0, slopes)

    guess = math.log(max(fit.n, 1) / (fit.rss or fit.t_norm**2 or 1.0))
    law = integrate(guess)
    mode = law.peaks()[0].u
    return law if abs(mode - guess) < _NEAR_THE_MODE else integrate(mode)


def _log_marginal(given: Conditional, prior: Kernel, u: Any) -> Array:
    """ln p(t, ln β)."""
    return np.asarray(given.log_evidence(u) + prior.log_density(u))
