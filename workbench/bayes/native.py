"""Compile a PyMC model once, for any number of parameters, into the C function that nutpie calls.

`nutpie.compile_pymc_model` fixes the number of parameters, and a Python callback holds the GIL.
This keeps PyTensor's own compiled graph, and wraps it in nutpie's C signature with the size and
the data passed at run time. Numba caches the result on disk.
"""

import ctypes
import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
from nutpie.compile_pymc import CompiledPyMCModel
from pytensor.graph import graph_replace
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS, compile_numba_function_src

from workbench.arrays import Array
from workbench.bayes.fast_model import VECTORS, FastData, fast_model
from workbench.bayes.settings import despite_the_cache

_DOUBLES = numba.types.CPointer(numba.types.double)
_LOGP_SIGNATURE = numba.int64(numba.uint64, _DOUBLES, _DOUBLES, _DOUBLES, _DOUBLES)
_EXPAND_SIGNATURE = numba.int64(numba.uint64, numba.uint64, _DOUBLES, _DOUBLES, _DOUBLES)

# Source text, because PyTensor's disk cache serves only functions that it made from text.
# A positive return value tells nutpie to treat the step as a divergence.
_LOGP_SOURCE = """
def logp(size, x, gradient, value, packed):
    m = np.int64(size) - {scales}
    data = carray(packed, {vectors} * m + {scalars})
    value[0], by_z, {by_r} = density(carray(x, m), {arguments})
    total = value[0]
    for j in range({scales}):
        total += gradient[m + j]
    for j in range(m):
        gradient[j] = by_z[j]
        total += by_z[j]
    return 0 if math.isfinite(total) else 3
"""


def _copy_point(size: int, _: int, x: Any, out: Any, __: Any) -> int:
    for j in range(size):
        out[j] = x[j]
    return 0


class Compiled(NamedTuple):
    """The C functions for the log density, and for recording a draw."""

    logp: Any
    expand: Any


class Slope(NamedTuple):
    value: float
    gradient: Array


@cache
def compiled(scales: int) -> Compiled:
    return despite_the_cache(partial(_compile, scales))


def _compile(scales: int) -> Compiled:
    model = fast_model(scales)
    held = [*model.value_vars, *model.data_vars]
    # Plain scalars, where 0-d arrays would each cost an allocation a step.
    inputs = [pt.dvector() if old.ndim else pytensor.scalar.float64() for old in held]
    new = [pt.as_tensor(variable) for variable in inputs]
    logp = graph_replace(model.logp(), dict(zip(held, new, strict=True)))
    by_z, *by_r = pt.grad(logp, new[: 1 + scales])
    outputs = [pt.scalar_from_tensor(logp), by_z, *map(pt.scalar_from_tensor, by_r)]
    density = pytensor.function(inputs, outputs, mode="NUMBA").vm.jit_fn

    scalars = len(model.data_vars) - VECTORS
    arguments = [f"x[m + {j}]" for j in range(scales)]
    arguments += [f"data[{i} * m : {i + 1} * m]" for i in range(VECTORS)]
    arguments += [f"data[{VECTORS} * m + {i}]" for i in range(scalars)]
    source = _LOGP_SOURCE.format(
        scales=scales,
        vectors=VECTORS,
        scalars=scalars,
        by_r=", ".join(f"gradient[m + {j}]" for j in range(scales)),
        arguments=", ".join(arguments),
    )
    graph_key = CACHED_SRC_FUNCTIONS.get(density.py_func)  # None if PyTensor's cache is off
    identity = f"{source}{graph_key}{pytensor.__version__}"
    wrapper = compile_numba_function_src(
        source,
        "logp",
        {"__name__": __name__, "density": density, "np": np, "math": math, "carray": numba.carray},
        cache_key=hashlib.sha256(identity.encode()).hexdigest(),
    )
    cached = graph_key is not None
    return Compiled(
        numba.cfunc(_LOGP_SIGNATURE, cache=cached)(wrapper),
        numba.cfunc(_EXPAND_SIGNATURE, cache=cached)(_copy_point),
    )


@dataclass(frozen=True)
class NativeDensity:
    """The fast model's log density on given data, as a function of the point x = (z, r)."""

    size: int
    scales: int
    packed: Array

    @classmethod
    def of(cls, data: FastData) -> "NativeDensity":
        scales = len(data.scales)
        return cls(len(data.c) + scales, scales, np.hstack(data.flat(), dtype=float))

    def __call__(self, x: Array) -> Slope:
        """The value and the gradient, from the very function that the sampler calls."""
        point = np.array(x, dtype=float)
        gradient = np.empty(self.size)
        value = np.empty(1)
        arrays = (point.reshape(self.size), gradient, value, self.packed)
        pointers = [array.ctypes.data_as(ctypes.POINTER(ctypes.c_double)) for array in arrays]
        compiled(self.scales).logp.ctypes(self.size, *pointers)
        return Slope(float(value[0]), gradient)

    def for_nutpie(self, start: Callable[[int], Array]) -> CompiledPyMCModel:
        """A model that `nutpie.sample` takes. Its draws hold the one variable `x`."""
        logp, expand = compiled(self.scales)
        return CompiledPyMCModel(
            dims={},
            compiled_logp_func=logp,
            compiled_expand_func=expand,
            initial_point_func=start,
            shared_data={},
            shared_var_keys={},
            user_data=self.packed,
            n_expanded=self.size,
            shape_info=(["x"], [slice(0, self.size)], [(self.size,)]),
            logp_func=None,
            expand_func=None,
            _n_dim=self.size,
            _shapes={"x": (self.size,)},
            _coords={},
        )
