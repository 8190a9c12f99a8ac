"""Plots over two weights."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench.analytic.contours import pair_density
from workbench.arrays import Array
from workbench.errors import WorkbenchError
from workbench.plots import canvas
from workbench.plots.canvas import DRAWS, EXACT, GUIDE, MLE, PRIOR, finish, literal, padded, panel
from workbench.plots.densities import POINTS
from workbench.plots.scene import Scene, Subject, positions, scene_of

_MASSES = (0.5, 0.9, 0.99)
# The squared distances within which a two-dimensional normal holds those masses.
_DISTANCES = [-2 * np.log(1 - mass) for mass in _MASSES]
_MARKERS = {"mle": ("o", 11), "map": ("x", 7), "estimate": ("D", 6)}


def pair(
    subject: Subject,
    data: Any = None,
    *,
    terms: Sequence[str] | None = None,
    ax: Axes | None = None,
    legend: bool = True,
) -> Figure:
    """Two weights: the exact 50%, 90% and 99% contours, and a comparison's draws over them."""
    scene = scene_of(subject, data)
    ax = panel(ax, (5.5, 4.5))
    i, j = _two(scene, terms)
    found = pair_density(scene.exact, i, j)
    ax.contour(*found, levels=_MASSES, colors=EXACT["color"], linewidths=1, zorder=3)
    ax.plot([], [], **EXACT, label="exact posterior")
    inside = found.mass < 0.995
    shown = [found.a[inside], found.b[inside]]
    marks = {"mle": scene.mle.weights if scene.has_mle else None}
    if scene.result is not None:
        every, _, _ = scene.draws(1000, seed=0)
        w = every[:, [i, j]]
        ax.plot(*w.T, ".", **DRAWS, markersize=3, label="draws")
        shown = [np.append(v, np.quantile(w[:, k], [0.1, 0.9])) for k, v in enumerate(shown)]
        marks |= {str(key): column.to_numpy() for key, column in scene.result.table.items()}
    for key, label, style in POINTS:
        if (point := marks.get(key)) is not None and np.isfinite(point[[i, j]]).all():
            _mark(ax, point[[i, j]], key, style["color"], label)
    ax.set(xlim=padded(shown[0]), ylim=padded(shown[1]))
    return _finish(ax, scene, i, j, "exact 50%, 90% and 99% regions" if legend else "", legend)


def pairs(subject: Subject, data: Any = None, *, terms: Sequence[str] | None = None) -> Figure:
    """`pair` for every two of the named weights, or of the first five."""
    scene = scene_of(subject, data)
    every = scene.regression.terms
    first = scene.regression.encoder.common.terms[:5]
    names = [every[j] for j in positions(terms or (first if len(first) > 1 else every[:3]), every)]
    _two(scene, names[:2])
    size = len(names) - 1
    figure = canvas.Picture((max(2.7 * size, 6), max(2.4 * size, 4.5) + 0.7), layout="constrained")
    for a, b in combinations(range(len(names)), 2):
        ax = figure.add_subplot(size, size, (b - 1) * size + a + 1)
        pair(scene, terms=(names[a], names[b]), ax=ax, legend=False)
        ax.set(
            xlabel=ax.get_xlabel() if b == size else "", ylabel=ax.get_ylabel() if a == 0 else ""
        )
    some = f", for {len(names)} of {len(every)} weights" if len(names) < len(every) else ""
    figure.suptitle(f"Exact 50%, 90% and 99% regions{some}")
    canvas.shared_legend(figure, figure.axes)
    return figure


