"""PyMC's flat distributions, mended so that a model which uses them can be shown as a graph.

PyMC's graphs find each variable's shape by drawing it, which its own flat variables refuse. These
give NaN where nothing but a shape is asked for, and refuse every real draw.
"""

import copy
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.continuous import FlatRV, HalfFlatRV
from pytensor.link.numba.dispatch.random import numba_core_rv_funcify
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.shape import Shape

from workbench.errors import WorkbenchError


class _Shaped:
    def make_thunk(self, node: Any, storage_map: Any, *args: Any, **options: Any) -> Any:
        """`storage_map` holds every variable of the function that is being compiled."""
        computed = {variable for variable in storage_map if variable.owner}
        used = {given for variable in computed for given in variable.owner.inputs}
        results = [result for result in computed - used if isinstance(result, TensorVariable)]
        if all(isinstance(result.owner.op, Shape) for result in results):
            node = copy.copy(node)
            node.op = _NotNumbersRV(dtype=node.op.dtype)
        return RandomVariable.make_thunk(node.op, node, storage_map, *args, **options)


class _NotNumbersRV(FlatRV):  # type: ignore[misc]
    @classmethod
    def rng_fn(cls, rng: Any, size: Any) -> Any:
        return np.full(() if size is None else size, np.nan)


class _FlatRV(_Shaped, FlatRV):  # type: ignore[misc]
    pass


class _HalfFlatRV(_Shaped, HalfFlatRV):  # type: ignore[misc]
    pass


class Flat(pm.Flat):  # type: ignore[misc]
    rv_op = _FlatRV()


class HalfFlat(pm.HalfFlat):  # type: ignore[misc]
    rv_op = _HalfFlatRV()


def _refuse(*_: Any, **__: Any) -> None:
    raise WorkbenchError(
        "A flat prior is improper, so it cannot be drawn from. Give the spec proper priors, "
        "such as `w_prior=priors.Normal(0, 1)` and `noise_prior=priors.HalfNormal(1)`."
    )


for _kind in (_FlatRV, _HalfFlatRV):
    numba_core_rv_funcify.register(_kind, _refuse)
