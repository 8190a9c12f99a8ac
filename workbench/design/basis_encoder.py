"""The map from checked columns to (Φ, t) that a basis gives."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workbench import limits
from workbench.arrays import Array
from workbench.basis.base import Basis
from workbench.basis.custom import Custom
from workbench.basis.polynomial import Polynomial
from workbench.data import convert
from workbench.data.checked import CheckedColumns, Schema, in_range
from workbench.data.passes import Passes, columns_of_words
from workbench.data.source import Source
from workbench.design.encoder import Encoder, Powers, Product
from workbench.design.matrix import side_by_side
from workbench.errors import WorkbenchError
from workbench.spelling import INTERCEPT, unique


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

    @property
    def runs_user_code(self) -> bool:
        ours = Basis.__module__.rpartition(".")[0]
        parts = self.basis.parts
        return any(isinstance(p, Custom) or not type(p).__module__.startswith(ours) for p in parts)

    def powers(self) -> Powers | None:
        first = self.basis.parts[0]
        if type(first) is not Polynomial or len(self.inputs) != 1 or not self.basis.intercept:
            return None
        return Powers(tuple(range(first.degree + 1)), self._input)

    def _input(self, checked: CheckedColumns) -> Array:
        return checked.numbers[self.inputs[0]]

    def Phi(self, checked: CheckedColumns) -> Array:
        x = checked.matrix(self.inputs)
        with np.errstate(all="ignore"):
            groups = self.basis.columns(x)
        ones = [1.0] if self.basis.intercept else []
        Phi = side_by_side([*ones, *groups], len(checked))
        if Phi.shape[1] != len(self.terms):
            raise WorkbenchError("A `Custom` function must give the same columns for every row.")
        # Inputs that pass through unchanged have been checked already.
        if not all(group is x for group in groups) and not in_range(Phi):
            for term, values in zip(self.terms, Phi.T, strict=True):
                checked.check(term, values, list(self.inputs))
        return Phi

    def t(self, checked: CheckedColumns) -> Array:
        return checked.numbers[self.target]

    def products(self, checked: CheckedColumns) -> Iterator[Product]:
        x = checked.matrix(self.inputs)
        start = 1 if self.basis.intercept else 0
        inputs = list(x.T)
        for number, part in enumerate(self.basis.parts, start=1):
            for j, product in enumerate(part.products(len(inputs)) or (), start):
                yield j, tuple(inputs[d] for d in product)
            if number < len(self.basis.parts):
                with np.errstate(all="ignore"):
                    start += sum(group.shape[1] for group in part.columns(x[:1]))


def learn_basis(
    basis: Basis, target: str | None, row_column: str | None, source: Source, drop: bool
) -> tuple[BasisEncoder, Passes]:
    """A basis on every column but the target, and the errors or weights."""
    try:
        taken = [] if target is None else [source.find(target)]
    except WorkbenchError as error:
        raise WorkbenchError(f"{error} Name the target with `Spec(..., target=...)`.") from None
    taken += [source.find(row_column)] if row_column and source.has(row_column) else []
    inputs = tuple(name for name in source.columns if name not in taken)
    limits.check_terms(max(len(inputs), 1), "This table")
    schema = (
        Schema(inputs) if target is None else Schema((*inputs, target)).with_positive(row_column)
    )
    rows = Passes(source, schema, drop)
    try:
        x = rows.first()[:1000].matrix(inputs)
    except WorkbenchError:
        _check_no_words(source, inputs)
        raise
    with np.errstate(all="ignore"):
        names = basis.names(inputs, x)
    terms = unique([INTERCEPT, *names] if basis.intercept else names)
    limits.check_terms(len(terms), str(basis))
    return BasisEncoder(basis, inputs, target or "", terms), rows


def _check_no_words(source: Source, inputs: tuple[str, ...]) -> None:
    for name, cell in columns_of_words(source, inputs).items():
        if convert.DATE.match(cell):
            raise convert.dates_refusal(name) from None
        raise WorkbenchError(
            f"A basis takes every column but the target as a number, and `{name}` holds text. "
            "Leave that column out, or use a formula, which takes categories."
        ) from None
