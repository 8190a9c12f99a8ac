"""A basis of the user's own functions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from workbench.arrays import Array
from workbench.basis.base import Basis
from workbench.errors import WorkbenchError, counted


@dataclass(frozen=True, init=False)
class Custom(Basis):
    """Your own functions. Each maps the N×D array to one column or several, row by row.

    >>> Custom({"sin": lambda x: np.sin(x**2)}).names(("a", "b"), np.ones((3, 2)))
    ['sin[0]', 'sin[1]']
    """

    functions: tuple[tuple[str, Callable[[Array], ArrayLike]], ...]

    def __init__(
        self, functions: Mapping[str, Callable[[Array], ArrayLike]], intercept: bool = True
    ) -> None:
        if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
            raise WorkbenchError('`Custom` takes a dict of functions, such as {"log": np.log}.')
        object.__setattr__(self, "functions", tuple((str(k), f) for k, f in functions.items()))
        object.__setattr__(self, "intercept", intercept)

    def names(self, inputs: tuple[str, ...], x: Array) -> list[str]:
        names = []
        for name, function in self.functions:
            values = _call(name, function, x)
            _check_row_by_row(name, function, x, values)
            width = values.shape[1]
            names += [name] if width == 1 else [f"{name}[{j}]" for j in range(width)]
        return names

    def columns(self, x: Array) -> list[Array]:
        return [_call(name, function, x) for name, function in self.functions]

    def _summary(self) -> str:
        return ", ".join(name for name, _ in self.functions)

    def __repr__(self) -> str:
        return str(self)  # a function's own repr is only its address


def _call(name: str, function: Callable[[Array], ArrayLike], x: Array) -> Array:
    try:
        # A copy, because the function may write to its argument.
        values = np.asarray(function(x.copy())).astype(float, casting="same_kind")
    except WorkbenchError:
        raise
    except Exception as error:
        raise WorkbenchError(
            f"The function `{name}` failed on a {len(x)}×{x.shape[1]} array of inputs: {error}"
        ) from error
    if len(x) == 1 and values.ndim < 2:
        return values.reshape(1, -1)
    if values.ndim not in (1, 2) or len(values) != len(x):
        raise WorkbenchError(
            f"The function `{name}` gave shape {values.shape} for {counted(len(x), 'row')}. "
            "It must give one value, or one row of values, for each row of inputs."
        )
    return values.reshape(len(x), -1)


def _check_row_by_row(
    name: str, function: Callable[[Array], ArrayLike], x: Array, values: Array
) -> None:
    """Refuse a function such as x − x.mean(), which would change with the rows it is given."""
    size = np.max(np.abs(values), axis=0, where=np.isfinite(values), initial=0.0)
    extremes = {0, len(x) - 1, *x.argmin(axis=0)[:4].tolist(), *x.argmax(axis=0)[:4].tolist()}
    for row in extremes:
        alone = _call(name, function, x[[row, row]])
        if alone.shape[1] != values.shape[1] or not np.allclose(
            alone, values[row], rtol=1e-9, atol=1e-12 * size, equal_nan=True
        ):
            raise WorkbenchError(
                f"The function `{name}` gives a row another value when the other rows change, so "
                "a prediction could not repeat it. Put the constant in the function, or use "
                "`center(x)` or `scale(x)` in a formula."
            )
