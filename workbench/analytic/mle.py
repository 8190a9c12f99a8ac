"""Maximum likelihood (Bishop 3.1.1)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from workbench import limits, progress
from workbench.analytic.degeneracy import why_not_unique
from workbench.analytic.likelihood import gaussian_log_likelihood
from workbench.arrays import EPS, Array
from workbench.data.design import Design, bind, per_row
from workbench.data.fitted import Model
from workbench.errors import WorkbenchError
from workbench.linalg import least_squares, sums
from workbench.linalg.least_squares import LeastSquares
from workbench.model.priors import Known
from workbench.model.spec import Spec

type Band = Literal["prediction", "mean", "plug-in"]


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
        """The classical standard errors. Unless the noise is known, they estimate it with N − M."""
        return self.model.by_term(self._classical_sigma * np.linalg.norm(self.fit.B, axis=1), "se")

    @property
    def noise_is_known(self) -> bool:
        """Whether the spec states β, so that only w is estimated."""
        return isinstance(self.model.spec.noise_prior, Known)

    @property
    def exists(self) -> bool:
        """Whether the likelihood has one finite maximum."""
        return self.fit.is_unique and math.isfinite(self.beta)

    @property
    def _spare_rows(self) -> int:
        return self.n - len(self.fit.w)

    @property
    def _classical_sigma(self) -> float:
        if self.noise_is_known:
            return self.sigma
        return math.sqrt(self.rss / self._spare_rows) if self._spare_rows > 0 else math.nan

    @property
    def n(self) -> int:
        """The number of rows fitted."""
        return self.fit.n

    @property
    def dropped(self) -> int:
        """The number of incomplete rows left out."""
        return self.model.dropped

    @property
    def skipped(self) -> int:
        """The lines under a file's header that were no rows: empty, comments or listed."""
        return self.model.reading.skipped

    @property
    def reading(self) -> str:
        """How the file was read, and what was skipped. Empty for a table in memory."""
        return self.model.reading.text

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
        if isinstance(prior := self.model.spec.noise_prior, Known):
            return prior.beta
        return self.n / self.rss if self.rss else math.inf

    @property
    def sigma(self) -> float:
        """β^-½, which equals the RMSE unless the noise is known."""
        return float(self.beta**-0.5) if self.noise_is_known else self.rmse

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
        return per_row(self.model.encoder, new, lambda Phi: self.band(Phi, prob, kind))

    def band(self, Phi: Array, prob: float, kind: Band) -> Array:
        """`predict`, on rows of a design matrix."""
        level = (1 + prob) / 2
        if kind == "plug-in":
            half = np.full(len(Phi), self.sigma * ndtri(level))
        else:
            whitened = Phi @ self.fit.B
            leverage = np.einsum("ij,ij->i", whitened, whitened)
            variance = leverage if kind == "mean" else 1 + leverage
            quantile = ndtri(level) if self.noise_is_known else stdtrit(self._spare_rows, level)
            half = quantile * self._classical_sigma * np.sqrt(variance)
        y = Phi @ self.fit.w
        return np.column_stack([y, y - half, y + half])

    def __repr__(self) -> str:
        from workbench.views import summaries

        return summaries.of_mle(self).text()

    def _repr_html_(self) -> str:
        from workbench.views import summaries

        return summaries.of_mle(self).html()


def mle(spec: Spec, data: Any, *, solver: Literal["auto", "normal", "pinv"] = "auto") -> MLE:
    """Fit w_ML and β_ML. The spec's priors play no part, but a `Known` noise is used.

    Args:
        solver: `"auto"` is accurate on any design of full rank. `"normal"` and `"pinv"` take
            (ΦᵀΦ)⁻¹Φᵀt and Φ⁺t literally, lost digits and all, for teaching. `"pinv"` gives the
            minimum-norm answer on a singular design.

    >>> import workbench as wb
    >>> fit = mle(wb.Spec(wb.basis.Linear()), ([0, 1, 2, 3], [1, 2, 4, 5]))
    >>> fit.w.round(6).to_dict(), round(fit.beta, 6)
    ({'Intercept': 0.9, 'x': 1.4}, 20.0)
    """
    limits.one_of("solver", solver, ("auto", "normal", "pinv"))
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
