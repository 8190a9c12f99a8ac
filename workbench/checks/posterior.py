"""The posterior check: are the draws uniform under the exact CDFs, singly and in pairs?"""

import math

import numpy as np
from scipy import special

from workbench.analytic.exact import Exact
from workbench.arrays import Array
from workbench.checks.convergence import ess_of_mean
from workbench.checks.correlation import Pair, worst_pair
from workbench.checks.verdict import Check
from workbench.errors import listing
from workbench.model.parameters import Draws

# The chance of a false alarm over all tests together, by Bonferroni's bound. It is well under the
# promised 1 in 1,000, because the Monte Carlo errors are themselves estimates.
FALSE_ALARMS = 3e-4
# That goes mostly to the faults that are likeliest.
_SHARES = {"centre": 0.35, "spread": 0.35, "shape": 0.075, "outlier": 0.075}
_CORRELATION_SHARE = 0.15
_LEVELS = np.array([0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95])
# What the first two Legendre statistics gain from a shift of one sd, and from a unit of log spread.
_PER_SHIFT = math.sqrt(3 / math.pi)
_PER_SPREAD = math.sqrt(15) / math.pi
# An error counts as caught when nine runs in ten would catch it.
_NINE_IN_TEN = 1.28
# Rounding to this many sds adds 0.3% to a spread, which no run of usual length can see.
_HARMLESS_STEP = 0.2
# Beyond this, a normal score says only that a draw is far out.
_FARTHEST_SCORE = 38.0


def check_posterior(draws: Draws, exact: Exact, tail_ess: float) -> Check:
    """Test the draws with ArviZ's Monte Carlo errors."""
    shape = draws.values.shape[1:]
    steps = np.broadcast_to(draws.steps, len(draws.values))
    with np.errstate(all="ignore"):
        scores = exact.scores(_smoothed(draws.values.reshape(len(steps), -1), steps), steps)
    z, joint = (_bounded(values).reshape(-1, *shape) for values in (scores.z, scores.joint))
    u = special.ndtr(z)
    legendre = np.array([math.sqrt(12) * (u - 0.5), math.sqrt(5) * (6 * (u - 0.5) ** 2 - 0.5)])
    # NUTS can beat independent draws, but an estimate of by how much is too noisy to lean on.
    ess = np.minimum(ess_of_mean(legendre), math.prod(shape))
    errors = legendre.mean(axis=(2, 3)) * np.sqrt(ess)
    failed = _failures(u, errors, np.minimum(ess.min(axis=0), tail_ess))

    singles = len(scores.singles)
    pairs = math.comb(singles, 2)
    pair_alarms = FALSE_ALARMS * _CORRELATION_SHARE / pairs if pairs else None
    pair = worst_pair(joint, scores.rho, ess[1, :singles], pair_alarms) if pair_alarms else None
    if not failed.any() and pair is None:
        return Check("posterior", "agree", _resolution(ess[:, :singles], len(u), pair_alarms))

    beyond_rounding = np.abs(np.median(z[:singles], axis=(1, 2))) > scores.steps + 1
    failed[:, :singles] &= (scores.steps <= _HARMLESS_STEP) | beyond_rounding
    if scores.joint_step > _HARMLESS_STEP and not failed[:, :singles].any():
        reason = (
            f"The draws are rounded to steps of {scores.joint_step:.2g} sd of the posterior's "
            "narrowest direction, too coarse to judge. Keep more digits, or centre the target and "
            "the inputs."
        )
        return Check("posterior", "inconclusive", reason)
    names = [f"`{exact.parameters.names[j]}`" for j in scores.singles]
    return Check("posterior", "disagree", _fault(names, failed[:, :singles], errors, ess, pair))


def _smoothed(values: Array, steps: Array) -> Array:
    """Spread each rounded draw over the values that it may stand for."""
    if not steps.any():
        return values
    return np.asarray(
        values + steps[:, None] * np.random.default_rng(0).uniform(-0.5, 0.5, values.shape)
    )


