"""The map from checked rows to (Φ, t), and the one that a basis gives."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from workbench import limits
from workbench.arrays import Array
from workbench.data import columns
from workbench.data.frame import Frame, Schema, in_range
from workbench.data.rows import Rows
from workbench.data.source import Source
from workbench.errors import WorkbenchError
from workbench.model.basis.base import Basis
from workbench.spelling import INTERCEPT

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
    def Phi(self, frame: Frame) -> Array:
        """The design matrix (Bishop 3.16)."""

    @abstractmethod
    def t(self, frame: Frame) -> Array:
        """The targets."""

    @abstractmethod
    def products(self, frame: Frame) -> Iterator[Product]:
        """The columns that are powers or products, whose rounding the solver can undo."""


@dataclass(frozen=True)
class BasisEncoder(Encoder):
    basis: Basis
    inputs: tuple[str, ...]
    target: str
    terms: tuple[str, ...]

    @property
    def schema(self) -> Schema:
        return Schema((*self.inputs, self.target))

    @property
    def positional(self) -> tuple[str, ...]:
        return self.inputs

    def Phi(self, frame: Frame) -> Array:
        x = frame.matrix(self.inputs)
        with np.errstate(all="ignore"):
            groups = self.basis.columns(x)
        Phi = side_by_side([1.0] * self.basis.intercept + groups, len(frame))
        if Phi.shape[1] != len(self.terms):
            raise WorkbenchError("A `Custom` function must give the same columns for every row.")
        # Inputs that pass through unchanged have been checked already.
        if not all(group is x for group in groups) and not in_range(Phi):
            for term, values in zip(self.terms, Phi.T, strict=True):
                frame.check(term, values, list(self.inputs))
        return Phi

    def t(self, frame: Frame) -> Array:
        return frame.numbers[self.target]

    def products(self, frame: Frame) -> Iterator[Product]:
        x, start = frame.matrix(self.inputs), int(self.basis.intercept)
        inputs = list(x.T)
        for number, part in enumerate(self.basis.parts, start=1):
            for j, product in enumerate(part.products(len(inputs)) or (), start):
                yield j, tuple(inputs[d] for d in product)
            if number < len(self.basis.parts):
                with np.errstate(all="ignore"):
                    start += sum(group.shape[1] for group in part.columns(x[:1]))


def learn_basis(
    basis: Basis, target: str | None, source: Source, drop: bool
) -> tuple[BasisEncoder, Rows]:
    """A basis on every column but the target."""
    try:
        taken = None if target is None else source.find(target)
    except WorkbenchError as error:
        raise WorkbenchError(f"{error} Name the target with `Spec(..., target=...)`.") from None
    inputs = tuple(name for name in source.columns if name != taken)
    limits.check_terms(max(len(inputs), 1), "This table")
    rows = Rows(source, Schema(inputs if target is None else (*inputs, target)), drop)
    try:
        x = rows.first()[:1000].matrix(inputs)
    except WorkbenchError:
        _check_no_words(source, inputs)
        raise
    with np.errstate(all="ignore"):
        terms = unique([INTERCEPT] * basis.intercept + basis.names(inputs, x))
    limits.check_terms(len(terms), str(basis))
    return BasisEncoder(basis, inputs, target or "", terms), rows


def _check_no_words(source: Source, inputs: tuple[str, ...]) -> None:
    if chunk := source.first(inputs):
        for name in inputs:
            if not columns.holds_numbers(name, chunk):
                if columns.DATE.match(str(chunk.columns[name][0]).strip()):
                    raise columns.dates_refusal(name) from None
                raise WorkbenchError(
                    f"A basis takes every column but the target as a number, and `{name}` holds "
                    "text. Leave that column out, or use a formula, which takes categories."
                ) from None


def side_by_side(groups: list[Array | float] | list[Array], rows: int) -> Array:
    """Groups of columns as one matrix, laid out like the widest so that copying is quick."""
    widths = [group.shape[1] if isinstance(group, np.ndarray) else 1 for group in groups]
    widest = groups[widths.index(max(widths))]
    by_rows = max(widths) > 1 and np.asarray(widest).flags.c_contiguous
    matrix, start = np.empty((rows, sum(widths)), order="C" if by_rows else "F"), 0
    for group, width in zip(groups, widths, strict=True):
        matrix[:, start : start + width] = group
        start += width
    return matrix


def unique(names: Iterable[str]) -> tuple[str, ...]:
    """The names, with a number after each repeat."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return tuple(result)
