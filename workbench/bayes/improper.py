"""PyMC's flat distributions, mended so that a model which uses them can be shown as a graph.

PyMC's graphs find each variable's shape by drawing it in plain Python, which its own flat
variables refuse. These give NaN there, and refuse when a real draw is compiled.
"""

from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.continuous import FlatRV, HalfFlatRV
from pytensor.link.numba.dispatch.random import numba_core_rv_funcify

from workbench.errors import WorkbenchError


class _Shaped:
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
