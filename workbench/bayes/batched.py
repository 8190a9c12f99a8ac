"""Run a PyTensor graph on many points at once, in NumPy, so that nothing waits for a compiler."""

import math
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode
from pytensor.graph import ancestors, vectorize_graph
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.graph.traversal import toposort

from workbench.arrays import Array
from workbench.bayes.settings import compiling

MODE = Mode("py", RewriteDatabaseQuery(include=["canonicalize", "specialize", "merge"]))
# For a function that is called a few times, rewriting costs more than it saves.
PLAIN_MODE = Mode("py", RewriteDatabaseQuery(include=["merge"]))
# Enough to outweigh the cost of a call, and few enough for the processor's cache.
_BATCH_VALUES = 1 << 18


class Batched:
    """`outputs` as a function of θ (node × d) and w (node × probe × M), each node × probe × ….

    The inputs, laid end to end, make a vector whose `in_w` entries come from w. What depends on θ
    alone, such as a kernel's Cholesky factor, is computed once for all the probes of a node.
    """

    def __init__(
        self, inputs: dict[Any, tuple[int, ...]], outputs: Sequence[Any], in_w: Array
    ) -> None:
        self._lock = threading.Lock()
        with compiling():
            theta = pt.dmatrix("theta")
            w = pt.dtensor3("w")
            swaps = _vectorized(outputs, _unpacked(inputs, theta[:, None], w, in_w))
            batched = [swaps.get(output, output) for output in outputs]
            self._points = max(_BATCH_VALUES // max(_width(outputs, swaps), len(in_w)), 1)
            self._ndims = [output.ndim for output in outputs]
            mode = PLAIN_MODE if in_w.all() else MODE
            self._function = pytensor.function(
                [theta, w], batched, mode=mode, on_unused_input="ignore", trust_input=True
            )

    def __call__(self, theta: Array, w: Array) -> list[Array]:
        nodes, probes = w.shape[:2]
        if probes > self._points and nodes == 1:
            parts = [
                self(theta, w[:, k : k + self._points]) for k in range(0, probes, self._points)
            ]
            return [np.concatenate(each, axis=1) for each in zip(*parts, strict=True)]
        size = max(self._points // probes, 1)
        if nodes > size:
            parts = [self(theta[k : k + size], w[k : k + size]) for k in range(0, nodes, size)]
            return [np.concatenate(each) for each in zip(*parts, strict=True)]
        # Far from the mode, matrices are singular.
        with self._lock, np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            found = self._function(np.array(theta, dtype=float), np.array(w, dtype=float))
        # An output that does not depend on both inputs lacks their axes.
        return [
            np.broadcast_to(values, (nodes, probes, *values.shape[values.ndim - ndim :]))
            for values, ndim in zip(map(np.asarray, found), self._ndims, strict=True)
        ]


def _unpacked(
    inputs: dict[Any, tuple[int, ...]], theta: Any, w: Any, in_w: Array
) -> dict[Any, Any]:
    """Each input, with two leading axes."""
    # Where each entry is among those of w, or among those of θ.
    places = np.where(in_w, np.cumsum(in_w), np.cumsum(~in_w)) - 1
    ends = np.cumsum([math.prod(shape) for shape in inputs.values()])[:-1]
    found = {}
    for (variable, shape), own, is_w in zip(
        inputs.items(), np.split(places, ends), np.split(in_w, ends), strict=True
    ):
        if is_w.all() or not is_w.any():
            flat = (w if is_w.all() else theta)[..., own[0] : own[-1] + 1]
        else:
            entries = [(w if of_w else theta)[..., k] for k, of_w in zip(own, is_w, strict=True)]
            flat = pt.stack(pt.broadcast_arrays(*entries), axis=-1)
        if not shape:
            flat = flat[..., 0]
        elif len(shape) > 1:
            probes = flat.shape[1] if is_w.any() else 1
            flat = flat.reshape((flat.shape[0], probes, *shape))
        found[variable] = pt.specify_shape(flat, (None, None, *shape))
    return found


def _vectorized(outputs: Sequence[Any], swaps: dict[Any, Any]) -> dict[Any, Any]:
    """Node by node, since some forget which of their axes may be broadcast."""
    for node in toposort(outputs, blockers=list(swaps)):
        if own := {old: swaps[old] for old in node.inputs if old in swaps}:
            for old, new in zip(node.outputs, vectorize_graph(node.outputs, own), strict=True):
                was = getattr(old.type, "broadcastable", ())
                lost = [k for k in range(-len(was), 0) if was[k] and not new.broadcastable[k]]
                swaps[old] = pt.specify_broadcastable(new, *lost) if lost else new
    return swaps


def _width(outputs: Sequence[Any], varying: dict[Any, Any]) -> int:
    """About the size of the largest array that one point needs."""
    shapes = {v: getattr(v.type, "shape", ()) for v in ancestors(outputs)}
    longest = max((n or 1 for shape in shapes.values() for n in shape), default=1)
    sizes = (math.prod(n or 1 for n in shapes.get(v, ())) for v in varying)
    return int(max(longest, *sizes))
