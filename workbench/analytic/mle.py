"""Maximum likelihood (Bishop 3.1.1)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from workbench import limits, progress
from workbench.analytic.degeneracy import why_not_unique
from workbench.analytic.likelihood import gaussian_log_likelihood
from workbench.arrays import EPS, Array
from workbench.data.design import Design, bind, per_row
from workbench.data.fitted import Model
from workbench.errors import WorkbenchError
from workbench.linalg import least_squares, sums
from workbench.linalg.least_squares import LeastSquares
from workbench.model.spec import Spec


@dataclass(frozen=True, repr=False, eq=False)
class MLE:
    """The maximum-likelihood weights and noise precision."""

    model: Model
    fit: LeastSquares

    @cached_property
    def w(self) -> pd.Series:
        """w_ML (Bishop 3.15), by term."""
        return self.model.by_term(self.fit.w, "w")

    @cached_property
    def se(self) -> pd.Series:
        """The classical standard errors, which estimate the noise with N − M."""
        spare = self.n - len(self.fit.w)
        variance = self.rss / spare if spare > 0 else math.nan
        return self.model.by_term(math.sqrt(variance) * np.linalg.norm(self.fit.B, axis=1), "se")

    @property
    def n(self) -> int:
        """The number of rows fitted."""
        return self.fit.n

    @property
    def dropped(self) -> int:
        """The number of incomplete rows left out."""
        return self.model.dropped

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
        """β_ML = N/RSS (Bishop 3.21). It is infinite for an exact fit."""
        return self.n / self.rss if self.rss else math.inf

    @property
    def sigma(self) -> float:
        """σ_ML = β_ML^-½, which equals the RMSE."""
        return self.rmse

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood at its maximum (Bishop 3.11)."""
        return float(gaussian_log_likelihood(self.rss, self.n, self.beta)) if self.rss else math.inf

    def predict(self, new: Any, prob: float = 0.95) -> pd.DataFrame:
        """The plug-in predictive N(w_MLᵀφ(x), 1/β_ML) (Bishop 1.64): `mean`, `lower`, `upper`."""
        prob = limits.probability(prob)
        return per_row(self.model.encoder, new, lambda Phi: self.band(Phi, prob))

    def band(self, Phi: Array, prob: float) -> Array:
        """`predict`, on rows of a design matrix."""
        half = self.sigma * ndtri((1 + prob) / 2)
        return np.asarray((Phi @ self.fit.w)[:, None] + [0.0, -half, half])

    def __repr__(self) -> str:
        from workbench.views import summaries

        return summaries.of_mle(self).text()

    def _repr_html_(self) -> str:
        from workbench.views import summaries

        return summaries.of_mle(self).html()


def mle(spec: Spec, data: Any, *, solver: Literal["auto", "normal", "pinv"] = "auto") -> MLE:
    """Fit w_ML and β_ML. The spec's priors play no part.

    Args:
        solver: `"auto"` is accurate on any design of full rank. `"normal"` and `"pinv"` take
            (ΦᵀΦ)⁻¹Φᵀt and Φ⁺t literally, lost digits and all, for teaching. `"pinv"` gives the
            minimum-norm answer on a singular design.

    >>> import workbench as wb
    >>> fit = mle(wb.Spec(wb.basis.Linear()), ([0, 1, 2, 3], [1, 2, 4, 5]))
    >>> fit.w.round(6).to_dict(), round(fit.beta, 6)
    ({'Intercept': 0.9, 'x': 1.4}, 20.0)
    """
    if solver not in ("auto", "normal", "pinv"):
        raise WorkbenchError(f'`solver` must be "auto", "normal" or "pinv", not {solver!r}.')
    with progress.stage("Fitting"):
        design = bind(spec, data)
        fit = least_squares.solve(design)
        found = MLE(design.model, fit) if solver == "pinv" else unique_mle(design.model, fit)
        if solver == "auto":
            return found
        w = _normal_equations(design) if solver == "normal" else _pseudo_inverse(design)
    rss = fit.rss_at(w)
    is_exact = not fit.rss and rss <= (1e3 * fit.rounding(w)) ** 2
    return replace(found, fit=replace(fit, w=w, rss=0.0 if is_exact else rss))


def unique_mle(model: Model, fit: LeastSquares) -> MLE:
    """The MLE, or a refusal that names the columns at fault."""
    if not fit.is_unique:
        reason = why_not_unique(fit.R, fit.n, fit.rank, model.terms)
        raise WorkbenchError(f"There is no unique w_ML. {reason}.")
    return MLE(model, fit)


def _normal_equations(design: Design) -> Array:
    """w = (ΦᵀΦ)⁻¹Φᵀt (Bishop 3.15)."""
    found = sums.gram(design)
    try:
        return np.asarray(np.linalg.inv(found.G) @ found.b)
    except np.linalg.LinAlgError:
        raise WorkbenchError('ΦᵀΦ is singular in float64. Use `solver="auto"`.') from None


def _pseudo_inverse(design: Design) -> Array:
    """w = Φ⁺t (Bishop 3.17). With Φ = QR that is R⁺Qᵀt, which streams."""
    triangle = sums.triangle(design)
    cutoff = EPS * max(design.rows.n, len(design.terms))
    return np.asarray(np.linalg.pinv(triangle[:-1, :-1], rtol=cutoff) @ triangle[:-1, -1])
