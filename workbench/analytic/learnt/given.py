"""The weights' posterior at one value of σ and τ, from the arrowhead."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.analytic.learnt.misfit import Generalised
from workbench.arrays import Array
from workbench.linalg.arrowhead import Arrowhead


@dataclass(frozen=True)
class Given:
    """At u = ln β and ρ = ln(τ²/σ²), which may be −∞."""

    arrow: Arrowhead
    u: float
    rho: float

    @cached_property
    def generalised(self) -> Generalised:
        return Generalised.of(self.arrow, np.array([self.rho]))

    @cached_property
    def shares(self) -> Array:
        """How much of each v its own rows decide. The prior shrinks it by the rest."""
        (ratios,) = self.generalised.ratios
        return np.asarray(ratios / (1 + ratios))

    @cached_property
    def _gains(self) -> Array:
        """From the residuals of `between` to v."""
        return np.asarray(self.shares / np.where(self.arrow.lengths > 0, self.arrow.lengths, 1))

    @cached_property
    def weights(self) -> Array:
        (b,) = self.generalised.b(self.generalised.inverse)
        v = self._gains * (self.arrow.between @ np.append(-b, 1))
        return np.append(b, self.arrow.turned(v) + 0.0)  # which makes −0 plain 0

    @cached_property
    def sds(self) -> Array:
        """Those of v, given b too."""
        (ratios,) = self.generalised.ratios
        return np.asarray(math.exp((self.rho - self.u) / 2) / np.sqrt(1 + ratios))

    @property
    def tau_sd(self) -> float:
        """A rough standard error of τ, even at 0: how far that of τ² takes it."""
        lengths = self.arrow.lengths[self.arrow.lengths > 0]
        tau_squared = math.exp(self.rho - self.u)
        variances = tau_squared + math.exp(-self.u) / lengths**2
        least = variances.min()
        further = tau_squared + least * np.sum((least / variances) ** 2 / 2) ** -0.5
        return float(further**0.5 - tau_squared**0.5)

    @cached_property
    def flat_root(self) -> Array:
        """A root of the covariance of b."""
        return np.asarray(self.generalised.inverse[0] * math.exp(-self.u / 2))

    @cached_property
    def root(self) -> Array:
        """A root of the covariance of all the weights."""
        following = -self._gains[:, None] * (self.arrow.between[:, :-1] @ self.flat_root)
        of_v = self.arrow.turned(np.hstack([following, np.diag(self.sds)]))
        return np.vstack([np.pad(self.flat_root, [(0, 0), (0, len(of_v))]), of_v])


def draw_effects(
    arrow: Arrowhead, b: Array, beta: Array, tau: Array, rng: np.random.Generator
) -> Array:
    """A group term's weights, from their exact distribution given each draw of the rest."""
    residuals = arrow.between[:, -1] - b @ arrow.between[:, :-1].T
    precision = beta[..., None] * arrow.lengths**2 + tau[..., None] ** -2.0
    mean = beta[..., None] * arrow.lengths * residuals / precision
    return np.asarray(mean + rng.standard_normal(mean.shape) / np.sqrt(precision))