def error_surface(
    subject: Subject,
    data: Any = None,
    *,
    terms: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """E_D over two weights, with any others at their best. Its gradient is zero at w_ML."""
    scene = scene_of(subject, data).without_groups()
    ax = panel(ax, (7, 4.8))
    i, j = _two(scene, terms)
    fit = scene.mle.regression.fit
    half = 4 * np.linalg.norm(fit.B[[i, j]], axis=1) * (scene.mle.sigma or 1.0)
    best = fit.w[[i, j]]
    a, b, offsets = _grid(np.column_stack([best - half, best + half]), best)
    T = _profile(fit.R, i, j)
    error = (fit.rss + np.sum((offsets @ T.T) ** 2, axis=-1)) / 2
    levels = fit.rss / 2 + (error.max() - fit.rss / 2) * np.linspace(0.1, 0.9, 7) ** 2
    ax.clabel(
        ax.contour(a, b, error, levels, colors=EXACT["color"], linewidths=1), fmt="%.3g", fontsize=8
    )
    ax.plot([], [], **EXACT, label="E_D")
    # Drawn in the frame's own proportions, so that the arrows cross the contours at right angles.
    some = (slice(12, None, 22),) * 2
    downhill = -(offsets[some] @ T.T @ T) * half
    ax.quiver(a[some], b[some], *np.moveaxis(downhill, -1, 0), color=GUIDE["color"], width=0.004)
    arrow: canvas.Style = {"marker": r"$\rightarrow$", "markersize": 12, "linestyle": ""}
    ax.plot([], [], **arrow, color=GUIDE["color"], label="downhill")
    _mark(ax, best, "mle", MLE["color"], "MLE, where ∇E_D = 0")
    ax.set_box_aspect(1)
    canvas.legend_beside(ax)
    return _finish(ax, scene, i, j, "The error surface is a bowl", False)


def contours(subject: Subject, data: Any = None, *, terms: Sequence[str] | None = None) -> Figure:
    """The likelihood, the prior and the posterior over two weights (Bishop, figure 3.7).

    The likelihood is shown at the posterior's typical β, with any other weights at their best.
    """
    scene = scene_of(subject, data).without_groups()
    i, j = _two(scene, terms)
    fit = scene.fit
    exact = scene.exact
    figure, (left, middle, right) = canvas.panels(3, size=(3.6, 3.2))
    pair(scene, terms=terms, ax=right, legend=False)
    prior = scene.regression.prior
    mean = prior.mean[[i, j]]
    # A learnt scale is held at its typical value.
    root = _profile(prior.root * np.exp(exact.given_beta.a0 / 2), i, j)
    sd = _sds(root)
    for mark in right.lines:
        mark.set_markersize(mark.get_markersize() * 0.4)
    near = right.get_xlim(), right.get_ylim()
    wide = [
        padded(np.array([*shown, m - 3 * s, m + 3 * s])) if np.isfinite(s) else shown
        for shown, m, s in zip(near, mean, sd, strict=True)
    ]
    # The panels share their axes, unless the prior's would shrink the other two to a dot.
    ranges = wide if np.all(np.diff(wide) < 25 * np.diff(near)) else near
    a, b, offsets = _grid(ranges, fit.w[[i, j]])
    distance = np.exp(exact.given_beta.u0) * np.sum((offsets @ _profile(fit.R, i, j).T) ** 2, -1)
    left.contour(a, b, distance, _DISTANCES, colors=MLE["color"], linewidths=1.5)
    left.plot([], [], **MLE, label="likelihood")
    if root.any():
        a, b, offsets = _grid(wide, mean)
        distance = np.sum((offsets @ root.T) ** 2, axis=-1)
        middle.contour(a, b, distance, _DISTANCES, colors=PRIOR["color"], linestyles=":")
        middle.plot([], [], **PRIOR, label="prior")
    else:
        middle.text(0.5, 0.5, "flat", ha="center", color=PRIOR["color"], transform=middle.transAxes)
    titles = (f"likelihood (N = {fit.n:,})", "× prior", "∝ posterior")
    for ax, title in zip((left, middle, right), titles, strict=True):
        ax.set(**dict(zip(("xlim", "ylim"), wide if ax is middle else ranges, strict=True)))
        _finish(ax, scene, i, j, title, False)
    canvas.shared_legend(figure, figure.axes)
    return figure


def _two(scene: Scene, terms: Sequence[str] | None) -> tuple[int, int]:
    found = positions(terms or scene.regression.terms[:2], scene.regression.terms)
    if len(set(found)) != 2 or len(found) != 2:
        raise WorkbenchError("This plot needs two different weights. Name them with `terms`.")
    return found[0], found[1]


def _profile(R: Array, i: int, j: int) -> Array:
    """T, so that ‖T·offset‖² is the RSS that moving two weights adds once the others adjust."""
    R = np.pad(R, [(0, 2), (0, 0)])  # a prior's root may have no rows
    others = np.delete(R, [i, j], axis=1)
    others = others / np.maximum(np.linalg.norm(others, axis=0), 1e-300)
    left = R[:, [i, j]] - others @ np.linalg.lstsq(others, R[:, [i, j]])[0]
    return np.asarray(np.linalg.qr(left, mode="r"))


def _sds(root: Array) -> Array:
    """Those of two weights, from a root of their precision. One that it leaves open is infinite."""
    lengths = np.linalg.norm(root, axis=0)
    with np.errstate(all="ignore"):
        if not lengths.all():
            return np.asarray(1 / lengths)
        area = abs(np.linalg.det(root))
        return np.asarray(lengths[::-1] / (area if area > 1e-9 * lengths.prod() else 0.0))


def _grid(ranges: Iterable[tuple[float, float]], centre: Array) -> tuple[Array, Array, Array]:
    a, b = np.meshgrid(*(np.linspace(low, high, 201) for low, high in ranges))
    return a, b, np.stack([a, b], axis=-1) - centre


def _mark(ax: Axes, point: Array, key: str, colour: str, label: str) -> None:
    marker, size = _MARKERS[key]
    ax.plot(*point, marker, color=colour, markersize=size, markeredgewidth=2, zorder=4, label=label)


def _finish(ax: Axes, scene: Scene, i: int, j: int, title: str, legend: bool) -> Figure:
    ax.locator_params(nbins=4)
    x, y = (f"w: {literal(scene.regression.terms[k], 20)}" for k in (i, j))
    return finish(ax, x, y, title, legend)
