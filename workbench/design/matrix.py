"""Rows of Φ: an array, or bands without the zeros of a category or a spline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workbench.arrays import Array


@dataclass(frozen=True)
class Band:
    """Row n has `values[a, n]` in column `columns[a, codes[n]]`. Column −1 is nowhere."""

    codes: Array
    values: Array
    columns: Array
    width: int

    @classmethod
    def of(cls, part: "Array | Band") -> "Band":
        """Dense columns are a band with one code."""
        if isinstance(part, Band):
            return part
        n, width = part.shape
        return cls(np.zeros(n, dtype=int), part.T, np.arange(width)[:, None], width)

    def times(self, other: "Band") -> "Band":
        """Every column of this times every column of the other, with this one's running fastest."""
        ours = self.columns[None, :, None, :]
        theirs = other.columns[:, None, :, None]
        columns = np.where((ours < 0) | (theirs < 0), -1, ours + self.width * theirs)
        slots = len(self.values) * len(other.values)
        return Band(
            self.codes + self.columns.shape[1] * other.codes,
            (other.values[:, None] * self.values).reshape(slots, -1),
            columns.reshape(slots, -1),
            self.width * other.width,
        )

    def starting_at(self, start: int) -> "Band":
        return replace(self, columns=np.where(self.columns < 0, -1, self.columns + start))


@dataclass(frozen=True)
class Banded:
    """Dense columns and bands. It multiplies and slices as the array that it stands for does."""

    dense: Array
    dense_at: Array
    bands: tuple[Band, ...]
    width: int

    @classmethod
    def of(cls, groups: Sequence[Array | Band | float], rows: int) -> "Banded":
        """Groups of columns, side by side."""
        dense: list[Array | float] = [np.empty((rows, 0))]
        dense_at: list[int] = []
        bands = []
        start = 0
        for group in groups:
            if isinstance(group, Band):
                bands.append(group.starting_at(start))
                start += group.width
            else:
                width = group.shape[1] if isinstance(group, np.ndarray) else 1
                dense.append(group)
                dense_at += range(start, start + width)
                start += width
        return cls(side_by_side(dense, rows), np.array(dense_at, dtype=int), tuple(bands), start)

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: Any) -> "Banded":
        bands = (replace(b, codes=b.codes[rows], values=b.values[:, rows]) for b in self.bands)
        return replace(self, dense=self.dense[rows], bands=tuple(bands))

    def __matmul__(self, V: Array) -> Array:
        if V.ndim > 1:
            return np.asarray(self.compressed() @ V)
        y = self.dense @ V[self.dense_at]
        for values, weights in self.beside(V):
            y += values * weights
        return np.asarray(y)

    def scaled(self, factor: Array) -> "Banded":
        """Each row times its factor."""
        bands = (replace(band, values=band.values * factor) for band in self.bands)
        return replace(self, dense=self.dense * factor[:, None], bands=tuple(bands))

    def with_band(self, band: Band) -> "Banded":
        bands = (*self.bands, band.starting_at(self.width))
        return replace(self, bands=bands, width=self.width + band.width)

    def beside(self, w: Array) -> Iterator[tuple[Array, Array]]:
        """The bands' values, each with the weights that multiply them."""
        padded = np.append(w, 0.0)
        for band in self.bands:
            for values, columns in zip(band.values, band.columns, strict=True):
                yield values, padded[columns].take(band.codes)

    def transposed_times(self, r: Array) -> Array:
        """Φᵀr."""
        found = np.zeros(self.width + 1)
        found[self.dense_at] = r @ self.dense
        for band in self.bands:
            for values, columns in zip(band.values, band.columns, strict=True):
                found[columns] += np.bincount(band.codes, values * r, len(columns))
        return found[:-1]

    def entries(self) -> tuple[Array, Array]:
        """Each row's values, and their columns. What belongs nowhere is a zero in column 0."""
        dense_at = np.broadcast_to(self.dense_at, self.dense.shape)
        columns = np.hstack([dense_at, *(b.columns.T.take(b.codes, axis=0) for b in self.bands)])
        values = np.hstack([self.dense, *(b.values.T for b in self.bands)])
        return np.where(columns < 0, 0.0, values), np.maximum(columns, 0)

    def compressed(self) -> Any:
        """As SciPy's sparse matrix."""
        from scipy.sparse import csr_matrix  # slow to import, and `mle` does without

        values, columns = self.entries()
        starts = np.arange(len(self) + 1) * values.shape[1]
        return csr_matrix((values.ravel(), columns.ravel(), starts), (len(self), self.width))


type Matrix = Array | Banded


def side_by_side(groups: Sequence[Array | float], rows: int) -> Array:
    """Groups of columns as one matrix, laid out like the widest so that copying is quick."""
    widths = [group.shape[1] if isinstance(group, np.ndarray) else 1 for group in groups]
    widest = groups[widths.index(max(widths))]
    by_rows = max(widths) > 1 and np.asarray(widest).flags.c_contiguous
    matrix = np.empty((rows, sum(widths)), order="C" if by_rows else "F")
    start = 0
    for group, width in zip(groups, widths, strict=True):
        matrix[:, start : start + width] = group
        start += width
    return matrix
