"""Plots over the input: the fit, its bands, and what it is made of."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench import limits
from workbench.arrays import Array
from workbench.labels import by_term
from workbench.plots import canvas
from workbench.plots.canvas import DRAWS, EXACT, GUIDE, MLE, finish, literal, panel
from workbench.plots.scene import Scene, Subject, scene_of


def fit(
    subject: Subject, data: Any = None, *, prob: float = 0.95, ax: Axes | None = None
) -> Figure:
    """The fit, with the plug-in and the Bayesian predictive band.

    With several inputs, it shows observed against predicted.
    """
    scene = scene_of(subject, data)
    ax = panel(ax)
    prob = limits.probability(prob)
    rows = scene.rows
    Phi = rows.grid_Phi if rows.has_curve else rows.Phi
    bayes = scene.exact.band(Phi, prob)
    x = rows.grid if rows.has_curve else bayes[:, 0]
    order = np.argsort(x)
    label = f"Bayesian {prob:.0%} band"
    if rows.has_curve:
        ax.fill_between(x, *bayes[:, 1:].T, color="#DDDDDD", label=label)
    else:  # each row has a width of its own
        ax.vlines(x, *bayes[:, 1:].T, color="#D5D5D5", linewidth=2, label=label, zorder=0)
    # Against the posterior's predictions, w_ML has a place only where it makes the same ones.
    if scene.fit.is_unique and (rows.has_curve or scene.regression.spec.w_prior is None):
        plug_in = scene.mle.band(Phi, prob, "plug-in")
        if rows.has_curve:
            ax.plot(x, plug_in[:, 0], **MLE, label="MLE")
        edges = ax.plot(
            x[order], plug_in[order, 1:], color=MLE["color"], linewidth=1.3, linestyle="--"
        )
        for k, edge in enumerate(edges):
            edge.set_label(canvas.once(k, f"plug-in {prob:.0%} band"))
    ax.plot(x[order], bayes[order, 0], **EXACT, label="exact posterior mean")
    ax.plot(rows.x[:, 0] if rows.has_curve else x, rows.t, **scene.data_style())
    if not rows.has_curve:
        return finish(ax, f"predicted {scene.target}", f"observed {scene.target}")
    _keep_data_in_view(ax, rows.t)
    return finish(ax, scene.input(), scene.target)


def gaussian_conditional(subject: Subject, data: Any = None, *, ax: Axes | None = None) -> Figure:
    """p(t | x, w_ML, β_ML) at several points along the curve (Bishop, figure 1.16)."""
    scene = scene_of(subject, data)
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
    scene = scene_of(subject, data)
    ax = panel(ax)
    weights = scene.mle.fit.w if w is None else by_term(w, scene.regression.terms, "`w`")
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
    for j, (term, phi) in enumerate(
        zip(scene.regression.terms, scene.rows.grid_Phi.T, strict=True)
    ):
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
    ax.plot(rows.x[:, 0], rows.t, **scene.data_style())
    _keep_data_in_view(ax, rows.t)
    return finish(ax, x_label, scene.target)


def _curve(scene: Scene, ax: Axes, w: Array | None = None) -> tuple[Array, Array]:
    """Draw the rows, and the curve of w_ML or of `w`."""
    scene.input()
    y = scene.rows.grid_Phi @ (scene.mle.fit.w if w is None else w)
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
