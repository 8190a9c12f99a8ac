"""The map from checked rows to (Φ, t)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

from workbench.arrays import Array
from workbench.data.checked import CheckedColumns, Schema
from workbench.design.matrix import Band, Matrix

# Column j of Φ, and the arrays whose exact product it is.
type Product = tuple[int, tuple[Array, ...]]


class Powers(NamedTuple):
    """The columns of Φ that are x⁰, x¹, x², … of one variable, and how to get that variable."""

    columns: tuple[int, ...]
    x: Callable[[CheckedColumns], Array]


class Encoder(ABC):
    """A model with all that it learnt from the training rows, so that a prediction repeats it."""

    @property
    @abstractmethod
    def schema(self) -> Schema:
        """The columns that Φ and t are made from."""

    terms: tuple[str, ...]
    inputs: tuple[str, ...]
    target: str
    # The levels of a group term.
    groups: tuple[str, ...] = ()

    @property
    def common(self) -> "Encoder":
        """That of the terms that all groups share, which come first."""
        return self

    def group_band(self, checked: CheckedColumns) -> Band | None:
        """The columns of a group term. A level that was never seen has the last code."""
        return None

    @property
    def learnt(self) -> str:
        """As JSON, what the terms took from the rows and their names do not show; or nothing."""
        return ""

    def repeating(self, learnt: str) -> "Encoder":
        """With the `learnt` of other rows, for the factors that both have."""
        return self

    def check_repeatable(self) -> None:
        """Refuse terms whose meaning other rows would change, though their names stay."""
        return

    @property
    def is_banded(self) -> bool:
        """Whether `matrix` leaves out the zeros."""
        return False

    @property
    def row_size(self) -> int:
        """How many values `matrix` holds for a row."""
        return len(self.terms)

    @property
    def runs_user_code(self) -> bool:
        """If so, it may not be safe on several threads."""
        return False

    @property
    def positional(self) -> tuple[str, ...] | None:
        """What the columns of a bare array are, where their order is beyond doubt."""
        return self.inputs if len(self.inputs) < 2 else None

    @abstractmethod
    def Phi(self, checked: CheckedColumns) -> Array:
        """The design matrix (Bishop 3.16)."""

    def matrix(self, checked: CheckedColumns) -> Matrix:
        """Φ in the form that is quickest to multiply."""
        return self.Phi(checked)

    def powers(self) -> Powers | None:
        """The model's longest polynomial in one variable, if it has one."""
        return None

    @abstractmethod
    def t(self, checked: CheckedColumns) -> Array:
        """The targets."""

    @abstractmethod
    def products(self, checked: CheckedColumns) -> Iterator[Product]:
        """The columns that are powers or products, whose rounding the solver can undo."""
