"""A spec, and all that its rows say. Results keep this, and not the rows."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from workbench.arrays import Array
from workbench.data.source import Reading
from workbench.design.encoder import Encoder
from workbench.linalg.least_squares import LeastSquares
from workbench.model.parameters import Parameters
from workbench.model.spec import Spec
from workbench.model.weight_prior import WeightPrior


@dataclass(frozen=True, eq=False)
class Regression:
    spec: Spec
    encoder: Encoder
    fit: LeastSquares
    dropped: int
    reading: Reading

    @property
    def terms(self) -> tuple[str, ...]:
        return self.encoder.terms

    @cached_property
    def parameters(self) -> Parameters:
        return self.spec.parameters(self.terms)

    @cached_property
    def prior(self) -> WeightPrior:
        return self.spec.weight_prior(self.terms)

    def by_term(self, values: Array, name: str) -> pd.Series:
        return pd.Series(values, _index(self.terms).copy(), name=name, copy=True)


@lru_cache(maxsize=16)
def _index(terms: tuple[str, ...]) -> pd.Index:
    """Making it takes a fifth of a small fit's time, and a simulation repeats its terms."""
    return pd.Index(terms, name="term")


@dataclass(frozen=True, eq=False)
class Point:
    """One value of the parameters, such as a MAP."""

    w: pd.Series
    beta: float

    @property
    def sigma(self) -> float:
        return float(self.beta**-0.5)

    def values(self) -> Array:
        """In the order of `Regression.parameters`."""
        return np.append(self.w.to_numpy(), [self.beta, self.sigma])
