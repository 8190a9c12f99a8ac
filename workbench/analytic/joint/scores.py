"""Turn draws of a user's model into normal scores under their exact marginals.

How those scores correlate has no closed form, so a large sample from the posterior tells.
"""

from collections.abc import Callable

import numpy as np
from scipy import special, stats
from scipy.interpolate import PchipInterpolator

from workbench.analytic.exact import Scores
from workbench.arrays import Array

# The rule gives a CDF to a few per cent of itself down to here, 1e-5.
_DEEPEST = 4.27
_GRID = special.ndtr(np.linspace(-3.2, 3.2, 27))
# The reference sample is read at no more than this many draws for that grid.
_GRID_SAMPLE = 3_000
# Further points, at these multiples of the grid's reach.
_BEYOND = np.array([1.1, 1.2, 1.35, 1.5, 1.8, 2.3, 3, 5, 10, 30])
# The grid is cut finer, this often at most, where the log of its slope changes by more than this.
_REFINEMENTS = 4
_TURN = 0.5
# A cubic fills in this many points a step, between which straight lines will do.
_CUTS = 4
# The scores are good to three digits, so no run counts for more effective draws than this.
_MOST_ESS = 1e5
_LEVELS = np.linspace(-2.8, 2.8, 29)
# Directions narrower than this, in the scores' own variance, are those of derived quantities.
_NARROWEST = 0.02


def scorer(cdf: Callable[[Array], Array], sample: Array) -> Callable[[Array], Array]:
    """A quick normal score, by interpolation. Beyond what the rule knows, the tail is a power."""
    inner = np.quantile(sample[:: max(len(sample) // _GRID_SAMPLE, 1)], _GRID)
    middle = inner[len(inner) // 2]
    scale = np.ptp(inner[[9, -10]]) / 2
    outer = middle + _BEYOND[:, None] * (inner[[0, -1]] - middle)
    x = np.unique(np.append(inner, outer))
    z = special.ndtri(cdf(x))
    for _ in range(_REFINEMENTS):
        if not len(more := _at_bends(x, z)):
            break
        x, order = np.unique(np.append(x, more), return_index=True)
        z = np.append(z, special.ndtri(cdf(more)))[order]
    known = np.abs(z) < _DEEPEST
    t = np.arcsinh((x[known] - middle) / scale)
    z = z[known]
    # Under a power law, z² is linear in the log of the distance.
    rates = [abs((z[a] ** 2 - z[b] ** 2) / (t[a] - t[b])) for a, b in ((0, 3), (-1, -4))]
    cubic = PchipInterpolator(t, z)
    t = np.append(np.linspace(t[:-1], t[1:], _CUTS, endpoint=False).T, t[-1])
    z = np.asarray(cubic(t), dtype=float)

    def score(values: Array) -> Array:
        at = np.arcsinh((values - middle) / scale)
        found = np.interp(at, t, z)
        below, above = at < t[0], at > t[-1]
        found[below] = -np.sqrt(z[0] ** 2 + rates[0] * (t[0] - at[below]))
        found[above] = np.sqrt(z[-1] ** 2 + rates[1] * (at[above] - t[-1]))
        return np.asarray(found)

    return score


def _at_bends(x: Array, z: Array) -> Array:
    """More points, where the slope changes quickly, as it does between two modes."""
    with np.errstate(all="ignore"):
        turns = np.abs(np.diff(np.log(np.diff(z) / np.diff(x)))) > _TURN
    turns &= np.abs(z[1:-1]) < 3
    bent = (np.append(turns, False) | np.append(False, turns)) & (np.diff(z) > 0.01)
    return np.asarray(np.linspace(x[:-1][bent], x[1:][bent], 5)[1:-1].ravel())


def with_dependence(
    z: Array, reference: Array, integrated: tuple[int, ...], steps: Array
) -> Scores:
    """Add how far the Gaussian parameters lie from their centre, which shows a lost funnel."""
    gaussian = np.setdiff1d(np.arange(len(z)), integrated)
    if len(gaussian) and len(z) > 1:
        theirs, ours = _distances(z[gaussian], reference[gaussian])
        z = np.vstack([z, theirs])
        reference = np.vstack([reference, ours])
    return Scores(
        singles=list(range(len(steps))),
        z=z,
        joint=z,
        rho=np.atleast_2d(np.corrcoef(reference)),
        steps=steps,
        joint_step=float(steps.max()) / _NARROWEST**0.5,
        integrated=integrated,
        reference=reference.shape[1],
        most_ess=_MOST_ESS,
    )


def _distances(z: Array, reference: Array) -> list[Array]:
    """Mahalanobis's, for the draws and for the reference, as normal scores under the latter."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.corrcoef(reference)))
    whiten = axes.T / np.sqrt(np.maximum(variances, _NARROWEST))[:, None]
    theirs, ours = (np.linalg.norm(whiten @ each, axis=0) for each in (z, reference))
    grid = np.quantile(ours, special.ndtr(_LEVELS))
    # The tails are known only as far as the sample goes. Each gets its root mean square.
    end = np.sqrt(stats.truncnorm.moment(2, _LEVELS[-1], np.inf))
    return [np.interp(each, grid, _LEVELS, -end, end) for each in (theirs, ours)]
