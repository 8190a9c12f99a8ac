"""The one family of densities that every noise prior belongs to, as functions of u = ln β."""

import math
from typing import Any, NamedTuple

import numpy as np


class Slopes(NamedTuple):
    """d ln p / du as β → 0 and as β → ∞."""

    low: float
    high: float


class Kernel(NamedTuple):
    """ln p = constant + slope·u − rate·exp(power·u) − tail·ln(1 + knee·exp(−u)).

    With one family, one compiled sampler serves every prior, and the tails that decide
    whether a posterior is proper can be read off the coefficients.
    """

    constant: Any = 0.0
    slope: Any = 0.0
    rate: Any = 0.0
    power: Any = 0.0
    tail: Any = 0.0
    knee: Any = 0.0

    def log_density(self, u: Any, xp: Any = np) -> Any:
        """The log density at u, computed with NumPy or with PyTensor as `xp`."""
        return (
            self.constant
            + self.slope * u
            - self.rate * xp.exp(self.power * u)
            - self.tail * xp.log1p(self.knee * xp.exp(-u))
        )

    def derivative(self, u: Any) -> Any:
        return (
            self.slope
            - self.rate * self.power * np.exp(self.power * u)
            + self.tail * self.knee / (self.knee + np.exp(u))
        )

    def times_power(self, log_factor: float, exponent: float) -> "Kernel":
        """This density times exp(log_factor)·β^exponent."""
        return self._replace(constant=self.constant + log_factor, slope=self.slope + exponent)

    @property
    def limiting_slopes(self) -> Slopes:
        low = math.inf if self.rate and self.power < 0 else self.slope + self.tail
        high = -math.inf if self.rate and self.power > 0 else self.slope
        return Slopes(low, high)
