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
    shown = Decimal(repr(float(value))).normalize()
    digits = max(len(shown.as_tuple().digits), least_digits)
    in_float32 = (
        float(np.spacing(np.float32(abs(value)))) if _fits_float32(np.array(value)) else 0.0
    )
    return max(10.0 ** (shown.adjusted() + 1 - digits), in_float32)


def rounds_to(exact: Array, given: Array, least_digits: int = LEAST_DIGITS) -> Array:
    """Whether each exact value, rounded as the given one is, gives it."""
    places = np.array([last_place(value, least_digits) for value in given])
    # Just under a power of ten, the same number of digits reaches one place further.
    with np.errstate(all="ignore"):
        lower = np.floor(np.log10(np.abs(exact))) < np.floor(np.log10(np.abs(given)))
    tie = 1 + 1e-9
    return np.asarray(np.abs(given - exact) <= np.where(lower, places / 10, places) / 2 * tie)


def steps(draws: Array) -> Array:
    """The spacing of the values that each column of draws could take; 0 if it is unrounded."""
    sample = draws[:: max(len(draws) // _SAMPLE, 1)]
    with np.errstate(all="ignore"):
        sample = np.where(np.isfinite(sample), sample, 0.0)
        size = np.median(np.abs(sample), axis=0)
        found = np.where(_fits_float32(sample).all(axis=0), np.spacing(size.astype("f4")), 0.0)
        # Significant digits, and then a fixed number of decimals.
        for leading in (_leading_place(sample), _leading_place(size)):
            for digits in range(_MOST_DIGITS):
                units = sample / (leading / 10**digits)
                whole = np.abs(units - np.round(units)) <= 4 * EPS * np.abs(units)
                found = np.maximum(found, whole.all(axis=0) * _leading_place(size) / 10**digits)
    return np.where(sample.any(axis=0), found, 0.0)


def _leading_place(values: Array) -> Array:
    return np.asarray(10.0 ** np.floor(np.log10(np.where(values == 0, 1.0, np.abs(values)))))


def _fits_float32(values: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(values.astype("f4") == values)
