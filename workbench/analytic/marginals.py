"""One-dimensional posteriors: of weights, of predictions, and of σ."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import special, stats
from scipy.optimize import fixed_point
from scipy.optimize.elementwise import find_root

from workbench.arrays import EPS, Array

# In sds: enough to keep the ends of a bracket apart, and the error that a quantile may have.
_MARGIN = 1e-4
_CLOSE_ENOUGH: Any = {"xatol": 1e-10, "fatol": 1e-10}
_MANY = 1000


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
        """The root of the normal score, which is nearly straight."""
        target = special.ndtri(np.asarray(q, dtype=float))
        unit = np.exp(np.log(self.sds) @ self.weights)
        centre = self.shifts @ self.weights
        shifts = (self.shifts - centre[..., None]) / unit[..., None]
        sds = self.sds / unit[..., None]
        # Newton's method is thrice as quick on many rows, but a bracket is sure to hold.
        x = self._by_newton(target, shifts, sds) if self.loc.size > _MANY else None
        x = self._by_bracket(target, shifts, sds) if x is None else x
        return np.asarray(self.loc + centre + np.where(np.isinf(target), target, x) * unit)

    def _score(self, x: Array, shifts: Array, sds: Array) -> Array:
        mass = special.ndtr((x[..., None] - shifts) / sds) @ self.weights
        return np.asarray(special.ndtri(np.clip(mass, 1e-300, 1 - EPS)))

    def _by_newton(self, target: Array, shifts: Array, sds: Array) -> Array | None:
        """With the slope held at its value for the normal of the same variance."""
        sd = np.sqrt((shifts**2 + sds**2) @ self.weights)
        with suppress(RuntimeError), np.errstate(all="ignore"):
            return np.asarray(
                fixed_point(
                    lambda x: x - sd * (self._score(x, shifts, sds) - target),
                    sd * target,
                    xtol=1e-7,
                    maxiter=6,
                    method="iteration",
                )
            )
        return None

    def _by_bracket(self, target: Array, shifts: Array, sds: Array) -> Array:
        """It lies among the components' own quantiles."""
        each = shifts + target[..., None] * sds
        which = np.arange(self.loc.size).reshape(self.loc.shape)
        shifts, sds = (np.reshape(a, (-1, len(self.weights))) for a in (shifts, sds))

        def excess(x: Array, *args: Array) -> Array:
            i, score = args
            return np.asarray(self._score(x, shifts[i], sds[i]) - score)

        bracket = each.min(axis=-1) - _MARGIN, each.max(axis=-1) + _MARGIN
        args: Any = (which, target)
        return np.asarray(find_root(excess, bracket, args=args, tolerances=_CLOSE_ENOUGH).x)

    def __getitem__(self, i: int) -> "Mixture":
        return Mixture(self.loc[i], self.shifts[i], self.sds[i], self.weights)


@dataclass(frozen=True)
class Sigma:
    """σ = β^-½."""

    beta: Marginal

    def pdf(self, sigma: Any) -> Array:
        positive = np.maximum(sigma, 1e-100)
        return np.where(np.greater(sigma, 0), 2 * self.beta.pdf(positive**-2.0) / positive**3, 0.0)

    def cdf(self, sigma: Any) -> Array:
        return np.asarray(1 - self.beta.cdf(np.maximum(sigma, 1e-150) ** -2.0))

    def ppf(self, q: Any) -> Array:
        return np.asarray(self.beta.ppf(np.subtract(1, q)) ** -0.5)
