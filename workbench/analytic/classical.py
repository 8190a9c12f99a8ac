"""Classical inference: what follows from an estimate of w and its covariance."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from workbench import limits
from workbench.analytic.contrasts import read_contrasts
from workbench.analytic.regression import Regression
from workbench.arrays import Array
from workbench.design.predicting import NewRows
from workbench.shown import Shown

type Kind = Literal["prediction", "mean", "plug-in"]


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Shown):
    """Point estimates of the weights and the scales."""

    regression: Regression

    @property
    @abstractmethod
    def weights(self) -> Array:
        """One for each column of Φ."""

    @property
    @abstractmethod
    def root(self) -> Array:
        """A root of the covariance of `w`."""

    @property
    @abstractmethod
    def beta(self) -> float: ...

    @abstractmethod
    def variance(self, rows: NewRows) -> Array:
        """That of the error in predicting each row."""

    @property
    def freedom(self) -> float:
        """The degrees of freedom of the t distributions. Where it is infinite, they are normal."""
        return math.inf

    @property
    def tau(self) -> float | None:
        """The sd of the weights that share a learnt scale, if there are any."""
        return None

    @property
    def sigma(self) -> float:
        """β^-½."""
        return float(self.beta**-0.5)

    @property
    def estimates_noise(self) -> bool:
        return self.regression.spec.noise_prior.is_free

    @cached_property
    def w(self) -> pd.Series:
        """The weights by term, but for those of a group term."""
        return self.regression.by_term(
            self.weights[: len(self.regression.encoder.common.terms)], "w"
        )

    @cached_property
    def se(self) -> pd.Series:
        """Their standard errors."""
        return self.regression.by_term(np.linalg.norm(self.root, axis=1), "se")

    @cached_property
    def cov(self) -> pd.DataFrame:
        """Their covariance."""
        return self.regression.by_pair(self.root @ self.root.T)

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """`w`, `se`, the interval from `lower` to `upper`, and `t` and `p` against w = 0."""
        return self._tested(self.w.to_numpy(), self.se.to_numpy(), 0.0, prob, self.w.index)

    def contrast(self, contrasts: Any, value: float = 0.0, prob: float = 0.95) -> pd.DataFrame:
        """`summary` for linear combinations of the weights, with `t` and `p` against `value`.

        Args:
            contrasts: A dict by term, where the others count 0, or a number for each term. For
                several, a dict or a list of those, a matrix, or a DataFrame with a row for each.
        """
        names, C = read_contrasts(contrasts, tuple(self.w.index))
        se = np.linalg.norm(C @ self.root, axis=1)
        return self._tested(C @ self.w.to_numpy(), se, limits.finite("value", value), prob, names)

    def _tested(self, w: Array, se: Array, value: float, prob: float, index: Any) -> pd.DataFrame:
        half = self._reach(limits.probability(prob)) * se
        with np.errstate(all="ignore"):
            t = np.where(se > 0, (w - value) / se, np.nan)  # an exact fit tests nothing
        p = 2 * stdtr(self.freedom, -np.abs(t))
        columns = {"w": w, "se": se, "lower": w - half, "upper": w + half, "t": t, "p": p}
        return pd.DataFrame(columns, index)

    def _reach(self, prob: float) -> float:
        return float(stdtrit(self.freedom, (1 + prob) / 2))

    def predict(self, new: Any, prob: float = 0.95, kind: Kind = "prediction") -> pd.DataFrame:
        """`mean`, `lower` and `upper` for each row of new inputs.

        Args:
            kind: `"prediction"` is the classical interval for a new target, and `"mean"` that
                for the curve. `"plug-in"` is N(w_MLᵀφ(x), 1/β_ML) (Bishop 1.64), which takes the
                estimates for the truth, and so covers less than it says.
        """
        prob = limits.probability(prob)
        limits.one_of("kind", kind, ("prediction", "mean", "plug-in"))
        predictor = self.regression.predictor(noisy=kind != "mean")
        return predictor.of(new, lambda rows: self.band(rows, prob, kind), "mean", "lower", "upper")

    def band(self, rows: NewRows, prob: float, kind: Kind) -> Array:
        """`predict`, on rows of a design matrix."""
        if kind == "plug-in":
            variance = rows.noise * self.sigma**2 + rows.unseen * (self.tau or 0.0) ** 2
            half = stdtrit(math.inf, (1 + prob) / 2) * np.sqrt(variance)
        else:
            half = self._reach(prob) * np.sqrt(self.variance(rows))
        y = rows.Phi @ self.weights
        return np.column_stack([y, y - half, y + half])

    @property
    def n(self) -> int:
        """The number of rows fitted."""
        return self.regression.fit.n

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


class Criteria(Fit):
    """The information criteria of a maximum-likelihood fit. As in statsmodels, σ does not count."""

    @property
    @abstractmethod
    def log_likelihood(self) -> float: ...

    @property
    @abstractmethod
    def counted(self) -> int:
        """The number of parameters that they charge for."""

    @property
    def aic(self) -> float:
        """−2 ln L + 2M. R counts σ too, and so gives 2 more."""
        return -2 * self.log_likelihood + 2 * self.counted

    @property
    def bic(self) -> float:
        """−2 ln L + M ln N. R counts σ too, and so gives ln N more."""
        return -2 * self.log_likelihood + math.log(self.n) * self.counted
