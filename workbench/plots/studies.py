"""Plots over several models, or over repeated samples."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from workbench.plots import canvas
from workbench.plots.canvas import ALERT, CYCLE, DRAWS, EXACT, GUIDE, MLE, finish, literal, panel

if TYPE_CHECKING:
    from workbench.comparison.results import Sweep

_ERRORS = {"train_rmse": "training", "test_rmse": "test", "loo_rmse": "exact leave-one-out"}
_SCORES = {
    "log_likelihood": "maximum log-likelihood",
    "elpd_exact": "exact leave-one-out",
    "log_evidence": "log evidence",
}


def sweep(result: "Sweep") -> Figure:
    """Each model's errors and log probabilities. A refused model leaves a gap."""
    table = result.table
    x = np.arange(len(result.table))
    figure, (left, right) = canvas.panels(2, size=(5.6, 3.8))
    labels = [literal(name, 24) for name in table.index]
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if max(map(len, labels)) > 5 else {}
    for ax, columns in ((left, _ERRORS), (right, _SCORES)):
        for k, (key, label) in enumerate(columns.items()):
            if table[key].notna().any():
                style: canvas.Style = {
                    "color": CYCLE[k],
                    "linestyle": canvas.DASHES[k],
                    "marker": "os^"[k],
                }
                ax.plot(x, table[key].to_numpy(float), **style, label=label)
        ax.set_xticks(x, labels, **slant)
    errors = table[list(_ERRORS)].to_numpy(float)
    if (shown := errors[errors > 0]).size and shown.max() > 10 * shown.min():
        left.set_yscale("log", nonpositive="mask")
    if table["elpd_loo"].notna().any():
        right.plot(
            x, table["elpd_loo"].to_numpy(float), "k+", label="PSIS-LOO, where it is trusted"
        )
    finish(left, "model", "RMSE", "Lower is better", legend=bool(left.lines))
    finish(right, "model", "log probability", "Higher is better", legend=bool(right.lines))
    return figure


def estimates(
    values: ArrayLike, truth: float, name: str = "estimate", *, ax: Axes | None = None
) -> Figure:
    """An estimate over repeated samples, with its average and the truth. The gap is the bias."""
    values = np.asarray(values, dtype=float)
    ax = panel(ax)
    ax.hist(values, bins=40, **DRAWS, label=f"{len(values):,} samples")
    ax.axvline(values.mean(), **MLE, label=f"average: {values.mean():.3g}")
    ax.axvline(truth, **EXACT, label=f"truth: {truth:.3g}")
    return finish(ax, literal(name, 60), "samples")


def intervals(
    bounds: ArrayLike, truth: float, name: str = "estimate", *, ax: Axes | None = None
) -> Figure:
    """The first 100 of many (lower, upper) intervals, and the share of all that cover the truth."""
    lower, upper = np.asarray(bounds, dtype=float).T
    ax = panel(ax)
    covers = (lower <= truth) & (truth <= upper)
    for outcome, colour, width, label in (
        (True, GUIDE["color"], 1, "covers"),
        (False, ALERT, 2.5, "misses"),
    ):
        (shown,) = np.nonzero(covers[:100] == outcome)
        ax.vlines(shown, lower[shown], upper[shown], colour, linewidth=width, label=label)
    ax.axhline(truth, **EXACT, label="truth")
    title = f"{covers.mean():.1%} of {len(covers):,} intervals cover the truth"
    return finish(ax, "sample", literal(name, 60), title)
