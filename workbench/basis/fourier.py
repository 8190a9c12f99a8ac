"""A basis of waves."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from workbench import limits
from workbench.arrays import Array
from workbench.basis import settings
from workbench.basis.base import Basis


@dataclass(frozen=True, init=False)
class Fourier(Basis):
    """sin and cos of 2πkx/period for k = 1…harmonics, along each input in turn."""

    harmonics: int
    period: tuple[float, ...]
    labels: settings.InputLabels = field(compare=False, repr=False)

    def __init__(self, harmonics: int, period: ArrayLike, *, intercept: bool = True) -> None:
        harmonics = limits.whole("harmonics", harmonics, 0, limits.TERMS // 2)
        object.__setattr__(self, "harmonics", harmonics)
        object.__setattr__(self, "period", settings.scales("period", period))
        object.__setattr__(self, "labels", settings.input_labels(period=period))
        object.__setattr__(self, "intercept", intercept)

    def names(self, inputs: tuple[str, ...], x: Array) -> list[str]:
        settings.check_per_input("period", self.period, inputs)
        settings.check_labels(self.labels, inputs)
        limits.check_terms(2 * self.harmonics * len(inputs) + int(self.intercept), str(self))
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
        return f"{self.harmonics}, period {settings.brief(self.period)}"
