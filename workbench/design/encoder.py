"""The map from checked rows to (Φ, t)."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from workbench.arrays import Array
from workbench.data.checked import CheckedColumns, Schema

# Column j of Φ, and the arrays whose exact product it is.
type Product = tuple[int, tuple[Array, ...]]


class Encoder(ABC):
    """A model with all that it learnt from the training rows, so that a prediction repeats it."""

    @property
    @abstractmethod
    def schema(self) -> Schema:
        """The columns that Φ and t are made from."""

    terms: tuple[str, ...]
    inputs: tuple[str, ...]
    target: str

    @property
    def positional(self) -> tuple[str, ...] | None:
        """What the columns of a bare array are, where their order is beyond doubt."""
        return self.inputs if len(self.inputs) < 2 else None

    @abstractmethod
    def Phi(self, checked: CheckedColumns) -> Array:
        """The design matrix (Bishop 3.16)."""

    @abstractmethod
    def t(self, checked: CheckedColumns) -> Array:
        """The targets."""

    @abstractmethod
    def products(self, checked: CheckedColumns) -> Iterator[Product]:
        """The columns that are powers or products, whose rounding the solver can undo."""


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
