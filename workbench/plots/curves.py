"""Plots over the input: the fit, its bands, and what it is made of."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench import limits
from workbench.arrays import Array
from workbench.design.predicting import NewRows
from workbench.errors import WorkbenchError
from workbench.labels import by_term
from workbench.plots import canvas
from workbench.plots.canvas import DRAWS, EXACT, GUIDE, MLE, finish, literal, panel
from workbench.plots.scene import Scene, Subject, scene_of

_GROUP_CURVES = 30


def fit(
    subject: Subject, data: Any = None, *, prob: float = 0.95, ax: Axes | None = None
) -> Figure:
    """The fit, with the plug-in and the Bayesian predictive band.

    With several inputs, it shows observed against predicted. With errors or weights, each row has
    its bar, and the bands are those of the curve. With a group term they are a new group's.
    """
    scene = scene_of(subject, data)
    ax = panel(ax)
    prob = limits.probability(prob)
    rows, spec = scene.rows, scene.regression.spec
    is_noisy = not (rows.has_curve and spec.row_column)
    if rows.has_curve:
        new = NewRows.of(rows.grid_Phi, 1.0 if is_noisy else 0.0, rows.grid_z**2)
    else:
        new = NewRows.of(rows.Phi, rows.sd**2)
    mean, lower, upper = scene.exact.band(new, prob).T
    x = rows.grid if rows.has_curve else mean
    order = np.argsort(x)
    whose = "" if is_noisy else " of the curve"
    whose = " of a new group" if spec.group and rows.has_curve else whose
    label = f"Bayesian {prob:.0%} band{whose}"
    if rows.has_curve:
        ax.fill_between(x, lower, upper, color="#DDDDDD", label=label)
        _groups(scene, ax)
    else:  # each row has a width of its own
        ax.vlines(x, lower, upper, color="#D5D5D5", linewidth=2, label=label, zorder=0)
    # Against the posterior's predictions, w_ML has a place only where it makes the same ones.
    if scene.has_mle and (rows.has_curve or not (spec.w_prior or spec.group or spec.row_column)):
        is_plug_in = is_noisy or bool(spec.group)
        band = scene.mle.band(new, prob, "plug-in" if is_plug_in else "mean")
        if rows.has_curve:
            ax.plot(x, band[:, 0], **MLE, label="MLE")
        edges = ax.plot(
            x[order], band[order, 1:], color=MLE["color"], linewidth=1.3, linestyle="--"
        )
        for k, edge in enumerate(edges):
            edge.set_label(
                canvas.once(k, f"{'plug-in' if is_plug_in else 'classical'} {prob:.0%} band")
            )
    ax.plot(x[order], mean[order], **EXACT, label="exact posterior mean")
    _rows(scene, ax, rows.x[:, 0] if rows.has_curve else x)
    if not rows.has_curve:
        return finish(ax, f"predicted {scene.target}", f"observed {scene.target}")
    _keep_data_in_view(ax, rows.t)
    return finish(ax, scene.input(), scene.target)


def _rows(scene: Scene, ax: Axes, x: Array) -> None:
    """The targets, with a bar of one sd to each side where each has its own."""
    rows, spec = scene.rows, scene.regression.spec
    style = scene.data_style()
    if spec.row_column is not None:
        column = literal(spec.row_column, 16)
        half = rows.sd * (np.exp(-scene.exact.given_beta.u0 / 2) if spec.errors is None else 1)
        label = f"± σ/√{column}" if spec.errors is None else f"± {column}"
        faint: canvas.Style = {"linewidth": 0.8, "alpha": style.get("alpha")}
        ax.vlines(x, rows.t - half, rows.t + half, style["color"], **faint, label=label, zorder=2.5)
    ax.plot(x, rows.t, **style, zorder=3)


def _groups(scene: Scene, ax: Axes) -> None:
    """Each group's own curve, where there are few and they have several rows."""
    count = len(scene.regression.encoder.groups)
    if not 0 < count <= min(_GROUP_CURVES, scene.fit.n / 2):
        return
    rows, w = scene.rows, scene.exact.centre
    y = (rows.grid_Phi @ w)[:, None] + np.outer(rows.grid_z, w[-count:])
    for k, line in enumerate(ax.plot(rows.grid, y, **GUIDE)):
        line.set_label(canvas.once(k, "each group's posterior mean"))


