"""The textbook model's log density and gradient at given points, summed over every row."""

import math
import threading
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode
from pytensor.graph import graph_replace
from scipy.sparse import csr_matrix

from workbench.arrays import Array
from workbench.bayes import textbook
from workbench.bayes.settings import compiling
from workbench.design.blocks import Block, Design
from workbench.design.matrix import Banded
from workbench.linalg.sums import add_fields
from workbench.model.density import Evaluation, Heights

# Below this many rows, running the graph in NumPy is done before Numba would have compiled it.
COMPILE_FROM_ROWS = 10_000_000
# Without this rewrite, one node of the gradient would loop over the rows in Python.
_IN_NUMPY = Mode(linker="py", optimizer="fast_compile").including("local_second_to_alloc")
# PyTensor functions hold their own working memory, and Dask workers run several threads.
_LOCK = threading.Lock()


class _Summed(NamedTuple):
    likelihood: Array
    rows: int


def evaluate(design: Design, w: Array, u: Array) -> Evaluation:
    """The textbook density at the points (w[k], u[k])."""
    outline, values = textbook.describe(design.spec, design.terms)
    compiled = design.rows.counts().n >= COMPILE_FROM_ROWS and not design.encoder.is_banded
    task = partial(_likelihood, w=w, u=u, compiled=compiled)
    likelihood, rows = design.reduce("Auditing every row", task, add_fields, dense=True)
    kinds = tuple((name, np.asarray(v).dtype.name, np.ndim(v)) for name, v in values.items())
    function = _prior_function(outline, kinds)
    with _LOCK, np.errstate(all="ignore"):
        prior = np.array(
            [np.hstack(function(*p, *values.values())) for p in zip(w, u, strict=True)]
        )
    return Evaluation(Heights.of(likelihood), Heights.of(prior[:, :-1]), prior[:, -1], rows)


def _likelihood(block: Block, w: Array, u: Array, compiled: bool) -> _Summed:
    # PyTensor wants aligned arrays, which those that Dask has sent to a worker need not be.
    aligned = partial(np.require, requirements="CAW" if compiled else "AW")
    is_sparse = isinstance(block.matrix, Banded)
    Phi = block.matrix.compressed() if isinstance(block.matrix, Banded) else aligned(block.matrix)
    t = aligned(block.t)
    w = aligned(w)
    with _LOCK, np.errstate(all="ignore"):
        function = _likelihood_function(is_sparse, compiled)
        found = [np.hstack(function(*point, Phi, t)) for point in zip(w, u, strict=True)]
    return _Summed(np.array(found), len(t))


@cache
@compiling()
def _likelihood_function(is_sparse: bool, compiled: bool) -> Any:
    Phi = csr_matrix(np.eye(2)) if is_sparse else np.eye(2)
    model = _stand_in(textbook.Outline("flat", "HalfFlat", "beta"), {"Phi": Phi})
    return _function(model, "beta", model.observedlogp, [], ["Phi", "t"], compiled)


@cache
@compiling()
def _prior_function(outline: textbook.Outline, data: tuple[tuple[str, str, int], ...]) -> Any:
    model = _stand_in(outline, {name: np.ones((2,) * ndim, dtype) for name, dtype, ndim in data})
    variables = [*model.free_RVs, *model.potentials]
    stated, in_value_variable = (model.logp(variables, jacobian=j) for j in (False, True))
    # PyMC's value variable is ln β, or else ln σ = −u/2.
    jacobian = in_value_variable - stated + (0.0 if outline.coordinate == "beta" else -math.log(2))
    return _function(
        model, outline.coordinate, stated, [jacobian], [name for name, *_ in data], False
    )


def _stand_in(outline: textbook.Outline, values: dict[str, Any]) -> Any:
    """The model on placeholder data, since its graph does not depend on N, M or any value."""
    return textbook.build(outline, {"Phi": np.eye(2), "t": np.ones(2)} | values, ("a", "b"))


def _function(
    model: Any, coordinate: str, logp: Any, more: list[Any], data: list[str], compiled: bool
) -> Any:
    """(w, u, *data) ↦ the log density, its two gradients, and `more`."""
    w = pt.dvector("w")
    u = pt.dscalar("u")
    inputs = [model[name].type() for name in data]
    swaps = dict(zip(model.value_vars, [w, u if coordinate == "beta" else -u / 2], strict=False))
    swaps |= {model[name]: new for name, new in zip(data, inputs, strict=True)}
    swaps[model.dim_lengths["term"]] = w.shape[0]
    logp, *more = graph_replace([logp, *more], swaps, strict=False)
    gradients = pt.grad(logp, [w, u], disconnected_inputs="ignore")
    outputs = [logp, *gradients, *more]
    mode = "NUMBA" if compiled else _IN_NUMPY
    return pytensor.function([w, u, *inputs], outputs, mode=mode, on_unused_input="ignore")
