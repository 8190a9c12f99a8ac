"""Evaluate the factors of a formula on checked rows, given what their transforms learnt."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from formulaic.transforms import TRANSFORMS as FORMULAIC

from workbench.arrays import Array
from workbench.data.checked import CheckedColumns
from workbench.data.convert import Labels, label
from workbench.errors import WorkbenchError
from workbench.model.expression import Apply, Column, Expression, Node, Number, Transform

type States = Mapping[str, dict[str, Any]]


def evaluate(node: Node, factor: Expression, checked: CheckedColumns, states: States) -> Any:
    """A node's values: one column, or several by name."""
    values: Any
    match node:
        case Number(value):
            return np.float64(value)
        case Column(name):
            return checked.numbers[name]
        case Apply(function, args):
            with np.errstate(all="ignore"):
                operands = [evaluate(arg, factor, checked, states) for arg in args]
                values = function(
                    *(_as_written(*operands) if function in _COMPARISONS else operands)
                )
            values = np.asarray(values, dtype=float)
        case Transform():
            x = np.broadcast_to(evaluate(node.arg, factor, checked, states), len(checked))
            state = dict(states[node.key])
            if state.get("constraints") is not None:
                state["constraints"] = np.array(state["constraints"])
            values = transform(node, x, state)
    for column in values.values() if isinstance(values, dict) else [values]:
        checked.check(factor.text, np.broadcast_to(column, len(checked)), factor.columns())
    return values


def _as_written(a: Any, b: Any) -> tuple[Any, Any]:
    """0.2 in a column of float32 is 0.200000003 here, but it is not above the 0.2 of a formula."""

    def beside(values: Any, other: Any) -> Any:
        is_fraction = np.ndim(other) == 0 and other % 1 and abs(other) > np.finfo("f4").tiny
        is_short = is_fraction and float(f"{other:.6g}") == other
        return np.where(values == np.float32(other), other, values) if is_short else values

    return beside(a, b), beside(b, a)


def transform(node: Transform, x: Array, state: dict[str, Any]) -> Array | dict[str, Array]:
    """Apply one of formulaic's transforms. It fills an empty `state` with what it learns."""
    try:
        with np.errstate(all="ignore"):
            result = FORMULAIC[node.name](x, **node.options, _state=state)
    except (ValueError, TypeError, IndexError, ArithmeticError) as error:
        raise WorkbenchError(f"`{node.key}` cannot be computed: {error}") from None
    names = getattr(getattr(result, "__formulaic_metadata__", None), "column_names", None)
    result = getattr(result, "__wrapped__", result)
    if isinstance(result, dict):
        return {str(name): values for name, values in result.items()}
    if result.ndim == 2:
        return dict(zip(map(str, names or range(result.shape[1])), result.T, strict=True))
    return np.asarray(result)


def is_categorical(factor: Expression, words: tuple[str, ...]) -> bool:
    """Whether a factor is `C(...)`, or a bare column of text."""
    root = factor.root
    if isinstance(root, Transform):
        return root.name == "C"
    return isinstance(root, Column) and root.name in words


def categories(factor: Expression, checked: CheckedColumns, states: States) -> Labels:
    """The labels of a categorical factor."""
    node = factor.inner
    if isinstance(node, Column):
        return checked.labels[node.name]
    values, codes = np.unique(evaluate(node, factor, checked, states), return_inverse=True)
    is_test = isinstance(node, Apply) and node.function in _COMPARISONS
    return Labels(codes, tuple(label(bool(v) if is_test else v) for v in values.tolist()))


_COMPARISONS = (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne)


def multiplicands(
    node: Node, factor: Expression, checked: CheckedColumns, states: States
) -> list[Array]:
    """Arrays whose product is the node: x³ is x, x and x."""
    match node:
        case Apply(np.positive, (inner,)):
            return multiplicands(inner, factor, checked, states)
        case Apply(operator.mul, args):
            return [part for arg in args for part in multiplicands(arg, factor, checked, states)]
        case Apply(operator.pow | np.power, (base, Number(k))) if k in range(1, 33):
            return [evaluate(base, factor, checked, states)] * int(k)
    return [evaluate(node, factor, checked, states)]
