"""Say how the priors of a user's model differ from the spec's, with both values."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workbench.analytic.posterior import ExactPosterior
from workbench.arrays import Array
from workbench.checks.likelihood_faults import SAME, SHOWN
from workbench.model.stated import Located, StatedModel
from workbench.priors import SYMBOLS, Flat, Scale

# Three points fix a parabola, and the fourth tries it.
_OFFSETS = np.array([-1.0, 0.0, 1.0, 0.37])
# A prior that should be flat is tried this many times as far out as the weight's own size.
_FLAT_REACH = 1e6


def out_of_reach(point: Located, theirs: StatedModel, exact: ExactPosterior) -> str:
    j = int(np.argmax(point.missed))
    if j < len(point.w):
        mean, sd = _our_prior(exact, point)
        subject = f"`{exact.parameters.names[j]}`"
        value = f"{point.w[j]:.4g}"
        ours = _normal(mean[j], sd[j])
    else:
        name = list(theirs.scales)[j - len(point.w)]
        called, spelt, prior = _scale(name, exact)
        symbol, log = ("τ", point.a) if name == "tau" else ("σ", point.u)
        subject = f"{called}, `{theirs.scales[name]}`,"
        value = f"{symbol} = {math.exp(-log / 2):.4g}"
        ours = spelt(prior)
    return (
        f"Your prior on {subject} does not allow {value}, which is within the spec's posterior. "
        f"The spec's is {ours}."
    )


def in_weight_prior(theirs: StatedModel, point: Located, exact: ExactPosterior) -> str:
    """Each weight is moved over its prior's own range, where the posterior may never go."""
    w = point.w
    mean, sd = _our_prior(exact, point)
    size = exact.scale[: len(w)] + np.abs(w)
    steps = np.where(np.isfinite(sd), sd + np.abs(w - mean), _FLAT_REACH * size)
    x = np.concatenate(point.x + _OFFSETS[:, None, None] * point.along(steps))
    if (normal := exact.regression.spec.normal) and normal.ties_weights:
        return _in_tied_prior(theirs, x, exact)
    arrived = theirs.located(x).reshape(len(_OFFSETS), len(w), -1).diagonal(axis1=1, axis2=2)
    is_free = np.all(np.abs(arrived - w - _OFFSETS[:, None] * steps) <= SAME * steps, axis=0)

    behind, here, ahead, between = theirs.parts(x).prior.reshape(len(_OFFSETS), -1)
    (together,) = theirs.parts(point.x + point.along(steps).sum(axis=0)[None]).prior - here[0]
    singly = ahead - here
    if is_free.all() and abs(together - singly.sum()) > SAME * (1 + np.abs(singly).sum()):
        return (
            "Your prior ties the weights together, and the spec's does not. One on the intercept "
            "at the mean of the inputs does that, as Bambi's does unless `center_predictors=False`."
        )
    slope = (ahead - behind) / 2
    bend = 2 * here - ahead - behind
    parabola = here + _OFFSETS[3] * slope - _OFFSETS[3] ** 2 * bend / 2
    rounding = 1e-12 * (1 + np.abs(here))
    is_normal = is_free & (np.abs(between - parabola) <= SAME * bend + rounding)
    is_flat = (np.abs(bend) <= rounding) & (np.abs(slope) <= rounding)
    their_sd = np.where(is_flat, np.inf, steps / np.sqrt(bend))
    their_mean = np.where(is_flat, mean, w + steps * slope / bend)
    same_sd = np.isclose(their_sd, sd, rtol=SAME, atol=0)
    wrong = np.flatnonzero(~(is_normal & same_sd & (np.abs(their_mean - mean) <= SAME * steps)))

    faults = []
    for j in wrong[:SHOWN]:
        stated = "not normal" if is_free[j] else "bounded"
        if is_normal[j]:
            stated = _normal(their_mean[j], their_sd[j])
        name = exact.parameters.names[j]
        ours = _normal(mean[j], sd[j])
        faults.append(f"Your prior on `{name}` is {stated}, and the spec's is {ours}.")
    if len(wrong) > SHOWN:
        faults.append(f"In all, the priors on {len(wrong)} weights differ.")
    if faults and exact.regression.spec.has_tau:
        tau = math.exp(-point.a / 2)
        faults.append(f"That is at τ = {tau:.5g}, and with the other weights held fixed.")
    return " ".join(faults)


def _in_tied_prior(theirs: StatedModel, x: Array, exact: ExactPosterior) -> str:
    """Where the spec's prior ties its weights together, only the whole is compared."""
    prior = exact.regression.prior
    w = theirs.located(x)[:, : len(prior.mean)]
    ours = -np.sum(((w - prior.mean) @ prior.root.T) ** 2, axis=1) / 2
    if np.ptp(theirs.parts(x).prior - ours) <= SAME * (1 + np.ptp(ours)):
        return ""
    return f"Your prior on the weights is not the spec's, {exact.regression.spec.w_prior}."


class _Scale(NamedTuple):
    called: str
    spelt: Callable[[Scale], str]
    prior: Scale


def _scale(name: str, exact: ExactPosterior) -> _Scale:
    spec = exact.regression.spec
    if name == "tau":
        return _Scale("τ", Scale.on_tau, spec.tau_prior)
    return _Scale("the noise", str, spec.noise_prior)


def in_scale_prior(
    theirs: StatedModel, name: str, points: list[Located], exact: ExactPosterior
) -> str:
    """The points have one w, and several values of this scale."""
    called, spelt, prior = _scale(name, exact)
    logs = np.array([point.a if name == "tau" else point.u for point in points])
    log_det = [math.inf if point.missed.any() else point.log_det for point in points]
    heights = theirs.parts(np.array([point.x for point in points])).prior - log_det
    if name == "tau":
        learnt = points[0].w[exact.regression.weights.first_learnt :]
        heights -= (len(learnt) * logs - np.exp(logs) * (learnt @ learnt)) / 2

    def is_that_of(other: Scale) -> bool:
        ours = other.kernel_in_log_beta().log_density(logs)
        return bool(np.ptp(heights - ours) <= 10 * SAME * (1 + np.ptp(ours)))

    if is_that_of(prior):
        return ""
    alike = filter(is_that_of, map(Flat, SYMBOLS))
    flat = "".join(f", which is {spelt(other)}" for other in alike)
    potentials = " with your potentials" if theirs.has_potentials else ""
    stated = f"`{theirs.scales[name]}`{potentials}{flat}"
    return f"Your prior on {called} is {stated}, and the spec's is {spelt(prior)}."


def _our_prior(exact: ExactPosterior, point: Located) -> tuple[Array, Array]:
    regression = exact.regression
    mean, sd = regression.spec.normal_prior(regression.terms)
    sd[regression.weights.first_learnt :] = math.exp(-point.a / 2)
    return mean, sd


def _normal(mean: float, sd: float) -> str:
    mean = 0.0 if abs(mean) < SAME * sd else mean
    return f"Normal({mean:.5g}, {sd:.5g})" if math.isfinite(sd) else "flat"
