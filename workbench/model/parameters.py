"""A model's parameters as one named list, and draws of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from math import prod
from typing import Any

import numpy as np

from workbench.arrays import Array
from workbench.errors import WorkbenchError, nearest
from workbench.spelling import unique


@dataclass(frozen=True)
class Variable:
    """Parameters that ArviZ holds in one array. `coords` has the labels along each dimension."""

    name: str
    coords: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    # Whether it varies at all, or is known.
    is_free: bool = True

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.coords.values()))


@dataclass(frozen=True)
class Parameters:
    """Every scalar of every variable, in order, under the name that tables and messages use."""

    variables: tuple[Variable, ...]
    names: tuple[str, ...]

    @cached_property
    def places(self) -> dict[str, slice]:
        """Where each variable's scalars are in the list."""
        ends = np.cumsum([0, *(prod(variable.shape) for variable in self.variables)]).tolist()
        return {v.name: slice(*ends[k : k + 2]) for k, v in enumerate(self.variables)}

    @cached_property
    def free(self) -> Array:
        return np.repeat(
            [v.is_free for v in self.variables], [prod(v.shape) for v in self.variables]
        )

    def only(self, variables: Collection[str]) -> tuple["Parameters", Array]:
        """The parameters of these variables, and their places in this list."""
        kept = tuple(v for v in self.variables if v.name in variables)
        every = range(len(self.names))
        places = np.array([j for v in kept for j in every[self.places[v.name]]], dtype=int)
        return Parameters(kept, tuple(self.names[j] for j in places)), places

    def index(self, name: str) -> int:
        if name not in self.names:
            raise WorkbenchError(
                f"There is no parameter `{name}`. {nearest(str(name), self.names)}"
            )
        return self.names.index(name)


@dataclass(frozen=True, eq=False)
class Draws:
    """Values as parameter × chain × draw, and the sampler's statistics as chain × draw."""

    parameters: Parameters
    values: Array
    stats: Mapping[str, Array]
    # How coarsely each parameter was rounded, if at all.
    steps: Array | float = 0.0
    # The parameters that the user gave, and what they called each. Empty for our own draws.
    called: Mapping[str, str] = field(default_factory=dict)

    def name(self, j: int) -> str:
        """A parameter in a sentence, under the user's name first."""
        ours = self.parameters.names[j]
        theirs = self.called.get(ours, ours)
        return f"`{ours}`" if theirs == ours else f"`{theirs}` (our `{ours}`)"

    def get(self, variable: str) -> Array | None:
        return self[variable] if variable in self.parameters.places else None

    def __getitem__(self, variable: str) -> Array:
        """One variable, as chain × draw × its own shape."""
        (shape,) = (v.shape for v in self.parameters.variables if v.name == variable)
        scalars = np.moveaxis(self.values[self.parameters.places[variable]], 0, -1)
        return scalars.reshape(*self.values.shape[1:], *shape)


def regression_draws(
    parameters: Parameters, w: Array, beta: Array, tau: Array | None, stats: Mapping[str, Array]
) -> Draws:
    """From w as chain × draw × term, and β and τ as chain × draw. τ is kept if the spec has one."""
    with np.errstate(all="ignore"):
        scales = [beta, beta**-0.5, *([tau] if "tau" in parameters.places else [])]
    values = np.empty((len(parameters.names), *beta.shape))  # each parameter's draws lie together
    np.concatenate([np.moveaxis(w, 2, 0), np.array(scales)], out=values)
    return Draws(parameters, values, stats)


def listed(variables: Sequence[Variable]) -> Parameters:
    """Under the names of ArviZ's summary: `tau`, `theta[A]`, `b[1, x]`."""
    names = (
        f"{v.name}[{', '.join(map(str, place))}]" if place else v.name
        for v in variables
        for place in product(*v.coords.values())
    )
    return Parameters(tuple(variables), unique(names))
