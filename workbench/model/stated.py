"""A user's model, as a statement about a spec's parameters w, u = ln β and a = ln α."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.arrays import Array


class Parts(NamedTuple):
    """At some points: the log density's parts, and a normal likelihood's mean and sd by row."""

    prior: Array
    likelihood: Array
    mean: Array | None
    sd: Array | None


class Located(NamedTuple):
    """The point x of the user's model that stands for w, u and a, and their Jacobian there."""

    w: Array
    u: float
    a: float
    x: Array
    jacobian: Array
    # The entries of `located` that the model cannot bring to the value that was asked for.
    missed: Array

    @property
    def log_det(self) -> float:
        return float(np.linalg.slogdet(self.jacobian).logabsdet)

    def along(self, steps: Array) -> Array:
        """A row for each weight: the change of x that moves it alone, by its step."""
        return np.asarray(np.linalg.inv(self.jacobian).T[: len(steps)] * steps[:, None])


@dataclass(frozen=True)
class StatedModel:
    """Its functions take points x of its own unconstrained parameters, as point × entry."""

    start: Array
    # The weights by term, and then those of u and a that are free.
    located: Callable[[Array], Array]
    parts: Callable[[Array], Parts]
    targets: Array
    # The distributions of the observed variables, and each free scale's variable with its prior.
    families: tuple[str, ...]
    scales: dict[str, str]
    # Whether some of the density is in potentials, which may be prior or likelihood.
    has_potentials: bool
    # What is plainly different before any density is taken.
    fault: str
