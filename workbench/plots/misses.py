"""Plots of a model's check: where the chains did not go, and how far off each parameter is."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtr, ndtri

from workbench.arrays import Array
from workbench.errors import WorkbenchError
from workbench.plots import canvas
from workbench.plots.canvas import ALERT, DRAWS, EXACT, GUIDE, finish, panel
from workbench.plots.scene import chosen, of_a_spec, positions, symbol

if TYPE_CHECKING:
    from workbench.comparison.results import Judged, ModelCheck

_SHOWN_DRAWS = 4000
# A tail that the draws leave out is shaded if it holds more than this.
_SHADED = 0.005


def funnel(
    result: "ModelCheck",
    scale: str | None = None,
    weight: str | None = None,
    *,
    ax: Axes | None = None,
) -> Figure:
    """A scale against a weight: the draws, over the weight's exact bands at each scale.

    By default: the scale whose low end the draws miss most, and the weight that it narrows most.
    """
    pair = funnel_pair(result, scale, weight)
    if pair is None:
        raise WorkbenchError(
            "This plot needs the result of `check`, with draws of a parameter that is integrated "
            "over, as `scale`, and of a Gaussian one, as `weight`. Try `plots.marginals`."
        )
    scale, weight = pair
    ax = panel(ax)
    law = result.exact.marginal(scale)
    x, y = (
        result.draws.values[result.draws.parameters.index(name)].ravel() for name in (weight, scale)
    )
    z = np.linspace(-2.9, 2.9, 80)
    levels = law.ppf(ndtr(z))
    mean, sd = _given(result, scale, weight, z)
    for prob, style in ((0.95, EXACT), (0.5, EXACT | {"linestyle": ":"})):
        half = ndtri((1 + prob) / 2) * sd
        edges = np.column_stack([mean - half, mean + half])
        canvas.bundle(ax, edges, levels, f"exact {prob:.0%} band", **style, zorder=3)
    some = slice(None, None, max(len(x) // _SHOWN_DRAWS, 1))
    ax.plot(x[some], y[some], ".", **DRAWS, markersize=3, label="draws")
    diverging = np.ravel(result.draws.stats.get("diverging", np.zeros(len(x)))) > 0
    if diverging.any():
        ax.plot(x[diverging], y[diverging], "x", color=ALERT, markersize=4, label="divergences")
    for span, missed in (
        ((levels[0], np.nanmin(y)), float(law.cdf(np.nanmin(y)))),
        ((np.nanmax(y), levels[-1]), 1 - float(law.cdf(np.nanmax(y)))),
    ):
        if missed > _SHADED:
            ax.axhspan(*span, color=ALERT, alpha=0.12, linewidth=0, label=f"missed: {missed:.1%}")
    if levels[0] > 0 and levels[-1] > 10 * levels[0]:
        ax.set_yscale("log")
    return finish(ax, symbol(weight), symbol(scale))


def funnel_pair(
    result: "ModelCheck", scale: str | None = None, weight: str | None = None
) -> tuple[str, str] | None:
    """The scale and the weight that `funnel` shows, if there are any."""
    if of_a_spec(result) is not None:
        return None
    exact, draws = result.exact, result.draws
    held = draws.parameters.names
    positions([name for name in (scale, weight) if name], held)
    is_scale = {name: exact.parameters.index(name) in exact.tables for name in held}
    scales = [name for name in ([scale] if scale else held) if is_scale[name]]
    weights = [name for name in ([weight] if weight else held) if not is_scale[name]]
    if not scales or not weights:
        return None
    lowest = {name: np.fmin.reduce(draws.values[held.index(name)], axis=None) for name in scales}
    missed = {name: float(exact.marginal(name).cdf(lowest[name])) for name in scales}
    nodes = exact.nodes
    places = [exact.parameters.index(name) for name in weights]
    log_sds = np.log(nodes.sds[:, places])
    narrowing = {}
    for name in scales:
        z = _node_scores(result, name)
        narrowing[name] = (nodes.weights * (z - nodes.weights @ z)) @ log_sds
    scale = max(
        scales, key=lambda name: (missed[name] > _SHADED and missed[name], narrowing[name].max())
    )
    return scale, weights[int(np.argmax(narrowing[scale]))]


def shifts(result: "Judged", *, most: int = 12, ax: Axes | None = None) -> Figure:
    """Each parameter's shift from its exact mean, with two Monte Carlo errors to each side."""
    ax = panel(ax)
    names, caption = chosen(result, None, most)
    table = result.table.loc[names]
    shift = ((table["sampled_mean"] - table["exact_mean"]) / table["exact_sd"]).to_numpy()
    errors = 2 * (table["mcse"] / table["exact_sd"]).to_numpy()
    ax.axvline(0, **EXACT, label="exact posterior")
    y = canvas.named_rows(ax, [symbol(name) for name in names])
    ax.hlines(y, shift - errors, shift + errors, GUIDE["color"], linewidth=2, label="± 2 MCSE")
    ax.plot(shift, y, "o", color=canvas.MAP["color"], markersize=5, label="draws' mean")
    ax.locator_params(axis="x", nbins=5)
    canvas.legend_beside(ax)
    return finish(ax, "shift, in exact sds", "", caption, legend=False)


def _node_scores(result: "ModelCheck", scale: str) -> Array:
    exact = result.exact
    values = exact.nodes.means[:, exact.parameters.index(scale)]
    return np.asarray(ndtri(np.clip(exact.marginal(scale).cdf(values), 1e-9, 1 - 1e-9)))


def _given(result: "ModelCheck", scale: str, weight: str, z: Array) -> tuple[Array, Array]:
    """The weight's mean and sd where the scale has these normal scores, from the nodes near by."""
    nodes = result.exact.nodes
    j = result.exact.parameters.index(weight)
    near = (
        nodes.weights * np.exp(-0.5 * ((_node_scores(result, scale) - z[:, None]) / 0.2) ** 2)
        + 1e-300
    )
    near /= near.sum(axis=1, keepdims=True)
    mean = near @ nodes.means[:, j]
    squares = (nodes.means[:, j] - mean[:, None]) ** 2 + nodes.sds[:, j] ** 2
    return mean, np.sqrt(np.sum(near * squares, axis=1))
