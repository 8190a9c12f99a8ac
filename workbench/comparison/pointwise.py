"""Draws with what ArviZ needs of each row, for `az.loo`, `az.compare` and predictive plots."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from workbench import limits
from workbench.analytic.likelihood import gaussian_log_likelihood
from workbench.analytic.regression import Regression
from workbench.arrays import Array
from workbench.bayes.idata import DIMS, to_arviz
from workbench.design.binding import rebind
from workbench.design.blocks import Design
from workbench.design.preview import Preview
from workbench.errors import WorkbenchError
from workbench.model.parameters import Draws

# Rows are those that were fitted if these sums of theirs are the same to so many digits.
_SAME = 1e-8


class Observed(NamedTuple):
    """`sd` is each row's noise in units of σ."""

    Phi: Array
    t: Array
    sd: Array

    @classmethod
    def of(cls, design: Design) -> "Observed":
        Phi, t, stated = design.arrays()
        return cls(Phi, t, stated**-design.spec.row_power)


def fitted_rows(regression: Regression, preview: Preview, data: Any) -> Observed:
    fit = regression.fit
    if data is None and len(preview.t) == fit.n:
        return Observed(preview.Phi, preview.t, preview.sd)
    if data is None:
        raise WorkbenchError(
            f"The result holds a sample of {len(preview.t):,} of its {fit.n:,} rows. Give the data "
            "again: `to_arviz(data)`."
        )
    limits.whole("rows × weights", fit.n * len(fit.w), 1, 4 * limits.DRAWN_VALUES)
    design = rebind(regression.spec, regression.encoder, data)
    if (n := design.rows.counts().n) != fit.n:
        raise WorkbenchError(
            f"These are {n:,} rows, and {fit.n:,} were fitted. Give the same data."
        )
    rows = Observed.of(design)
    t = rows.t / rows.sd
    gaps = np.append((t / rows.sd) @ rows.Phi - fit.z @ fit.R, t @ t - fit.t_norm**2)
    if np.any(np.abs(gaps) > _SAME * fit.t_norm * np.append(fit.norms, fit.t_norm)):
        raise WorkbenchError("These are not the rows that were fitted. Give the same data.")
    return rows


def log_likelihoods(draws: Draws, rows: Observed) -> Array:
    """As chain × draw × row."""
    squares = (rows.t - draws["w"] @ rows.Phi.T) ** 2
    return np.asarray(gaussian_log_likelihood(squares, 1, draws["beta"][..., None] / rows.sd**2))


def with_rows(
    draws: Draws, rows: Observed, target: str, seed: int, keep: int | None
) -> xr.DataTree:
    draws = _thinned(draws, keep, len(rows.t))
    noise = np.random.default_rng([seed, 2]).standard_normal((*draws.values.shape[1:], len(rows.t)))
    replicas = draws["w"] @ rows.Phi.T + noise * rows.sd * draws["sigma"][..., None]
    name = target.replace("/", "∕")  # a tree takes `/` for a path
    tree = to_arviz(draws)
    along = "row" if name != "row" else "row_"
    coords = {along: np.arange(len(rows.t))}
    tree["observed_data"] = xr.Dataset({name: (along, rows.t.copy())}, coords)
    coords |= dict(zip(DIMS, map(np.arange, replicas.shape), strict=False))
    groups = {"log_likelihood": log_likelihoods(draws, rows), "posterior_predictive": replicas}
    for group, values in groups.items():
        tree[group] = xr.Dataset({name: ((*DIMS, along), values)}, coords)
    return tree


def _thinned(draws: Draws, keep: int | None, rows: int) -> Draws:
    chains, length = draws.values.shape[1:]
    keep = length if keep is None else limits.whole("draws", keep, 1, length)
    if keep > (most := limits.DRAWN_VALUES // (chains * rows)):
        raise WorkbenchError(
            f"{chains} × {keep:,} draws of {rows:,} rows are over the limit of "
            f"{limits.DRAWN_VALUES:,} values. Pass `draws={most}` or fewer, or take the exact "
            "leave-one-out density from `sweep`."
        )
    kept = np.arange(keep) * length // keep
    stats = {name: values[:, kept] for name, values in draws.stats.items()}
    return replace(draws, values=draws.values[..., kept], stats=stats)
