"""ArviZ's R-hat and effective sample sizes, for many quantities at once.

ArviZ takes one at a time, and every lag by FFT. Chains that mix well need only a few lags, so these
give the same numbers several times sooner. Values are laid out as quantity × chain × draw.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import ndtri

from workbench import parallel
from workbench.arrays import Array

# A quantity whose draws are still correlated at this lag is left to ArviZ.
_MOST_LAGS = 40
_TAILS = np.array([0.05, 0.95])


class Mixing(NamedTuple):
    r_hat: Array
    ess_bulk: Array
    ess_tail: Array


def rank_diagnostics(draws: Array) -> Mixing:
    """Those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021)."""
    parts = parallel.each_slice(lambda some: _of_ranks(draws[some]), len(draws), draws[0].size)
    return Mixing(*np.hstack(parts))


def ess_of_mean(values: Array) -> Array:
    """For values of order 1, with any number of leading axes."""
    flat = values.reshape(-1, *values.shape[-2:])
    return _ess(_split(flat)).reshape(values.shape[:-2])


def _split(values: Array) -> Array:
    """Each chain as two, without any middle draw."""
    half, odd = divmod(values.shape[2], 2)
    even = np.delete(values, half, axis=2) if odd else values
    return even.reshape(len(values), -1, half)


def _of_ranks(draws: Array) -> Mixing:
    split = _split(draws)
    flat = split.reshape(len(split), -1)
    # Places in `flat` as a whole, so that one `take` sorts every row.
    starts = np.arange(len(flat))[:, None] * flat.shape[1]
    order = np.argsort(flat, axis=1) + starts
    ordered = flat.take(order)
    bulk = _normal_scores(ordered, order).reshape(split.shape)
    # Distances from the median fall and then rise, which a stable sort merges in one sweep.
    distances = np.abs(ordered - _quantiles(ordered, np.array([0.5])))
    merged = np.argsort(distances, axis=1, kind="stable") + starts
    folded = _normal_scores(distances.take(merged), order.take(merged)).reshape(split.shape)
    whole = ordered if split.size == draws.size else np.sort(draws.reshape(len(draws), -1))
    tails = (_ess(split <= bound[:, None, None]) for bound in _quantiles(whole, _TAILS).T)
    return Mixing(np.maximum(_r_hat(bulk), _r_hat(folded)), _ess(bulk), np.minimum(*tails))


def _quantiles(ordered: Array, levels: Array) -> Array:
    below, share = np.divmod(levels * (ordered.shape[1] - 1), 1)
    low, high = (ordered[:, below.astype(int) + step] for step in (0, 1))
    return np.asarray(np.where(low == high, low, low * (1 - share) + high * share))


def _normal_scores(ordered: Array, places: Array) -> Array:
    """Blom's scores of each row's sorted values, with ties averaged, put back in their places."""
    size = ordered.shape[1]
    table = _blom(size)
    scores = np.tile(table[2::2], len(ordered))
    is_repeat = np.zeros(ordered.shape, dtype=bool)
    np.equal(ordered[:, 1:], ordered[:, :-1], out=is_repeat[:, 1:])
    if (repeats := np.flatnonzero(is_repeat)).size:
        firsts = repeats[~is_repeat.ravel()[repeats - 1]] - 1
        lasts = repeats[np.diff(repeats, append=-1) != 1]
        tied = table[firsts % size + lasts % size + 2]
        scores[firsts] = tied
        scores[repeats] = np.repeat(tied, lasts - firsts)
    found = np.empty_like(scores)
    found[places.ravel()] = scores
    return found


@lru_cache(maxsize=2)
def _blom(size: int) -> Array:
    """By twice the rank."""
    return np.asarray(ndtri((np.arange(2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4)))


def _r_hat(scores: Array) -> Array:
    length = scores.shape[2]
    means = scores.mean(axis=2)
    within = np.mean(np.vecdot(scores, scores) - length * means**2, axis=1) / (length - 1)
    with np.errstate(all="ignore"):
        return np.asarray(np.sqrt((length - 1) / length + means.var(axis=1, ddof=1) / within))


def _ess(values: Array) -> Array:
    """By Geyer's initial monotone sequence: pairs of lags, for as long as their sum is positive."""
    count, chains, length = values.shape
    size = chains * length
    lags = min(_MOST_LAGS, length - 4)
    means = values.mean(axis=2)
    # With zeros between the chains, one product serves them all.
    padded = np.zeros((count, chains, length + _MOST_LAGS))
    np.subtract(values, means[..., None], out=padded[..., :length])
    flat = padded.reshape(count, -1)
    with np.errstate(all="ignore"):
        within = np.vecdot(flat, flat) / size
        variance = within + means.var(axis=1, ddof=1)

        def correlation(lag: int) -> Array:
            covariance = np.vecdot(flat[:, lag:], flat[:, :-lag]) / size
            return np.asarray(1 - (within * length / (length - 1) - covariance) / variance)

        time = np.full(count, -1.0)
        least = np.full(count, np.inf)
        going = variance > 1e-20
        is_usual = going.copy()
        for lag in range(0, lags, 2):
            even = correlation(lag) if lag else np.ones(count)
            least = np.minimum(least, even + correlation(lag + 1))
            time += going * np.where(least > 0, 2 * least, np.maximum(even, 0))
            going &= least > 0
            if not going.any():
                break
        found = size / np.maximum(time, 1 / np.log10(size))
        if (left := going | ~is_usual).any():
            found[left] = array_stats.ess(values[left].astype(float), method="identity")
    return np.asarray(found)
