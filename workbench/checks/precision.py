"""How far float64 alone may move what the checks compare."""

import math

import numpy as np

from workbench.arrays import EPS, Array
from workbench.linalg.least_squares import LeastSquares

# In posterior sd: far below what any inference feels, and far above a converged optimiser's error.
TOLERANCE = 1e-3
# An allowance is this many times the rounding that is expected.
MARGIN = 10


def grain(fit: LeastSquares, w: Array, u: float, B: Array, slope: float = 0.0) -> float:
    """How many posterior sds float64 blurs a point by: large where Φw has much to cancel.

    B is a root of the posterior covariance. Given the likelihood's slope there,
    it bounds the blur of the log density too.
    """
    rss = fit.rss_at(w)
    # Residuals beyond the noise that β claims, as under a wrong prior, magnify the blur.
    misfit = max(math.exp(u) * rss / fit.n, 1.0)
    in_residuals = fit.rounding(w) * math.exp(u / 2) * (math.sqrt(misfit) + slope)
    # Φᵀr is rounded too. Sorted or repeated inputs reach this bound, so it needs no margin.
    in_gradient = EPS * np.linalg.norm(fit.norms[:, None] * B) * math.exp(u) * rss**0.5
    return in_residuals + float(in_gradient) / MARGIN
