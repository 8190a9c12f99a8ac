"""Exact leave-one-out errors and log densities, with no refitting."""

import math
import operator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp

from workbench.analytic.conditional import Conditional
from workbench.analytic.joint.modes import climb
from workbench.analytic.learnt.posterior import LearntPosterior
from workbench.analytic.learnt.scales import integrate
from workbench.analytic.noise import GammaNoise, Rule
from workbench.analytic.posterior import ExactPosterior
from workbench.analytic.quadrature import QuadratureNoise, gauss_rule
from workbench.arrays import Array
from workbench.design.blocks import Block, Design
from workbench.design.matrix import Matrix
from workbench.errors import WorkbenchError

# A row with a leverage this near 1 fixes a weight alone, so the others cannot predict it.
_FULL_LEVERAGE = 1e-12
# Nodes at which it does are passed over, if they hold less of the mass than this.
_MOST_LOST = 1e-3
_HELD_VALUES = 1 << 19
# A Gauss rule of these nodes, over no more than this range of ln β, has twelve digits for a row
# whose log density varies by under 1 along it.
_FEW_NODES = 6
_NARROW = 0.5


class LeaveOneOut(NamedTuple):
    """Of predicting each row from all the others: the RMS error, and the summed log density.

    The error is that of the posterior mean. Under a flat prior on w that is w_ML, and the error is
    √(PRESS/N). Each is NaN where it is undefined.
    """

    rmse: float
    log_density: float


class _LeftOut(NamedTuple):
    """Each row's error and log predictive density. Given the scales, they are node × row."""

    errors: Array
    log_density: Array

    def shares(self, rule: Rule) -> tuple[Array, Array]:
        """Leaving a row out divides the scales' posterior by that row's predictive density."""
        log_weights = np.log(rule.weights + 1e-300)[:, None] - self.log_density
        total = logsumexp(log_weights, axis=0)
        return np.exp(log_weights - total), -total

    def averaged(self, rule: Rule) -> "_LeftOut":
        shares, log_density = self.shares(rule)
        return _LeftOut(np.sum(shares * self.errors, axis=0), log_density)


def leave_one_out(design: Design, exact: ExactPosterior) -> LeaveOneOut:
    task = partial(_sums, exact=exact, short=_short_rule(exact))
    squares, log_density = design.reduce("Leaving each row out", task, operator.add)
    return LeaveOneOut(math.sqrt(squares / exact.fit.n), log_density + design.log_factor)


def _short_rule(exact: ExactPosterior) -> Rule | None:
    """Where many rows fix β closely, a few nodes serve all the rows that do not move it far."""
    if isinstance(exact, LearntPosterior):
        return exact.short_rule if np.ptp(exact.short_rule.u) < _NARROW else None
    if not isinstance(exact.noise, QuadratureNoise):
        return None
    rule = gauss_rule(exact.rule, _FEW_NODES)
    return rule if np.ptp(rule.u) < _NARROW else None


def _sums(block: Block, exact: ExactPosterior, short: Rule | None) -> Array:
    Phi, t = block.matrix, block.t
    if isinstance(exact.noise, GammaNoise):
        errors, log_density = _under_gamma(Phi, t, exact.given_beta, exact.noise)
        return np.array([errors @ errors, log_density.sum()])
    found = np.empty((2, len(t)))
    left = np.ones(len(t), dtype=bool)
    if short:
        for rows in _batches(left, short):
            each = _given_scales(Phi[rows], t[rows], exact.given_beta, short)
            found[:, rows] = each.averaged(short)
            left[rows] = ~(np.ptp(each.log_density, axis=0) < 1)
    for rows in _batches(left, exact.rule):
        found[:, rows] = _by_whole_rule(Phi[rows], t[rows], exact)
    return np.array([found[0] @ found[0], found[1].sum()])


