"""Bases whose functions each sit at a centre."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from workbench import limits
from workbench.arrays import Array
from workbench.basis import settings
from workbench.basis.base import Basis
from workbench.errors import WorkbenchError, counted, quoted


@dataclass(frozen=True, init=False)
class _Local(Basis):
    """Functions that each sit at a centre and have a width."""

    centres: tuple[tuple[float, ...], ...]
    width: tuple[float, ...]
    labels: settings.InputLabels = field(compare=False, repr=False)

    def __init__(self, centres: ArrayLike, width: ArrayLike, *, intercept: bool = True) -> None:
        mu = settings.finite("centres", centres, most_dimensions=2)
        limits.check_terms(len(mu), f"This {type(self).__name__} basis")
        object.__setattr__(self, "centres", tuple(map(tuple, mu.reshape(len(mu), -1).tolist())))
        object.__setattr__(self, "width", settings.scales("width", width))
        object.__setattr__(self, "labels", settings.input_labels(centres=centres, width=width))
        object.__setattr__(self, "intercept", intercept)

    def _summary(self) -> str:
        return f"{counted(len(self.centres), 'centre')}, width {settings.brief(self.width)}"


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
        settings.check_per_input("width", self.width, inputs)
        settings.check_labels(self.labels, inputs)
        return [f"gauss({settings.brief(centre)})" for centre in self.centres]

    def columns(self, x: Array) -> list[Array]:
        mu = np.array(self.centres)
        s = np.broadcast_to(self.width, x.shape[1])
        distance = sum(((x[:, [d]] - mu[:, d]) / s[d]) ** 2 for d in range(x.shape[1]))
        return [np.exp(-0.5 * distance)]


class Sigmoid(_Local):
    """Logistic steps σ((x − μ)/s) (Bishop 3.5), along each input in turn.

    `centres` is one list for all inputs, or K×D. `width` is s: one number, or one an input.
    """

    def names(self, inputs: tuple[str, ...], x: Array) -> list[str]:
        settings.check_per_input("centres", self.centres[0], inputs)
        settings.check_per_input("width", self.width, inputs)
        settings.check_labels(self.labels, inputs)
        limits.check_terms(len(self.centres) * len(inputs), str(self))
        mu = np.broadcast_to(self.centres, (len(self.centres), len(inputs)))
        return [f"sigmoid({name}, {m:.4g})" for d, name in enumerate(inputs) for m in mu[:, d]]

    def columns(self, x: Array) -> list[Array]:
        mu = np.broadcast_to(self.centres, (len(self.centres), x.shape[1]))
        s = np.broadcast_to(self.width, x.shape[1])
        return [1 / (1 + np.exp((mu[:, d] - x[:, [d]]) / s[d])) for d in range(x.shape[1])]
