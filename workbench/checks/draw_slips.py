"""Name a usual slip in draws, but only where undoing it makes them pass."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from workbench.analytic.learnt.posterior import posterior_of
from workbench.analytic.posterior import ExactPosterior
from workbench.arrays import Array
from workbench.checks.convergence import LEAST, Diagnostics
from workbench.checks.posterior import check_posterior
from workbench.checks.slips import (
    LEFT_OUT,
    NO_INTERCEPT,
    another_order,
    best_order,
    without_intercept,
)
from workbench.errors import WorkbenchError
from workbench.model.parameters import Draws, regression_draws
from workbench.model.spec import Spec
from workbench.priors import SYMBOLS, Flat
from workbench.spelling import INTERCEPT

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


@np.errstate(all="ignore")
def in_draws(draws: Draws, exact: ExactPosterior, mixing: Diagnostics) -> str:
    """What explains wrong draws, or nothing."""
    w = draws["w"]
    beta = draws["beta"]
    tau = draws.get("tau")
    for text, other_w, other_tau in _other_weights(w, tau, exact):
        mended = regression_draws(draws.parameters, other_w, beta, other_tau, {})
        if check_posterior(mended, exact, mixing):
            return text
    # A misnamed noise variable usually drags its flat prior along, so the two are tried together.
    suspects = [
        _Suspect(other is not exact, _off_centre(other, beta**power), power, other, f"{said} {why}")
        for other, why in _other_posteriors(exact)
        for power, said in _MISREADINGS.items()
        if said or why
    ]
    for suspect in sorted(suspects, key=lambda s: (s.has_other_prior, s.off_centre)):
        mended = regression_draws(draws.parameters, w, beta**suspect.power, tau, {})
        if suspect.off_centre < _WORTH_A_TEST and check_posterior(mended, suspect.exact, mixing):
            return suspect.text.strip()
    return ""


def _off_centre(exact: ExactPosterior, beta: Array) -> float:
    if not exact.regression.spec.noise_prior.is_free:
        return 0.0 if np.allclose(beta, exact.noise.ppf(0.5), atol=0) else 1.0
    return abs(float(np.mean(exact.noise.cdf(beta))) - 0.5)


def _other_weights(
    w: Array, tau: Array | None, exact: ExactPosterior
) -> Iterator[tuple[str, Array, Array | None]]:
    """The weights and τ, with each slip undone."""
    regression = exact.regression
    m = len(regression.terms)
    order = best_order(np.median(w, axis=(0, 1)), exact.centre, exact.scale[:m])
    if np.any(np.diff(order) < 0):
        yield another_order(order, regression.terms), w[..., order], tau
    if tau is None:
        return
    yield "The variance τ² was given as τ.", w, tau**0.5
    yield "The precision 1/τ² was given as τ.", w, tau**-0.5
    is_learnt = np.arange(m) >= regression.weights.first_learnt
    offsets = np.where(is_learnt, w * tau[..., None], w)
    yield "The weights that share τ are non-centred offsets: multiply them by τ.", offsets, tau
    slope = regression.spec.group.rpartition("|")[0]
    if (shared := INTERCEPT if slope == "1" else slope) in regression.terms:
        apart = w - is_learnt * w[..., [regression.terms.index(shared)]]
        yield f"The groups' weights include that of `{shared}`: subtract it.", apart, tau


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
    others: dict[Spec, str] = {}
    for flat in map(Flat, SYMBOLS) if ours.errors is None or ours.noise_prior.is_free else ():
        text = f"a prior {flat}, where the spec's is {ours.noise_prior}"
        others[replace(ours, noise_prior=flat)] = text
    if ours.normal:
        others[replace(ours, w_prior=None)] = "a flat prior on w, where the spec has a normal one"
    if ours.has_tau:
        text = f"a prior {Flat('sigma').on_tau()}, where the spec's is {ours.tau_prior.on_tau()}"
        others[replace(ours, tau_prior=Flat("sigma"))] = text
    for spec, text in others.items():
        if spec != ours:
            with suppress(WorkbenchError):  # an improper posterior is no suspect
                yield posterior_of(replace(exact.regression, spec=spec)), f"The draws fit {text}."


def in_short_draws(w: Array, exact: ExactPosterior, mixing: Diagnostics) -> str:
    """What explains draws that lack the intercept, or nothing."""
    if not mixing.meets(LEAST):
        return ""
    lower, middle, upper = np.quantile(w[..., 1:], ndtr([-1, 0, 1]), axis=(0, 1))
    allowed = _MEDIAN_ERRORS * (upper - lower) / 2 / mixing.least_ess**0.5
    centres = {LEFT_OUT: exact.centre, NO_INTERCEPT: without_intercept(exact.fit)}
    for text, centre in centres.items():
        if np.all(np.abs(middle - centre[1:]) < allowed):
            return text
    return ""
