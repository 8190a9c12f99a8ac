"""Name a usual slip, but only where making it reproduces the user's numbers."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import ndtr

from workbench import limits
from workbench.analytic.mle import MLE
from workbench.analytic.posterior import ExactPosterior
from workbench.arrays import Array
from workbench.checks.estimate import Estimate
from workbench.checks.rounding import LEAST_DIGITS, rounds_to
from workbench.errors import WorkbenchError, quoted
from workbench.linalg.least_squares import LeastSquares
from workbench.model.parameters import Draws, regression_draws
from workbench.priors import SYMBOLS, Flat
from workbench.spelling import INTERCEPT

_NO_INTERCEPT = "The intercept is missing: these are the weights of a fit without one."
_LEFT_OUT = "The intercept is missing: the other weights are right, so put it first."
# Four Monte Carlo errors of a median, each 1.25 times that of a mean.
_MEDIAN_ERRORS = 5
# A mended β whose mean CDF is further from a half than this cannot pass.
_WORTH_A_TEST = 0.1
# The power that turns what was read as β into the real β.
_MISREADINGS = {
    1.0: "",
    -2.0: "σ was given as β.",
    -0.5: "β was given as σ.",
    -1.0: "The variance σ² was given as β.",
    0.5: "The variance σ² was given as σ.",
}


def in_weights(w: Array, exact: ExactPosterior, allowed: Array) -> str:
    """The slip that gives these weights, each to its last digit or to within `allowed`."""
    fit, terms = exact.fit, exact.regression.terms

    def gives(made: Array, given: Array = w) -> bool:
        return bool(np.all((np.abs(given - made) <= allowed) | rounds_to(made, given)))

    if terms[0] == INTERCEPT and len(terms) > 1:
        if gives(np.append(0.0, fit.w[1:])):
            return _LEFT_OUT
        if gives(_without_intercept(fit)):
            return _NO_INTERCEPT
    order = _best_order(w, fit.w, allowed)
    if _is_shuffled(order) and gives(fit.w, w[order]):
        return _another_order(order, terms)
    if exact.regression.spec.w_prior and exact.mode and gives(exact.mode.w.to_numpy()):
        return "These weights are the MAP under the prior, not the MLE."
    to_decimals = (np.array_equal(fit.w.round(decimals), w) for decimals in range(16))
    if w.any() and (any(to_decimals) or rounds_to(fit.w, w, least_digits=1).all()):
        return f"They are the right weights, rounded to under {LEAST_DIGITS} significant digits."
    return ""


def in_noise(estimate: Estimate, mle: MLE, relative: float) -> str:
    """The slip that gives this β or σ, to its last digit or to within `relative`."""
    given = np.array([estimate.noise])
    found = []
    for text, beta in _other_betas(estimate, mle).items():
        made = np.array([beta**estimate.power if beta > 0 else np.nan])
        gap = abs(given / made - 1).item() / abs(estimate.power)
        if gap <= relative or rounds_to(made, given).all():
            found.append(text)
    if len(found) > 1:
        return f"{len(found)} slips give that number. The likeliest: {found[0]}"
    if found:
        return found[0]
    if rounds_to(np.array([mle.beta**estimate.power]), given, least_digits=1).all():
        return f"It is the right value, rounded to under {LEAST_DIGITS} significant digits."
    return ""


def _other_betas(estimate: Estimate, mle: MLE) -> dict[str, float]:
    """The β that each usual slip leads to, the commonest first."""
    n = mle.n
    m = len(mle.fit.w)
    rss = mle.rss
    betas = {
        "It is σ given as β: β = 1/σ².": mle.sigma,
        "It is the variance σ² given as β: β = 1/σ².": mle.sigma**2,
        "It is 1/σ, where β = 1/σ².": 1 / mle.sigma,
    }
    if estimate.power != 1:
        betas = {
            "It is β given as σ: σ = 1/√β.": mle.beta**-2,
            "It is the variance σ² given as σ.": mle.beta**2,
        }
    if not rss or n == m:
        return betas
    if not mle.estimates_noise:
        return betas | {"It is N/RSS: you estimated a noise that is known.": n / rss}
    unbiased = "N−M in place of N"
    if estimate.power == 1:
        betas[f"It is σ given as β, and with {unbiased}."] = (rss / (n - m)) ** 0.5
        betas[f"It is the variance σ² given as β, and with {unbiased}."] = rss / (n - m)
    betas |= {
        f"It is (N−M)/RSS: you divided by {unbiased}.": (n - m) / rss,
        "It is (N−1)/RSS: you divided by N−1 in place of N.": (n - 1) / rss,
        "It is N/E_D: RSS is twice E_D.": 2 * n / rss,
        "It is the posterior mean under a prior flat in β, not the mode.": (n - m + 2) / rss,
        "It is the posterior mean under a prior flat in σ, not the mode.": (n - m - 1) / rss,
        "It is (N+1)/RSS: the mode in σ of a prior flat in another coordinate.": (n + 1) / rss,
        "It is (N+2)/RSS: a mode in another coordinate, with its Jacobian.": (n + 2) / rss,
    }
    if estimate.w is not None and np.all(np.abs(estimate.w) < limits.MAGNITUDE):
        betas["It follows from your weights."] = n / mle.fit.rss_at(estimate.w)
    return betas


def in_draws(
    draws: Draws, exact: ExactPosterior, fits: Callable[[Draws, ExactPosterior], bool]
) -> str:
    """What explains wrong draws, or nothing. `fits` tests a mended version."""
    w, beta = draws["w"], draws["beta"]
    order = _best_order(np.median(w, axis=(0, 1)), exact.centre, exact.scale[:-2])
    if _is_shuffled(order) and fits(
        regression_draws(draws.parameters, w[..., order], beta, {}), exact
    ):
        return _another_order(order, exact.regression.terms)
    # A misnamed noise variable usually drags its flat prior along, so the two are tried together.
    suspects = [
        _Suspect(
            other is not exact,
            abs(np.mean(other.noise.cdf(beta**power)) - 0.5),
            power,
            other,
            f"{said} {why}",
        )
        for other, why in _other_posteriors(exact)
        for power, said in _MISREADINGS.items()
        if said or why
    ]
    for suspect in sorted(suspects, key=lambda s: (s.has_other_prior, s.off_centre)):
        mended = regression_draws(draws.parameters, w, beta**suspect.power, {})
        if suspect.off_centre < _WORTH_A_TEST and fits(mended, suspect.exact):
            return suspect.text.strip()
    return ""


class _Suspect(NamedTuple):
    has_other_prior: bool
    off_centre: float  # the mean of β's CDF, less a half
    power: float
    exact: ExactPosterior
    text: str


def _other_posteriors(exact: ExactPosterior) -> Iterator[tuple[ExactPosterior, str]]:
    """The posterior itself, and those of the flat priors that its own may have been taken for."""
    yield exact, ""
    ours = exact.regression.spec
    others = {
        replace(ours, noise_prior=flat): f"a prior {flat}, where the spec's is {ours.noise_prior}"
        for flat in map(Flat, SYMBOLS)
    }
    others[replace(ours, w_prior=None)] = "a flat prior on w, where the spec has a normal one"
    for spec, text in others.items():
        if spec != ours:
            with suppress(WorkbenchError):  # an improper posterior is no suspect
                yield (
                    ExactPosterior.of(replace(exact.regression, spec=spec)),
                    f"The draws fit {text}.",
                )


def in_short_draws(w: Array, exact: ExactPosterior, ess: float) -> str:
    """What explains draws that lack the intercept, or nothing."""
    lower, middle, upper = np.quantile(w[..., 1:], ndtr([-1, 0, 1]), axis=(0, 1))
    allowed = _MEDIAN_ERRORS * (upper - lower) / 2 / ess**0.5
    centres = {_LEFT_OUT: exact.centre, _NO_INTERCEPT: _without_intercept(exact.fit)}
    for text, centre in centres.items():
        if np.all(np.abs(middle - centre[1:]) < allowed):
            return text
    return ""


def _without_intercept(fit: LeastSquares) -> Array:
    scale = np.maximum(fit.norms[1:], 1e-300)
    return np.append(0.0, np.linalg.lstsq(fit.R[:, 1:] / scale, fit.R @ fit.w)[0] / scale)


def _best_order(given: Array, right: Array, sd: Array) -> Array:
    """For each term, the given weight that suits it best."""
    cost = np.log1p(np.abs(given - right[:, None]) / sd[:, None])
    return np.asarray(linear_sum_assignment(cost)[1])


def _is_shuffled(order: Array) -> bool:
    return bool(np.any(np.diff(order) < 0))


def _another_order(order: Array, terms: tuple[str, ...]) -> str:
    yours = quoted(terms[j] for j in np.argsort(order))
    return f"The weights are right, but in another order: yours run {yours}."
