"""Sums of products where Φ has bands. They go by level, so they cost O(N) at any number of those.

Below, D holds Φ's dense columns and then some more, such as t, and G is the square of all these.
"""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from workbench.arrays import Array
from workbench.design.matrix import Band, Banded
from workbench.linalg import compensated


class Arithmetic(NamedTuple):
    """With twice the digits, D and every result have a first axis for their two parts."""

    by_level: Callable[[Array, Array, Array, int], Array]  # Σ u·v for each of so many codes
    square: Callable[[Array], Array]  # DᵀD
    add: Callable[[Array, Array], Array]


PLAIN = Arithmetic(
    lambda codes, u, v, size: np.bincount(codes, u * v, size), lambda D: np.dot(D.T, D), np.add
)
EXACT = Arithmetic(
    compensated.sums_by_level,
    lambda D: np.array(compensated.SlicedMatrix(*D).transposed_times(*D)),
    lambda a, b: np.array(compensated.add((a[0], a[1]), (b[0], b[1]))),
)


class Entries(NamedTuple):
    """Values to add to G at these rows and columns, and if `mirrored` at their transposes too."""

    rows: Array
    columns: Array
    values: Array
    mirrored: bool = True


def entries(Phi: Banded, D: Array, exact: bool) -> list[Entries]:
    """A block's part of G. Every block gives the same places, in the same order."""
    arithmetic = EXACT if exact else PLAIN
    at = np.append(Phi.dense_at, Phi.width + np.arange(D.shape[-1] - len(Phi.dense_at)))
    found = [Entries(at[:, None], at, arithmetic.square(D), mirrored=False)]
    for band in Phi.bands:
        found += _within(band, D, at, arithmetic)
    for first, second in combinations(Phi.bands, 2):
        found += _between(first, second, arithmetic)
    return found


def _within(band: Band, D: Array, at: Array, arithmetic: Arithmetic) -> Iterator[Entries]:
    size = band.columns.shape[1]
    for a, (u, rows) in enumerate(zip(band.values, band.columns, strict=True)):
        for c in range(a + 1):
            total = arithmetic.by_level(band.codes, u, band.values[c], size)
            yield Entries(rows, band.columns[c], total, mirrored=c < a)
        for j in range(len(at)):
            yield Entries(rows, at[[j]], arithmetic.by_level(band.codes, u, D[..., j], size))


def _between(first: Band, second: Band, arithmetic: Arithmetic) -> Iterator[Entries]:
    shape = first.columns.shape[1], second.columns.shape[1]
    codes = first.codes * shape[1] + second.codes
    for u, rows in zip(first.values, first.columns, strict=True):
        for v, columns in zip(second.values, second.columns, strict=True):
            total = arithmetic.by_level(codes, u, v, shape[0] * shape[1])
            yield Entries(rows[:, None], columns, total.reshape(*total.shape[:-1], *shape))


def merge(left: list[Entries], right: list[Entries], exact: bool) -> list[Entries]:
    add = (EXACT if exact else PLAIN).add
    return [a._replace(values=add(a.values, b.values)) for a, b in zip(left, right, strict=True)]


def assemble(found: list[Entries], size: int, exact: bool) -> Array:
    """G, from the merged entries."""
    add = (EXACT if exact else PLAIN).add
    # Column −1 is nowhere, so it gets a spare row and column.
    G = np.zeros((2, size + 1, size + 1) if exact else (size + 1, size + 1))
    for rows, columns, values, mirrored in found:
        G[..., rows, columns] = add(G[..., rows, columns], values)
        if mirrored:
            G[..., columns, rows] = add(G[..., columns, rows], values)
    return G[..., :-1, :-1]
