"""Plots over the input: the fit, its bands, and what it is made of.

Each takes `x_range`, the span of its curves, and most take `truth`, a function to draw beside them.
With `x_range`, a spec needs no rows.
"""

from dataclasses import replace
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
from workbench.plots.axis import Range, Truth, curve_scene, draw_truth
from workbench.plots.canvas import DRAWS, EXACT, GUIDE, MLE, finish, literal, padded, panel
from workbench.plots.scene import Scene, Subject
from workbench.priors import Flat, Known

_GROUP_CURVES = 30
_NAMED_FUNCTIONS = 12


def fit(
    subject: Subject,
    data: Any = None,
    *,
    prob: float | None = 0.95,
    x_range: Range = None,
    truth: Truth = None,
    ax: Axes | None = None,
) -> Figure:
    """The fit, with the plug-in and the Bayesian predictive band (Bishop, figures 1.4 and 3.8).

    `prob=None` leaves the bands out. With several inputs, it shows observed against predicted.
    With errors or weights, each row has its bar, and the bands are those of the curve. With a
    group term they are a new group's.
    """
    scene = curve_scene(subject, data, x_range)
    prob = None if prob is None else limits.probability(prob)
    believed, why = _believed(scene)
    ax = panel(ax)
    true = draw_truth(scene, ax, truth)
    if not scene.rows.has_curve:
        return _against_predicted(scene, believed, prob, why, ax)
    rows, spec = scene.rows, scene.regression.spec
    is_noisy = not spec.row_column and (believed is None or believed.regression.spec == spec)
    new = NewRows.of(rows.grid_Phi, 1.0 if is_noisy else 0.0, rows.grid_z**2)
    if believed and prob:
        whose = " of a new group" if spec.group else "" if is_noisy else " of the curve"
        _, lower, upper = believed.exact.band(new, prob).T
        ax.fill_between(
            rows.grid, lower, upper, color="#DDDDDD", label=f"Bayesian {100 * prob:g}% band{whose}"
        )
    if scene.has_mle:
        ax.plot(rows.grid, rows.grid_Phi @ scene.mle.weights, **MLE, label="MLE")
        if prob and scene.mle.exists:
            is_plug_in = is_noisy or bool(scene.mle.tau)
            _dashed_band(scene, ax, rows.grid, new, prob, is_plug_in)
    if believed and (prob or spec.w_prior):
        _groups(believed, ax)
        _mean(believed, ax)
    _rows(scene, ax, rows.x[:, 0])
    _keep_in_view(ax, np.append(rows.t, true), x_range)
    return finish(ax, scene.input(), scene.target, why)


def _believed(scene: Scene) -> tuple[Scene | None, str]:
    """A scene with a posterior of the curve; or, on too few rows, why there is none."""
    regression, n = scene.regression, scene.fit.n
    if not n and isinstance(regression.spec.noise_prior, Flat):  # the curve's prior needs no noise
        spec = replace(regression.spec, noise_prior=Known(1))
        scene = replace(scene, regression=replace(regression, spec=spec))
    try:
        scene.exact  # noqa: B018
    except WorkbenchError:
        if n < len(regression.terms) and regression.prior.flat.any():
            return None, "There is no posterior: a flat prior needs more rows"
        if scene.has_mle and not scene.fit.rss:
            return None, "An exact fit leaves nothing to measure the noise by"
        raise
    return scene, ""


def _against_predicted(
    scene: Scene, believed: Scene | None, prob: float | None, why: str, ax: Axes
) -> Figure:
    rows, spec = scene.rows, scene.regression.spec
    y = rows.Phi @ (believed.exact.centre if believed else scene.mle.weights)
    order = np.argsort(y)
    new = NewRows.of(rows.Phi, rows.sd**2)[order]
    if believed and prob:  # each row has a width of its own
        _, lower, upper = believed.exact.band(new, prob).T
        label = f"Bayesian {100 * prob:g}% band"
        ax.vlines(y[order], lower, upper, color="#D5D5D5", linewidth=2, label=label, zorder=0)
        # Against the posterior's predictions, w_ML has a place only where it makes the same ones.
        if not (spec.w_prior or spec.group or spec.row_column):
            _dashed_band(scene, ax, y[order], new, prob, is_plug_in=True)
    style, label = (EXACT, "exact posterior mean") if believed else (MLE, "MLE")
    ax.plot(y[order], y[order], **style, label=label)
    _rows(scene, ax, y)
    return finish(ax, f"predicted {scene.target}", f"observed {scene.target}", why)


def _dashed_band(
    scene: Scene, ax: Axes, x: Array, new: NewRows, prob: float, is_plug_in: bool
) -> None:
    band = scene.mle.band(new, prob, "plug-in" if is_plug_in else "mean")
    label = f"{'plug-in' if is_plug_in else 'classical'} {100 * prob:g}% band"
    canvas.bundle(ax, x, band[:, 1:], label, color=MLE["color"], linewidth=1.3, linestyle="--")


def _mean(scene: Scene, ax: Axes) -> None:
    label = "exact posterior mean" if scene.fit.n else "prior mean"
    ax.plot(scene.rows.grid, scene.rows.grid_Phi @ scene.exact.centre, **EXACT, label=label)


def _rows(scene: Scene, ax: Axes, x: Array) -> None:
    """The targets, with a bar of one sd to each side where each has its own."""
    rows, spec = scene.rows, scene.regression.spec
    if not len(x):
        return
    style = scene.data_style()
    if spec.row_column is not None:
        column = literal(spec.row_column, 16)
        half = rows.sd * (1 if spec.errors else scene.sigma)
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
    canvas.bundle(ax, rows.grid, y, "each group's posterior mean", **GUIDE)


