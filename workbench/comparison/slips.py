"""Name the usual slips, where one of them explains a disagreement."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from workbench.analytic.posterior import ExactPosterior, posterior_of
from workbench.arrays import Array
from workbench.comparison.estimate import Estimate
from workbench.errors import WorkbenchError, quoted
from workbench.linalg.least_squares import LeastSquares
from workbench.model.basis.base import INTERCEPT
from workbench.model.priors import SYMBOLS, Flat

_NO_INTERCEPT = "The intercept is missing: these are the weights of a fit without one."
_LEFT_OUT = "The intercept is missing: the other weights are right, so put it first."
# The power that turns what was read as β into the real β.
_MISREADINGS = {
    1.0: "",
    -2.0: "σ was given as β.",
    -0.5: "β was given as σ.",
    -1.0: "The variance σ² was given as β.",
    0.5: "The variance σ² was given as σ.",
}


def in_weights(estimate: Estimate, exact: ExactPosterior, sd: Array, tolerance: float) -> str:
    """What explains a wrong w, or nothing."""
    w, fit, terms = np.asarray(estimate.w), exact.given_beta.fit, exact.model.terms
    near = max(tolerance, 0.01)  # a slip is often printed to fewer digits

    def close(a: Array, b: Array, start: int = 0) -> bool:
        return bool(np.all(np.abs(a - b)[start:] <= near * sd[start:]))

    if terms[0] == INTERCEPT and len(terms) > 1:
        if close(w, _without_intercept(fit)):
            return _NO_INTERCEPT
        if w[0] == 0 and close(w, fit.w, start=1):
            return _LEFT_OUT
    if estimate.lacks_intercept:
        return "You gave one weight too few, so the intercept was taken to be missing."
    order = _best_order(w, fit.w, sd)
    if _is_shuffled(order) and close(w[order], fit.w):
        return _another_order(order, terms)
    if exact.model.spec.w_prior and exact.mode and close(w, exact.mode.w.to_numpy()):
        return "These weights are the MAP under the prior, not the MLE."
    if fit.rss_at(w) < fit.rss_at(np.zeros_like(w)):
        return "The likelihood's gradient is not zero there, as when an optimiser is stopped early."
    return ""


def in_beta(estimate: Estimate, fit: LeastSquares, relative: float) -> str:
    """What explains a wrong β, or nothing."""
    n, m, beta = fit.n, len(fit.w), float(estimate.beta or 0.0)
    unbiased = "N−M in place of N"
    suspects = {
        f"It is (N−M)/RSS: you divided by {unbiased}.": (n - m) / fit.rss,
        "It is (N−1)/RSS: you divided by N−1 in place of N.": (n - 1) / fit.rss,
        "It is σ given as β: β = 1/σ².": (fit.rss / n) ** 0.5,
        "It is the variance σ² given as β: β = 1/σ².": fit.rss / n,
        f"It is σ given as β, and with {unbiased}.": (fit.rss / (n - m)) ** 0.5,
        f"It is the variance σ² given as β, and with {unbiased}.": fit.rss / (n - m),
        "It is 1/σ, where β = 1/σ².": (n / fit.rss) ** 0.5,
        "It is N/E_D: RSS is twice E_D.": 2 * n / fit.rss,
        "It is the posterior mean under a prior flat in β, not the mode.": (n - m + 2) / fit.rss,
        "It is the posterior mean under a prior flat in σ, not the mode.": (n - m - 1) / fit.rss,
        "It is (N+1)/RSS: the mode in σ of a prior flat in another coordinate.": (n + 1) / fit.rss,
        "It is (N+2)/RSS: a mode in another coordinate, with its Jacobian.": (n + 2) / fit.rss,
    }
    if estimate.w is not None and np.all(np.abs(estimate.w) < 1e100):
        suspects["It follows from your weights."] = n / fit.rss_at(estimate.w)
    gaps = {text: abs(beta / value - 1) for text, value in suspects.items() if value > 0}
    best = min(gaps, key=gaps.__getitem__)
    # It must also be far nearer the slip than the truth, which at large N are close together.
    return best if gaps[best] <= min(max(relative, 2e-3), abs(beta * fit.rss / n - 1) / 5) else ""


def in_draws(
    w: Array,
    beta: Array,
    exact: ExactPosterior,
    fits: Callable[[Array, Array, ExactPosterior], bool],
) -> str:
    """What explains wrong draws, or nothing. `fits` tests a mended version."""
    order = _best_order(np.median(w, axis=(0, 1)), exact.centre, exact.scale[:-2])
    if _is_shuffled(order) and fits(w[..., order], beta, exact):
        return _another_order(order, exact.model.terms)
    # A misnamed noise variable usually drags its flat prior along, so the two are tried together.
    suspects = [
        (abs(float(np.mean(other.noise.cdf(beta**power))) - 0.5), power, other, f"{said} {why}")
        for other, why in _other_posteriors(exact)
        for power, said in _MISREADINGS.items()
        if said or why
    ]
    # The spec's own prior first, and then the nearest.
    suspects.sort(key=lambda suspect: (suspect[2] is not exact, suspect[0]))
    for distance, power, other, text in suspects:
        if distance < 0.1 and fits(w, beta**power, other):
            return text.strip()
    return ""


def _other_posteriors(exact: ExactPosterior) -> Iterator[tuple[ExactPosterior, str]]:
    """The posterior itself, and those of the flat priors that its own may have been taken for."""
    yield exact, ""
    ours = exact.model.spec
    others = {
        replace(
            ours, noise_prior=Flat(on)
        ): f"a prior {Flat(on)}, where the spec's is {ours.noise_prior}"
        for on in SYMBOLS
    } | {replace(ours, w_prior=None): "a flat prior on w, where the spec has a normal one"}
    for spec, text in others.items():
        if spec != ours:
            with suppress(WorkbenchError):  # an improper posterior is no suspect
                other = posterior_of(replace(exact.model, spec=spec), exact.given_beta.fit)
                yield other, f"The draws fit {text}."


def in_short_draws(w: Array, exact: ExactPosterior) -> str:
    """What explains draws that are one weight short, or nothing."""
    fit, middle, sd = exact.given_beta.fit, np.median(w, axis=(0, 1))[1:], w.std(axis=(0, 1))[1:]
    for text, centre in ((_LEFT_OUT, exact.centre), (_NO_INTERCEPT, _without_intercept(fit))):
        if np.all(np.abs(middle - centre[1:]) < 0.3 * sd):
            return text
    return "The intercept may be missing."


def _without_intercept(fit: LeastSquares) -> Array:
    scale = np.maximum(fit.norms[1:], 1e-300)
    return np.append(0.0, np.linalg.lstsq(fit.R[:, 1:] / scale, fit.R @ fit.w)[0] / scale)


def _best_order(given: Array, right: Array, sd: Array) -> Array:
    """For each term, the given weight that suits it best."""
    cost = np.minimum(np.abs(given - right[:, None]) / sd[:, None], 1e6)
    return np.asarray(linear_sum_assignment(cost)[1])


def _is_shuffled(order: Array) -> bool:
    return bool(np.any(np.diff(order) < 0))


def _another_order(order: Array, terms: tuple[str, ...]) -> str:
    yours = quoted(terms[j] for j in np.argsort(order))
    return f"The weights are right, but in another order: yours run {yours}."
