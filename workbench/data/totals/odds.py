"""The odds that a row holds statistics of a run of other rows, and is no observation.

They are one over the chance that an observation lands as near, under a Cauchy density about the
run's values, or about the column's if that is higher. A run is held as its moments, so that runs
add and subtract. The last axis of every array is that of the columns.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.arrays import Array

KINDS = ("sums", "means", "counts", "standard deviations")
# The log odds of a column, or of a group, that is an exception among those that add up.
EXCEPTION = math.log(0.03)
# A sum of rounded values may miss the rounded sum by this share, and any in float32 by that.
_ROUNDED = 0.01
_SINGLE = 1e-6
# One that is out of date may miss by this.
_STALE = 0.25
_DIGITS = np.arange(8)
# In sds. A column that numbers the rows counts them too, but stays nearer than this.
_FAR = 3
# Fewer values than this say nothing of what is usual, and a count of them nothing at all.
_MANY = 8


class Usual(NamedTuple):
    """Where each column's values lie, and the steps that they may keep to, as a `linspace` does."""

    centre: Array
    spread: Array
    least: Array
    most: Array
    step: Array

    @classmethod
    def of(cls, rows: Array) -> "Usual":
        return cls(*np.transpose([_usual_in(column) for column in rows.T]))

    def step_at(self, values: Array) -> Array:
        """Zero for a value that lies between the steps."""
        above, below = (
            _is_whole((values - end) / self.step, 0.01) for end in (self.least, self.most)
        )
        return np.where(above & below, self.step, 0.0)


def moments(rows: Array) -> Array:
    """Each row as a run: its count, its values and their squares, along a new first axis."""
    present = np.isfinite(rows)
    filled = np.where(present, rows, 0.0)
    return np.array([present, filled, filled**2])


def summed(columns: Sequence[Array]) -> Array:
    """The moments of whole columns."""
    quick = np.transpose([(len(x), x.sum(), np.einsum("i,i", x, x)) for x in columns])
    return quick if np.isfinite(quick).all() else moments(np.array(columns)).sum(axis=-1)


def repeated(run: Array, times: Array) -> Array:
    """A run for each of these multiples, as if its rows came so many times."""
    return np.asarray(run[:, None] * times[:, None])


def log_odds(rows: Array, runs: Array, usual: Usual, is_new: Array | bool = True) -> Array:
    """For each of the `KINDS`, in place of the columns. Only a value that `is_new` adds to them."""
    count, total, squares = runs
    mean = total / count
    sd = np.sqrt((squares - total * mean) / (count - 1))
    unit = np.maximum(_last_digit(rows), _SINGLE * np.abs(rows))
    step = np.maximum(unit, usual.step_at(rows))
    spread = np.fmax(sd, step)
    distance = np.abs(rows - mean) / spread
    rarity = np.fmin(
        _rarity(rows, mean, spread), _rarity(rows, usual.centre, np.fmax(usual.spread, step))
    )

    def of(statistic: Array, tolerance: Array = unit) -> Array:
        gap = np.abs(rows - statistic)
        odds = rarity / np.maximum(step, 2 * gap)
        is_near = (gap < 0.99 * tolerance) & (count >= 2)
        return np.where(is_near, np.log(odds) * (is_new & (rows != 0)), -np.inf)

    # Values that double from row to row come near their sums too, but do not tower so.
    towers = rows**2 > 4 * squares
    sums = of(total, np.maximum(unit, _ROUNDED * np.abs(rows) * towers))
    is_tie = np.isclose(total**2, squares, _ROUNDED, 0)  # the sum of one value and some zeros
    sums = np.where(is_tie, np.minimum(sums, 0), sums)
    means = of(mean)
    counts = np.where((distance > _FAR) & (count >= _MANY), of(count), -np.inf)
    # Beside sums, a column may hold a mean, a sum that is out of date, or anything else.
    is_stale = towers & np.isclose(rows, total, _STALE, 0)
    others = np.maximum(means, np.where(is_stale, 0, EXCEPTION))
    has_sums = np.any(sums > means, axis=-1) & np.isfinite(rows).all(axis=-1)
    of_sums = np.where(has_sums, np.maximum(sums, others).sum(axis=-1), -np.inf)
    return np.stack([of_sums, *(each.sum(axis=-1) for each in (means, counts, of(sd)))], axis=-1)


def _rarity(values: Array, centre: Array, spread: Array) -> Array:
    """About one over the density."""
    return np.asarray(np.maximum(spread, (values - centre) ** 2 / spread))


def _usual_in(column: Array) -> tuple[float, ...]:
    """The step is a short one, but not the shortest, which a row of means may have made."""
    values = np.sort(column[np.isfinite(column)])
    steps = np.sort(np.diff(np.unique(values)))
    if not len(steps):
        return (math.nan,) * len(Usual._fields)
    low, middle, high = values[len(values) * np.arange(1, 4) // 4]
    centre = middle if len(values) >= _MANY else math.nan
    return centre, high - low, values[0], values[-1], steps[len(steps) // 4]


def _last_digit(values: Array) -> Array:
    """Its place, which is at most 1."""
    first = np.floor(np.log10(np.abs(values)))
    units = 10.0 ** np.minimum(first[..., None] - _DIGITS, 0)
    shown = np.where(_is_whole(values[..., None] / units, 1e-6), units, 0)
    return np.where(values == 0, 1.0, shown.max(axis=-1))


def _is_whole(x: Array, within: float) -> Array:
    return np.asarray(np.abs(x - np.round(x)) < within)
