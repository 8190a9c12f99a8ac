"""w given β, which is Gaussian (Bishop 3.49–3.51), and what integrating it out leaves of β."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lu_factor, lu_solve

from workbench.arrays import LOG_2PI, Array
from workbench.design.matrix import Banded, Matrix
from workbench.linalg.coordinates import JointDiagonal, diagonalise
from workbench.linalg.least_squares import LeastSquares, span
from workbench.linalg.leverage import Leverage
from workbench.model.weight_prior import WeightPrior

# A covariance is kept for each β, if there are no more of those than this, and of their values.
_SHORT_RULE = 12
_KEPT_VALUES = 1 << 24


class Diagonal(NamedTuple):
    """Independent normals."""

    mean: Array
    precision: Array


@dataclass(frozen=True)
class Conditional:
    """w = centre + B·d, where the entries of d are independent given u = ln β.

    With ρ = exp(u − u0), the exponent is β·rest + ρ‖y − c∘d‖² + ‖q − W·d‖²: the rows' misfit, then
    the prior's. A learnt scale multiplies the prior's by exp(a − a0), where a = ln α. Functions of
    u take an array of any shape, real or complex.
    """

    fit: LeastSquares
    u0: float
    centre: Array
    axes: JointDiagonal
    rest: float
    y: Array
    q: Array
    log_prior_constant: float
    a0: float = 0.0
    _kept: dict[bytes, list[Leverage]] = field(default_factory=dict, init=False, repr=False)

    @property
    def B(self) -> Array:
        return self.axes.B

    @cached_property
    def _pull(self) -> Array:
        return np.asarray(self.q @ self.axes.W)

    def moments(self, u: Any, a: Any = 0.0) -> Diagonal:
        """The distribution of d, along a new last axis."""
        rho = np.exp(np.asarray(u) - self.u0)[..., None]
        alpha = np.exp(np.asarray(a) - self.a0)[..., None]
        c = self.axes.c
        precision = rho * c**2 + alpha * self.axes.s**2
        return Diagonal((rho * (c * self.y) + alpha * self._pull) / precision, precision)

    def mean(self, u: Any, a: Any = 0.0) -> Array:
        """m_N (Bishop 3.50), which is also the mode."""
        return np.asarray(self.centre + self.moments(u, a).mean @ self.B.T)

    def marginals(self, A: Matrix, u: Array, a: Any = 0.0) -> tuple[Array, Array]:
        """The means of A·(w − centre) and its variances, as len(u) × len(A)."""
        if not self.q.size:
            # Under a flat prior the mean stays, and every variance goes as 1/β.
            variances = np.outer(np.exp(self.u0 - u), self._leverage(A))
            return np.zeros_like(variances), variances
        if isinstance(A, Banded) and len(A) >= len(self.B) and (forms := self._leverages(u, a)):
            means = self.B @ self.moments(u, a).mean.T
            return (A @ means).T, np.array([form(A) for form in forms])
        mean, precision = self.moments(u, a)
        variance = 1 / precision
        parts = [(mean @ AB.T, variance @ (AB * AB).T) for AB in self._leverage.products(A)]
        return np.hstack([mean for mean, _ in parts]), np.hstack([each for _, each in parts])

    @cached_property
    def _leverage(self) -> Leverage:
        return Leverage(self.B)

    def _leverages(self, u: Array, a: Any) -> list[Leverage]:
        """One for each β of a short rule, kept for the next block of rows."""
        if len(u) > _SHORT_RULE or len(u) * self.B.size > _KEPT_VALUES:
            return []
        key = np.append(u, a).tobytes()
        if (found := self._kept.get(key)) is None:
            found = [Leverage(self.B / np.sqrt(each)) for each in self.moments(u, a).precision]
            self._kept.clear()
            self._kept[key] = found
        return found

    def log_peak(self, u: Any) -> Array:
        """ln p(t | w, β) + ln p(w) at the best w for each β."""
        mean, precision = self.moments(u)
        axes = self.axes
        # y − c∘mean, in a form that does not cancel when β is large.
        unfitted = (self.y * axes.s**2 - axes.c * self._pull) / precision
        misfit = (
            np.exp(u) * self.rest
            + np.exp(u - self.u0) * np.sum(unfitted**2, axis=-1)
            + np.sum((self.q - mean @ axes.W.T) ** 2, axis=-1)
        )
        return np.asarray((self.fit.n * (u - LOG_2PI) - misfit) / 2 + self.log_prior_constant)

    def log_evidence(self, u: Any) -> Array:
        """ln p(t | β) (Bishop 3.86). A flat prior counts as a density of 1."""
        volume = (
            np.sum(LOG_2PI - np.log(self.moments(u).precision), axis=-1) / 2 + self.axes.log_det
        )
        return np.asarray(self.log_peak(u) + volume)

    def coordinates(self, w: Array) -> Array:
        """d, for weights along the last axis."""
        scale, (lu, pivots) = self._factored
        factors = lu, pivots.copy()  # SciPy shifts them in place, which threads would garble
        offsets = ((w - self.centre) / scale).reshape(-1, len(scale))
        return np.asarray(lu_solve(factors, offsets.T, check_finite=False)).T.reshape(w.shape)

    @cached_property
    def _factored(self) -> tuple[Array, Any]:
        # Rows of B are scaled first, so that pivoting does not depend on the weights' units.
        scale = np.linalg.norm(self.B, axis=1)
        return scale, lu_factor(self.B / scale[:, None], check_finite=False)

    def whitened(self, w: Array, u: Any, a: Any = 0.0) -> Array:
        """Independent standard normals under any prior. Their squares sum to the χ² pivot."""
        mean, precision = self.moments(u, a)
        return np.asarray((self.coordinates(w) - mean) * np.sqrt(precision))


def condition(fit: LeastSquares, prior: WeightPrior, u0: float) -> Conditional:
    """Join the rows with a normal prior, in coordinates that are white at β = exp(u0)."""
    root_beta = math.exp(u0 / 2)
    m = len(fit.w)
    if prior.flat.all():
        log_det = float(np.sum(np.log(np.abs(fit.B.diagonal() / root_beta))))
        zeros = np.zeros(m)
        axes = JointDiagonal(fit.B / root_beta, np.eye(m), np.ones(m), prior.root, zeros, log_det)
        return Conditional(fit, u0, fit.w, axes, fit.rss, zeros, np.empty(0), 0.0)

    R = fit.R
    z = fit.z
    rest = fit.rss
    if not fit.is_unique and fit.rss:  # `rss` includes the directions that are too faint for w_ML
        rest = max(fit.rss - float(np.sum((z - R @ fit.w) ** 2)), 0.0)
    elif not fit.is_unique:  # as β → ∞, even rounding would pass for information
        rows = span(R)
        R = rows @ R
        z = rows @ z
    axes = diagonalise(root_beta * R, prior.root)

    def about(centre: Array) -> Conditional:
        # The two forms are equal; the one with smaller terms loses less to rounding.
        near = fit.is_unique and fit.rounding(fit.w - centre) <= fit.rounding(centre)
        unfitted = R @ (fit.w - centre) if near else z - R @ centre
        y = root_beta * unfitted @ axes.U
        q = prior.root @ (prior.mean - centre)
        return Conditional(fit, u0, centre, axes, rest, y, q, prior.log_constant)

    # Centred on its own mean, nothing large has to cancel. Each round gains up to 16 digits.
    found = about(np.where(prior.flat, 0.0, prior.mean))
    for _ in range(3):
        found = about(found.mean(u0))
    return found
