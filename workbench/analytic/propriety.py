"""Decide whether the posterior is proper, from how its density behaves as β → 0 and β → ∞."""

import math

import numpy as np

from workbench.analytic.conditional import Conditional
from workbench.analytic.degeneracy import why_exact, why_not_unique
from workbench.analytic.noise import NoiseLaw
from workbench.analytic.regression import Regression
from workbench.arrays import EPS
from workbench.errors import WorkbenchError
from workbench.linalg.least_squares import LeastSquares, span
from workbench.model.kernel import Slopes
from workbench.priors import Scale

# Five digits of the posterior must survive in its bulk, and two where σ is least.
_BLUR_AT_THE_MODE = 1e-5
_BLUR_IN_THE_TAIL = 1e-2


def check_flat_terms(regression: Regression) -> None:
    """The rows alone must fix every weight whose prior is flat."""
    fit = regression.fit
    flat = regression.prior.flat
    if fit.is_unique or not flat.any():
        return
    R = np.linalg.qr(regression.prior.along_flat(fit.R), mode="r")
    if (rank := len(span(R))) < len(R):
        reason = why_not_unique(R, fit.n, rank, tuple(np.array(regression.terms)[flat].tolist()))
        raise WorkbenchError(
            f"There is no unique w_ML, and under a flat prior the posterior is improper. {reason}, "
            "or give the weights a proper prior with `w_prior=priors.Normal(mean, sd)`."
        )


def limiting_slopes(regression: Regression) -> Slopes:
    """Those of the log posterior of ln β, or a refusal if either tail holds infinite mass."""
    fit = regression.fit
    prior = regression.spec.noise_prior
    flat = int(regression.prior.flat.sum())
    low, high = prior.kernel_in_log_beta().limiting_slopes
    low += (fit.n - flat) / 2
    high = -math.inf if fit.rss else high + (fit.n - fit.rank) / 2
    if high >= 0 or (low <= 0 and not fit.rss):
        why = why_exact(fit, regression.terms, regression.encoder.target)
        raise WorkbenchError(
            f"{why}. So there is no finite β_ML, and "
            f"with the noise prior {prior} the posterior is improper. `mle` still gives the "
            "weights. Use more rows or fewer terms, or state the noise with `priors.Known(beta)` "
            "or `priors.Gamma(shape, rate)`."
        )
    if low <= 0:
        spare = fit.n - flat + math.floor(-2 * low) + 1
        raise WorkbenchError(
            f"With the noise prior {prior}, the posterior is improper unless N >= M+{spare}, "
            f"where M counts the weights with a flat prior. Here N={fit.n} and M={flat}. Use more "
            'rows or fewer terms, or another prior such as `priors.Flat("log_sigma")`.'
        )
    return Slopes(low, high)


def has_finite_mode(fit: LeastSquares, prior: Scale) -> bool:
    """Whether the joint density peaks at a positive, finite β."""
    low, high = prior.kernel().limiting_slopes
    return low + fit.n / 2 > 0 and (fit.rss > 0 or high + fit.n / 2 < 0)


def check_resolved(given: Conditional, noise: NoiseLaw) -> None:
    """On a singular design, the prior must outweigh the rounding of Φ in what is left open."""
    if given.fit.is_unique:
        return

    def blur(u: float) -> float:
        """By how many noise sds a draw of w carries that rounding into the fit."""
        root = given.B / np.sqrt(given.moments(u).precision)
        return float(EPS * math.exp(u / 2) * np.linalg.norm(given.fit.norms[:, None] * root))

    quietest = math.log(noise.ppf(0.99))
    if blur(given.u0) > _BLUR_AT_THE_MODE or blur(quietest) > _BLUR_IN_THE_TAIL:
        raise WorkbenchError(
            "The columns of Φ are collinear to rounding, and the prior on w is so wide that this "
            "rounding would shape the posterior. Centre and scale the inputs, drop a term, or use "
            "a smaller prior sd. If the targets have no noise, state some with `priors.Known`."
        )
