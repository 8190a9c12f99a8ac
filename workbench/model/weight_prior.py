"""The prior on w, in the form that the mathematics uses."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from workbench.arrays import LOG_2PI, Array


@dataclass(frozen=True, eq=False)
class WeightPrior:
    """ln p(w) = log_constant − ‖root·(w − mean)‖²/2. A flat weight counts as a density of 1.

    The root has a row for each weight that is not `flat`. A learnt scale multiplies it by √α.
    """

    mean: Array
    root: Array
    flat: Array
    log_constant: float
    # What each weight adds to the intercept that the prior speaks of.
    offsets: Array

    @classmethod
    def independent(cls, mean: Array, sd: Array) -> "WeightPrior":
        proper = np.isfinite(sd)
        log_constant = _log_constant(sd[proper])
        return cls(mean, np.diag(1 / sd)[proper], ~proper, log_constant, np.zeros(len(sd)))

    @classmethod
    def correlated(cls, mean: Array, L: Array) -> "WeightPrior":
        """With the covariance LLᵀ."""
        m = len(mean)
        root = solve_triangular(L, np.eye(m), lower=True)
        return cls(mean, root, np.zeros(m, dtype=bool), _log_constant(L.diagonal()), np.zeros(m))

    def centred(self, column_means: Array) -> "WeightPrior":
        """With the first weight's prior on the curve's height at these means of Φ's columns."""
        offsets = np.append(0.0, column_means[1:])
        mean = np.append(self.mean[0] - offsets @ self.mean, self.mean[1:])
        root = self.root + np.outer(self.root[:, 0], offsets)
        return replace(self, mean=mean, root=root, offsets=offsets)

    def along_flat(self, R: Array) -> Array:
        """R times each direction that the prior says nothing about."""
        return np.asarray(R[:, self.flat] - np.outer(R[:, 0], self.offsets[self.flat]))


def _log_constant(sd: Array) -> float:
    return -float(np.sum(np.log(sd))) - len(sd) * LOG_2PI / 2
