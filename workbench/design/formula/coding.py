"""How a formula's terms become columns: full-rank coding, contrasts and interactions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.parser.types import Factor, Term
from formulaic.transforms import ContrastsRegistry

from workbench.arrays import Array
from workbench.data import convert
from workbench.design.formula.levels import places
from workbench.errors import WorkbenchError, quoted
from workbench.model.expression import Expression, Transform
from workbench.model.formula import ParsedFormula


class Part(NamedTuple):
    """A factor in a term. Reduced, it leaves out what the earlier terms span."""

    factor: str
    reduced: bool

    def kept[T](self, columns: Sequence[T]) -> Sequence[T]:
        return columns[1:] if self.reduced else columns


class Coding(NamedTuple):
    """The names of a category's columns, and each level's row of values."""

    names: list[str]
    rows: Array


def options(factor: Expression) -> dict[str, Any]:
    return factor.root.options if isinstance(factor.root, Transform) else {}


def full_rank_groups(parsed: ParsedFormula, spanning: set[str]) -> list[tuple[Part, ...]]:
    """Ask formulaic, on two stand-in rows, which categories to code without their baseline."""
    alias = {name: f"f{i}" for i, name in enumerate(parsed.factors)}
    name_of = {short: name for name, short in alias.items()}
    terms = [
        Term([Factor(alias[name]) for name in term] or [Factor("1", eval_method="literal")])
        for term in parsed.terms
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
    matrix = contrasts.get_coding_matrix(list(levels), reduced_rank=reduced)
    pattern = contrasts.get_factor_format(levels, reduced_rank=reduced)
    names = [pattern.format(name=factor.text, field=field) for field in matrix.columns]
    return Coding(names, np.ascontiguousarray(matrix, dtype=float))


def interact(a: Array, b: Array) -> Array:
    """Every column of a times every column of b, with a's running fastest."""
    return np.reshape(b[:, :, None] * a[:, None, :], (len(a), -1))
