"""A formula's encoder, with the columns of its group term after the others."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.arrays import Array
from workbench.data.checked import CheckedColumns, Schema
from workbench.design.encoder import Encoder, Product
from workbench.design.formula import factors
from workbench.design.formula.encoder import FormulaEncoder
from workbench.design.formula.levels import check_groups_new, recoded
from workbench.design.matrix import Band, Banded
from workbench.model.groups import Group


@dataclass(frozen=True)
class GroupedEncoder(Encoder):
    shared: FormulaEncoder
    groups: tuple[str, ...]
    is_banded = True

    @property
    def common(self) -> FormulaEncoder:
        return self.shared

    @property
    def group(self) -> Group:
        assert self.shared.parsed.group
        return self.shared.parsed.group

    @cached_property
    def terms(self) -> tuple[str, ...]:  # type: ignore[override]
        name = self.group.name
        return (*self.shared.terms, *(f"{name}[{level}]" for level in self.groups))

    @cached_property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(dict.fromkeys([*self.shared.inputs, *self.group.columns()]))

    @property
    def target(self) -> str:  # type: ignore[override]
        return self.shared.target

    @property
    def schema(self) -> Schema:
        return with_group(self.shared.schema, self.group)

    @property
    def row_size(self) -> int:
        return len(self.shared.terms) + 1

    @property
    def learnt(self) -> str:
        return self.shared.learnt

    def repeating(self, learnt: str) -> "GroupedEncoder":
        return replace(self, shared=self.shared.repeating(learnt))

    def group_band(self, checked: CheckedColumns) -> Band:
        count = len(self.groups)
        labels = checked.labels[self.group.column]
        codes = recoded(labels, self.groups, unknown=count)
        if np.any(codes == count):
            check_groups_new(self.group.column, labels.levels, self.groups)
        columns = np.append(np.arange(count), -1)
        return Band(codes, self._slope(checked)[None], columns[None], count)

    def _slope(self, checked: CheckedColumns) -> Array:
        if (slope := self.group.slope) is None:
            return np.ones(len(checked))
        return np.asarray(factors.evaluate(slope.root, slope, checked, self.shared.states))

    def matrix(self, checked: CheckedColumns) -> Banded:
        Phi = self.shared.matrix(checked)
        banded = Phi if isinstance(Phi, Banded) else Banded.of([Phi], len(checked))
        return banded.with_band(self.group_band(checked))

    def Phi(self, checked: CheckedColumns) -> Array:
        band = self.group_band(checked)
        first = len(self.shared.terms)
        Phi = np.zeros((len(checked), len(self.terms) + 1))
        Phi[:, :first] = self.shared.Phi(checked)
        Phi[np.arange(len(checked)), first + band.codes] = band.values[0]
        return Phi[:, :-1]

    def t(self, checked: CheckedColumns) -> Array:
        return self.shared.t(checked)

    def products(self, checked: CheckedColumns) -> Iterator[Product]:
        return self.shared.products(checked)


def with_group(schema: Schema, group: Group | None) -> Schema:
    """The columns of the other terms, and those of the group term."""
    if group is None:
        return schema
    *numbers, column = group.columns()
    return Schema(
        tuple(dict.fromkeys([*schema.numbers, *numbers])),
        tuple(dict.fromkeys([*schema.labels, column])),
    )
