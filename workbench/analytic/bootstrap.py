"""The MLE of one parameter over many other data sets like the one at hand."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from workbench import progress
from workbench.analytic.learnt.fits import GroupMLE
from workbench.analytic.learnt.given import Given
from workbench.analytic.mle import MLE
from workbench.arrays import Array
from workbench.design.blocks import Design
from workbench.errors import counted

# Resampling holds every row, and makes M² products of each, and as much again as so many to draw
# it. Beyond this many in all, which take a few seconds, the fitted model stands in for the rows.
_DRAWING = 100
_MOST_PRODUCTS = 5e10
# A resample that keeps less than this share of some direction's information has lost a term.
_LOST = 1e-10


class Resampled(NamedTuple):
    estimates: Array
    how: str


def bootstrap(
    design: Design, fit: MLE | GroupMLE, j: int, size: int, rng: np.random.Generator
) -> Resampled:
    """Of parameter j."""
    simulated = f"Percentiles of the MLE, over {size:,} data sets simulated from the fit."
    with progress.stage("Bootstrapping"):
        if isinstance(fit, GroupMLE):
            return Resampled(
                np.array([_of_new_groups(fit, j, rng) for _ in range(size)]), simulated
            )
        if fit.n * (len(fit.w) ** 2 + _DRAWING) * size > _MOST_PRODUCTS:
            return Resampled(
                _of_new_noise(fit, j, size, rng),
                f"{simulated} There are too many rows to resample.",
            )
        estimates = _of_rows(design, fit, j, size, rng)
    how = f"Percentiles of the MLE, over {size:,} resamples of the rows."
    if lost := int(np.isnan(estimates).sum()):
        how += f" It leaves out {counted(lost, 'resample')} with no unique, finite MLE."
    return Resampled(estimates[~np.isnan(estimates)], how)


def _picked(fit: MLE, j: int, shifts: Array, rss: Array) -> Array:
    """From the weights' shifts in white coordinates, and RSS."""
    m = len(fit.w)
    if j < m:
        return np.asarray(fit.weights[j] + shifts @ fit.fit.B[j])
    return np.asarray(
        (fit.n / np.where(rss > _LOST * fit.rss, rss, np.nan)) ** (1 if j == m else -0.5)
    )


def _of_rows(design: Design, fit: MLE, j: int, size: int, rng: np.random.Generator) -> Array:
    Phi, t, stated = design.arrays()
    rows = np.vstack([(Phi @ fit.fit.B).T, t - Phi @ fit.weights]) * stated**design.spec.row_power
    m = len(fit.w)
    shifts = np.full((size, m), np.nan)
    rss = np.full(size, np.nan)
    for k in range(size):
        counts = np.bincount(rng.integers(fit.n, size=fit.n), minlength=fit.n)
        square = (rows * counts) @ rows.T
        factor, solution, failed = lapack.dposv(square[:m, :m], square[:m, m])
        if not failed and factor.diagonal().min() ** 2 > _LOST:
            shifts[k] = solution
            rss[k] = square[m, m] - solution @ square[:m, m]
    return _picked(fit, j, shifts, rss)


def _of_new_noise(fit: MLE, j: int, size: int, rng: np.random.Generator) -> Array:
    shifts = fit.sigma * rng.standard_normal((size, len(fit.w)))
    return _picked(fit, j, shifts, rng.chisquare(fit.spare, size) / fit.beta)


def _of_new_groups(fit: GroupMLE, j: int, rng: np.random.Generator) -> float:
    """New effects and new noise, drawn straight into the rows' factor."""
    arrow = fit.likelihood.arrow
    b = fit.weights[: arrow.k]

    def with_targets(rows: Array, sd: Array) -> Array:
        return np.column_stack(
            [rows[:, :-1], rows[:, :-1] @ b + sd * rng.standard_normal(len(rows))]
        )

    spare = arrow.n - arrow.rank
    other = replace(
        arrow,
        between=with_targets(
            arrow.between, np.hypot(fit.tau * arrow.lengths, fit.sigma * (arrow.lengths > 0))
        ),
        within=with_targets(arrow.within, fit.sigma * arrow.within.any(axis=1)),
        rest=rng.chisquare(spare) / fit.beta if spare else 0.0,
    )
    top = replace(fit.likelihood, arrow=other).top()
    if j < arrow.k:
        return float(Given(other, top.u, top.rho).weights[j])
    tau = 0.0 if top.edge == -1 else math.exp(-top.a / 2)
    return (math.exp(top.u), math.exp(-top.u / 2), tau)[j - len(fit.weights)]
