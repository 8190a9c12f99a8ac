"""A user's model, as a statement about a spec's parameters w and u = ln β."""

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
    """The point x of the user's model that stands for w and u, and the Jacobian of those there."""

    w: Array
    u: float
    x: Array
    jacobian: Array
    # The entries of (w, u) that the model cannot bring to the value that was asked for.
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
    # The weights by term, and then u unless the noise is known.
    located: Callable[[Array], Array]
    parts: Callable[[Array], Parts]
    targets: Array
    # The distributions of the observed variables, and the noise's variable with its prior.
    families: tuple[str, ...]
    noise: str
    # Whether some of the density is in potentials, which may be prior or likelihood.
    has_potentials: bool
    # What is plainly different before any density is taken.
    fault: str
