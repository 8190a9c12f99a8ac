"""Plots in which the likelihood and the posterior part: of one parameter, and of the groups."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench import limits
from workbench.analytic.marginals import Marginal
from workbench.analytic.profile import Profile, fit_for, profile_of
from workbench.arrays import Array
from workbench.design.predicting import NewRows
from workbench.errors import WorkbenchError
from workbench.plots import canvas
from workbench.plots.canvas import DATA, EXACT, GUIDE, MLE, finish, literal, panel
from workbench.plots.scene import Subject, scene_of, symbol
from workbench.views.layouts import INTERVALS

if TYPE_CHECKING:
    from workbench.comparison.results import Intervals

_POINTS = 80
# With more groups than this, their names would collide.
_NAMED_GROUPS = 30


def profile(
    subject: Subject,
    data: Any = None,
    *,
    name: str = "tau",
    prob: float = 0.95,
    ax: Axes | None = None,
) -> Figure:
    """A parameter's profile likelihood beside its posterior, with the interval of each."""
    scene = scene_of(subject, data)
    ax = panel(ax)
    tail = (1 - limits.probability(prob)) / 2
    found = profile_of(fit_for(scene.regression, name), name)
    marginal = scene.exact.marginal(name)
    bounds = np.array([found.interval(prob), marginal.ppf(np.array([tail, 1 - tail]))])
    _curves(ax, found, marginal, bounds)
    for row, style, height in zip(bounds, (MLE, EXACT), (-0.05, -0.11), strict=True):
        ax.plot(row, [height, height], marker="|", **style, markersize=6, label="_interval")
    ax.set_yticks([0, 0.5, 1])
    title = f"Under the curves: {100 * prob:g}% intervals"
    return finish(ax, symbol(name), "relative height", title)


def side_by_side(result: "Intervals") -> Figure:
    """What `intervals(...).plot()` gives."""
    figure = canvas.Picture((7.5, 5.2), layout="constrained")
    upper, lower = map(canvas.tidy, figure.subplots(2, sharex=True, height_ratios=[3, 2]))
    table = result.table
    _curves(upper, result.profile, result.marginal, table[["lower", "upper"]].to_numpy())
    upper.set_ylim(bottom=0)
    finish(upper, "", "relative height")
    for k, (kind, estimate, *bounds, _) in enumerate(table.itertuples()):
        style: canvas.Style = {"likelihood_ratio": MLE, "credible": EXACT}.get(
            kind, GUIDE | {"linewidth": 2}
        )
        lower.plot(bounds, [k, k], marker="|", **style, markersize=8, label=kind)
        lower.plot(estimate, k, "o", color=style["color"], label="_estimate")
        if np.isnan(estimate):
            lower.text(
                0.5,
                k,
                "none exists",
                ha="center",
                va="center",
                color=GUIDE["color"],
                transform=lower.get_yaxis_transform(),
            )
    canvas.named_rows(lower, [INTERVALS[kind] for kind in table.index])
    finish(lower, symbol(result.name), "", legend=False)
    figure.suptitle(f"{100 * result.prob:g}% intervals for {symbol(result.name)}")
    return figure


def _curves(ax: Axes, found: Profile, marginal: Marginal | None, bounds: Array) -> None:
    finite = bounds[np.isfinite(bounds)]
    room = 0.25 * np.ptp(finite)
    low, high = finite.min() - room, finite.max() + room
    low = max(low, 1e-4 * high) if found.is_scale else low
    x = np.union1d(np.linspace(low, high, _POINTS), [max(found.estimate, low)])
    ax.plot(x, np.exp([-found.drop(each) for each in x]), **MLE, label="profile likelihood")
    if marginal:
        x = np.linspace(low, high, 4 * _POINTS)
        density = marginal.pdf(x)
        ax.plot(x, density / density.max(), **EXACT, label="exact posterior")


def shrinkage(subject: Subject, data: Any = None, *, ax: Axes | None = None) -> Figure:
    """Each group's weight: from its own rows alone, from the MLE, and from the posterior."""
    scene = scene_of(subject, data)
    regression = scene.regression
    if not regression.spec.group:
        raise WorkbenchError(
            "This plot needs a group term such as `(1 | g)`. For a prior on the weights, try "
            "`plots.prior_shift`."
        )
    ax = panel(ax, (9, 4.2))
    exact, arrow = scene.exact, regression.arrowhead
    k = arrow.k
    order = np.argsort(arrow.lengths, kind="stable")
    with np.errstate(all="ignore"):
        alone = (arrow.between @ np.append(-exact.centre[:k], 1) / arrow.lengths)[order]
    mean, lower, upper = exact.band(NewRows.of(np.eye(len(exact.centre))[k + order]), 0.95).T
    x = np.arange(len(order))
    is_few = len(order) <= _NAMED_GROUPS
    size = 6 if is_few else 3
    ax.axhline(0, **GUIDE, label="no difference")
    ax.vlines(x, lower, upper, "#D5D5D5", linewidth=size, label="posterior 95% interval", zorder=1)
    ax.vlines(x, alone, mean, DATA["color"], linewidth=0.6, linestyle=":", label="_pull")
    hollow: canvas.Style = DATA | {"markerfacecolor": "white", "markersize": size}
    ax.plot(x, alone, **hollow, label="its own rows alone")
    if exact.mle.is_unique:
        label = f"MLE, with τ = {exact.mle.tau:.3g}"
        dash: canvas.Style = {"markersize": 2.5 * size, "markeredgewidth": size / 2}
        ax.plot(x, exact.mle.weights[k + order], "_", color=MLE["color"], **dash, label=label)
    ax.plot(x, mean, "o", color=EXACT["color"], markersize=0.7 * size, label="posterior mean")
    names = [literal(regression.encoder.groups[j], 12) for j in order]
    is_long = sum(map(len, names)) > 50
    ax.set_xticks(x if is_few else [], names if is_few else [], rotation=90 if is_long else 0)
    canvas.legend_beside(ax)
    groups = literal(regression.spec.group.rpartition("|")[2], 20)
    title = "Groups with less information are pulled in further"
    y_label = f"weight of {literal(regression.spec.group, 20)}"
    return finish(ax, f"{groups}, by rising information", y_label, title, legend=False)
