"""Check a basis's centres, widths and periods."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from workbench import labels, limits
from workbench.arrays import Array
from workbench.errors import WorkbenchError, quoted

type InputLabels = tuple[tuple[str, tuple[Any, ...]], ...]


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


def input_labels(**settings: Any) -> InputLabels:
    """The labels of settings that came by input: a Series's index, or a table's columns."""
    found = {name: getattr(value, "columns", None) for name, value in settings.items()}
    found |= {
        name: value.index
        for name, value in settings.items()
        if isinstance(value, pd.Series) and name != "centres"
    }
    return tuple((name, tuple(named)) for name, named in found.items() if named is not None)


def check_labels(given: InputLabels, inputs: tuple[str, ...]) -> None:
    """Labelled settings must follow the inputs. With one input there is no order to mistake."""
    for name, named in given if len(inputs) > 1 else ():
        if np.any(np.diff(labels.match(named, inputs, f"`{name}`")) < 0):
            raise WorkbenchError(
                f"`{name}` is labelled {quoted(named)}, but the inputs run {quoted(inputs)}. "
                "Put them in one order."
            )


def check_per_input(name: str, values: tuple[float, ...], inputs: tuple[str, ...]) -> None:
    if len(values) not in (1, len(inputs)):
        raise WorkbenchError(
            f"`{name}` is given for {len(values)} inputs, but the inputs are {quoted(inputs)}. "
            "Give one value for all, or one for each."
        )


def brief(values: tuple[float, ...]) -> str:
    return ", ".join(f"{value:.4g}" for value in values)
