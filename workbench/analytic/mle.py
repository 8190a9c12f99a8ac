"""Maximum likelihood (Bishop 3.1.1)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from workbench.analytic.classical import Criteria
from workbench.analytic.degeneracy import why_not_unique
from workbench.analytic.likelihood import gaussian_log_likelihood
from workbench.arrays import Array
from workbench.design.predicting import NewRows
from workbench.errors import WorkbenchError
from workbench.linalg.least_squares import LeastSquares
from workbench.linalg.leverage import Leverage

if TYPE_CHECKING:
    from workbench.views.layout import Layout


@dataclass(frozen=True, repr=False, eq=False)
class MLE(Criteria):
    """The maximum-likelihood weights and noise precision.

    With `errors` or `weights`, each residual is first divided by its error, or multiplied by the
    root of its weight.
    """

    @property
    def fit(self) -> LeastSquares:
        return self.regression.fit

    @property
    def is_unique(self) -> bool:
        return self.fit.is_unique

    def unique(self) -> "MLE":
        """Itself, or a refusal that names the columns at fault."""
        if not self.is_unique:
            reason = why_not_unique(self.fit.R, self.n, self.fit.rank, self.regression.terms)
            raise WorkbenchError(f"There is no unique w_ML. {reason}.")
        return self

    @property
    def exists(self) -> bool:
        """Whether the likelihood has one finite maximum."""
        return self.is_unique and math.isfinite(self.beta)

    @property
    def weights(self) -> Array:
        """w_ML (Bishop 3.15)."""
        return self.fit.w

    @property
    def rss(self) -> float:
        """‖t − Φw_ML‖²."""
        return self.fit.rss

    @property
    def error(self) -> float:
        """E_D(w_ML) (Bishop 3.12)."""
        return self.rss / 2

    @property
    def rmse(self) -> float:
        """√(2E_D/N) (Bishop 1.3), which equals σ_ML unless the noise is known."""
        return math.sqrt(2 * self.error / self.n)

    @property
    def beta(self) -> float:
        """β_ML = N/RSS (Bishop 3.21), which is infinite for an exact fit; or the known β."""
        return self._beta(self.n)

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood at its maximum (Bishop 3.11)."""
        if math.isinf(self.beta):
            return math.inf
        scaled = gaussian_log_likelihood(self.rss, self.n, self.beta)
        return float(scaled + self.regression.log_factor)

    @property
    def spare(self) -> int:
        """N − M."""
        return self.n - len(self.fit.w)

    @property
    def chi2(self) -> float:
        """The squared residuals over the stated variances, summed. NaN where none are stated."""
        if not self.estimates_noise:
            return self.beta * self.rss
        return math.nan if self.regression.spec.errors is None else self.rss

    @property
    def r2(self) -> float:
        """1 − RSS/TSS. TSS is taken about the mean of t if the terms hold a constant, or else 0."""
        fitted = self.fit.R @ self.fit.w
        ones = self.fit.R @ self.regression.constant
        if ones.any():
            fitted = fitted - ones * (ones @ fitted) / (ones @ ones)
        explained = float(fitted @ fitted)
        is_constant = not self.rss and explained <= (100 * self.fit.rounding(self.fit.w)) ** 2
        return math.nan if is_constant else explained / (explained + self.rss)

    @property
    def counted(self) -> int:
        return self.fit.rank

    @property
    def classical_sigma(self) -> float:
        """σ as the standard errors take it: from RSS/(N − M), unless it is known."""
        return float(self._beta(self.spare) ** -0.5)

    def _beta(self, rows: int) -> float:
        estimate = math.nan if rows <= 0 else rows / self.rss if self.rss else math.inf
        return self.regression.spec.noise_prior.beta_given(estimate)

    @property
    def freedom(self) -> float:
        return self.spare if self.estimates_noise else math.inf

    @cached_property
    def root(self) -> Array:
        return np.asarray(self.classical_sigma * self.fit.B)

    def variance(self, rows: NewRows) -> Array:
        return np.asarray(self.classical_sigma**2 * (rows.noise + self._leverage(rows.Phi)))

    @cached_property
    def _leverage(self) -> Leverage:
        return Leverage(self.fit.B)

    def layout(self) -> "Layout":
        from workbench.views import layouts

        return layouts.of_mle(self)
