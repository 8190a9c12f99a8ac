"""Put the graphs of a user's model in a form that runs quickly on many points."""

from functools import reduce
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue, local_remove_check_parameter
from pytensor.compile import SharedVariable
from pytensor.graph import Constant, ancestors, graph_replace, node_rewriter, rewrite_graph
from pytensor.graph.rewriting.basic import in2out
from pytensor.tensor.subtensor import AdvancedSubtensor

# With more groups than this, or more entries in their indicators, indexing is the quicker.
_FEW_GROUPS = 40
_FEW_ENTRIES = 1 << 18


def differentiable(log_density: Any) -> Any:
    """Outside its support it is −∞ or NaN, and not an error."""
    return rewrite_graph(
        _checked_once(log_density),
        include=("canonicalize", "stabilize"),
        custom_rewrite=in2out(node_rewriter([AdvancedSubtensor])(_by_indicators)),
    )


def _by_indicators(_: Any, node: Any) -> list[Any] | None:
    """`u[group]` as a product, whose gradient NumPy computes ten times as quickly."""
    if len(node.inputs) != 2 or any(v.ndim != 1 for v in node.inputs):
        return None
    u, group = node.inputs
    (size,) = u.type.shape
    if not isinstance(group, Constant) or group.data.dtype.kind not in "iu" or size is None:
        return None
    if size > _FEW_GROUPS or size * len(group.data) > _FEW_ENTRIES or u.dtype != "float64":
        return None
    return [pt.dot(np.eye(size)[group.data], u)]


def _checked_once(log_density: Any) -> Any:
    """With the checks of the distributions' parameters made at the end, and not for each row."""
    nodes = (v.owner for v in ancestors([log_density]) if v.owner)
    checks = [node for node in nodes if isinstance(node.op, CheckParameterValue)]
    # Its transform makes a `ZeroSumNormal` sum to zero. Far out, that check trips on rounding.
    conditions = [c for node in checks if "zerosum" not in node.op.msg for c in node.inputs[1:]]
    checked = log_density + pt.switch(reduce(pt.and_, conditions, np.array(True)), 0.0, -np.inf)
    return rewrite_graph(checked, include=(), custom_rewrite=in2out(local_remove_check_parameter))


def stand_ins(variables: list[Any]) -> dict[Any, Any]:
    """A tensor for each variable. Those of `pymc.dims` are not tensors."""
    return {v: pt.tensor(dtype=v.type.dtype, shape=v.type.shape) for v in variables}


def plain(graphs: list[Any], inputs: dict[Any, Any]) -> list[Any]:
    """As graphs of tensors, with the data as they are now, whatever `pm.set_data` does later."""
    shared = [v for v in ancestors(graphs) if isinstance(v, SharedVariable)]
    swaps = {v: v.type.make_constant(v.get_value()) for v in shared if hasattr(v.type, "dtype")}
    swaps |= {v: v.type.filter_variable(tensor) for v, tensor in inputs.items()}
    tensors = [graph.values if hasattr(graph.type, "dims") else graph for graph in graphs]
    graphs = graph_replace(tensors, swaps, strict=False)
    if any(hasattr(v.type, "dims") for v in ancestors(graphs)):
        return list(rewrite_graph(graphs, include=("lower_xtensor",)))
    return graphs
