"""The model check: has the user's model the spec's density? No sampling is involved."""

import math
from collections.abc import Callable

import numpy as np

from workbench.analytic.posterior import ExactPosterior
from workbench.arrays import Array
from workbench.checks.likelihood_faults import in_likelihood
from workbench.checks.precision import MARGIN, TOLERANCE, grain
from workbench.checks.prior_faults import in_noise_prior, in_weight_prior, out_of_reach
from workbench.checks.verdict import Check
from workbench.model.density import Density
from workbench.model.stated import Located, StatedModel

# The points lie at these quantiles of β, and up to this many sds out in w.
_LEVELS = np.array([0.5, 0.1, 0.9, 0.3, 0.7, 0.01, 0.99, 0.5])
_SPREAD = 2.0
# The noise's prior is also compared this far away in ln β.
_NOISE_OFFSETS = np.array([0.0, -4.0, -2.0, -0.7, 0.7, 2.0, 4.0])
_MOST_STEPS = 40
_LENGTHS = 0.5 ** np.arange(0, 40, 2)[:, None]


def check_model(
    theirs: StatedModel,
    exact: ExactPosterior,
    density: Density,
    arrays: Callable[[], tuple[Array, Array]],
) -> Check:
    """Compare with the textbook `density`, up to a constant. `arrays` gives Φ and t."""
    if theirs.fault:
        return Check("model", "disagree", theirs.fault)
    w, u = _across(exact)
    with np.errstate(all="ignore"):
        first = _locate(theirs, w[0], u[0], theirs.start, exact)
        points = [_locate(theirs, *point, first.x, exact) for point in zip(w, u, strict=True)]
        for point in points:
            if point.missed.any():
                return Check("model", "disagree", out_of_reach(point, theirs, exact))

        noise_is_free = exact.regression.spec.noise_prior.is_free
        parts, ours = theirs.parts(np.array([point.x for point in points])), density(w, u)
        their_prior = parts.prior - [point.log_det for point in points]
        our_prior = ours.prior.value + (ours.log_jacobian if noise_is_free else 0.0)
        likelihood_gaps = parts.likelihood - ours.likelihood.value
        gap = _range(likelihood_gaps + their_prior - our_prior)
        reach = _SPREAD * w.shape[1] ** 0.5
        blur = max(grain(exact.fit, p.w, p.u, exact.given_beta.B, reach) for p in points)
        allowed = TOLERANCE + MARGIN * blur

        faults = []
        same_likelihood = _range(likelihood_gaps) <= allowed
        if theirs.families and not same_likelihood and gap > allowed:
            faults.append(in_likelihood(theirs, points, exact, *arrays()))
        # With the likelihood in a potential, the prior cannot be seen alone.
        if theirs.families and (same_likelihood or not theirs.has_potentials):
            faults.append(in_weight_prior(theirs, first, exact))
            if noise_is_free:
                along = [
                    _locate(theirs, w[0], each, first.x, exact) for each in u[0] + _NOISE_OFFSETS
                ]
                faults.append(in_noise_prior(theirs, along, exact))
    if any(faults):
        return Check("model", "disagree", " ".join(filter(None, faults)))
    if gap > allowed:
        reason = f"Your model's log density differs from the spec's by up to {gap:.2g}."
        return Check("model", "disagree", reason)
    reason = f"Your model has the spec's density, to {gap:.1g} in its logarithm."
    return Check("model", "agree", reason)


def _range(values: Array) -> float:
    return float(np.ptp(values)) if np.isfinite(values).all() else math.inf


def _across(exact: ExactPosterior) -> tuple[Array, Array]:
    """Values of w and u across the posterior, starting near its centre."""
    given = exact.given_beta
    z = np.random.default_rng(0).standard_normal((len(_LEVELS), len(given.B)))
    z *= np.linspace(0.3, _SPREAD, len(_LEVELS))[:, None]
    return given.centre + z @ given.B.T, np.log(exact.noise.ppf(_LEVELS))


def _locate(theirs: StatedModel, w: Array, u: float, x: Array, exact: ExactPosterior) -> Located:
    """By Newton's method from x, which takes one step where the model's transforms are linear."""
    wanted = np.append(w, u)[: len(x)]
    scale = np.append(exact.scale[: len(w)], 1.0)[: len(x)] + 1e-6 * np.abs(wanted)

    def errors(x: Array) -> Array:
        return np.asarray(np.nan_to_num(np.abs(theirs.located(x) - wanted) / scale, nan=math.inf))

    for _ in range(_MOST_STEPS):
        steps = np.diag(1e-4 * (1 + np.abs(x)))
        changes = theirs.located(x + steps) - theirs.located(x - steps)
        jacobian = np.nan_to_num(changes.T / (2 * steps.diagonal()))
        (error,) = errors(x[None])
        if error.max() <= 1e-9 or not np.linalg.slogdet(jacobian).sign:
            break
        residual = np.nan_to_num(wanted - theirs.located(x[None])[0])
        tried = x + _LENGTHS * np.linalg.solve(jacobian, residual)
        x = tried[np.argmin(errors(tried).sum(axis=1))]
    missed = error > 1e-9
    # An entry that has run into its bound holds back the steps of the others.
    at_bound = missed & (np.abs(jacobian).max(axis=1) < 1e-6 * scale)
    return Located(
        w, u, x, jacobian, at_bound if at_bound.any() else missed & (error == error.max())
    )
