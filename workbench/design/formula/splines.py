"""`bs` on many rows. formulaic works out every spline at every row, though nearly all are zero."""

from typing import Any

import numpy as np

from workbench.arrays import Array
from workbench.design.matrix import Band
from workbench.model.expression import Transform

_USUAL_DEGREE = 3
# Up to here, comparing with every knot beats a search, whose branches cannot be foreseen.
_FEW_KNOTS = 100


def degree_of(node: Transform) -> int:
    return int(node.options.get("degree", _USUAL_DEGREE))


def has_band(node: Transform, state: dict[str, Any]) -> bool:
    """Repeated knots are left to formulaic."""
    return node.name == "bs" and bool(np.all(np.diff(_breaks(node, state)) > 0))


def _breaks(node: Transform, state: dict[str, Any]) -> Array:
    """The bounds and the knots between them."""
    degree = degree_of(node)
    return np.array(state["knots"][degree : len(state["knots"]) - degree], dtype=float)


def is_within(x: Array, state: dict[str, Any]) -> bool:
    return bool(state["lower_bound"] <= x.min() and x.max() <= state["upper_bound"])


def band(node: Transform, x: Array, state: dict[str, Any], width: int) -> Band:
    """The last `width` splines, by de Boor's recurrence on those that are not zero at x."""
    degree = degree_of(node)
    knots = np.array(state["knots"], dtype=float)
    breaks = _breaks(node, state)
    beyond = node.options.get("extrapolation")
    if beyond == "clip":
        x = np.clip(x, breaks[0], breaks[-1])
    codes = _pieces(x, breaks[1:-1])
    below = [x - knots[degree - k :].take(codes) for k in range(degree)]
    above = [knots[degree + k + 1 :].take(codes) - x for k in range(degree)]
    values = np.zeros((degree + 1, len(x)))
    values[0] = (breaks[0] <= x) & (x <= breaks[-1]) if beyond == "zero" else 1.0
    for order in range(1, degree + 1):
        carried = values[order]
        for k in range(order):
            share = values[k] / (above[k] + below[order - 1 - k])
            np.add(carried, above[k] * share, out=values[k])
            np.multiply(below[order - 1 - k], share, out=carried)
    left_out = len(knots) - degree - 1 - width
    columns = np.arange(degree + 1)[:, None] + np.arange(len(breaks) - 1) - left_out
    return Band(codes, values, np.maximum(columns, -1), width)


def _pieces(x: Array, knots: Array) -> Array:
    """How many knots each x has reached."""
    if len(knots) > _FEW_KNOTS:
        return np.searchsorted(knots, x, side="right")
    count = np.zeros(len(x), dtype=np.uint8)
    for knot in knots:
        count += (x >= knot).view(np.uint8)
    return count.astype(int)


def with_knots(node: Transform, x: Array) -> tuple[dict[str, Any], Array]:
    """Options that state the knots, and the two values of x that still matter to formulaic."""
    options = dict(node.options)
    ordered = np.sort(x)
    count = options.get("df", 0) - degree_of(node) - bool(options.get("include_intercept"))
    if options.get("df") and count >= 0 and options.get("knots") is None:
        # Between sorted values, a quantile is a point on a straight line.
        places = np.linspace(0, 1, count + 2)[1:-1] * (len(x) - 1)
        whole = places.astype(int)
        pairs = (ordered[k : k + 2] for k in whole)
        knots = [float(np.quantile(p, q)) for p, q in zip(pairs, places - whole, strict=True)]
        options |= {"df": None, "knots": knots}
    return options, ordered[[0, -1]]
