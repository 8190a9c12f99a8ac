"""A row-by-row log density at some points, as the checks receive it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workbench.arrays import Array


class Points(NamedTuple):
    """Weights along the last axis, u = ln β and a = ln α. Without a learnt scale, a is 0."""

    w: Array
    u: Array
    a: Array

    def joined(self, other: "Points") -> "Points":
        return Points(*map(np.concatenate, zip(self, other, strict=True)))


class Heights(NamedTuple):
    """For each point: a log density, its gradient in w, and its slopes in u and in a."""

    value: Array
    by_w: Array
    by_u: Array
    by_a: Array

    @classmethod
    def of(cls, table: Array) -> "Heights":
        return cls(table[..., 0], table[..., 1:-2], table[..., -2], table[..., -1])

    def at(self, points: int | slice) -> "Heights":
        return Heights(*(part[points] for part in self))


class Evaluation(NamedTuple):
    likelihood: Heights
    prior: Heights  # with each scale's in the coordinate in which it is stated
    weights_prior: Heights  # the part of it that is w's
    log_jacobian: Array  # from those coordinates to u and a
    rows: int  # how many the likelihood was summed over

    def at(self, points: slice) -> "Evaluation":
        likelihood = self.likelihood.at(points)
        prior = self.prior.at(points)
        weights_prior = self.weights_prior.at(points)
        return Evaluation(likelihood, prior, weights_prior, self.log_jacobian[points], self.rows)


# Each call is a pass over the rows.
type Density = Callable[[Points], Evaluation]
