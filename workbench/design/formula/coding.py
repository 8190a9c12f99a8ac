"""How a formula's terms become columns: full-rank coding, contrasts and interactions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.parser.types import Factor, Term
from formulaic.transforms import ContrastsRegistry

from workbench.arrays import Array
from workbench.data import convert
from workbench.design.formula.levels import places
from workbench.design.matrix import Band
from workbench.errors import WorkbenchError, quoted
from workbench.model.expression import Expression, Transform


class Part(NamedTuple):
    """A factor in a term. Reduced, it leaves out what the earlier terms span."""

    factor: str
    reduced: bool

    def kept[T](self, columns: Sequence[T]) -> Sequence[T]:
        return columns[1:] if self.reduced else columns


@dataclass(frozen=True)
class Coding:
    """How a category's levels become columns."""

    factor: str
    contrasts: Any
    levels: tuple[str, ...]
    reduced: bool

    @cached_property
    def _fields(self) -> Sequence[Any]:
        return list(self.contrasts.get_coding_column_names(list(self.levels), self.reduced))

    @property
    def names(self) -> list[str]:
        pattern = self.contrasts.get_factor_format(self.levels, reduced_rank=self.reduced)
        return [pattern.format(name=self.factor, field=field) for field in self._fields]

    @cached_property
    def rows(self) -> Array:
        """Each level's row of values."""
        matrix = self.contrasts.get_coding_matrix(list(self.levels), reduced_rank=self.reduced)
        return np.ascontiguousarray(matrix, dtype=float)

    @property
    def has_indicators(self) -> bool:
        return isinstance(self.contrasts, ContrastsRegistry.treatment) or not self.reduced

    @cached_property
    def _columns(self) -> Array:
        column_of = {level: j for j, level in enumerate(self._fields)}
        return np.array([[column_of.get(level, -1) for level in self.levels]])

    def band(self, codes: Array) -> Band:
        """The indicators of some rows' levels."""
        return Band(codes, np.ones((1, len(codes))), self._columns, len(self._fields))


def options(factor: Expression) -> dict[str, Any]:
    return factor.root.options if isinstance(factor.root, Transform) else {}


@lru_cache
def full_rank_groups(
    factors: tuple[str, ...], products: tuple[tuple[str, ...], ...], spanning: frozenset[str]
) -> list[tuple[Part, ...]]:
    """Ask formulaic, on two stand-in rows, which categories to code without their baseline."""
    alias = {name: f"f{i}" for i, name in enumerate(factors)}
    name_of = {short: name for name, short in alias.items()}
    terms = [
        Term([Factor(alias[name]) for name in term] or [Factor("1", eval_method="literal")])
        for term in products
    ]
    table = pd.DataFrame({alias[n]: ["a", "b"] if n in spanning else [0.0, 1.0] for n in alias})
    matrix = Formula(terms, _ordering="none").get_model_matrix(table, output="numpy")
    return [
        tuple(Part(name_of[part.factor.expr], part.reduced) for part in scoped.factors)
        for term in matrix.model_spec.structure
        for scoped in term.scoped_terms
    ]


def coding(factor: Expression, levels: tuple[str, ...], reduced: bool) -> Coding:
    if reduced and len(levels) < 2:
        raise WorkbenchError(f"`{factor.text}` is {quoted(levels)} in every row. Leave it out.")
    kind, *baseline = options(factor).get("contrasts", ("treatment",))
    chosen = places([convert.label(level) for level in baseline], levels)
    if -1 in chosen:
        raise WorkbenchError(
            f"The baseline of `{factor.text}` must be {quoted(levels, last='or')}."
        )
    contrasts = getattr(ContrastsRegistry, kind)(*(levels[k] for k in chosen))
    return Coding(factor.text, contrasts, levels, reduced)


def interact(a: Array | Band, b: Array | Band) -> Array | Band:
    """Every column of a times every column of b, with a's running fastest."""
    if isinstance(a, Band) or isinstance(b, Band):
        return Band.of(a).times(Band.of(b))
    return np.reshape(b[:, :, None] * a[:, None, :], (len(a), -1))
