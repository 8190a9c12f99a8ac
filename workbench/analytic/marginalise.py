"""Integrate w out, and choose the form that the posterior of β then takes."""

import math
from functools import partial
from typing import Any

import numpy as np

from workbench.analytic import propriety
from workbench.analytic.conditional import Conditional, condition
from workbench.analytic.noise import GammaNoise, KnownNoise, NoiseLaw
from workbench.analytic.quadrature import QuadratureNoise, too_diffuse
from workbench.arrays import Array
from workbench.data.fitted import Model
from workbench.linalg.least_squares import LeastSquares
from workbench.model.kernel import Kernel
from workbench.model.priors import Flat, Gamma, Known

# A Gamma posterior of smaller shape has mass beyond the range that quadrature would scan.
_LEAST_SHAPE = 0.1


def noise_law(model: Model, fit: LeastSquares, mean: Array, sd: Array) -> NoiseLaw:
    """The marginal posterior of β, under a normal prior on w whose sds may be infinite."""
    prior, flat = model.spec.noise_prior, int(np.isinf(sd).sum())
    if isinstance(prior, Known):
        return KnownNoise(prior.beta)
    slopes, kernel = propriety.limiting_slopes(model, fit, prior, flat), prior.kernel_in_log_beta()
    if flat == len(sd) and isinstance(prior, Flat | Gamma):
        if slopes[0] < _LEAST_SHAPE:
            raise too_diffuse()
        return GammaNoise(slopes[0], fit.rss / 2 + kernel.rate)

    def integrate(u0: float) -> QuadratureNoise:
        return QuadratureNoise(
            partial(_log_marginal, condition(fit, mean, sd, u0), kernel), u0, slopes
        )

    guess = math.log(fit.n / (fit.rss or fit.t_norm**2 or 1.0))
    noise = integrate(guess)
    mode = noise.peaks()[0].u
    return noise if abs(mode - guess) < 5 else integrate(mode)  # coordinates are best near the mode


def _log_marginal(given: Conditional, prior: Kernel, u: Any) -> Array:
    """ln p(t, ln β)."""
    return np.asarray(given.log_evidence(u) + prior.log_density(u))
