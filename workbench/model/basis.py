"""Basis functions φ(x) (Bishop 3.1). φ₀ = 1 comes first, then rising order."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workbench import limits
from workbench.arrays import Array
from workbench.errors import WorkbenchError, counted, quoted

__all__ = ["Basis", "Custom", "Fourier", "Gaussian", "Linear", "Polynomial", "Sigmoid"]

INTERCEPT = "Intercept"


@dataclass(frozen=True)
class Basis(ABC):
    """Functions of an N×D array of inputs. `a + b` joins two bases, with one intercept."""

    _: KW_ONLY
    intercept: bool = True

    @abstractmethod
    def names(self, inputs: tuple[str, ...], x: Array) -> list[str]:
        """A name for each function but the intercept. `x` holds some rows, to try them on."""

    @abstractmethod
    def columns(self, x: Array) -> list[Array]:
        """The values of those functions, as groups of columns."""

    def products(self, inputs: int) -> Iterator[tuple[int, ...]] | None:
        """If the functions are products of inputs, which ones. The solver redoes them exactly."""
        return None

    @property
    def parts(self) -> tuple["Basis", ...]:
        """The bases that were joined into this one."""
        return (self,)

    def __add__(self, other: object) -> "Basis":
        if not isinstance(other, Basis):
            return NotImplemented
        return Joined((*self.parts, *other.parts), intercept=self.intercept or other.intercept)

    def __str__(self) -> str:
        return f"{type(self).__name__}({self._summary()})" + (
            "" if self.intercept else " without intercept"
        )

    def _summary(self) -> str:
        return ""


@dataclass(frozen=True)
class Joined(Basis):
    """The sum of bases."""

    bases: tuple[Basis, ...]

    @property
    def parts(self) -> tuple[Basis, ...]:
        return self.bases

    def names(self, inputs: tuple[str, ...], x: Array) -> list[str]:
        return [name for part in self.bases for name in part.names(inputs, x)]

    def columns(self, x: Array) -> list[Array]:
        return [group for part in self.bases for group in part.columns(x)]

    def __str__(self) -> str:
        joined = " + ".join(f"{type(part).__name__}({part._summary()})" for part in self.bases)
        return joined + ("" if self.intercept else " without intercept")


@dataclass(frozen=True)
class Linear(Basis):
    """The inputs as they are: φⱼ(x) = xⱼ."""

    intercept: bool = True

    def names(self, inputs: tuple[str, ...], x: Array) -> list[str]:
        return list(inputs)

    def columns(self, x: Array) -> list[Array]:
        return [x]


@dataclass(frozen=True)
class Polynomial(Basis):
    """Every product of inputs up to a total degree (Bishop 1.1, 1.74).

    >>> Polynomial(2).names(("a", "b"), np.zeros((1, 2)))
    ['a', 'b', 'a^2', 'a*b', 'b^2']
    """

    degree: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "degree", limits.whole("degree", self.degree, 0, limits.TERMS))

    def products(self, inputs: int) -> Iterator[tuple[int, ...]]:
        for degree in range(1, self.degree + 1):
            yield from combinations_with_replacement(range(inputs), degree)

    def names(self, inputs: tuple[str, ...], x: Array) -> list[str]:
        count = math.comb(len(inputs) + self.degree, self.degree)
        limits.check_terms(count, f"{self} on {counted(len(inputs), 'input')}")
        return [
            "*".join(inputs[i] + (f"^{k}" if k > 1 else "") for i, k in Counter(product).items())
            for product in self.products(len(inputs))
        ]

    def columns(self, x: Array) -> list[Array]:
        made: dict[tuple[int, ...], Array] = {}
        for product in self.products(x.shape[1]):
            last = x[:, product[-1], None]
            made[product] = made[product[:-1]] * last if len(product) > 1 else last
        return list(made.values())

    def _summary(self) -> str:
        return str(self.degree)


@dataclass(frozen=True, init=False)
class _Local(Basis):
    """Functions that each sit at a centre and have a width."""

    centres: tuple[tuple[float, ...], ...]
    width: tuple[float, ...]

    def __init__(self, centres: ArrayLike, width: ArrayLike, *, intercept: bool = True) -> None:
        mu = _finite("centres", centres, most_dimensions=2)
        limits.check_terms(len(mu), f"This {type(self).__name__} basis")
        object.__setattr__(self, "centres", tuple(map(tuple, mu.reshape(len(mu), -1).tolist())))
        object.__setattr__(self, "width", _scales("width", width))
        object.__setattr__(self, "intercept", intercept)

    def _summary(self) -> str:
        return f"{counted(len(self.centres), 'centre')}, width {_numbers(self.width)}"


class Gaussian(_Local):
    """Bumps exp(−‖x − μ‖²/2s²) (Bishop 3.4). On D inputs, `centres` is K×D.

    `width` is s: one number, or one an input.
    """

    def names(self, inputs: tuple[str, ...], x: Array) -> list[str]:
        if len(self.centres[0]) != len(inputs):
            raise WorkbenchError(
                f"Each Gaussian centre has {counted(len(self.centres[0]), 'coordinate')}, but the "
                f"inputs are {quoted(inputs)}. Give `centres` as a K×{len(inputs)} array."
            )
        _check_per_input("width", self.width, inputs)
        return [f"gauss({_numbers(centre)})" for centre in self.centres]

    def columns(self, x: Array) -> list[Array]:
        mu, s = np.array(self.centres), np.broadcast_to(self.width, x.shape[1])
        distance = sum(((x[:, [d]] - mu[:, d]) / s[d]) ** 2 for d in range(x.shape[1]))
        return [np.exp(-0.5 * distance)]


class Sigmoid(_Local):
    """Logistic steps σ((x − μ)/s) (Bishop 3.5), along each input in turn.

    `centres` is one list for all inputs, or K×D. `width` is s: one number, or one an input.
    """

    def names(self, inputs: tuple[str, ...], x: Array) -> list[str]:
        _check_per_input("centres", self.centres[0], inputs)
        _check_per_input("width", self.width, inputs)
        limits.check_terms(len(self.centres) * len(inputs), str(self))
        mu = np.broadcast_to(self.centres, (len(self.centres), len(inputs)))
        return [f"sigmoid({name}, {m:.4g})" for d, name in enumerate(inputs) for m in mu[:, d]]

    def columns(self, x: Array) -> list[Array]:
        mu = np.broadcast_to(self.centres, (len(self.centres), x.shape[1]))
        s = np.broadcast_to(self.width, x.shape[1])
        return [1 / (1 + np.exp((mu[:, d] - x[:, [d]]) / s[d])) for d in range(x.shape[1])]


@dataclass(frozen=True, init=False)
class Fourier(Basis):
    """sin and cos of 2πkx/period for k = 1…harmonics, along each input in turn."""

    harmonics: int
    period: tuple[float, ...]

    def __init__(self, harmonics: int, period: ArrayLike, *, intercept: bool = True) -> None:
        harmonics = limits.whole("harmonics", harmonics, 0, limits.TERMS // 2)
        object.__setattr__(self, "harmonics", harmonics)
        object.__setattr__(self, "period", _scales("period", period))
        object.__setattr__(self, "intercept", intercept)

    def names(self, inputs: tuple[str, ...], x: Array) -> list[str]:
        _check_per_input("period", self.period, inputs)
        limits.check_terms(2 * self.harmonics * len(inputs) + self.intercept, str(self))
        orders = range(1, self.harmonics + 1)
        return [f"{wave}{k}({name})" for k in orders for name in inputs for wave in ("sin", "cos")]

    def columns(self, x: Array) -> list[Array]:
        waves = []
        for k in range(1, self.harmonics + 1):
            # The phase is reduced first, which is exact, so large x loses no digits.
            angle = 2 * np.pi * (k * np.fmod(x, self.period) / self.period)
            pairs = np.stack([np.sin(angle), np.cos(angle)], axis=2).reshape(len(x), -1)
            # A zero of the wave must be zero, or its rounding would pass for a real column.
            waves.append(np.where(np.abs(pairs) < 4e-15 * k, 0.0, pairs))
        return waves

    def _summary(self) -> str:
        return f"{self.harmonics}, period {_numbers(self.period)}"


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


def _finite(name: str, value: Any, most_dimensions: int) -> Array:
    try:
        array = np.atleast_1d(np.asarray(value, dtype=float))
    except (TypeError, ValueError):
        array = np.array([math.nan])
    if array.ndim > most_dimensions or not array.size or not np.isfinite(array).all():
        raise WorkbenchError(f"`{name}` must hold finite numbers, not {value!r}.")
    return array


def _scales(name: str, value: ArrayLike) -> tuple[float, ...]:
    return tuple(limits.positive(name, s) for s in _finite(name, value, 1).tolist())


def _check_per_input(name: str, values: tuple[float, ...], inputs: tuple[str, ...]) -> None:
    if len(values) not in (1, len(inputs)):
        raise WorkbenchError(
            f"`{name}` is given for {len(values)} inputs, but the inputs are {quoted(inputs)}. "
            "Give one value for all, or one for each."
        )


def _numbers(values: tuple[float, ...]) -> str:
    return ", ".join(f"{value:.4g}" for value in values)
