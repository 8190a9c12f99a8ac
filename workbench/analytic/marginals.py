"""One-dimensional posteriors: of weights, of predictions, and of σ."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import special

from workbench.analytic.noise import NoiseLaw
from workbench.arrays import Array


class Marginal(Protocol):
    """A distribution, named as in `scipy.stats`."""

    def pdf(self, x: Any, /) -> Array: ...

    def cdf(self, x: Any, /) -> Array: ...

    def ppf(self, q: Any, /) -> Array: ...


@dataclass(frozen=True)
class StudentT:
    """Student-t distributions, one for each entry of `loc`."""

    loc: Array
    scale: Array
    df: float

    def pdf(self, x: Any) -> Array:
        z, df = (x - self.loc) / self.scale, self.df
        height = special.poch(df / 2, 0.5) / math.sqrt(df * math.pi) / self.scale
        return np.asarray(height * np.exp(-(df + 1) / 2 * np.log1p(z**2 / df)))

    def cdf(self, x: Any) -> Array:
        return np.asarray(special.stdtr(self.df, (x - self.loc) / self.scale))

    def ppf(self, q: Any) -> Array:
        return np.asarray(self.loc + self.scale * special.stdtrit(self.df, q))

    def __getitem__(self, i: int) -> "StudentT":
        return StudentT(self.loc[i], self.scale[i], self.df)


@dataclass(frozen=True)
class Mixture:
    """Mixtures of normals over β, one for each entry of `loc`. The last axis runs over β."""

    loc: Array
    shifts: Array
    sds: Array
    weights: Array

    def pdf(self, x: Any) -> Array:
        return self._pdf(self._z(np.subtract(x, self.loc)))

    def cdf(self, x: Any) -> Array:
        return np.asarray(special.ndtr(self._z(np.subtract(x, self.loc))) @ self.weights)

    def ppf(self, q: Any) -> Array:
        """Newton's method on the normal score, kept inside the components' own quantiles."""
        target = special.ndtri(np.asarray(q, dtype=float))
        each = self.shifts + target[..., None] * self.sds
        low, high = each.min(axis=-1), each.max(axis=-1)
        width = np.exp(np.log(self.sds) @ self.weights)
        x = np.clip(self.shifts @ self.weights + target * width, low, high)
        for _ in range(200):
            z = self._z(x)
            score = special.ndtri(np.clip(special.ndtr(z) @ self.weights, 1e-300, 1 - 1e-16))
            low, high = np.where(score < target, x, low), np.where(score < target, high, x)
            with np.errstate(all="ignore"):
                newton = x - (score - target) * _normal_pdf(score) / self._pdf(z)
            x = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
            if np.all(
                (np.abs(score - target) < 1e-5) & (x == newton) | (high - low < 1e-9 * width)
            ):
                break  # the last step squared that error
        return np.asarray(self.loc + x)

    def __getitem__(self, i: int) -> "Mixture":
        return Mixture(self.loc[i], self.shifts[i], self.sds[i], self.weights)

    def _z(self, offset: Array) -> Array:
        return np.asarray((offset[..., None] - self.shifts) / self.sds)

    def _pdf(self, z: Array) -> Array:
        return np.asarray((_normal_pdf(z) / self.sds) @ self.weights)


def _normal_pdf(z: Array) -> Array:
    return np.asarray(np.exp(-0.5 * z * z) / math.sqrt(2 * math.pi))


@dataclass(frozen=True)
class Sigma:
    """σ = β^-½."""

    beta: NoiseLaw

    def pdf(self, sigma: Any) -> Array:
        positive = np.maximum(sigma, 1e-100)
        return np.where(np.greater(sigma, 0), 2 * self.beta.pdf(positive**-2.0) / positive**3, 0.0)

    def cdf(self, sigma: Any) -> Array:
        return np.asarray(1 - self.beta.cdf(np.maximum(sigma, 1e-150) ** -2.0))

    def ppf(self, q: Any) -> Array:
        return np.asarray(self.beta.ppf(np.subtract(1, q)) ** -0.5)
