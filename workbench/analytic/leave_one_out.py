"""Exact leave-one-out errors, with no refitting."""

import math
import operator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from workbench.analytic.conditional import Conditional
from workbench.analytic.posterior import ExactPosterior
from workbench.analytic.quadrature import QuadratureNoise
from workbench.arrays import Array
from workbench.design.blocks import Block, Design
from workbench.design.matrix import Matrix
from workbench.errors import WorkbenchError

# A row with a leverage this near 1 fixes a weight alone, so the others cannot predict it.
_FULL_LEVERAGE = 1e-12
_ROWS_AT_ONCE = 512


def loo_rmse(design: Design, exact: ExactPosterior) -> float:
    """The RMS error of predicting each row by the posterior mean given all the others.

    Under a flat prior on w that mean is w_ML, and this is √(PRESS/N). NaN where it is undefined.
    """
    total = design.reduce("Leaving each row out", partial(_squares, exact=exact), operator.add)
    return math.sqrt(total / design.rows.counts().n)


def _squares(block: Block, exact: ExactPosterior) -> float:
    parts = (slice(i, i + _ROWS_AT_ONCE) for i in range(0, len(block.t), _ROWS_AT_ONCE))
    return float(sum(np.sum(_errors(block.matrix[p], block.t[p], exact) ** 2) for p in parts))


def _errors(Phi: Matrix, t: Array, exact: ExactPosterior) -> Array:
    given, noise = exact.given_beta, exact.noise
    if exact.regression.spec.w_prior is None or not isinstance(noise, QuadratureNoise):
        return _given_beta(Phi, t, given, np.array([given.u0])).errors.ravel()
    # Leaving a row out divides the posterior of β by that row's predictive density.
    u, weights = noise.rule()
    errors, log_density = _given_beta(Phi, t, given, u)
    reweighted = softmax(np.log(weights + 1e-300)[:, None] - log_density, axis=0)
    result = np.sum(reweighted * errors, axis=0)
    # Without a gross outlier, β moves beyond the nodes, and needs a quadrature of its own.
    for i in np.flatnonzero(reweighted[weights < 1e-15].sum(axis=0) > 1e-8):
        result[i] = _outlier_error(Phi[[i]], t[[i]], given, noise)
    return np.asarray(result)


class _LeftOut(NamedTuple):
    """Each row's leave-one-out error and log predictive density, as len(u) × rows."""

    errors: Array
    log_density: Array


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
