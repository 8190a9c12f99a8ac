"""Say how the priors of a user's model differ from the spec's, with both values."""

import math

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
    if j == len(point.w):
        return (
            f"Your prior on the noise, `{theirs.noise}`, does not allow σ = "
            f"{math.exp(-point.u / 2):.4g}, which is within the spec's posterior. The spec's is "
            f"{exact.regression.spec.noise_prior}."
        )
    mean, sd = _our_prior(exact)
    return (
        f"Your prior on `{exact.parameters.names[j]}` does not allow {point.w[j]:.4g}, which is "
        f"within the spec's posterior. The spec's is {_normal(mean[j], sd[j])}."
    )


def in_weight_prior(theirs: StatedModel, point: Located, exact: ExactPosterior) -> str:
    """Each weight is moved over its prior's own range, where the posterior may never go."""
    w = point.w
    mean, sd = _our_prior(exact)
    size = exact.scale[: len(w)] + np.abs(w)
    steps = np.where(np.isfinite(sd), sd + np.abs(w - mean), _FLAT_REACH * size)
    x = np.concatenate(point.x + _OFFSETS[:, None, None] * point.along(steps))
    arrived = theirs.located(x).reshape(len(_OFFSETS), len(w), -1).diagonal(axis1=1, axis2=2)
    is_free = np.all(np.abs(arrived - w - _OFFSETS[:, None] * steps) <= SAME * steps, axis=0)

    behind, here, ahead, between = theirs.parts(x).prior.reshape(len(_OFFSETS), -1)
    (together,) = theirs.parts(point.x + point.along(steps).sum(axis=0)[None]).prior - here[0]
    if is_free.all() and abs(together - np.sum(ahead - here)) > SAME * (
        1 + np.abs(ahead - here).sum()
    ):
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
        name, ours = exact.parameters.names[j], _normal(mean[j], sd[j])
        faults.append(f"Your prior on `{name}` is {stated}, and the spec's is {ours}.")
    if len(wrong) > SHOWN:
        faults.append(f"In all, the priors on {len(wrong)} weights differ.")
    return " ".join(faults)


def in_noise_prior(theirs: StatedModel, points: list[Located], exact: ExactPosterior) -> str:
    """The points have one w, and several values of u."""
    prior = exact.regression.spec.noise_prior
    u = np.array([point.u for point in points])
    log_det = [math.inf if point.missed.any() else point.log_det for point in points]
    heights = theirs.parts(np.array([point.x for point in points])).prior - log_det

    def is_that_of(other: Scale) -> bool:
        ours = other.kernel_in_log_beta().log_density(u)
        return bool(np.ptp(heights - ours) <= 10 * SAME * (1 + np.ptp(ours)))

    if is_that_of(prior):
        return ""
    flat = "".join(f", which is {other}" for other in map(Flat, SYMBOLS) if is_that_of(other))
    stated = f"`{theirs.noise}`{' with your potentials' if theirs.has_potentials else ''}{flat}"
    return f"Your prior on the noise is {stated}, and the spec's is {prior}."


def _our_prior(exact: ExactPosterior) -> tuple[Array, Array]:
    return exact.regression.spec.normal_prior(exact.regression.terms)


def _normal(mean: float, sd: float) -> str:
    mean = 0.0 if abs(mean) < SAME * sd else mean
    return f"Normal({mean:.5g}, {sd:.5g})" if math.isfinite(sd) else "flat"
