"""Reduce the rows of a model with a group term, in one pass that costs O(N) at any size of it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.arrays import Array
from workbench.design.blocks import Block, Design
from workbench.linalg.arrowhead import Arrowhead
from workbench.linalg.sums import triangle_of

# Where less than this share of a column varies within the groups, its means are taken again.
_NEARLY_CONSTANT = 1e-3


class _Levels(NamedTuple):
    """For each level Σz², and the slopes of [X t] on z; and the factor of what those leave."""

    squares: Array
    means: Array
    triangle: Array


def solve(design: Design) -> Arrowhead:
    squares, means, triangle = design.reduce("Summing by level", _of_block, _merge)
    lengths = np.sqrt(squares)
    square = np.pad(triangle, [(0, triangle.shape[1] - len(triangle)), (0, 0)])
    return Arrowhead.of(lengths, lengths[:, None] * means, square, design.rows.counts().n)


def _of_block(block: Block) -> _Levels:
    band = block.encoder.group_band(block.checked)
    assert band is not None
    codes = band.codes
    z = band.values[0] if block.factor is None else band.values[0] * block.factor
    columns = np.vstack([replace(block, encoder=block.encoder.common).Phi.T, block.t])
    squares = np.bincount(codes, z * z, band.width)
    divisors = np.where(squares > 0, squares, 1)

    def take_means(column: Array) -> Array:
        means = np.bincount(codes, z * column, band.width) / divisors
        column -= z * means.take(codes)
        return np.asarray(means)

    means = np.empty((band.width, len(columns)))
    for j, column in enumerate(columns):
        means[:, j] = take_means(column)
        if 0 < column @ column < _NEARLY_CONSTANT**2 * (squares @ means[:, j] ** 2):
            means[:, j] += take_means(column)
    return _Levels(squares, means, triangle_of(columns.T))


def _merge(a: _Levels, b: _Levels) -> _Levels:
    """The pairwise update of Chan, Golub and LeVeque, on factors."""
    squares = a.squares + b.squares
    share = (b.squares / np.where(squares > 0, squares, 1))[:, None]
    gaps = b.means - a.means
    apart = np.sqrt(a.squares[:, None] * share) * gaps
    triangle = triangle_of(np.vstack([a.triangle, b.triangle, apart]))
    return _Levels(squares, a.means + share * gaps, triangle)
