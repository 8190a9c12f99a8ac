"""Bases that are products of the inputs."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

from workbench import limits
from workbench.arrays import Array
from workbench.basis.base import Basis
from workbench.errors import counted


@dataclass(frozen=True)
class Linear(Basis):
    """The inputs as they are: φⱼ(x) = xⱼ."""

    intercept: bool = True

    def names(self, inputs: tuple[str, ...], x: Array) -> list[str]:
        return list(inputs)

    def columns(self, x: Array) -> list[Array]:
        return [x]


@dataclass(frozen=True)
class Polynomial(Basis):
    """Every product of inputs up to a total degree (Bishop 1.1, 1.74).

    >>> import numpy as np
    >>> Polynomial(2).names(("a", "b"), np.zeros((1, 2)))
    ['a', 'b', 'a^2', 'a*b', 'b^2']
    """

    degree: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "degree", limits.whole("degree", self.degree, 0, limits.TERMS))

    def products(self, inputs: int) -> Iterator[tuple[int, ...]]:
        for degree in range(1, self.degree + 1):
            yield from combinations_with_replacement(range(inputs), degree)

    def names(self, inputs: tuple[str, ...], x: Array) -> list[str]:
        count = math.comb(len(inputs) + self.degree, self.degree)
        limits.check_terms(count, f"{self} on {counted(len(inputs), 'input')}")
        return [
            "*".join(inputs[i] + (f"^{k}" if k > 1 else "") for i, k in Counter(product).items())
            for product in self.products(len(inputs))
        ]

    def columns(self, x: Array) -> list[Array]:
        made: dict[tuple[int, ...], Array] = {}
        for product in self.products(x.shape[1]):
            last = x[:, product[-1], None]
            made[product] = made[product[:-1]] * last if len(product) > 1 else last
        return list(made.values())

    def _summary(self) -> str:
        return str(self.degree)
