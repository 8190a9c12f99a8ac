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
from workbench.model.density import Evaluation, Heights, Points
from workbench.model.spec import Spec

# Below this many rows, running the graph in NumPy is done before Numba would have compiled it.
COMPILE_FROM_ROWS = 10_000_000
# On fewer rows, stepping through the graph costs more than its arithmetic.
_ROWS_A_CALL = 1 << 16
# Without this rewrite, one node of the gradient would loop over the rows in Python.
_IN_NUMPY = Mode(linker="py", optimizer="fast_compile").including("local_second_to_alloc")
# PyTensor functions hold their own working memory, and Dask workers run several threads.
_LOCK = threading.Lock()


class _Summed(NamedTuple):
    likelihood: Array
    rows: int


def evaluate(design: Design, points: Points) -> Evaluation:
    """The textbook density at the points. It takes the rows as they came."""
    outline, values = textbook.describe(design.weights)
    compiled = design.rows.counts().n >= COMPILE_FROM_ROWS and not design.encoder.is_banded
    task = partial(_likelihood, points=points, spec=design.spec, compiled=compiled)
    likelihood, rows = design.raw.reduce(
        "Auditing every row", task, add_fields, dense=True, least_rows=_ROWS_A_CALL
    )
    kinds = tuple((name, np.asarray(v).dtype.name, np.ndim(v)) for name, v in values.items())
    function = _prior_function(outline._replace(rows=None), kinds)
    with _LOCK, np.errstate(all="ignore"):
        found = np.array(
            [np.hstack(function(*p, *values.values())) for p in zip(*points, strict=True)]
        )
    prior, of_weights = map(Heights.of, np.split(found[:, :-1], 2, axis=1))
    return Evaluation(Heights.of(likelihood), prior, of_weights, found[:, -1], rows)


def _likelihood(block: Block, points: Points, spec: Spec, compiled: bool) -> _Summed:
    # PyTensor wants aligned arrays, which those that Dask has sent to a worker need not be.
    aligned = partial(np.require, requirements="CAW" if compiled else "AW")
    is_sparse = isinstance(block.matrix, Banded)
    Phi = block.matrix.compressed() if isinstance(block.matrix, Banded) else aligned(block.matrix)
    data = [Phi, aligned(block.t)]
    if spec.row_column is not None:
        data.append(aligned(block.checked.numbers[spec.row_column]))
    points = points._replace(w=aligned(points.w))
    with _LOCK, np.errstate(all="ignore"):
        function = _likelihood_function(textbook.rows_of(spec), is_sparse, compiled)
        found = [np.hstack(function(*point, *data)) for point in zip(*points, strict=True)]
    return _Summed(np.array(found), len(block.t))


@cache
@compiling()
def _likelihood_function(rows: Any, is_sparse: bool, compiled: bool) -> Any:
    outline = textbook.Outline((textbook.ScaleOutline("noise", "HalfFlat", "beta"),), rows)
    data = {"Phi": csr_matrix(np.eye(2)) if is_sparse else np.eye(2), "t": np.ones(2)}
    data |= {rows: np.ones(2)} if rows else {}
    model = _stand_in(outline, data)
    return _function(model, outline, [model.observedlogp], [], list(data), compiled)


@cache
@compiling()
def _prior_function(outline: textbook.Outline, data: tuple[tuple[str, str, int], ...]) -> Any:
    model = _stand_in(outline, {name: np.ones((2,) * ndim, dtype) for name, dtype, ndim in data})
    variables = [*model.free_RVs, *model.potentials]
    stated, in_value_variables = (model.logp(variables, jacobian=j) for j in (False, True))
    # PyMC's value variable is ln β, or else ln σ = −u/2.
    halved = sum(scale.coordinate != "beta" for scale in outline.scales)
    jacobian = in_value_variables - stated - halved * math.log(2)
    of_weights = model.logp([model["w"], *model.potentials])
    names = [name for name, *_ in data]
    return _function(model, outline, [stated, of_weights], [jacobian], names, False)


def _stand_in(outline: textbook.Outline, values: dict[str, Any]) -> Any:
    """The model on placeholder data, since its graph does not depend on N, M or any value."""
    return textbook.build(outline, {"Phi": np.eye(2), "t": np.ones(2)} | values, ("a", "b"))


def _function(
    model: Any,
    outline: textbook.Outline,
    densities: list[Any],
    more: list[Any],
    data: list[str],
    compiled: bool,
) -> Any:
    """(w, u, a, *data) ↦ each log density with its three gradients, and then `more`."""
    point = [pt.dvector("w"), pt.dscalar("u"), pt.dscalar("a")]
    inputs = [model[name].type() for name in data]
    swaps = {model[name]: new for name, new in zip(data, inputs, strict=True)}
    swaps[model.rvs_to_values[model["w"]]] = point[0]
    swaps[model.dim_lengths["term"]] = point[0].shape[0]
    for (role, _, coordinate), log in zip(outline.scales, point[1:], strict=False):
        if (variable := model[textbook.NAMES[role][coordinate]]) in model.free_RVs:
            swaps[model.rvs_to_values[variable]] = log if coordinate == "beta" else -log / 2
    graphs = graph_replace([*densities, *more], swaps, strict=False)
    outputs = [
        output
        for logp in graphs[: len(densities)]
        for output in (logp, *pt.grad(logp, point, disconnected_inputs="ignore"))
    ]
    outputs += graphs[len(densities) :]
    mode = "NUMBA" if compiled else _IN_NUMPY
    return pytensor.function([*point, *inputs], outputs, mode=mode, on_unused_input="ignore")
