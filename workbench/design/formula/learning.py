"""Learn a formula's means, scales, knots and category levels from all the rows."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from workbench.arrays import Array
from workbench.data import convert
from workbench.data.checked import CheckedColumns
from workbench.data.passes import Passes
from workbench.data.source import Merge
from workbench.design.formula import factors, splines
from workbench.design.formula.factors import States
from workbench.design.formula.levels import check_groups_meant, check_levels_meant, in_order
from workbench.errors import WorkbenchError, counted
from workbench.model.expression import Column, Expression, Transform, walk


class _Moments(NamedTuple):
    n: int
    mean: float
    squares: float


class _Seen(NamedTuple):
    name: str
    order: tuple[str, ...]
    used: frozenset[str]
    declared: bool
    ordered: bool

    def levels(self) -> list[str]:
        if self.ordered:
            return [level for level in self.order if level in self.used]
        return in_order(self.used)


def learn_transforms(expressions: Iterable[Expression], rows: Passes) -> dict[str, dict[str, Any]]:
    """Each transform's state. One pass serves all that do not wait on another."""
    states: dict[str, dict[str, Any]] = {}
    waiting = {
        node.key: (node, factor)
        for factor in expressions
        for node in walk(factor.root)
        if isinstance(node, Transform) and node.name != "C"
    }
    while waiting:
        ready = [
            (node, factor)
            for node, factor in waiting.values()
            if not any(isinstance(n, Transform) and n.key in waiting for n in walk(node.arg))
        ]
        scaled = [pair for pair in ready if pair[0].name in ("center", "scale")]
        if scaled:
            tasks = [partial(_moments, node, factor, states) for node, factor in scaled]
            sums = _in_one_pass(rows, tasks, _merge_moments)
            states |= {n.key: _scale_state(n, m) for (n, _), m in zip(scaled, sums, strict=True)}
        for node, factor in ready:
            if node.key not in states:
                states[node.key] = _gathered_state(node, factor, rows, states)
            del waiting[node.key]
    return states


def stated_form(node: Transform) -> str:
    """How to write a transform so that it learns nothing from the rows. Empty if it does not."""
    options = node.options
    if node.name == "C":
        by_name = options.get("contrasts", ("treatment",))[0] == "treatment"
        return "" if by_name or "levels" in options else "it with `levels=[...]`"
    if node.name == "poly":
        return "" if options.get("raw") else "it with `raw=True`"
    if node.name in ("center", "scale"):
        is_stated = all(options.get(key, True) is not True for key in ("center", "scale"))
        return "" if is_stated else "the numbers themselves, as in `I((x - 5) / 2)`"
    is_stated = {"knots", "lower_bound", "upper_bound"} <= set(options)
    if is_stated and "constraints" not in options:
        return ""
    return "it with `knots`, `lower_bound` and `upper_bound`"


def _in_one_pass[T](
    rows: Passes, tasks: Sequence[Callable[[CheckedColumns], T]], merge: Merge[T]
) -> list[T]:
    """Each task's result on all the rows."""
    return rows.reduce(
        lambda checked: [task(checked) for task in tasks], lambda a, b: list(map(merge, a, b))
    )


def _moments(
    node: Transform, factor: Expression, states: States, checked: CheckedColumns
) -> _Moments:
    x = np.broadcast_to(factors.evaluate(node.arg, factor, checked, states), len(checked))
    mean = x[0] + np.mean(x - x[0])  # exact for a constant column
    return _Moments(len(x), float(mean), float(np.sum((x - mean) ** 2)))


def _merge_moments(a: _Moments, b: _Moments) -> _Moments:
    """The pairwise update of Chan, Golub and LeVeque."""
    n = a.n + b.n
    gap = b.mean - a.mean
    squares = a.squares + b.squares + gap**2 * a.n * b.n / n
    return _Moments(n, a.mean + gap * b.n / n, squares)


def _scale_state(node: Transform, moments: _Moments) -> dict[str, Any]:
    options = {"center": True, "scale": node.name == "scale", "ddof": 1} | node.options
    if not all(isinstance(value, int | float) for value in options.values()):
        raise WorkbenchError(f"The options of `{node.key}` must be numbers, True or False.")
    centre = moments.mean if options["center"] is True else float(options["center"])
    scale = 1.0 if options["scale"] is False else float(options["scale"])
    if options["scale"] is True:
        squares = moments.squares + moments.n * (moments.mean - centre) ** 2
        scale = math.sqrt(squares / max(moments.n - options["ddof"], 1e-300))
    if not scale:
        raise WorkbenchError(f"`{node.key}` divides by zero: its column is constant. Leave it out.")
    return {"center": centre, "scale": scale}


