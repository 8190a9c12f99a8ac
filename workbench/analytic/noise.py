"""The posterior of the noise precision β, where it has a closed form."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats

from workbench.analytic.marginals import Marginal
from workbench.arrays import Array
from workbench.linalg.coordinates import Peak


class Rule(NamedTuple):
    """Values of ln β, and weights that average over them. With a learnt scale, of ln α too."""

    u: Array
    weights: Array
    a: Any = 0.0


class NoiseLaw(Marginal):
    """The marginal posterior of β."""

    @abstractmethod
    def moment(self, k: float) -> float:
        """E[βᵏ] for k of 1, −½ or −1; infinite where it does not exist."""

    @abstractmethod
    def spread(self, k: float) -> float:
        """The sd of βᵏ for k of 1 or −½; infinite where it does not exist."""

    @abstractmethod
    def rule(self) -> Rule: ...

    @abstractmethod
    def peaks(self) -> tuple[Peak, ...]:
        """The modes of ln β, the heaviest first."""


@dataclass(frozen=True)
class KnownNoise(NoiseLaw):
    """All the mass at one value."""

    beta: float

    def pdf(self, beta: Any) -> Array:
        return np.where(np.equal(beta, self.beta), np.inf, 0.0)

    def cdf(self, beta: Any) -> Array:
        return np.where(np.less(beta, self.beta), 0.0, 1.0)

    def ppf(self, q: Any) -> Array:
        return np.full(np.shape(q), self.beta)

    def moment(self, k: float) -> float:
        return float(self.beta**k)

    def spread(self, k: float) -> float:
        return 0.0

    def rule(self) -> Rule:
        return Rule(np.log([self.beta]), np.ones(1))

    def peaks(self) -> tuple[Peak, ...]:
        return (Peak(math.log(self.beta), 0.0, 1.0),)


@dataclass(frozen=True)
class GammaNoise(NoiseLaw):
    """β ~ Gamma(a, rate): the posterior when w is flat and the noise prior is flat or Gamma."""

    a: float
    rate: float

    def pdf(self, beta: Any) -> Array:
        return np.asarray(stats.gamma.pdf(beta, self.a, scale=1 / self.rate))

    def cdf(self, beta: Any) -> Array:
        return np.asarray(stats.gamma.cdf(beta, self.a, scale=1 / self.rate))

    def ppf(self, q: Any) -> Array:
        return np.asarray(stats.gamma.ppf(q, self.a, scale=1 / self.rate))

    def moment(self, k: float) -> float:
        return float(special.poch(self.a, k) / self.rate**k) if self.a + k > 0 else math.inf

    def spread(self, k: float) -> float:
        if k == 1:
            return math.sqrt(self.a) / self.rate
        if (x := self.a - 1) <= 0:
            return math.inf
        # ln(E[σ]²/E[σ²]). At large N the series keeps the digits that the gammas would cancel.
        series = -1 / (4 * x) + 1 / (96 * x**3)
        log_ratio = series if x > 100 else 2 * math.log(special.poch(x, 0.5)) - math.log(x)
        return math.sqrt(-math.expm1(log_ratio) * self.moment(-1))

    def rule(self) -> Rule:
        # Gauss–Hermite in the normal score of β.
        z, weights = special.roots_hermitenorm(48)
        tail = special.ndtr(-np.abs(z))
        x = np.where(z < 0, special.gammaincinv(self.a, tail), special.gammainccinv(self.a, tail))
        x = np.maximum(x, 1e-100)  # which a small shape would round to zero
        return Rule(np.log(x / self.rate), weights / weights.sum())

    def peaks(self) -> tuple[Peak, ...]:
        return (Peak(math.log(self.a / self.rate), self.a**-0.5, 1.0),)
