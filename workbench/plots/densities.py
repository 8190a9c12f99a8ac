"""Plots of one parameter at a time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench.errors import WorkbenchError
from workbench.plots import canvas
from workbench.plots.canvas import DRAWS, EXACT, GUIDE, MAP, MLE, YOURS, finish, literal, panel
from workbench.plots.scene import Subject, chosen, positions, scene_of, symbol
from workbench.priors import Flat
from workbench.views import notes

if TYPE_CHECKING:
    from workbench.comparison.results import Judged

POINTS = (("mle", "MLE", MLE), ("map", "MAP", MAP), ("estimate", "your estimate", YOURS))


def marginal(result: "Judged", name: str, *, ax: Axes | None = None, legend: bool = True) -> Figure:
    """One parameter's draws and exact density, with its MLE and MAP."""
    ax = panel(ax)
    (j,) = positions([name], result.draws.parameters.names)
    if not result.draws.parameters.free[j]:
        raise WorkbenchError(f"`{name}` is known, so it has no density to plot.")
    law = result.exact.marginal(name)
    draws = result.draws.values[j].ravel()
    draws = draws[np.isfinite(draws)]
    # A heavy tail is cut short, and draws that miss the density are brought into view.
    start, q1, q3, end = law.ppf(np.array([0.001, 0.25, 0.75, 0.999]))
    low = max(start, q1 - 4 * (q3 - q1))
    high = min(end, q3 + 4 * (q3 - q1))
    x = np.linspace(low, high, 200)
    if len(draws):
        least, lower, upper, most = np.quantile(draws, [0.005, 0.2, 0.8, 0.995])
        low = least if lower < low else low
        high = most if upper > high else high
        edges = np.linspace(low, high, 41)
        heights = np.histogram(draws, edges)[0] / len(draws) / ((high - low) / 40)
        ax.stairs(heights, edges, fill=True, **DRAWS, label="draws")
    x = np.union1d(x, np.linspace(low, high, 100))
    ax.plot(x, law.pdf(x), **EXACT, label="exact posterior")
    far = []
    for key, label, style in POINTS:
        value = result.table[key].iloc[j] if key in result.table else np.nan
        if low - 2 * (high - low) <= value <= high + 2 * (high - low):
            ax.axvline(value, **style, label=label)
        elif np.isfinite(value):
            far.append(f"{label} at {value:.4g} →" if value > high else f"← {label} at {value:.4g}")
    ax.set_yticks([])
    ax.set_ylim(bottom=0)
    ax.spines["left"].set_visible(False)
    ax.locator_params(axis="x", nbins=4)
    figure = finish(ax, symbol(name), "", legend=legend)
    ax.set_title(", ".join(far), fontsize=8, color=canvas.ALERT)
    return figure


def marginals(result: "Judged", names: Sequence[str] | None = None) -> Figure:
    """`marginal` for the named parameters, or for up to 24 of them."""
    shown, caption = chosen(result, names, most=24)
    figure, axes = canvas.panels(len(shown))
    for name, ax in zip(shown, axes, strict=True):
        marginal(result, name, ax=ax, legend=False)
    figure.suptitle(", ".join(filter(None, ["Marginal posteriors", caption])))
    canvas.shared_legend(figure, axes)
    return figure


def noise_posterior(subject: Subject, data: Any = None, *, ax: Axes | None = None) -> Figure:
    """Under flat priors: the density of β, with its joint mode, marginal mode and mean."""
    exact = scene_of(subject, data).exact
    ax = panel(ax)
    spec = exact.regression.spec
    if spec.w_prior or spec.group or not isinstance(spec.noise_prior, Flat):
        raise WorkbenchError(
            'This plot needs flat priors and no τ. Try `plots.marginal(result, "beta")`.'
        )
    beta = np.linspace(exact.noise.ppf(0.0005), exact.noise.ppf(0.9995), 300)
    ax.plot(beta, exact.noise.pdf(beta), **EXACT, label="exact posterior")
    styles = (MLE, EXACT | {"linestyle": ":"}, EXACT | {"linestyle": "-."})
    marks = notes.beta_estimates(exact)
    for (name, (formula, value)), style in zip(marks.items(), styles, strict=True):
        called = f"{name} = β_ML" if style is MLE else name
        ax.axvline(value, **style, label=f"{called} = {formula}")
    ax.set_ylim(bottom=0)
    title = f"N = {exact.fit.n:,}, M = {len(exact.regression.terms)}, prior {spec.noise_prior}"
    return finish(ax, "β", "density", title)


def prior_shift(
    subject: Subject, data: Any = None, *, most: int = 20, ax: Axes | None = None
) -> Figure:
    """How far the prior moved each weight from w_ML, for the `most` that moved furthest."""
    scene = scene_of(subject, data).without_groups()
    ax = panel(ax)
    terms, shift = scene.mle.regression.terms, scene.exact.prior_shift
    shown = np.sort(np.argsort(-np.abs(shift))[:most])
    notable = notes.NOTABLE_SHIFT
    colours = [canvas.ALERT if abs(value) > notable else GUIDE["color"] for value in shift[shown]]
    ax.axvspan(-notable, notable, color="#EEEEEE", label="within 1")
    ax.axvline(0, **MLE, label="MLE")
    y = canvas.named_rows(ax, [literal(terms[j], 20) for j in shown])
    ax.hlines(y, 0, shift[shown], colours, linewidth=2)
    ax.plot(shift[shown], y, "ko", label="posterior mean")
    some = f" ({len(shown)} of {len(terms)})" if len(shown) < len(terms) else ""
    canvas.legend_beside(ax)
    title = f"How far the prior moved the weights{some}"
    return finish(ax, "standard errors from w_ML", "", title, legend=False)
