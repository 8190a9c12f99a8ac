"""The posterior check: are the draws uniform under the exact CDFs?

β is tested under its marginal. Each weight is tested under its normal distribution given the β of
the same draw, which is exact under every prior, stays sharp however heavy the marginal's tails are,
and also catches draws whose w and β do not belong together.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from workbench.analytic.noise import KnownNoise
from workbench.analytic.posterior import ExactPosterior
from workbench.arrays import Array
from workbench.comparison.convergence import ess_of_mean

# The chance of a false alarm over all tests together, by Bonferroni's bound. It is well under the
# promised 1 in 1,000, because the Monte Carlo errors are themselves estimates.
FALSE_ALARMS = 3e-4
# Each quantity's share of that goes mostly to the two faults that are likeliest.
_SHARES = {"centre": 0.4, "spread": 0.4, "shape": 0.1, "outlier": 0.1}
_LEVELS = np.array([0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95])
# What the first two Legendre statistics gain from a shift of one sd, and from a unit of log spread.
_PER_SHIFT, _PER_SPREAD = math.sqrt(3 / math.pi), math.sqrt(15) / math.pi
# An error counts as caught when nine runs in ten would catch it.
_NINE_IN_TEN = 1.28
_JOINT = "the weights jointly"


@dataclass(frozen=True)
class Calibration:
    """Whether the draws fit, and a sentence on the worst test or on the run's resolution."""

    fits: bool
    reason: str


def calibrate(w: Array, beta: Array, exact: ExactPosterior, tail_ess: float) -> Calibration:
    """Test draws w (chain × draw × term) and β (chain × draw), with ArviZ's Monte Carlo errors."""
    with np.errstate(all="ignore"):
        names, u = _transforms(w, beta, exact)
    u, size = np.nan_to_num(u), beta.size
    first, second = math.sqrt(12) * (u - 0.5), math.sqrt(5) * (6 * (u - 0.5) ** 2 - 0.5)
    # NUTS can beat independent draws, but an estimate of by how much is too noisy to lean on.
    ess = np.minimum(ess_of_mean(np.array([first, second])), size)
    z = np.array([first.mean(axis=(1, 2)), second.mean(axis=(1, 2))]) * np.sqrt(ess)
    flat = np.sort(u.reshape(len(u), -1), axis=1)
    below = np.array([np.searchsorted(row, _LEVELS) for row in flat]) / size
    divergence = special.rel_entr(below, _LEVELS) + special.rel_entr(1 - below, 1 - _LEVELS)
    least = np.minimum(ess.min(axis=0), tail_ess)
    log_p = {
        "centre": special.log_ndtr(-np.abs(z[0])) + math.log(2),
        "spread": special.log_ndtr(-np.abs(z[1])) + math.log(2),
        "shape": math.log(2 * len(_LEVELS)) - least * divergence.max(axis=1),  # Chernoff's bound
        "outlier": np.log(2 * size * np.maximum(np.minimum(flat[:, 0], 1 - flat[:, -1]), 1e-300)),
    }
    failed = np.array([log_p[k] <= math.log(FALSE_ALARMS * _SHARES[k] / len(u)) for k in log_p])
    if failed.any():
        return Calibration(False, _fault(names, failed, z, ess))
    reach = _NINE_IN_TEN - special.ndtri(FALSE_ALARMS * _SHARES["centre"] / len(u) / 2)
    single = ess[:, np.not_equal(names, _JOINT)].min(axis=1)
    shift, spread = reach / np.sqrt(single) / [_PER_SHIFT, _PER_SPREAD]
    return Calibration(
        True,
        "The draws follow the exact posterior, singly and jointly. This run would have caught a "
        f"shift of {shift:.2f} sd, or a spread off by {spread:.0%}.",
    )


def _transforms(w: Array, beta: Array, exact: ExactPosterior) -> tuple[list[str], Array]:
    """Names, and the draws on the CDF scale, as quantity × chain × draw."""
    given, m, u = exact.given_beta, w.shape[2], np.log(beta).ravel()
    names, A = [f"`{name}`" for name in exact.model.parameters[:m]], np.eye(m)
    if m > 1:
        # A lost correlation shows most along the longest and shortest axes of the standardised w.
        sd = np.linalg.norm(given.B, axis=1)
        axes = np.linalg.svd(given.B / sd[:, None])[0][:, [0, -1]]
        names, A = [*names, _JOINT, _JOINT], np.vstack([A, axes.T / sd])
    shifts, variances = given.marginals(A, u)
    offsets = (w.reshape(-1, m) - given.centre) @ A.T
    pivot = special.chdtr(m, given.pivot(w.reshape(-1, m), u))
    rows = [*special.ndtr((offsets - shifts) / np.sqrt(variances)).T, pivot]
    names.append(_JOINT)
    if not isinstance(exact.noise, KnownNoise):
        names, rows = ["`beta`", *names], [exact.noise.cdf(beta.ravel()), *rows]
    return names, np.reshape(rows, (-1, *beta.shape))


def _fault(names: list[str], failed: Array, z: Array, ess: Array) -> str:
    """Describe the most telling failure. A wrong β spoils the rest, and one weight the joint."""
    failing = np.flatnonzero(failed.any(axis=0))
    single = [i for i in failing if names[i] != _JOINT]
    if not single:
        return (
            "Each parameter alone follows the exact posterior, but the weights jointly do not: "
            "their correlation, or their dependence on β, is wrong."
        )
    i = 0 if names[single[0]] == "`beta`" else max(single, key=lambda i: np.abs(z[:, i]).max())
    if failed[0, i]:
        mean = z[0, i] / math.sqrt(12 * ess[0, i]) + 0.5
        shift = abs(math.sqrt(2) * special.ndtri(mean))
        size = f"about {shift:.2g} sd" if shift < 4 else "many sd"
        fault = f"lie {size} too {'high' if z[0, i] > 0 else 'low'}"
    elif failed[1, i]:
        fault = f"are spread too {'widely' if z[1, i] > 0 else 'narrowly'}"
    else:
        fault = "have the wrong shape" if failed[2, i] else "include values too extreme for it"
    others = f" Those of {len(single) - 1} more do not fit either." * (len(single) > 1)
    return f"Against the exact posterior, the draws of {names[i]} {fault}.{others}"