def _gathered_state(
    node: Transform, factor: Expression, rows: Passes, states: States
) -> dict[str, Any]:
    options = node.options
    if options.get("knots") is not None:  # formulaic takes them as they come
        node = replace(
            node, options=options | {"knots": np.sort(options["knots"], axis=None).tolist()}
        )
    if options.get("raw"):
        return {}
    if not (instead := stated_form(node)):
        return _state(node, np.array([options["lower_bound"], options["upper_bound"]]))
    parts = []
    size = 0
    for checked in rows if rows.source.gather_limit else ():
        parts.append(
            np.broadcast_to(factors.evaluate(node.arg, factor, checked, states), len(checked))
        )
        if (size := size + len(checked)) > rows.source.gather_limit:
            break
    if not 0 < size <= rows.source.gather_limit:
        raise WorkbenchError(
            f"`{node.key}` learns from a whole column at once, which streamed or distributed "
            f"data of this size do not allow. Write {instead}, or load the table into memory."
        )
    x = np.concatenate(parts)
    if node.name == "bs" and not options.keys() & {"lower_bound", "upper_bound"}:
        stated, x = splines.with_knots(node, x)
        node = replace(node, options=stated)
    if node.name == "poly" and (distinct := len(np.unique(x))) <= options.get("degree", 1):
        raise WorkbenchError(
            f"`{node.key}` has only {counted(distinct, 'distinct value')} to work from. "
            "Use a lower degree."
        )
    return _state(node, x)


def _state(node: Transform, x: Array) -> dict[str, Any]:
    state: dict[str, Any] = {}
    factors.transform(node, x, state)
    if node.name == "bs" and np.any(np.diff(state["knots"]) < 0):
        raise WorkbenchError(
            f"A knot of `{node.key}` lies outside its bounds, {state['lower_bound']:g} and "
            f"{state['upper_bound']:g}. Widen them with `lower_bound` and `upper_bound`, or "
            "give `knots` that lie between them."
        )
    # As plain lists and numbers, it can be saved without pickling.
    return {
        key: [float(value[k]) for k in sorted(value)]
        if isinstance(value, dict)
        else np.asarray(value).tolist()
        for key, value in state.items()
    }


def learn_levels(
    expressions: list[Expression], rows: Passes, states: States
) -> dict[str, tuple[str, ...]]:
    """Each categorical factor's levels, the baseline first."""
    if not expressions:
        return {}
    found = _in_one_pass(rows, [partial(_seen, f, states) for f in expressions], _merge_seen)
    n = rows.counts().n
    return {f.text: _levels(f, seen, n) for f, seen in zip(expressions, found, strict=True)}


def learn_groups(column: str, rows: Passes) -> tuple[str, ...]:
    """The levels of a group term. Dates, numbers and a level for each row are all meant here."""
    seen = rows.reduce(partial(_seen, Expression(column, Column(column)), {}), _merge_seen)
    levels = seen.levels()
    if not seen.declared:
        check_groups_meant(column, levels)
    return tuple(levels)


def _seen(factor: Expression, states: States, checked: CheckedColumns) -> _Seen:
    labels = factors.categories(factor, checked, states)
    used = frozenset(compress(labels.levels, np.bincount(labels.codes).tolist()))
    convert.check_levels(factor.text, len(used))
    return _Seen(factor.text, labels.levels, used, labels.declared, labels.ordered)


def _merge_seen(a: _Seen, b: _Seen) -> _Seen:
    convert.check_levels(a.name, len(a.used | b.used))
    ordered = a.ordered and b.ordered and a.order == b.order
    return _Seen(a.name, a.order, a.used | b.used, a.declared and b.declared, ordered)


def _levels(factor: Expression, seen: _Seen, n: int) -> tuple[str, ...]:
    root = factor.root
    if isinstance(root, Transform) and root.options.get("levels") is not None:
        return tuple(dict.fromkeys(map(convert.label, np.ravel(root.options["levels"]).tolist())))
    levels = seen.levels()
    if not seen.declared:
        check_levels_meant(factor, levels)
    if isinstance(root, Column) and len(levels) == n > 2:
        raise WorkbenchError(
            f"`{root.name}` has {n:,} levels in {n:,} rows, so it names the rows rather than "
            "grouping them. Leave it out."
        )
    return tuple(levels)
