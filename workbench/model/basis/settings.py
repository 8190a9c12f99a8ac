"""Check a basis's centres, widths and periods."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workbench import limits
from workbench.arrays import Array
from workbench.errors import WorkbenchError, quoted


def finite(name: str, value: Any, most_dimensions: int) -> Array:
    try:
        array = np.atleast_1d(np.asarray(value, dtype=float))
    except (TypeError, ValueError):
        array = np.array([math.nan])
    if array.ndim > most_dimensions or not array.size or not np.isfinite(array).all():
        raise WorkbenchError(f"`{name}` must hold finite numbers, not {value!r}.")
    return array


def scales(name: str, value: ArrayLike) -> tuple[float, ...]:
    return tuple(limits.positive(name, s) for s in finite(name, value, 1).tolist())


def check_per_input(name: str, values: tuple[float, ...], inputs: tuple[str, ...]) -> None:
    if len(values) not in (1, len(inputs)):
        raise WorkbenchError(
            f"`{name}` is given for {len(values)} inputs, but the inputs are {quoted(inputs)}. "
            "Give one value for all, or one for each."
        )


def brief(values: tuple[float, ...]) -> str:
    return ", ".join(f"{value:.4g}" for value in values)
