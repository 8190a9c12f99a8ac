"""Tell from numbers alone how coarsely they were rounded."""

import math
from decimal import Decimal

import numpy as np

from workbench.arrays import EPS, Array

# With fewer significant digits, an estimate could be right by chance.
LEAST_DIGITS = 3
# Beyond this many, a number is as good as unrounded.
_MOST_DIGITS = 12
# Enough draws to show every digit that their format holds.
_SAMPLE = 200


def last_place(value: float, least_digits: int = LEAST_DIGITS) -> float:
    """The unit of the last digit that a number shows, once it is padded to `least_digits`.

    >>> last_place(10.84), last_place(2.0), last_place(52000.0, least_digits=1)
    (0.01, 0.01, 1000.0)
    """
    if not math.isfinite(value) or value == 0:
        return 0.0
    shown = Decimal(repr(as_written(value))).normalize()
    digits = max(len(shown.as_tuple().digits), least_digits)
    return float(10.0 ** (shown.adjusted() + 1 - digits))


def as_written(value: float) -> float:
    """The short decimal that a number stands for, if it went through float32."""
    return float(str(np.float32(value))) if _fits_float32(np.array(value)) else float(value)


def rounds_to(exact: Array, given: Array, least_digits: int = LEAST_DIGITS) -> Array:
    """Whether each exact value, rounded as the given one is, gives it."""
    places = np.array([last_place(value, least_digits) for value in given])
    # Just under a power of ten, the same number of digits reaches one place further.
    with np.errstate(all="ignore"):
        lower = np.floor(np.log10(np.abs(exact))) < np.floor(np.log10(np.abs(given)))
    allowed = np.where(lower, places / 10, places) / 2
    slack = _precision(given[None]) * np.abs(given)
    return np.asarray(np.isfinite(given) & (np.abs(given - exact) <= allowed + slack))


def steps(draws: Array) -> Array:
    """The spacing of the values that each column of draws could take; 0 if it is unrounded."""
    sample = draws[:: max(len(draws) // _SAMPLE, 1)]
    with np.errstate(all="ignore"):
        sample = np.where(np.isfinite(sample), sample, 0.0)
        typical = np.ma.median(np.ma.masked_equal(np.abs(sample), 0), axis=0).filled(0)
        largest = np.abs(sample).max(axis=0)
        found = np.where(_fits_float32(sample).all(axis=0), np.spacing(typical.astype("f4")), 0.0)
        precision = _precision(sample)
        # Significant digits, and then a fixed number of decimals.
        for sizes, size in ((sample, typical), (largest, largest)):
            for digits in range(_MOST_DIGITS):
                units = np.abs(sample) / _leading_place(sizes) * 10**digits
                whole = np.all(np.abs(units - np.round(units)) <= precision * units, axis=0)
                # A unit that the format cannot resolve makes every number look whole.
                resolved = precision * units.max(axis=0) < 0.25
                step = _leading_place(size) / 10**digits
                found = np.maximum(found, np.where(whole & resolved, step, 0))
    return np.where(largest > 0, found, 0.0)


def with_zeros(steps: Array, values: Array) -> Array:
    """Draws (parameter × …) that are all zero show no step, so they take the others' coarsest."""
    return np.where(values.reshape(len(steps), -1).any(axis=1), steps, steps.max())


def _leading_place(values: Array) -> Array:
    nudged = np.where(values == 0, 1.0, np.abs(values)) * (1 + 1e-7)  # float32 holds 0.01 as less
    return np.asarray(10.0 ** np.floor(np.log10(nudged)))


def _precision(columns: Array) -> Array:
    """How far binary arithmetic may leave each column from a decimal, as a share of its size."""
    return np.where(_fits_float32(columns).all(axis=0), np.finfo("f4").eps, 4 * EPS)


def _fits_float32(values: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(values.astype("f4") == values)
