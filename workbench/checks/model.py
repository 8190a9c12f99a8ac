"""The model check: has the user's model the spec's density? No sampling is involved."""

import math
from collections.abc import Callable

import numpy as np

from workbench.analytic.learnt.posterior import LearntPosterior
from workbench.analytic.posterior import ExactPosterior
from workbench.arrays import Array
from workbench.checks.likelihood_faults import in_likelihood
from workbench.checks.precision import MARGIN, TOLERANCE, grain
from workbench.checks.prior_faults import in_scale_prior, in_weight_prior, out_of_reach
from workbench.checks.verdict import Check
from workbench.design.blocks import Rows
from workbench.model.density import Density, Points
from workbench.model.stated import Located, StatedModel

# The points lie at these quantiles of β, and up to this many sds out in w.
_LEVELS = np.array([0.5, 0.1, 0.9, 0.3, 0.7, 0.01, 0.99, 0.5])
_SPREAD = 2.0
# Newton's method has arrived within this share of each parameter's scale.
_ARRIVED = 1e-9
# A scale's prior is also compared this far away in its log precision.
_SCALE_OFFSETS = np.array([0.0, -4.0, -2.0, -0.7, 0.7, 2.0, 4.0])
_MOST_STEPS = 40
_LENGTHS = 0.5 ** np.arange(0, 40, 2)[:, None]


def check_model(
    theirs: StatedModel, exact: ExactPosterior, density: Density, arrays: Callable[[], Rows]
) -> Check:
    """Compare with the textbook `density`, up to a constant. `arrays` gives the rows."""
    if theirs.fault:
        return Check("model", "disagree", theirs.fault)
    across = _across(exact)
    with np.errstate(all="ignore"):
        first = _locate(theirs, Points(*(part[0] for part in across)), theirs.start, exact)
        points = [
            _locate(theirs, Points(*each), first.x, exact) for each in zip(*across, strict=True)
        ]
        for point in points:
            if point.missed.any():
                return Check("model", "disagree", out_of_reach(point, theirs, exact))

        parts = theirs.parts(np.array([point.x for point in points]))
        ours = density(across)
        their_prior = parts.prior - [point.log_det for point in points]
        likelihood_gaps = parts.likelihood - ours.likelihood.value
        gap = _range(likelihood_gaps + their_prior - ours.prior.value - ours.log_jacobian)
        reach = _SPREAD * len(first.w) ** 0.5
        blur = max(grain(exact.fit, p.w, p.u, exact.given_beta.B, reach) for p in points)
        allowed = TOLERANCE + MARGIN * blur

        faults = []
        same_likelihood = _range(likelihood_gaps) <= allowed
        if theirs.families and not same_likelihood and gap > allowed:
            faults.append(in_likelihood(theirs, points, exact, arrays()))
        # With the likelihood in a potential, the prior cannot be seen alone.
        if theirs.families and (same_likelihood or not theirs.has_potentials):
            faults.append(in_weight_prior(theirs, first, exact))
            # Along τ, a wrong prior on the weights would pass for a wrong one on τ.
            for name in [name for name in theirs.scales if name != "tau" or not faults[-1]]:
                along = _along(theirs, name, first, exact)
                faults.append(in_scale_prior(theirs, name, along, exact))
    if any(faults):
        return Check("model", "disagree", " ".join(filter(None, faults)))
    if gap > allowed:
        reason = f"Your model's log density differs from the spec's by up to {gap:.2g}."
        return Check("model", "disagree", reason)
    reason = f"Your model has the spec's density, to {gap:.1g} in its logarithm."
    return Check("model", "agree", reason)


def _range(values: Array) -> float:
    return float(np.ptp(values)) if np.isfinite(values).all() else math.inf


def _across(exact: ExactPosterior) -> Points:
    """Points across the posterior, starting near its centre."""
    given = exact.given_beta
    z = np.random.default_rng(0).standard_normal((len(_LEVELS), len(given.B)))
    z *= np.linspace(0.3, _SPREAD, len(_LEVELS))[:, None]
    u = np.log(exact.noise.ppf(_LEVELS))
    if not isinstance(exact, LearntPosterior):
        return Points(given.centre + z @ given.B.T, u, np.zeros_like(u))
    a = np.log(exact.alpha.ppf(np.roll(_LEVELS, 1)))
    mean, precision = given.moments(u, a)
    return Points(given.centre + (mean + z / np.sqrt(precision)) @ given.B.T, u, a)


def _along(theirs: StatedModel, name: str, start: Located, exact: ExactPosterior) -> list[Located]:
    """Points that differ from `start` in one scale."""
    moves = np.outer(_SCALE_OFFSETS, [0, 1] if name == "tau" else [1, 0])
    wanted = (Points(start.w, start.u + in_u, start.a + in_a) for in_u, in_a in moves)
    return [_locate(theirs, point, start.x, exact) for point in wanted]


def _locate(theirs: StatedModel, point: Points, x: Array, exact: ExactPosterior) -> Located:
    """By Newton's method from x, which takes one step where the model's transforms are linear."""
    w, u, a = point
    logs = [a if name == "tau" else u for name in theirs.scales]
    wanted = np.append(w, logs)
    scale = np.append(exact.scale[: len(w)], np.ones(len(logs))) + 1e-6 * np.abs(wanted)

    def errors(x: Array) -> Array:
        return np.asarray(np.nan_to_num(np.abs(theirs.located(x) - wanted) / scale, nan=math.inf))

    for _ in range(_MOST_STEPS):
        steps = np.diag(1e-4 * (1 + np.abs(x)))
        changes = theirs.located(x + steps) - theirs.located(x - steps)
        jacobian = np.nan_to_num(changes.T / (2 * steps.diagonal()))
        (error,) = errors(x[None])
        if error.max() <= _ARRIVED or not np.linalg.slogdet(jacobian).sign:
            break
        residual = np.nan_to_num(wanted - theirs.located(x[None])[0])
        tried = x + _LENGTHS * np.linalg.solve(jacobian, residual)
        x = tried[np.argmin(errors(tried).sum(axis=1))]
    missed = error > _ARRIVED
    # An entry that has run into its bound holds back the steps of the others.
    at_bound = missed & (np.abs(jacobian).max(axis=1) < 1e-6 * scale)
    blamed = at_bound if at_bound.any() else missed & (error == error.max())
    return Located(w, float(u), float(a), x, jacobian, blamed)