def gaussian_conditional(subject: Subject, data: Any = None, *, ax: Axes | None = None) -> Figure:
    """p(t | x, w_ML, β_ML) at several points along the curve (Bishop, figure 1.16)."""
    scene = scene_of(subject, data).without_groups()
    if column := scene.regression.spec.row_column:
        raise WorkbenchError(f"Each row has its own noise, by `{column}`. `plots.fit` draws that.")
    ax = panel(ax)
    grid, y = _curve(scene, ax)
    z = np.linspace(-3, 3, 61)
    for k, i in enumerate(np.linspace(0.08, 0.86, 4) * len(grid)):
        x0 = grid[int(i)]
        t = y[int(i)] + scene.mle.sigma * z
        bell = x0 + 0.1 * np.ptp(grid) * np.exp(-(z**2) / 2)
        label = canvas.once(k, "p(t | x), of sd σ_ML")
        ax.fill_betweenx(t, x0, bell, facecolor=MLE["color"] + "44", edgecolor="#555", label=label)
    return finish(ax, scene.input(), scene.target, "Gaussian noise around the curve")


def residual_bars(
    subject: Subject, data: Any = None, *, w: Any = None, ax: Axes | None = None
) -> Figure:
    """The residuals whose squares E_D sums (Bishop, figure 1.3), at w_ML or at your own `w`."""
    scene = scene_of(subject, data).without_groups()
    ax = panel(ax)
    weights = scene.mle.weights if w is None else by_term(w, scene.regression.terms, "`w`")
    _curve(scene, ax, None if w is None else weights)
    rows = scene.rows
    rss = scene.fit.rss_at(weights)
    ax.vlines(
        rows.x[:, 0], rows.Phi @ weights, rows.t, GUIDE["color"], linewidth=1.3, label="residuals"
    )
    title = f"E_D = {rss / 2:.4g}, RMSE = {(rss / scene.fit.n) ** 0.5:.4g}"
    return finish(ax, scene.input(), scene.target, title)


def basis_functions(subject: Subject, data: Any = None, *, ax: Axes | None = None) -> Figure:
    """Each φⱼ over the range of the input (Bishop, figure 3.1)."""
    scene = scene_of(subject, data)
    ax = panel(ax)
    x_label = scene.input()
    lines = []
    terms = scene.regression.encoder.common.terms
    for j, (term, phi) in enumerate(zip(terms, scene.rows.grid_Phi.T, strict=False)):
        style: canvas.Style = {"color": canvas.CYCLE[j % 6], "linestyle": canvas.DASHES[j % 4]}
        lines += ax.plot(scene.rows.grid, phi, **style, label=literal(term))
    canvas.legend_beside(ax, lines[:12])
    return finish(ax, x_label, "φ(x)", literal(scene.regression.spec.model, 70), legend=False)


def posterior_curves(
    subject: Subject, data: Any = None, *, curves: int = 30, seed: int = 0, ax: Axes | None = None
) -> Figure:
    """Curves wᵀφ(x) for w drawn from the posterior (Bishop, figure 3.9)."""
    scene = scene_of(subject, data)
    ax = panel(ax)
    x_label = scene.input()
    rows = scene.rows
    w, _, kind = scene.draws(limits.whole("curves", curves, 1, 1000), seed)
    for k, line in enumerate(ax.plot(rows.grid, rows.grid_Phi @ w.T, **DRAWS, linewidth=1)):
        line.set_label(canvas.once(k, kind))
    ax.plot(rows.grid, rows.grid_Phi @ scene.exact.centre, **EXACT, label="exact posterior mean")
    _rows(scene, ax, rows.x[:, 0])
    _keep_data_in_view(ax, rows.t)
    return finish(ax, x_label, scene.target)


def _curve(scene: Scene, ax: Axes, w: Array | None = None) -> tuple[Array, Array]:
    """Draw the rows, and the curve of w_ML or of `w`."""
    scene.input()
    y = scene.rows.grid_Phi @ (scene.mle.weights if w is None else w)
    style, label = (MLE, "MLE") if w is None else (canvas.YOURS, "your weights")
    ax.plot(scene.rows.grid, y, **style, label=label)
    ax.plot(scene.rows.x[:, 0], scene.rows.t, **scene.data_style(), zorder=3)
    return scene.rows.grid, y


def _keep_data_in_view(ax: Axes, t: Array) -> None:
    """A wild curve may leave the frame, but may not squeeze the data into a line."""
    low, high = ax.get_ylim()
    room = 1.5 * np.ptp(t)
    if room and len(t) > 2:
        ax.set_ylim(max(low, t.min() - room), min(high, t.max() + room))