def _batches(marked: Array, rule: Rule) -> list[Array]:
    (rows,) = np.nonzero(marked)
    size = max(_HELD_VALUES // len(rule.u), 1)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _under_gamma(Phi: Matrix, t: Array, given: Conditional, noise: GammaNoise) -> _LeftOut:
    """The others give β a Gamma posterior too, and so the row a Student-t."""
    (leverage,) = given.marginals(Phi, np.zeros(1))[1]
    spare = np.where(1 - leverage > _FULL_LEVERAGE, 1 - leverage, np.nan)
    residuals = t - Phi @ given.centre
    shape = noise.a - 0.5 if noise.a > 0.5 else math.nan
    taken = residuals**2 / spare / (2 * noise.rate)
    taken = np.where(taken < 1 - _FULL_LEVERAGE, taken, np.nan)
    constant = gammaln(noise.a) - gammaln(shape) - math.log(2 * math.pi * noise.rate) / 2
    return _LeftOut(residuals / spare, constant + np.log(spare) / 2 + shape * np.log1p(-taken))


def _given_scales(Phi: Matrix, t: Array, given: Conditional, rule: Rule) -> _LeftOut:
    shifts, variances = given.marginals(Phi, rule.u, rule.a)
    beta = np.exp(rule.u)[:, None]
    spare = 1 - beta * variances
    residuals = t - Phi @ given.centre - shifts
    spare = np.where(spare.real > _FULL_LEVERAGE, spare, np.nan)
    log_density = (np.log(beta * spare / (2 * math.pi)) - beta * residuals**2 / spare) / 2
    return _LeftOut(residuals / spare, log_density)


def _by_whole_rule(Phi: Matrix, t: Array, exact: ExactPosterior) -> Array:
    rule = exact.rule
    each = _given_scales(Phi, t, exact.given_beta, rule)
    # Near σ = 0 a row may fix a weight alone, to rounding. The other nodes stand in for those.
    unknown = np.isnan(each.errors)
    lost = rule.weights @ unknown
    unknown &= lost < _MOST_LOST
    each = _LeftOut(
        np.where(unknown, 0.0, each.errors), np.where(unknown, np.inf, each.log_density)
    )
    found = np.array(each.averaged(rule))
    found[1] += np.log1p(-np.minimum(lost, _MOST_LOST))
    # Without a gross outlier the scales move beyond the nodes, and need a quadrature of their own.
    light, most = (1e-9, 1e-4) if isinstance(exact, LearntPosterior) else (1e-15, 1e-8)
    for i in np.flatnonzero(each.shares(rule)[0][rule.weights < light].sum(axis=0) > most):
        try:
            found[:, i] = _without(Phi[[i]], t[[i]], exact)
        except WorkbenchError:
            found[:, i] = math.nan
    return found


def _without(Phi: Matrix, t: Array, exact: ExactPosterior) -> tuple[float, float]:
    """One row's error and log density, from the posterior of the scales given the others."""

    def row(u: Array, a: Array | float = 0.0) -> _LeftOut:
        with np.errstate(all="ignore"):
            found = _given_scales(Phi, t, exact.given_beta, Rule(np.ravel(u), u, np.ravel(a)))
        return _LeftOut(*(values.reshape(np.shape(u)) for values in found))

    if isinstance(exact, LearntPosterior):
        scales = exact.scales

        def log_p(theta: Array) -> Array:
            return np.asarray(scales.log_p(theta) - row(*scales.whole(theta)).log_density)

        first = scales.modes[0]
        with np.errstate(all="ignore"):
            modes = climb(log_p, first.centre[None], first.L)
        if not modes:
            return math.nan, math.nan
        mode = modes[0]._replace(L=np.diag(modes[0].L.diagonal()))
        lattice = integrate(log_p, [mode], np.empty((0, len(first.centre))))
        errors = row(*scales.whole(lattice.axes.theta(lattice.k))).errors
        error = float(np.nansum(lattice.weights * errors))
        return error, scales.lattice.log_total - lattice.log_total
    whole = exact.noise
    assert isinstance(whole, QuadratureNoise)
    others = QuadratureNoise(
        lambda u: whole.log_density(u) - row(u).log_density, exact.given_beta.u0, whole.slopes
    )
    u, weights, _ = others.rule()
    return float(weights @ row(u).errors), whole.log_normaliser - others.log_normaliser
