"""Solve in one pass over many rows, by a Newton step from the fit of the first few."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench import limits, runtime
from workbench.arrays import Array
from workbench.design.blocks import Design
from workbench.linalg import sums
from workbench.linalg.least_squares import (
    SMALL_JOB,
    WELL_CONDITIONED,
    LeastSquares,
    Start,
    by_cholesky,
    has_ten_digits,
    stepped,
)

# A Newton step magnifies the rounding of ΦᵀΦ by its own length. While that comes to this many
# roundings of the residuals for each weight, another pass over the rows would add little.
SHORT_STEP = 10.0
# The guess comes from this share of the first chunk of rows, if that has so many for each weight.
# With more weights it would cost as much as the pass that it saves.
GUESS_FROM_ONE_IN = 8
GUESS_ROWS_A_WEIGHT = 100
# With a smaller share of tᵀt left in the residuals, RSS may need twice the digits.
_LEAST_NOISE = 1e-9


class Guess(NamedTuple):
    """Weights to take the first residuals at, and whether one step from there is sure to do."""

    w: Array
    is_safe: bool = False


def first_guess(design: Design) -> Guess:
    """The fit of the first rows, or zeros where those do as well or it would not pay."""
    zeros = np.zeros(len(design.terms))
    if design.encoder.is_banded or not design.rows.source.local:
        return Guess(zeros)
    first = design.rows.first()
    count = len(first) // GUESS_FROM_ONE_IN
    if count < GUESS_ROWS_A_WEIGHT * len(zeros) or len(first) * len(zeros) <= SMALL_JOB:
        return Guess(zeros)
    with runtime.one_blas_thread:  # or its threads would spin against the pass
        return _guess_from(sums.gram_of(design.block(first[:count])))


def _guess_from(gram: sums.Sums) -> Guess:
    zeros = np.zeros_like(gram.b)
    start = by_cholesky(gram)
    # With larger weights, the residuals of later rows could overflow.
    if start.condition > WELL_CONDITIONED or np.abs(start.fit.w).max() > limits.MAGNITUDE:
        return Guess(zeros)
    if in_one_step(start, zeros, gram.at_zero()):
        return Guess(zeros, is_safe=True)
    # In a sorted file, the later rows may move each weight by as much as the noise.
    can_drift = start.condition**2 <= SHORT_STEP * math.sqrt(len(zeros))
    is_noisy = gram.c - float(start.fit.z @ start.fit.z) > _LEAST_NOISE * gram.c
    return Guess(start.fit.w, is_safe=can_drift and is_noisy)


def in_one_step(start: Start, guess: Array, residuals: sums.Residuals) -> LeastSquares | None:
    """A Newton step from the guess, if that is short enough to be the last."""
    if start.condition > WELL_CONDITIONED:
        return None
    fit, _ = stepped(replace(start.fit, w=guess), residuals)
    error = start.condition * float(np.linalg.norm(start.norms * (fit.w - guess)))
    is_short = error**2 <= SHORT_STEP**2 * len(guess) * fit.rss
    return fit if is_short and has_ten_digits(fit, start.norms) else None
