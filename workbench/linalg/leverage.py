"""‖φB‖² for many rows φ: the variance of wᵀφ, where B is a root of the covariance of w."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.arrays import Array
from workbench.design.matrix import Banded, Matrix

# Where the terms of φᵀSφ exceed it by more than this, they leave it under ten digits.
_CANCELLATION = 1e6
# Values of ΦB that are held at a time.
_HELD_VALUES = 1 << 20


@dataclass(frozen=True)
class Leverage:
    B: Array

    def __call__(self, Phi: Matrix) -> Array:
        if not isinstance(Phi, Banded) or len(Phi) < len(self.B):  # S costs more than M rows
            return self._by_product(Phi)
        values, columns = (np.ascontiguousarray(part.T) for part in Phi.entries())
        found = np.zeros(len(Phi))
        for u, rows in zip(values, columns * len(self.B), strict=True):
            found += u * np.einsum("kn,kn->n", self._S.take(rows + columns), values)
        terms = np.einsum("kn,kn->n", np.abs(values), np.sqrt(self._S.diagonal()).take(columns))
        (lost,) = np.nonzero(terms**2 > _CANCELLATION * found)
        found[lost] = self._by_product(Phi[lost])
        return found

    @cached_property
    def _S(self) -> Array:
        return np.asarray(self.B @ self.B.T)

    def products(self, Phi: Matrix) -> Iterator[Array]:
        """ΦB, some rows at a time."""
        size = _HELD_VALUES // len(self.B)
        return (Phi[start : start + size] @ self._by_rows for start in range(0, len(Phi), size))

    def _by_product(self, Phi: Matrix) -> Array:
        parts = (np.einsum("ij,ij->i", part, part) for part in self.products(Phi))
        return np.concatenate([np.empty(0), *parts])

    @cached_property
    def _by_rows(self) -> Array:
        """A sparse product would copy it into this order each time."""
        return np.ascontiguousarray(self.B)
