"""A row-by-row log density at some points, as the checks receive it."""

from collections.abc import Callable
from typing import NamedTuple

from workbench.arrays import Array


class Heights(NamedTuple):
    """For each point: a log density, its gradient in w, and its slope in u = ln β."""

    value: Array
    by_w: Array
    by_u: Array

    @classmethod
    def of(cls, table: Array) -> "Heights":
        return cls(table[..., 0], table[..., 1:-1], table[..., -1])

    def at(self, points: int | slice) -> "Heights":
        return Heights(*(part[points] for part in self))


class Evaluation(NamedTuple):
    likelihood: Heights
    prior: Heights  # in the coordinate in which it is stated
    log_jacobian: Array  # from that coordinate to u
    rows: int  # how many the likelihood was summed over

    def at(self, points: slice) -> "Evaluation":
        return Evaluation(
            self.likelihood.at(points), self.prior.at(points), self.log_jacobian[points], self.rows
        )


# From the weights and ln β of some points. Each call is a pass over the rows.
type Density = Callable[[Array, Array], Evaluation]
