"""One-dimensional posteriors: of weights, of predictions, and of σ."""

from dataclasses import dataclass
from typing import Any, Protocol, cast

import numpy as np
from scipy import special, stats
from scipy.optimize.elementwise import find_root

from workbench.analytic.noise import NoiseLaw
from workbench.arrays import Array

# In sds: enough to keep the ends of a bracket apart, and the error that a quantile may have.
_MARGIN = 1e-4
_CLOSE_ENOUGH: Any = {"xatol": 1e-10, "fatol": 1e-10}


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
        return np.asarray(stats.t.pdf(x, self.df, self.loc, self.scale))

    def cdf(self, x: Any) -> Array:
        return np.asarray(stats.t.cdf(x, self.df, self.loc, self.scale))

    def ppf(self, q: Any) -> Array:
        return np.asarray(self.loc + self.scale * stats.t.ppf(q, self.df))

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
        offset = np.subtract(x, self.loc)[..., None]
        return np.asarray(stats.norm.pdf(offset, self.shifts, self.sds) @ self.weights)

    def cdf(self, x: Any) -> Array:
        offset = np.subtract(x, self.loc)[..., None]
        return np.asarray(special.ndtr((offset - self.shifts) / self.sds) @ self.weights)

    def ppf(self, q: Any) -> Array:
        """The root of the normal score, which is nearly straight, in units of a typical sd."""
        target = special.ndtri(np.asarray(q, dtype=float))
        shifts, sds = (np.reshape(a, (-1, len(self.weights))) for a in (self.shifts, self.sds))
        which = np.arange(len(sds)).reshape(np.shape(self.loc))
        unit = np.exp(np.log(sds) @ self.weights)

        def excess(x: Array, *args: Array) -> Array:
            i, score = args
            z = ((x * unit[i])[..., None] - shifts[i]) / sds[i]
            return np.asarray(
                special.ndtri(np.clip(special.ndtr(z) @ self.weights, 1e-300, 1 - 1e-16)) - score
            )

        # It lies among the components' own quantiles.
        each = (self.shifts + target[..., None] * self.sds) / unit[which][..., None]
        bracket = each.min(axis=-1) - _MARGIN, each.max(axis=-1) + _MARGIN
        found = find_root(
            excess, bracket, args=cast(Any, (which, target)), tolerances=_CLOSE_ENOUGH
        )
        return np.asarray(self.loc + np.where(np.isinf(target), target, found.x) * unit[which])

    def __getitem__(self, i: int) -> "Mixture":
        return Mixture(self.loc[i], self.shifts[i], self.sds[i], self.weights)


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
