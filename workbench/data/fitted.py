"""What results keep once the rows are gone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.arrays import Array
from workbench.data.encoder import Encoder, unique
from workbench.data.source import Reading
from workbench.model.spec import Spec


@dataclass(frozen=True)
class Model:
    """What a result keeps of its design: no rows, only how to encode new ones."""

    spec: Spec
    encoder: Encoder
    n: int
    dropped: int
    reading: Reading

    @property
    def terms(self) -> tuple[str, ...]:
        return self.encoder.terms

    @property
    def parameters(self) -> list[str]:
        """The terms, then `beta` and `sigma`. A term with either name is shown as `w[beta]`."""
        noise = ("beta", "sigma")
        return list(unique([*(f"w[{t}]" if t in noise else t for t in self.terms), *noise]))

    def by_term(self, values: Array, name: str) -> pd.Series:
        return pd.Series(values, pd.Index(self.terms, name="term"), name=name, copy=True)


@dataclass(frozen=True, eq=False)
class Point:
    """One value of the parameters, such as a MAP."""

    w: pd.Series
    beta: float

    @property
    def sigma(self) -> float:
        return float(self.beta**-0.5)

    def values(self) -> Array:
        """In the order of `Model.parameters`."""
        return np.append(self.w.to_numpy(), [self.beta, self.sigma])