def gaussian_conditional(
    subject: Subject,
    data: Any = None,
    *,
    x_range: Range = None,
    truth: Truth = None,
    ax: Axes | None = None,
) -> Figure:
    """p(t | x, w_ML, β_ML) at several points along the curve (Bishop, figure 1.16)."""
    scene = curve_scene(subject, data, x_range).without_groups()
    if column := scene.regression.spec.row_column:
        raise WorkbenchError(f"Each row has its own noise, by `{column}`. `plots.fit` draws that.")
    ax = panel(ax)
    grid, y = _curve(scene, ax, truth)
    z = np.linspace(-3, 3, 61)
    for k, i in enumerate(np.linspace(0.08, 0.86, 4) * len(grid)):
        x0 = grid[int(i)]
        t = y[int(i)] + scene.mle.sigma * z
        bell = x0 + 0.1 * np.ptp(grid) * np.exp(-(z**2) / 2)
        label = canvas.once(k, "p(t | x), of sd σ_ML")
        ax.fill_betweenx(t, x0, bell, facecolor=MLE["color"] + "44", edgecolor="#555", label=label)
    _keep_in_view(ax, np.empty(0), x_range)
    title = "Gaussian noise around the curve" if scene.mle.sigma else "An exact fit: σ_ML = 0"
    return finish(ax, scene.input(), scene.target, title)


def residual_bars(
    subject: Subject,
    data: Any = None,
    *,
    w: Any = None,
    x_range: Range = None,
    truth: Truth = None,
    ax: Axes | None = None,
) -> Figure:
    """The residuals whose squares E_D sums (Bishop, figure 1.3), at w_ML or at your own `w`."""
    scene = curve_scene(subject, data, x_range).without_groups()
    ax = panel(ax)
    weights = scene.mle.weights if w is None else by_term(w, scene.regression.terms, "`w`")
    _curve(scene, ax, truth, None if w is None else weights)
    rows = scene.rows
    rss = scene.fit.rss_at(weights)
    ax.vlines(
        rows.x[:, 0], rows.Phi @ weights, rows.t, GUIDE["color"], linewidth=1.3, label="residuals"
    )
    title = f"E_D = {rss / 2:.4g}, RMSE = {(rss / max(scene.fit.n, 1)) ** 0.5:.4g}"
    return finish(ax, scene.input(), scene.target, title)


def basis_functions(
    subject: Subject, data: Any = None, *, x_range: Range = None, ax: Axes | None = None
) -> Figure:
    """Each φⱼ over the range of the input (Bishop, figure 3.1)."""
    scene = curve_scene(subject, data, x_range)
    is_alone = ax is None
    ax = panel(ax)
    x_label = scene.input()
    terms = scene.regression.encoder.common.terms
    for j, (term, phi) in enumerate(zip(terms, scene.rows.grid_Phi.T, strict=False)):
        ax.plot(scene.rows.grid, phi, **canvas.nth(j), label=literal(term))
    if is_alone:
        canvas.legend_beside(ax, ax.lines[:_NAMED_FUNCTIONS])
    return finish(ax, x_label, "φ(x)", literal(scene.regression.spec.model, 70), legend=False)


def posterior_curves(
    subject: Subject,
    data: Any = None,
    *,
    curves: int = 30,
    seed: int = 0,
    x_range: Range = None,
    truth: Truth = None,
    ax: Axes | None = None,
) -> Figure:
    """Curves wᵀφ(x) for w drawn from the posterior (Bishop, figure 3.9), or from the prior."""
    scene = curve_scene(subject, data, x_range)
    curves = limits.whole("curves", curves, 1, 1000)
    x_label = scene.input()
    believed, why = _believed(scene)
    ax = panel(ax)
    rows = scene.rows
    if believed:
        w, _, kind = believed.draws(curves, seed)
        label = kind if scene.fit.n else "prior draws"
        canvas.bundle(ax, rows.grid, rows.grid_Phi @ w.T, label, **DRAWS, linewidth=1)
        _mean(believed, ax)
    elif scene.has_mle:
        ax.plot(rows.grid, rows.grid_Phi @ scene.mle.weights, **MLE, label="MLE")
    true = draw_truth(scene, ax, truth)
    _rows(scene, ax, rows.x[:, 0])
    _keep_in_view(ax, np.append(rows.t, true), x_range)
    return finish(ax, x_label, scene.target, why)


def _curve(scene: Scene, ax: Axes, truth: Truth, w: Array | None = None) -> tuple[Array, Array]:
    """Draw the rows, and the curve of w_ML or of `w`."""
    scene.input()
    y = scene.rows.grid_Phi @ (scene.mle.weights if w is None else w)
    style, label = (MLE, "MLE") if w is None else (canvas.YOURS, "your weights")
    ax.plot(scene.rows.grid, y, **style, label=label)
    draw_truth(scene, ax, truth)
    _rows(scene, ax, scene.rows.x[:, 0])
    return scene.rows.grid, y


def _keep_in_view(ax: Axes, t: Array, x_range: Range) -> None:
    """A wild curve may leave the frame, but may not squeeze these values into a line."""
    if x_range is not None:
        ax.set_xlim(*padded(np.array(x_range)))
    t = t[np.isfinite(t)]
    low, high = ax.get_ylim()
    # Whoever names a range wants to see what the curve does there.
    room = (1.5 if x_range is None else 3) * np.ptp(t) if len(t) > 2 else 0.0
    # Setting the limits also fixes those of the panels that share them, so do it only at need.
    if room and (low < t.min() - room or high > t.max() + room):
        ax.set_ylim(max(low, t.min() - room), min(high, t.max() + room))
