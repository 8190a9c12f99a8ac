"""The posterior check: are the draws uniform under the exact CDFs?

β is tested under its marginal. Each weight is tested under its normal distribution given the β of
the same draw, which is exact under every prior, stays sharp however heavy the marginal's tails are,
and also catches draws whose w and β do not belong together. Every pair is tested for its
correlation.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from workbench.analytic.noise import KnownNoise
from workbench.analytic.posterior import ExactPosterior
from workbench.arrays import Array
from workbench.comparison.convergence import ess_of_mean
from workbench.comparison.correlation import Pair, worst_pair
from workbench.comparison.verdict import Outcome
from workbench.errors import listing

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
_JOINT = "the weights jointly"


@dataclass(frozen=True)
class Calibration:
    """Whether the draws fit, and a sentence on the worst test or on the run's resolution."""

    outcome: Outcome
    reason: str


@dataclass(frozen=True)
class _Scores:
    """Quantities that are each standard normal if the draws are right: quantity × chain × draw."""

    names: list[str]
    z: Array
    # The parameters alone again, as they would be at one β, and their correlation there.
    at_one_beta: Array
    rho: Array


def calibrate(
    w: Array, beta: Array, exact: ExactPosterior, tail_ess: float, steps: Array | None = None
) -> Calibration:
    """Test draws w (chain × draw × term) and β (chain × draw), with ArviZ's Monte Carlo errors.

    `steps` says how coarsely each weight, and then ln β, was rounded.
    """
    steps = np.zeros(w.shape[2] + 1) if steps is None else steps
    with np.errstate(all="ignore"):
        scores = _scores(*_smoothed(w, beta, steps), exact)
    u = special.ndtr(scores.z)
    legendre = np.array([math.sqrt(12) * (u - 0.5), math.sqrt(5) * (6 * (u - 0.5) ** 2 - 0.5)])
    # NUTS can beat independent draws, but an estimate of by how much is too noisy to lean on.
    ess = np.minimum(ess_of_mean(legendre), beta.size)
    errors = legendre.mean(axis=(2, 3)) * np.sqrt(ess)
    failed = _failures(u, errors, np.minimum(ess.min(axis=0), tail_ess))

    singles = len(scores.rho)
    pairs = singles * (singles - 1) // 2
    pair_alarms = FALSE_ALARMS * _CORRELATION_SHARE / max(pairs, 1)
    pair = worst_pair(scores.at_one_beta, scores.rho, ess[1, :singles]) if pairs else None
    if pair and not pair.log_p <= math.log(pair_alarms):
        pair = None
    if not failed.any() and pair is None:
        return Calibration(
            "agree", _resolution(ess[:, :singles], len(u), pair_alarms if pairs else None)
        )

    coarse, jointly_coarse = _coarse(steps, exact, singles)
    beyond_rounding = np.abs(np.median(scores.z[:singles], axis=(1, 2))) > coarse + 1
    sure = (coarse <= _HARMLESS_STEP) | beyond_rounding
    if jointly_coarse > _HARMLESS_STEP and not failed[:, :singles][:, sure].any():
        return Calibration(
            "inconclusive",
            f"The draws are rounded to steps of {jointly_coarse:.2g} sd of the posterior's "
            "narrowest direction, too coarse to judge. Keep more digits, or centre the target and "
            "the inputs.",
        )
    failed[:, :singles] &= sure
    return Calibration("disagree", _fault(scores.names, failed, errors, ess, pair))


def _smoothed(w: Array, beta: Array, steps: Array) -> tuple[Array, Array]:
    """Spread each rounded draw over the values that it may stand for. Also turn β into ln β."""
    if not steps.any():
        return w, np.log(beta)
    shake = steps * np.random.default_rng(0).uniform(-0.5, 0.5, (*beta.shape, len(steps)))
    return w + shake[..., :-1], np.log(beta) + shake[..., -1]


def _coarse(steps: Array, exact: ExactPosterior, singles: int) -> tuple[Array, float]:
    """The rounding steps in posterior sds: of each parameter, and along the worst direction."""
    given = exact.given_beta
    each = steps[:-1] / np.linalg.norm(given.B, axis=1)
    jointly = float(np.linalg.norm(given.coordinates(given.centre + np.diag(steps[:-1]))))
    if singles == len(each):
        return each, jointly
    in_beta = steps[-1] / exact.noise.peaks()[0].width
    return np.append(in_beta, each), max(jointly, in_beta)


def _scores(w: Array, u: Array, exact: ExactPosterior) -> _Scores:
    given, m, shape = exact.given_beta, w.shape[2], u.shape
    w, u = w.reshape(-1, m), u.ravel()
    names = [f"`{name}`" for name in exact.model.parameters[:m]]
    sd = np.linalg.norm(given.B, axis=1)
    root = given.B / sd[:, None]
    A = np.eye(m)
    if m > 1:
        # An error in many correlations shows most along the longest and the shortest axis.
        A = np.vstack([A, np.linalg.svd(root)[0][:, [0, -1]].T / sd])
        names += [_JOINT, _JOINT]
    shifts, variances = given.marginals(A, u)
    linear = ((w - given.centre) @ A.T - shifts) / np.sqrt(variances)
    white = given.whitened(w, u)
    pivot = special.ndtri(special.chdtr(m, np.sum(white**2, axis=1)))
    z, at_one_beta, rho = [*linear.T, pivot], [*(root @ white.T)], root @ root.T
    names.append(_JOINT)
    if not isinstance(exact.noise, KnownNoise):
        noise = special.ndtri(exact.noise.cdf(np.exp(u)))
        names, z, at_one_beta = ["`beta`", *names], [noise, *z], [noise, *at_one_beta]
        rho = np.pad(rho, (1, 0))

    def bounded(rows: list[Array]) -> Array:
        finite = np.nan_to_num(rows, nan=-_FARTHEST_SCORE)
        return np.reshape(np.clip(finite, -_FARTHEST_SCORE, _FARTHEST_SCORE), (-1, *shape))

    return _Scores(names, bounded(z), bounded(at_one_beta), rho)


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
    single = [i for i in np.flatnonzero(failed.any(axis=0)) if names[i] != _JOINT]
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
    others = f" Those of {len(single) - 1} more do not fit either." * (len(single) > 1)
    return f"Against the exact posterior, the draws of {names[i]} {fault}.{others}"


def _correlation(value: float, pair: Pair) -> str:
    """With enough decimals to show the gap."""
    decimals = max(2, 1 - math.floor(math.log10(abs(pair.found - pair.exact) + 1e-9)))
    return f"{round(value, decimals) + 0.0:.{decimals}f}"
