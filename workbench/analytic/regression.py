"""A spec, and all that its rows say. Results keep this, and not the rows."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from workbench.arrays import Array
from workbench.data.source import Reading
from workbench.design.encoder import Encoder
from workbench.design.predicting import Predictor
from workbench.design.weights import Weights
from workbench.linalg.arrowhead import Arrowhead
from workbench.linalg.least_squares import LeastSquares
from workbench.model.parameters import Parameters
from workbench.model.spec import Spec
from workbench.model.weight_prior import WeightPrior

LEARNT = "workbench_learnt"


@dataclass(frozen=True, eq=False)
class Regression:
    """`fit` is that of the rows as `Design` scales them, and `log_factor` is as there."""

    spec: Spec
    encoder: Encoder
    fit: LeastSquares
    dropped: int
    reading: Reading
    log_factor: float
    # The weights whose curve is 1 at every row, or zeros; and Φ's means, if the prior is centred.
    constant: Array
    means: Array | None

    @property
    def terms(self) -> tuple[str, ...]:
        return self.encoder.terms

    @cached_property
    def parameters(self) -> Parameters:
        return self.spec.parameters(self.terms)

    @cached_property
    def weights(self) -> Weights:
        return Weights.of(self.spec, self.encoder, self.means)

    @property
    def prior(self) -> WeightPrior:
        return self.weights.prior

    @cached_property
    def arrowhead(self) -> Arrowhead:
        """The rows, where the last weights share a learnt scale."""
        make = Arrowhead.of_factor if self.spec.group else Arrowhead.of_dense
        return make(self.fit, self.weights.first_learnt)

    def predictor(self, noisy: bool) -> Predictor:
        return Predictor(self.spec, self.encoder, noisy, self.reading.marks)

    def by_term(self, values: Array, name: str) -> pd.Series:
        """For the first terms, or for all. It remembers what they mean, for use on other rows."""
        found = pd.Series(values, _index(self.terms[: len(values)]).copy(), name=name, copy=True)
        if self.encoder.learnt:
            found.attrs[LEARNT] = self.encoder.learnt
        return found

    def by_pair(self, matrix: Array) -> pd.DataFrame:
        index = _index(self.terms[: len(matrix)])
        return pd.DataFrame(matrix, index.copy(), index.copy())


@lru_cache(maxsize=16)
def _index(terms: tuple[str, ...]) -> pd.Index:
    """Making it takes a fifth of a small fit's time, and a simulation repeats its terms."""
    return pd.Index(terms, name="term")


@dataclass(frozen=True, eq=False)
class Point:
    """One value of the parameters, such as a MAP. `tau` is None without a learnt scale."""

    w: pd.Series
    beta: float
    tau: float | None = None

    @property
    def sigma(self) -> float:
        return float(self.beta**-0.5)

    def values(self) -> Array:
        """In the order of `Regression.parameters`."""
        scales = [self.beta, self.sigma] if self.tau is None else [self.beta, self.sigma, self.tau]
        return np.append(self.w.to_numpy(), scales)
