"""How rare a gap of so many Monte Carlo errors is, when that error is itself an estimate."""

import numpy as np
from scipy.special import stdtr, stdtrit

from workbench.arrays import Array

# An estimate of the ESS is as noisy as a variance from one in so many of the effective draws.
_DRAWS_A_DEGREE = 4


def log_p_of(errors: Array, ess: Array) -> Array:
    """To either side, by Student's t."""
    return np.asarray(np.log(2 * stdtr(ess / _DRAWS_A_DEGREE, -np.abs(errors)) + 1e-300))


def errors_for(p: float, ess: float) -> float:
    """The reverse."""
    return -float(stdtrit(ess / _DRAWS_A_DEGREE, p / 2))
