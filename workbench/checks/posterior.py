"""The posterior check: are the draws uniform under the exact CDFs, singly and in pairs?

The exact answer judges, and the chains' mixing sets how finely. Well-mixed draws face every test.
Any draws face two that need little of their mixing: an error that dwarfs the Monte Carlo error, and
a tail that they never enter.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from workbench import parallel
from workbench.analytic.exact import Exact, Scores
from workbench.arrays import Array
from workbench.checks import tails
from workbench.checks.chance import errors_for, log_p_of
from workbench.checks.convergence import LEAST, LEAST_LENGTH, Diagnostics
from workbench.checks.correlation import Pair, worst_pair
from workbench.checks.departures import worst_first
from workbench.checks.mixing import ess_of_mean
from workbench.checks.verdict import Check
from workbench.errors import counted, listing
from workbench.model.parameters import Draws

# The chance of a false alarm over all tests together, by Bonferroni's bound. It is well under the
# promised 1 in 1,000, because the Monte Carlo errors are themselves estimates.
FALSE_ALARMS = 3e-4
# That goes mostly to the faults that are likeliest.
_SHARES = {"centre": 0.3, "spread": 0.3, "shape": 0.05, "outlier": 0.05}
_CORRELATION_SHARE = 0.15
_TAIL_SHARE = 0.15
_LEVELS = np.linspace(0.05, 0.95, 10)
# What the first two Legendre statistics gain from a shift of one sd, and from a unit of log spread.
_PER_SHIFT = math.sqrt(3 / math.pi)
_PER_SPREAD = math.sqrt(15) / math.pi
# An error counts as caught when nine runs in ten would catch it. In a normal test that takes 1.28
# errors more than the threshold; the rest allows for an ESS that is itself an estimate.
_NINE_IN_TEN = 1.7
# Rounding to this many sds adds 0.3% to a spread, which no run of usual length can see.
_HARMLESS_STEP = 0.2
# Beyond this, a normal score says only that a draw is far out.
_FARTHEST_SCORE = 38.0
# Half of a chain lies beyond this score once in 20,000 runs, even if the chain never moves.
_FAR_OUT = 4.2
# This many Monte Carlo errors dwarf one, even if it is estimated several times too small.
_DWARFS = 10
# A quantity that mixes fast may owe this share of its variance to the slowest direction, and its
# ESS would not show it. Under a random walk, that hides up to a tenth of the Monte Carlo error.
_SLOW_SHARE = 0.02


class _Tests(NamedTuple):
    failed: Array  # as test × quantity
    pair: Pair | None
    resolution: str

    @property
    def any_failed(self) -> bool:
        return bool(self.failed.any() or self.pair)


def check_posterior(draws: Draws, exact: Exact, mixing: Diagnostics) -> Check:
    """Test the draws, with ArviZ's Monte Carlo errors."""
    if not np.isfinite(draws.values[mixing.judged]).all() or draws.values.shape[2] < LEAST_LENGTH:
        return Check("posterior", "skipped", "Such draws cannot be judged.")
    scores = _scores(draws, exact)
    singles = scores.z[: len(scores.singles)]
    ess = np.minimum(mixing.ess_bulk, mixing.ess_tail)
    # A rounded parameter is excused, unless it is off by more than its rounding.
    beyond_rounding = np.abs(np.median(singles, axis=(1, 2))) > scores.steps + 1
    sharp = (scores.steps <= _HARMLESS_STEP) | beyond_rounding
    gross = _gross(singles, ess[scores.singles]) & sharp
    tail = None if mixing.defect else tails.least_visited(draws, scores, sharp)
    unvisited = tail and tail.log_p <= math.log(FALSE_ALARMS * _TAIL_SHARE)
    tests = _test(scores, mixing.least_ess) if mixing.meets(LEAST) else None

    if gross.any() or unvisited or (tests and tests.any_failed):
        failed = gross | (tests.failed[:, : len(sharp)].any(axis=0) & sharp) if tests else gross
        if scores.joint_step > _HARMLESS_STEP and not failed.any() and not unvisited:
            return Check("posterior", "inconclusive", _too_coarse(scores))
        given = [j for j in mixing.judged if draws.parameters.names[j] in draws.called]
        # One wild draw moves the sd, but says nothing about the others.
        only_wild = tests and not gross.any() and not tests.failed[:-1].any() and failed.any()
        said = ["" if only_wild else worst_first(draws, exact, given or scores.singles, ess)]
        # A gross shift misses tails too. Otherwise, a missed tail is the cause and not the effect.
        if tail and (unvisited or tail.is_notable) and not (gross.any() and said[0]):
            said.insert(0 if mixing.divergences else 1, tail.text)
        reason = " ".join(filter(None, said)) or _jointly(draws, scores, failed, tests)
        return Check("posterior", "disagree", reason)
    if tests is None or not mixing.meets(mixing.bar):
        reason = "No error stands out, but the chains have not mixed enough to show a small one."
        if tail and tail.is_notable:
            reason += f" {tail.text} More draws would tell whether that is chance."
        return Check("posterior", "skipped", reason)
    reason = "The draws follow the exact posterior, one parameter at a time and together."
    if mixing.divergences:
        divergences = counted(mixing.divergences, "divergence")
        reason += f" The {divergences} did no harm that this run could see."
    return Check("posterior", "agree", f"{reason} {tests.resolution}")


def _too_coarse(scores: Scores) -> str:
    return (
        f"The draws are rounded to steps of {scores.joint_step:.2g} sd of the posterior's "
        "narrowest direction, too coarse to judge. Keep more digits, or centre the target and "
        "the inputs."
    )