def _bounded(z: Array) -> Array:
    return np.asarray(
        np.clip(np.nan_to_num(z, nan=-_FARTHEST_SCORE), -_FARTHEST_SCORE, _FARTHEST_SCORE)
    )


def _failures(u: Array, errors: Array, least_ess: Array) -> Array:
    """Which tests fail, as test × quantity. `errors` are of the centre and the spread, in MCSE."""
    flat = np.sort(u.reshape(len(u), -1), axis=1)
    size = flat.shape[1]
    below = np.array([np.searchsorted(row, _LEVELS) for row in flat]) / size
    divergence = special.rel_entr(below, _LEVELS) + special.rel_entr(1 - below, 1 - _LEVELS)
    log_p = {
        "centre": special.log_ndtr(-np.abs(errors[0])) + math.log(2),
        "spread": special.log_ndtr(-np.abs(errors[1])) + math.log(2),
        "shape": math.log(2 * len(_LEVELS)) - least_ess * divergence.max(axis=1),  # Chernoff
        "outlier": np.log(2 * size * np.maximum(np.minimum(flat[:, 0], 1 - flat[:, -1]), 1e-300)),
    }
    return np.array([log_p[k] <= math.log(FALSE_ALARMS * _SHARES[k] / len(u)) for k in log_p])


def _resolution(ess: Array, quantities: int, pair_alarms: float | None) -> str:
    def reach(alarms: float, ess: Array) -> float:
        return float((_NINE_IN_TEN - special.ndtri(alarms / 2)) / np.sqrt(ess.min()))

    shift = reach(FALSE_ALARMS * _SHARES["centre"] / quantities, ess[0]) / _PER_SHIFT
    spread = reach(FALSE_ALARMS * _SHARES["spread"] / quantities, ess[1]) / _PER_SPREAD
    caught = [f"a shift of {shift:.2g} sd", f"a spread off by {100 * spread:.2g}%"]
    if pair_alarms:
        caught.append(f"a correlation off by {reach(pair_alarms, ess[1]):.2g}")
    return (
        "The draws follow the exact posterior, singly and jointly. This run would have caught "
        f"{listing(caught, last='or')}."
    )


def _fault(names: list[str], failed: Array, errors: Array, ess: Array, pair: Pair | None) -> str:
    """Describe the most telling failure. A wrong β spoils the rest, and one weight the joint."""
    single = np.flatnonzero(failed.any(axis=0)).tolist()
    if not single:
        alone = "Each parameter alone follows the exact posterior, but jointly they do not"
        if pair is None:
            return f"{alone}."
        found, exact = (_correlation(value, pair) for value in (pair.found, pair.exact))
        return (
            f"{alone}: the correlation of {names[pair.i]} and {names[pair.j]} is {found}, where "
            f"it should be {exact}."
        )
    i = 0 if names[single[0]] == "`beta`" else max(single, key=lambda i: np.abs(errors[:, i]).max())
    if failed[0, i]:
        mean = errors[0, i] / math.sqrt(12 * ess[0, i]) + 0.5
        shift = abs(math.sqrt(2) * special.ndtri(mean))
        size = f"about {shift:.2g} sd" if shift < 4 else "many sd"
        fault = f"lie {size} too {'high' if errors[0, i] > 0 else 'low'}"
    elif failed[1, i]:
        fault = f"are spread too {'widely' if errors[1, i] > 0 else 'narrowly'}"
    else:
        fault = "have the wrong shape" if failed[2, i] else "include values too extreme for it"
    others = f" Those of {len(single) - 1} more do not fit either." if len(single) > 1 else ""
    return f"Against the exact posterior, the draws of {names[i]} {fault}.{others}"


def _correlation(value: float, pair: Pair) -> str:
    """With enough decimals to show the gap."""
    decimals = max(2, 1 - math.floor(math.log10(abs(pair.found - pair.exact) + 1e-9)))
    return f"{round(value, decimals) + 0.0:.{decimals}f}"
