"""What every exact posterior offers: given a few parameters θ, the rest are Gaussian."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from workbench import limits
from workbench.analytic.marginals import Marginal
from workbench.arrays import Array
from workbench.model.parameters import Parameters
from workbench.shown import Shown


class Moments(NamedTuple):
    """One that diverges is `inf`, and a mean that is undefined is NaN."""

    mean: Array
    sd: Array


@dataclass(frozen=True)
class Scores:
    """Quantities that are each standard normal if the draws are right: quantity × draw.

    The first are single parameters, in the order in which a fault should be looked for.
    """

    singles: list[int]
    z: Array
    # The single parameters again, and any other quantities whose correlation ρ is known.
    joint: Array
    rho: Array
    # The steps to which the draws were rounded, in sds: of each, and along the worst direction.
    steps: Array
    joint_step: float
    # Which of the single ones belong to θ, whose tails a sampler may fail to enter.
    integrated: tuple[int, ...] = ()
    # How many exact draws ρ, and the scores beyond the single ones, rest on.
    reference: float = math.inf
    # Beyond this many effective draws, the scores' own error would show.
    most_ess: float = math.inf


class Exact(Shown):
    """A posterior that is known without sampling, over a named list of parameters."""

    @property
    @abstractmethod
    def parameters(self) -> Parameters: ...

    @property
    @abstractmethod
    def moments(self) -> Moments: ...

    @abstractmethod
    def quantiles(self, q: float) -> Array:
        """One for each parameter."""

    @abstractmethod
    def marginal(self, name: str) -> Marginal:
        """One parameter's posterior, with `pdf`, `cdf` and `ppf`."""

    @abstractmethod
    def scores(self, values: Array, steps: Array) -> Scores:
        """Of draws (parameter × draw) that were rounded to these steps."""

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """`mean`, `sd` and the central interval of each parameter.

        A mean or sd that diverges is `inf`, and a mean that is undefined is NaN.
        """
        tail = (1 - limits.probability(prob)) / 2
        bounds = {"lower": self.quantiles(tail), "upper": self.quantiles(1 - tail)}
        return pd.DataFrame(self.moments._asdict() | bounds, list(self.parameters.names))

    @cached_property
    def scale(self) -> Array:
        """The posterior sd of each parameter, or half its 68% interval where it has no sd."""
        sd = self.moments.sd
        if np.isfinite(sd).all():
            return sd
        width = self.quantiles(float(ndtr(1))) - self.quantiles(float(ndtr(-1)))
        return np.where(np.isfinite(sd), sd, width / 2)
