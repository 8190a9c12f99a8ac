"""The map from checked rows to (Φ, t) that a formula gives.

formulaic decides which factors each term multiplies and how categories are coded, so the terms
are its own. The columns are multiplied here, which is many times quicker block by block.
"""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from itertools import accumulate, pairwise, product
from typing import Any

import numpy as np

from workbench import limits
from workbench.arrays import Array
from workbench.data.checked import CheckedColumns, Schema, in_range
from workbench.design.encoder import Encoder, Powers, Product
from workbench.design.formula import factors, learning, splines
from workbench.design.formula.coding import (
    Coding,
    Part,
    coding,
    full_rank_groups,
    interact,
    options,
)
from workbench.design.formula.levels import recoded
from workbench.design.formula.powers import longest_polynomial
from workbench.design.matrix import Band, Banded, Matrix, side_by_side
from workbench.errors import WorkbenchError, quoted
from workbench.model.expression import Column, Expression, Transform, walk
from workbench.model.formula import ParsedFormula, parse_formula
from workbench.spelling import INTERCEPT, unique

# BLAS is quicker than a band on fewer columns than this, or on fewer for each value of the band.
LEAST_BAND = 16
_SPARSITY = 4


@dataclass(frozen=True)
class FormulaEncoder(Encoder):
    formula: str
    available: tuple[str, ...]  # what `.` stands for
    default_target: str
    words: tuple[str, ...]  # the columns that hold text
    states: dict[str, dict[str, Any]]
    levels: dict[str, tuple[str, ...]]
    fields: dict[str, tuple[str, ...]]  # the columns of each factor that has several

    @cached_property
    def parsed(self) -> ParsedFormula:
        return parse_formula(self.formula, self.available)

    @cached_property
    def response(self) -> Expression:
        return response_of(self.parsed, self.default_target)

    @property
    def target(self) -> str:  # type: ignore[override]
        return self.response.text

    @cached_property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(dict.fromkeys(c for f in self.parsed.factors.values() for c in f.columns()))

    @cached_property
    def schema(self) -> Schema:
        return schema_of([*self.parsed.factors.values(), self.response], self.words)

    @cached_property
    def terms(self) -> tuple[str, ...]:  # type: ignore[override]
        limits.check_terms(sum(self._widths), "With these levels, the formula")
        return unique(
            ":".join(reversed(names)) or INTERCEPT
            for group in self._groups
            for names in product(*map(self._names, reversed(group)))
        )

    @property
    def is_banded(self) -> bool:
        return any(self._banded)

    @cached_property
    def row_size(self) -> int:
        return int(np.where(self._banded, self._filled, self._widths).sum())

    def Phi(self, checked: CheckedColumns) -> Array:
        groups: Any = self._columns(checked, [False] * len(self._groups))
        Phi = side_by_side(groups, len(checked))
        if any(len(group) > 1 for group in self._groups) and not in_range(Phi):
            for term, column in zip(self.terms, Phi.T, strict=True):
                checked.check(term, column, list(self.inputs))
        return Phi

    def matrix(self, checked: CheckedColumns) -> Matrix:
        if not self.is_banded:
            return self.Phi(checked)
        Phi = Banded.of(self._columns(checked, self._banded), len(checked))
        if not all(map(in_range, [Phi.dense, *(band.values for band in Phi.bands)])):
            self.Phi(checked)  # which names the term and the row
        return Phi

    def _columns(self, checked: CheckedColumns, banded: list[bool]) -> list[Array | Band | float]:
        @cache
        def values(part: Part, in_band: bool) -> Array | Band:
            is_band = in_band and self._slots[part] < self._width(part)
            return self._band(part, checked) if is_band else self._values(part, checked)

        with np.errstate(all="ignore"):
            return [
                reduce(interact, [values(part, in_band) for part in group]) if group else 1.0
                for group, in_band in zip(self._groups, banded, strict=True)
            ]

    @cached_property
    def _banded(self) -> list[bool]:
        """Which groups are worth keeping as bands."""
        sizes = zip(self._widths, self._filled, strict=True)
        return [width >= max(LEAST_BAND, _SPARSITY * filled) for width, filled in sizes]

    @cached_property
    def _filled(self) -> list[int]:
        """The most values that are not zero in a row of each group."""
        return [math.prod(self._slots[part] for part in group) for group in self._groups]

    @cached_property
    def _slots(self) -> dict[Part, int]:
        """The same for each part."""
        found = {part: self._width(part) for group in self._groups for part in group}
        for part, width in found.items():
            root = self.parsed.factors[part.factor].root
            if part.factor in self.levels:
                found[part] = 1 if self._codings[part].has_indicators else width
            elif isinstance(root, Transform) and splines.has_band(root, self.states[root.key]):
                found[part] = min(splines.degree_of(root) + 1, width)
        return found

    def _band(self, part: Part, checked: CheckedColumns) -> Band:
        factor = self.parsed.factors[part.factor]
        if part.factor in self.levels:
            return self._codings[part].band(self._codes(factor, checked))
        root = factor.root
        assert isinstance(root, Transform)
        x = factors.evaluate(root.arg, factor, checked, self.states)
        state = self.states[root.key]
        if not splines.is_within(x, state):  # formulaic says whether that is allowed
            self._values(part, checked[(x < state["lower_bound"]) | (x > state["upper_bound"])])
        return splines.band(root, x, state, self._width(part))

    @cached_property
    def learnt(self) -> str:
        return json.dumps([self.states, self.levels]) if self.states or self.levels else ""

    def repeating(self, learnt: str) -> "FormulaEncoder":
        states, levels = json.loads(learnt)
        return replace(
            self,
            states={key: states.get(key, own) for key, own in self.states.items()},
            levels={key: tuple(levels.get(key, own)) for key, own in self.levels.items()},
        )

    def check_repeatable(self) -> None:
        for part in self._codings:
            if part.reduced and "levels" not in options(self.parsed.factors[part.factor]):
                raise WorkbenchError(
                    f"On other rows `{part.factor}` may have another baseline, and its weights "
                    f"would mean something else. List its levels, as in `C(g, levels=[...])`."
                )
        for factor in self.parsed.factors.values():
            for node in walk(factor.root):
                if isinstance(node, Transform) and (instead := learning.stated_form(node)):
                    raise WorkbenchError(
                        f"`{node.key}` learns from the rows, so on other rows its weights would "
                        f"mean something else. Write {instead}."
                    )

    def powers(self) -> Powers | None:
        if self._groups[0]:
            return None  # there is no intercept
        alone = [
            (self.parsed.factors[group[0].factor], span)
            for group, span in self._spans
            if len(group) == 1 and group[0].factor not in self.levels
        ]
        return longest_polynomial(alone, self.states)

    def t(self, checked: CheckedColumns) -> Array:
        return np.asarray(factors.evaluate(self.response.root, self.response, checked, self.states))

    def products(self, checked: CheckedColumns) -> Iterator[Product]:
        for group, span in self._spans:
            used = [self.parsed.factors[part.factor] for part in group]
            root = used[0].root if len(used) == 1 else None
            if isinstance(root, Transform) and root.options.get("raw"):
                x = factors.evaluate(root.arg, used[0], checked, self.states)
                yield from ((j, (x,) * power) for power, j in enumerate(span, start=1))
            elif not any(f.text in self.levels or f.text in self.fields for f in used):
                arrays = (factors.multiplicands(f.root, f, checked, self.states) for f in used)
                yield span.start, tuple(array for some in arrays for array in some)

    @cached_property
    def _groups(self) -> list[tuple[Part, ...]]:
        """The products of factors that make up Φ, in order. The intercept is the empty product."""
        spanning = {
            name
            for name, factor in self.parsed.factors.items()
            if name in self.levels or options(factor).get("include_intercept")
        }
        if not spanning:
            return [tuple(Part(name, False) for name in term) for term in self.parsed.terms]
        if any(len(spanning & set(t)) > limits.CATEGORIES_IN_A_TERM for t in self.parsed.terms):
            raise WorkbenchError(
                f"A term joins more than the limit of {limits.CATEGORIES_IN_A_TERM} categories. "
                "Combine them into one column."
            )
        return full_rank_groups(
            tuple(self.parsed.factors), tuple(self.parsed.terms), frozenset(spanning)
        )

    @cached_property
    def _widths(self) -> list[int]:
        return [math.prod(map(self._width, group)) for group in self._groups]

    @cached_property
    def _spans(self) -> list[tuple[tuple[Part, ...], range]]:
        """Each group, with its columns of Φ."""
        bounds = pairwise(accumulate(self._widths, initial=0))
        return [(group, range(*ends)) for group, ends in zip(self._groups, bounds, strict=True)]

    def _width(self, part: Part) -> int:
        columns = self.levels.get(part.factor) or self.fields.get(part.factor, (part.factor,))
        return len(part.kept(columns))

    def _names(self, part: Part) -> list[str]:
        if part.factor in self.levels:
            return self._codings[part].names
        if part.factor in self.fields:
            return [f"{part.factor}[{name}]" for name in part.kept(self.fields[part.factor])]
        return [part.factor]

    @cached_property
    def _codings(self) -> dict[Part, Coding]:
        return {
            part: coding(self.parsed.factors[part.factor], self.levels[part.factor], part.reduced)
            for part in {part for group in self._groups for part in group}
            if part.factor in self.levels
        }

    def _values(self, part: Part, checked: CheckedColumns) -> Array:
        factor = self.parsed.factors[part.factor]
        if part.factor in self.levels:
            return self._codings[part].rows.take(self._codes(factor, checked), axis=0)
        values = factors.evaluate(factor.root, factor, checked, self.states)
        several = part.kept(list(values.values())) if isinstance(values, dict) else None
        return values[:, None] if several is None else np.array(several).T

    def _codes(self, factor: Expression, checked: CheckedColumns) -> Array:
        labels = factors.categories(factor, checked, self.states)
        known = self.levels[factor.text]
        codes = recoded(labels, known, unknown=-1)
        if (unknown := np.flatnonzero(codes < 0)).size:
            raise WorkbenchError(
                f"`{factor.text}` is `{labels.levels[labels.codes[unknown[0]]]}` at "
                f"{checked.origin.where(checked.rows[unknown[:1]])}, a level that has no weight. "
                f"Use one of the known levels: {quoted(known, most=12)}."
            )
        return codes


def response_of(parsed: ParsedFormula, target: str) -> Expression:
    response = parsed.target or Expression(target, Column(target))
    if response.makes_several:
        raise WorkbenchError(f"The target must be one numeric column, not `{response.text}`.")
    return response


def schema_of(
    expressions: list[Expression], words: tuple[str, ...], ends_in_target: bool = True
) -> Schema:
    numbers = []
    labels = []
    for number, factor in enumerate(expressions, start=1):
        node = factor.inner
        is_target = ends_in_target and number == len(expressions)
        if factors.is_categorical(factor, words) and isinstance(node, Column) and not is_target:
            labels.append(node.name)
        else:
            numbers += factor.columns()
    return Schema(tuple(dict.fromkeys(numbers)), tuple(dict.fromkeys(labels)))