def _scores(draws: Draws, exact: Exact) -> Scores:
    """As quantity × chain × draw. A rounded draw is spread over the values it may stand for."""
    steps = np.broadcast_to(draws.steps, len(draws.values))
    values = draws.values.reshape(len(steps), -1)
    if steps.any():
        values = values + steps[:, None] * np.random.default_rng(0).uniform(-0.5, 0.5, values.shape)
    with np.errstate(all="ignore"):
        scores = exact.scores(values, steps)

    def bounded(z: Array) -> Array:
        np.fmax(z, -_FARTHEST_SCORE, out=z)  # which takes NaN too
        np.minimum(z, _FARTHEST_SCORE, out=z)
        return z.reshape(-1, *draws.values.shape[1:])

    return replace(scores, z=bounded(scores.z), joint=bounded(scores.joint))


def _gross(z: Array, ess: Array) -> Array:
    """The parameters that are off by more than any mixing explains."""
    far_out = np.all(np.mean(np.abs(z) > _FAR_OUT, axis=2) > 0.5, axis=1)
    # A parameter that seems to mix well may still drift with the slowest.
    trusted = np.minimum(ess, _DWARFS * np.min(ess))
    error = np.maximum(z.std(axis=(1, 2)), 1) / np.sqrt(trusted)
    return np.asarray(far_out | (np.abs(z.mean(axis=(1, 2))) > _DWARFS * error))


class _Uniform(NamedTuple):
    """Of each quantity's CDF values: two Legendre statistics with their ESS, and their shape."""

    legendre: Array
    ess: Array
    below: Array  # the share under each of the levels
    nearest_end: Array


def _uniform(z: Array) -> _Uniform:
    centred = special.ndtr(z) - 0.5
    legendre = np.array([math.sqrt(12) * centred, math.sqrt(180) * (centred**2 - 1 / 12)])
    flat = np.sort(z.reshape(len(z), -1), axis=1)
    below = np.array([np.searchsorted(row, special.ndtri(_LEVELS)) for row in flat]) / z[0].size
    nearest_end = special.ndtr(np.minimum(flat[:, 0], -flat[:, -1]))
    return _Uniform(legendre.mean(axis=(2, 3)), ess_of_mean(legendre), below.T, nearest_end)


def _test(scores: Scores, tail_ess: float) -> _Tests:
    z = scores.z
    size = z[0].size
    singles = len(scores.singles)
    parts = parallel.each_slice(lambda some: _uniform(z[some]), len(z), size)
    legendre, ess, below, nearest_end = map(np.hstack, zip(*parts, strict=True))
    # NUTS can beat independent draws, but an estimate of by how much is too noisy to lean on.
    ess = np.minimum(ess, min(size, scores.most_ess))
    ess = 1 / (1 / ess + _SLOW_SHARE / tail_ess)
    ess[:, singles:] = 1 / (1 / ess[:, singles:] + 1 / scores.reference)
    centre, spread = log_p_of(legendre * np.sqrt(ess), ess)

    divergence = special.rel_entr(below.T, _LEVELS) + special.rel_entr(1 - below.T, 1 - _LEVELS)
    least = np.minimum(ess.min(axis=0), tail_ess)
    shape = math.log(len(_LEVELS)) + log_p_of(np.sqrt(2 * least * divergence.max(axis=1)), least)
    outlier = np.log(2 * size * np.maximum(nearest_end, 1e-300))
    alarms = {name: FALSE_ALARMS * share / len(z) for name, share in _SHARES.items()}
    failed = np.array([centre, spread, shape, outlier]) <= np.log(list(alarms.values()))[:, None]

    def reach(alarms: float, ess: Array) -> float:
        return (errors_for(alarms, ess.min()) + _NINE_IN_TEN) / math.sqrt(ess.min())

    shift = reach(alarms["centre"], ess[0, :singles]) / _PER_SHIFT
    with np.errstate(over="ignore"):  # draws that are far off have next to no effective size
        wider = np.expm1(reach(alarms["spread"], ess[1, :singles]) / _PER_SPREAD)
    caught = [f"a shift of {shift:.2g} sd", f"a spread off by {_percent(wider)}"]
    pair = None
    if pairs := math.comb(len(scores.rho), 2):
        pair_alarms = FALSE_ALARMS * _CORRELATION_SHARE / pairs
        pair_ess = 1 / (1 / ess[1, : len(scores.rho)] + 1 / scores.reference)
        pair = worst_pair(scores.joint, scores.rho, pair_ess, pair_alarms)
        caught.append(f"a correlation off by {reach(pair_alarms, pair_ess[:singles]):.2g}")
    return _Tests(failed, pair, f"This run would have caught {listing(caught, last='or')}.")


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"


def _jointly(draws: Draws, scores: Scores, failed: Array, tests: _Tests | None) -> str:
    """For draws whose means and sds are each about right."""
    names = [draws.name(j) for j in scores.singles]
    if failed.any():
        k = int(np.argmax(failed))
        if tests and tests.failed[-1, k] and not tests.failed[:-1, k].any():
            return f"The draws of {names[k]} include values too extreme for the exact posterior."
        return f"The draws of {names[k]} have the wrong shape."
    alone = "Each parameter alone follows the exact posterior, but jointly they do not"
    pair = tests and tests.pair
    if not pair or pair.j >= len(names):
        return f"{alone}."
    decimals = max(2, 1 - math.floor(math.log10(abs(pair.found - pair.exact) + 1e-9)))
    found, exact = (round(value, decimals) + 0.0 for value in (pair.found, pair.exact))
    return (
        f"{alone}: the correlation of {names[pair.i]} and {names[pair.j]} is {found:.{decimals}f}, "
        f"where it should be {exact:.{decimals}f}."
    )
