"""Plots of how the rows shape the posterior: one by one, as a smoother, and by the evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench import limits
from workbench.analytic import bishop
from workbench.analytic.learnt.fits import EmpiricalBayes
from workbench.analytic.learnt.given import Given
from workbench.arrays import Array
from workbench.design.binding import rebind
from workbench.design.preview import SHOWN_ROWS, along
from workbench.errors import WorkbenchError
from workbench.labels import by_term
from workbench.linalg import sums
from workbench.plots import canvas
from workbench.plots.axis import Range, curve_scene
from workbench.plots.canvas import DATA, DRAWS, EXACT, GUIDE, MLE, TRUTH, finish, literal
from workbench.plots.scene import Scene, Subject, scene_of

_MOST_STAGES = 8
_CURVES = 6
_GRID_POINTS = 151
# The evidence is shown this far to each side of its peak, in ln α.
_REACH = 5.0


def updates(
    subject: Subject,
    data: Any = None,
    *,
    after: Sequence[int] | None = None,
    truth: Any = None,
    x_range: Range = None,
    seed: int = 0,
) -> Figure:
    """The posterior of two weights as the rows arrive, and its curves (Bishop, figure 3.7).

    Args:
        after: The numbers of rows to show. By default 0, 1, 2 and all.
        truth: The true weights.
    """
    scene = curve_scene(subject, data, x_range)
    spec, rows, prior = scene.regression.spec, scene.rows, scene.regression.prior
    n = len(rows.t)
    if (
        len(prior.mean) != 2
        or prior.flat.any()
        or spec.has_tau
        or spec.noise_prior.is_free
        or n < scene.fit.n
    ):
        raise WorkbenchError(
            "This plot needs two weights under `priors.Normal`, a known noise, and at most "
            f"{SHOWN_ROWS:,} rows. For other models, try `plots.contours`."
        )
    stages = sorted({0, min(1, n), min(2, n), n}) if after is None else list(after)
    limits.whole("the length of after", len(stages), 1, _MOST_STAGES)
    stages = [limits.whole("after", k, 0, n) for k in stages]
    true = None if truth is None else by_term(truth, scene.regression.terms, "`truth`")
    beta = spec.noise_prior.beta_given(np.nan)
    Phi, t = rows.Phi / rows.sd[:, None], rows.t / rows.sd
    S_0 = np.linalg.inv(prior.root.T @ prior.root)
    beliefs = {k: bishop.posterior(Phi[:k], t[:k], beta, prior.mean, S_0) for k in {0, *stages}}
    w = _window(beliefs.values(), true)
    rng = np.random.default_rng(limits.seed(seed))
    figure = canvas.Picture((9, 2.5 * len(stages) + 0.5), layout=canvas.spaced())
    axes = figure.subplots(len(stages), 3, squeeze=False)
    for k, (left, middle, right) in zip(stages, axes, strict=True):
        m_N, S_N = beliefs[k]
        if k:
            misfit = beta * (t[k - 1] - w @ Phi[k - 1]) ** 2
            _density(scene, left, w, misfit, true, f"likelihood of row {k} alone")
        else:
            left.remove()
        distance = np.vecdot((w - m_N) @ np.linalg.inv(S_N), w - m_N)
        distance -= distance.min()  # so that a peak narrower than the grid still shows
        _density(scene, middle, w, distance, true, f"posterior after {k}" if k else "prior")
        _curves(scene, right, rng.multivariate_normal(m_N, S_N, _CURVES), k, true)
    first, *later = axes[:, -1]
    for ax in later:
        ax.set_ylim(first.get_ylim())
    canvas.shared_legend(figure, figure.axes)
    return figure


def _window(beliefs: Iterable[tuple[Array, Array]], true: Array | None) -> Array:
    """A grid of weights that holds each Gaussian to two sds, and the truth."""
    ends = [m + side * np.sqrt(S.diagonal()) for m, S in beliefs for side in (-2, 2)]
    ends += [] if true is None else [true]
    sides = np.linspace(np.min(ends, axis=0), np.max(ends, axis=0), _GRID_POINTS)
    return np.stack(np.meshgrid(*sides.T), axis=-1)


def _density(
    scene: Scene, ax: Axes, w: Array, distance: Array, true: Array | None, title: str
) -> None:
    heights = np.exp(-distance / 2)
    ax.pcolormesh(w[..., 0], w[..., 1], heights, cmap="Blues", vmin=0, vmax=1.2, rasterized=True)
    if true is not None:
        ax.plot(
            *true, "+", color=canvas.ALERT, markersize=10, markeredgewidth=2, label="true weights"
        )
    x, y = (f"w: {literal(term, 20)}" for term in scene.regression.terms)
    finish(canvas.tidy(ax), x, y, title, legend=False)


def _curves(scene: Scene, ax: Axes, w: Array, k: int, true: Array | None) -> None:
    rows = scene.rows
    y = rows.grid_Phi @ w.T
    canvas.bundle(ax, rows.grid, y, "curves of drawn weights", **DRAWS, linewidth=1.5)
    if true is not None:
        ax.plot(rows.grid, rows.grid_Phi @ true, **TRUTH, label="truth")
    ax.plot(rows.x[:k, 0], rows.t[:k], **DATA, label="data")
    ax.update_datalim(np.column_stack([rows.x[:, 0], rows.t]))
    finish(canvas.tidy(ax), scene.input(), scene.target, "data space", legend=False)


def equivalent_kernel(
    subject: Subject,
    data: Any = None,
    *,
    at: float | Sequence[float] | None = None,
    x_range: Range = None,
    ax: Axes | None = None,
) -> Figure:
    """k(x, x′): what a target at x′ counts in the prediction at x (Bishop 3.62).

    It is shown for every x, as in figure 3.10, or for those `at` some points, as in figure 3.11.
    """
    scene = curve_scene(subject, data, x_range).without_groups()
    if column := scene.regression.spec.row_column:
        raise WorkbenchError(
            f"What a target counts depends on its `{column}`, and not on x′ alone. Draw the kernel "
            "of a spec without errors or weights."
        )
    name = scene.input()
    grid = scene.rows.grid
    root = scene.exact.given_beta.B / scene.sigma  # of β·S_N, at a typical β
    others = scene.rows.grid_Phi @ root
    if at is not None or ax is not None:
        asked = _across(grid, [0.5]) if at is None else np.ravel(at)
        points = np.array([limits.finite("at", x) for x in asked.tolist()])
        return _slices(scene, canvas.panel(ax), points, root)
    figure, (left, right) = canvas.panels(2, size=(4.8, 3.4))
    points = _across(grid, [0.25, 0.5, 0.75])
    _slices(scene, left, points, root)
    kernel = others @ others.T
    reach = np.quantile(kernel.diagonal(), 0.9)
    image = right.pcolormesh(
        grid, grid, kernel, cmap="RdBu_r", vmin=-reach, vmax=reach, rasterized=True
    )
    right.hlines(points, grid[0], grid[-1], GUIDE["color"], linewidth=0.8)
    figure.colorbar(image, ax=right, label="k")
    return finish(right, f"{name}′", name, "What a target at x′ counts at x", legend=False)


def _across(grid: Array, shares: list[float]) -> Array:
    return np.asarray(grid[0] + np.array(shares) * (grid[-1] - grid[0]))


def _slices(scene: Scene, ax: Axes, points: Array, root: Array) -> Figure:
    name = scene.input()
    Phi, _ = along(scene.regression.encoder, points)
    kernels = (Phi @ root) @ (scene.rows.grid_Phi @ root).T
    ax.axhline(0, **GUIDE, label="_zero")
    ax.locator_params(axis="x", nbins=5)
    for j, (x, kernel) in enumerate(zip(points, kernels, strict=True)):
        style = canvas.nth(j)
        ax.plot(scene.rows.grid, kernel, **style, label=f"{name} = {x:.3g}")
        ax.plot(x, 0, "x", color=style["color"], label="_point")
    return finish(ax, f"{name}′", f"k({name}, {name}′)", literal(scene.regression.spec.model, 45))


def evidence(subject: Subject, data: Any = None, *, test: Any = None) -> Figure:
    """How the evidence chooses α, and with `test` rows, how well (Bishop, figure 3.16).

    At each α, β is at its best, unless it is known.
    """
    regression = scene_of(subject, data).regression
    if not regression.spec.has_tau:
        raise WorkbenchError("This plot needs a learnt scale, such as `w_prior=priors.Learnt()`.")
    best = EmpiricalBayes(regression).unique()
    arrow = regression.arrowhead
    peak = -2 * np.log(best.tau or best.given.tau_sd)
    logs = peak + np.linspace(-_REACH, _REACH, 81)
    tops = [replace(best.likelihood, a=a).top() for a in logs]
    fits = [Given(arrow, top.u, top.rho) for top in tops]
    gamma = [fit.generalised.misfit(restricted=True).log_det_slope[0] for fit in fits]
    sizes = np.exp(logs) * [np.sum(fit.weights[arrow.k :] ** 2) for fit in fits]

    figure, axes = canvas.panels(2 if test is None else 3, size=(3.8, 3.2))
    axes[0].plot(logs, gamma, **EXACT, label="γ, of the learnt weights")
    axes[0].plot(logs, sizes, color=canvas.CYCLE[0], linestyle="--", label="α‖m_N‖²")
    axes[0].set_ylim(0, min(1.05 * max(*gamma, *sizes), 6 * max(gamma)))
    axes[1].plot(
        logs, [top.height + regression.log_factor for top in tops], **EXACT, label="_evidence"
    )
    if test is not None:
        held_out = rebind(regression.spec, regression.encoder, test)
        errors = [np.sqrt(np.divide(*sums.squared_error(held_out, fit.weights))) for fit in fits]
        axes[2].plot(logs, errors, **EXACT, label="_error")
    crossing = "They cross at the best α" if best.tau else "The evidence rises until τ = 0"
    labels = (
        ("number of weights", crossing),
        ("ln p(t | α, β)", "The log evidence"),
        ("RMSE", "The error on new rows"),
    )
    for ax, (y, title) in zip(axes, labels, strict=False):
        if best.tau:
            ax.axvline(peak, **MLE, label="highest evidence", zorder=1)
        finish(ax, "ln α", y, title, legend=False)
    canvas.shared_legend(figure, axes)
    return figure
