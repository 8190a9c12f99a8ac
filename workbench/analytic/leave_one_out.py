"""Exact leave-one-out errors, with no refitting."""

import math
import operator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from workbench.analytic.conditional import Conditional
from workbench.analytic.noise import Rule
from workbench.analytic.posterior import ExactPosterior
from workbench.analytic.quadrature import QuadratureNoise, gauss_rule
from workbench.arrays import Array
from workbench.design.blocks import Block, Design
from workbench.design.matrix import Matrix
from workbench.errors import WorkbenchError

# A row with a leverage this near 1 fixes a weight alone, so the others cannot predict it.
_FULL_LEVERAGE = 1e-12
_ROWS_AT_ONCE = 512
# A Gauss rule of these nodes, over no more than this range of ln β, has twelve digits for a row
# whose log density varies by under 1 along it.
_FEW_NODES = 6
_NARROW = 0.5


def loo_rmse(design: Design, exact: ExactPosterior) -> float:
    """The RMS error of predicting each row by the posterior mean given all the others.

    Under a flat prior on w that mean is w_ML, and this is √(PRESS/N). NaN where it is undefined.
    """
    task = partial(_squares, exact=exact, short=_short_rule(exact))
    total = design.reduce("Leaving each row out", task, operator.add)
    return math.sqrt(total / design.rows.counts().n)


def _short_rule(exact: ExactPosterior) -> Rule | None:
    """Where many rows fix β closely, a few nodes serve all the rows that do not move it far."""
    if not isinstance(exact.noise, QuadratureNoise):
        return None
    rule = gauss_rule(*exact.noise.rule(), _FEW_NODES)
    return rule if np.ptp(rule.u) < _NARROW else None


def _squares(block: Block, exact: ExactPosterior, short: Rule | None) -> float:
    Phi, t = block.matrix, block.t
    given, noise = exact.given_beta, exact.noise
    if exact.regression.spec.w_prior is None or not isinstance(noise, QuadratureNoise):
        return float(np.sum(_given_beta(Phi, t, given, np.array([given.u0])).errors ** 2))
    errors = np.empty(len(t))
    left = np.arange(len(t))
    if short:
        found = _given_beta(Phi, t, given, short.u)
        errors = np.sum(found.reweighted(short.weights) * found.errors, axis=0)
        (left,) = np.nonzero(~(np.ptp(found.log_density, axis=0) < 1))
    for start in range(0, len(left), _ROWS_AT_ONCE):
        rows = left[start : start + _ROWS_AT_ONCE]
        errors[rows] = _errors(Phi[rows], t[rows], given, noise)
    return float(errors @ errors)


def _errors(Phi: Matrix, t: Array, given: Conditional, noise: QuadratureNoise) -> Array:
    u, weights = noise.rule()
    found = _given_beta(Phi, t, given, u)
    reweighted = found.reweighted(weights)
    result = np.sum(reweighted * found.errors, axis=0)
    # Without a gross outlier, β moves beyond the nodes, and needs a quadrature of its own.
    for i in np.flatnonzero(reweighted[weights < 1e-15].sum(axis=0) > 1e-8):
        result[i] = _outlier_error(Phi[[i]], t[[i]], given, noise)
    return np.asarray(result)


class _LeftOut(NamedTuple):
    """Each row's leave-one-out error and log predictive density, as len(u) × rows."""

    errors: Array
    log_density: Array

    def reweighted(self, weights: Array) -> Array:
        """Leaving a row out divides the posterior of β by that row's predictive density."""
        return np.asarray(softmax(np.log(weights + 1e-300)[:, None] - self.log_density, axis=0))


def _given_beta(Phi: Matrix, t: Array, given: Conditional, u: Array) -> _LeftOut:
    shifts, variances = given.marginals(Phi, u)
    beta = np.exp(u)[:, None]
    spare = 1 - beta * variances
    residuals = t - Phi @ given.centre - shifts
    spare = np.where(spare.real > _FULL_LEVERAGE, spare, np.nan)
    return _LeftOut(residuals / spare, (np.log(beta * spare) - beta * residuals**2 / spare) / 2)


def _outlier_error(Phi: Matrix, t: Array, given: Conditional, noise: QuadratureNoise) -> float:
    def log_density(u: Array) -> Array:
        row = _given_beta(Phi, t, given, np.ravel(u)).log_density.reshape(np.shape(u))
        return np.asarray(noise.log_density(u) - row)

    try:
        u, weights = QuadratureNoise(log_density, given.u0, noise.slopes).rule()
    except WorkbenchError:
        return math.nan
    return float(weights @ _given_beta(Phi, t, given, u).errors[:, 0])
