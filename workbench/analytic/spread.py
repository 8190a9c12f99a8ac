"""The mean and the covariance of w = centre + B·d, where d is averaged over the scales."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.analytic.conditional import Conditional
from workbench.analytic.noise import NoiseLaw, Rule
from workbench.arrays import Array
from workbench.design.matrix import Matrix
from workbench.linalg.leverage import Leverage

# A row with less than this share of its length along a direction has only rounding there.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Spread:
    given: Conditional
    mean: Array
    # Each entry's own variance given the scales, averaged. It is infinite under a heavy tail.
    own: Array
    # A root of the covariance of its mean given the scales.
    shifts: Array
    # The entries whose tails are too heavy even for a mean.
    meanless: Array

    @classmethod
    def of(cls, given: Conditional, rule: Rule) -> "Spread":
        u, weights, a = rule
        means, precisions = given.moments(u, a)
        mean = weights @ means
        shifts = (means - mean).T * np.sqrt(weights) if given.q.size else np.empty((len(mean), 0))
        return cls(given, mean, weights @ (1 / precisions), shifts, np.zeros(len(mean), dtype=bool))

    def following(self, entries: Array, law: NoiseLaw, origin: float) -> "Spread":
        """With these entries' variance as exp(origin) over the law's precision."""
        own = np.where(entries, math.exp(origin) * law.moment(-1), self.own)
        meanless = self.meanless | (entries & math.isinf(law.moment(-0.5)))
        return replace(self, own=own, meanless=meanless)

    @cached_property
    def _root(self) -> Array:
        """Of the covariance, but for what is not finite."""
        B = self.given.B
        return np.hstack([B * np.sqrt(np.nan_to_num(self.own, posinf=0)), B @ self.shifts])

    @cached_property
    def _leverage(self) -> Leverage:
        return Leverage(np.linalg.qr(self._root.T, mode="r").T)

    def variances(self, A: Matrix | None = None) -> Array:
        """Those of A·w, or of w."""
        found = np.sum(self._root**2, axis=1) if A is None else self._leverage(A)
        for entries, value in ((np.isnan(self.own), np.nan), (np.isinf(self.own), np.inf)):
            if entries.any():
                found[self._moves(A, entries)] = value
        return np.asarray(found)

    def has_mean(self, A: Matrix) -> Array:
        return (
            ~self._moves(A, self.meanless) if self.meanless.any() else np.ones(len(A), dtype=bool)
        )

    def covariance(self) -> Array:
        """It is NaN between two weights that have no variance."""
        found = self._root @ self._root.T
        variances = self.variances()
        endless = ~np.isfinite(variances)
        found[np.ix_(endless, endless)] = np.nan
        np.fill_diagonal(found, variances)
        return np.asarray(found)

    def _moves(self, A: Matrix | None, entries: Array) -> Array:
        """Which rows depend on these entries of d."""
        AB = self.given.B if A is None else A @ self.given.B
        along = np.linalg.norm(AB[:, entries], axis=1)
        return np.asarray(along > _ROUNDING * np.linalg.norm(AB, axis=1))
