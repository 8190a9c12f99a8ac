"""Maximum likelihood (Bishop 3.1.1)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from workbench import limits
from workbench.analytic.degeneracy import why_not_unique
from workbench.analytic.likelihood import gaussian_log_likelihood
from workbench.analytic.regression import Regression
from workbench.arrays import Array
from workbench.design.blocks import per_row
from workbench.design.matrix import Matrix
from workbench.errors import WorkbenchError
from workbench.linalg.least_squares import LeastSquares
from workbench.linalg.leverage import Leverage
from workbench.shown import Shown

if TYPE_CHECKING:
    from workbench.views.layout import Layout

type Band = Literal["prediction", "mean", "plug-in"]


@dataclass(frozen=True, repr=False, eq=False)
class MLE(Shown):
    """The maximum-likelihood weights and noise precision."""

    regression: Regression

    @property
    def fit(self) -> LeastSquares:
        return self.regression.fit

    def unique(self) -> "MLE":
        """Itself, or a refusal that names the columns at fault."""
        if not self.fit.is_unique:
            reason = why_not_unique(self.fit.R, self.n, self.fit.rank, self.regression.terms)
            raise WorkbenchError(f"There is no unique w_ML. {reason}.")
        return self

    @cached_property
    def w(self) -> pd.Series:
        """w_ML (Bishop 3.15), by term."""
        return self.regression.by_term(self.fit.w, "w")

    @cached_property
    def se(self) -> pd.Series:
        """The classical standard errors. Unless the noise is known, they estimate it with N − M."""
        return self.regression.by_term(
            self.classical_sigma * np.linalg.norm(self.fit.B, axis=1), "se"
        )

    @property
    def exists(self) -> bool:
        """Whether the likelihood has one finite maximum."""
        return self.fit.is_unique and math.isfinite(self.beta)

    @property
    def estimates_noise(self) -> bool:
        return self.regression.spec.noise_prior.is_free

    @property
    def classical_sigma(self) -> float:
        """σ as the standard errors take it: from RSS/(N − M), unless it is known."""
        return float(self._beta(self.n - len(self.fit.w)) ** -0.5)

    def _beta(self, rows: int) -> float:
        estimate = math.nan if rows <= 0 else rows / self.rss if self.rss else math.inf
        return self.regression.spec.noise_prior.beta_given(estimate)

    @property
    def n(self) -> int:
        """The number of rows fitted."""
        return self.fit.n

    @property
    def dropped(self) -> int:
        """The number of incomplete rows left out."""
        return self.regression.dropped

    @property
    def skipped(self) -> int:
        """The lines under a file's header that were no rows: empty, comments or listed."""
        return self.regression.reading.skipped

    @property
    def reading(self) -> str:
        """How the file was read, and what was skipped. Empty for a table in memory."""
        return self.regression.reading.text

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
        """√(2E_D/N) (Bishop 1.3)."""
        return math.sqrt(2 * self.error / self.n)

    @property
    def beta(self) -> float:
        """β_ML = N/RSS (Bishop 3.21), which is infinite for an exact fit; or the known β."""
        return self._beta(self.n)

    @property
    def sigma(self) -> float:
        """β^-½, which equals the RMSE unless the noise is known."""
        return float(self.beta**-0.5)

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood at its maximum (Bishop 3.11)."""
        if math.isinf(self.beta):
            return math.inf
        return float(gaussian_log_likelihood(self.rss, self.n, self.beta))

    def predict(self, new: Any, prob: float = 0.95, kind: Band = "prediction") -> pd.DataFrame:
        """`mean`, `lower` and `upper` for each row of new inputs.

        Args:
            kind: `"prediction"` is the classical interval for a new target, and `"mean"` that
                for the curve. `"plug-in"` is N(w_MLᵀφ(x), 1/β_ML) (Bishop 1.64), which takes the
                estimates for the truth, and so covers less than it says.
        """
        prob = limits.probability(prob)
        limits.one_of("kind", kind, ("prediction", "mean", "plug-in"))
        return per_row(self.regression.encoder, new, lambda Phi: self.band(Phi, prob, kind))

    def band(self, Phi: Matrix, prob: float, kind: Band) -> Array:
        """`predict`, on rows of a design matrix."""
        level = (1 + prob) / 2
        if kind == "plug-in":
            half = np.full(len(Phi), self.sigma * ndtri(level))
        else:
            leverage = self._leverage(Phi)
            variance = leverage if kind == "mean" else 1 + leverage
            freedom = self.n - len(self.fit.w) if self.estimates_noise else math.inf
            half = stdtrit(freedom, level) * self.classical_sigma * np.sqrt(variance)
        y = Phi @ self.fit.w
        return np.column_stack([y, y - half, y + half])

    @cached_property
    def _leverage(self) -> Leverage:
        return Leverage(self.fit.B)

    def layout(self) -> "Layout":
        from workbench.views import layouts

        return layouts.of_mle(self)
