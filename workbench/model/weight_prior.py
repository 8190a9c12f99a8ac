"""The prior on w, in the form that the mathematics uses."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.arrays import Array


@dataclass(frozen=True, eq=False)
class WeightPrior:
    """p(w) ∝ exp(−‖root·(w − mean)‖²/2). The root has a row for each weight that is not flat."""

    mean: Array
    root: Array

    @cached_property
    def flat(self) -> Array:
        """Which weights the prior says nothing about."""
        return np.asarray(~self.root.any(axis=0))

    @cached_property
    def log_constant(self) -> float:
        """What makes it a density. A flat weight counts as a density of 1."""
        log_det = np.linalg.slogdet(self.root[:, ~self.flat]).logabsdet
        return float(log_det) - len(self.root) * math.log(2 * math.pi) / 2
