"""Find a polynomial among a formula's terms, however its powers are written."""

import operator
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from workbench.design.encoder import Powers
from workbench.design.formula.factors import States, evaluate
from workbench.model.expression import OUTERMOST, Apply, Expression, Node, Number, Transform


class _Polynomial(NamedTuple):
    base: Node
    factor: Expression
    column_of: dict[int, int]  # by exponent


def longest_polynomial(terms: Sequence[tuple[Expression, range]], states: States) -> Powers | None:
    """`terms` are lone factors with their columns of Φ, whose column 0 is the intercept."""
    found: list[_Polynomial] = []
    for factor, columns in terms:
        base, exponents = _as_powers(factor.root, len(columns))
        if not any(each.base == base for each in found):
            found.append(_Polynomial(base, factor, {0: 0}))
        same = next(each for each in found if each.base == base)
        same.column_of.update(zip(exponents, columns, strict=False))
    if not found:
        return None
    base, factor, column_of = max(found, key=lambda each: len(each.column_of))
    if list(column_of) != list(range(len(column_of))):
        return None  # some powers are missing, or out of order
    return Powers(tuple(column_of.values()), partial(evaluate, base, factor, states=states))


def _as_powers(node: Node, width: int) -> tuple[Node, range]:
    """The base and the exponents of a factor's columns. Most factors are their own first power."""
    match node:
        case Transform(name="poly", options={"raw": True}):
            return node.arg, range(1, width + 1)
        case Transform(name=name) if name in OUTERMOST:
            return node, range(0)
        case Apply(np.positive, (inner,)):
            return _as_powers(inner, width)
        case Apply(operator.pow | np.power, (base, Number(k))) if k >= 1 and k.is_integer():
            return base, range(int(k), int(k) + 1)
    return node, range(1, 2)
