"""Plots over several models, or over repeated samples."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from workbench.arrays import Array
from workbench.errors import WorkbenchError, quoted
from workbench.model.spec import Spec
from workbench.plots import canvas
from workbench.plots.axis import Range, Truth, curve_scene, draw_truth, true_values
from workbench.plots.canvas import ALERT, DRAWS, EXACT, GUIDE, MLE, finish, literal, panel
from workbench.plots.scene import Scene

if TYPE_CHECKING:
    from workbench.comparison.results import Sweep

_ERRORS = {"train_rmse": "training", "test_rmse": "test", "loo_rmse": "exact leave-one-out"}
_SCORES = {
    "log_likelihood": "maximum log-likelihood",
    "log_evidence": "log evidence",
    "elpd_exact": "exact leave-one-out",
}
# Of more models than this, only some are named.
_NAMED_MODELS = 20
_SHOWN_FITS = 20


def sweep(result: "Sweep") -> Figure:
    """Each model's errors (Bishop, figure 1.5) and scores. A refused model leaves a gap."""
    table = result.table
    _, (left, right) = canvas.panels(2, size=(5.6, 3.8))
    for ax, columns in ((left, _ERRORS), (right, _SCORES)):
        x = _along_models(ax, list(table.index))
        for k, (key, label) in enumerate(columns.items()):
            if table[key].notna().any():
                ax.plot(x, table[key].to_numpy(float), **_series(k), label=label)
    errors = table[list(_ERRORS)].to_numpy(float)
    if (shown := errors[errors > 0]).size and shown.max() > 10 * shown.min():
        if (errors == 0).any():  # it is linear under the least of the others
            left.set_yscale(
                "symlog", linthresh=10 ** math.floor(math.log10(shown.min())), linscale=0.4
            )
        else:
            left.set_yscale("log")
    if table["elpd_loo"].notna().any():
        right.plot(
            x, table["elpd_loo"].to_numpy(float), "k+", label="PSIS-LOO, where it is trusted"
        )
    finish(left, "model", "RMSE", "Lower is better")
    return finish(right, "model", "log probability", "Higher is better")


def _series(k: int) -> canvas.Style:
    return canvas.nth(k) | {"marker": "os^d"[k], "markersize": 5}


def _along_models(ax: Axes, names: Sequence[Any]) -> Array:
    """The models' places. Rising numbers in even steps stand for themselves."""
    if all(isinstance(name, Real) for name in names) and len(names) > 1:
        steps = np.diff(names)
        if steps[0] > 0 and np.allclose(steps, steps[0]):
            ax.xaxis.set_major_locator(MaxNLocator(10, integer=bool(np.all(np.mod(names, 1) == 0))))
            return np.array(names, dtype=float)
    x = np.arange(len(names))
    some = slice(None, None, math.ceil(len(names) / _NAMED_MODELS))
    labels = [literal(name, 24) for name in names[some]]
    is_crowded = max(map(len, labels)) * len(labels) > 45
    slant: dict[str, Any] = {"rotation": 90} if len(labels) > 8 else {"rotation": 40, "ha": "right"}
    ax.set_xticks(x[some], labels, **(slant if is_crowded else {}))
    return x


def repeated_fits(
    spec: Spec, samples: Iterable[Any], truth: Truth, *, x_range: Range = None
) -> Figure:
    """The posterior mean on each of many data sets, and their average (Bishop, figure 3.5)."""
    scene, y = _fits(spec, _listed(samples), x_range)
    _, (left, right) = canvas.panels(2, size=(4.6, 2.6))
    grid = scene.rows.grid
    shown = y[:_SHOWN_FITS]
    canvas.bundle(left, grid, shown.T, f"{len(shown)} of {len(y):,} fits", **DRAWS, linewidth=1)
    right.plot(grid, y.mean(axis=0), **EXACT, label="their average")
    bias, variance = _bias_and_variance(y, true_values(truth, grid))
    draw_truth(scene, right, truth)
    right.sharey(left)
    finish(left, scene.input(), scene.target, f"variance = {variance:.2g}")
    return finish(right, scene.input(), scene.target, f"bias² = {bias:.2g}")


def bias_variance(
    specs: Mapping[Any, Spec],
    samples: Iterable[Any],
    truth: Truth,
    *,
    x_range: Range = None,
    ax: Axes | None = None,
) -> Figure:
    """Each model's squared bias and variance over many data sets (Bishop, figure 3.6).

    The error on new rows is their sum, plus the variance of the noise.
    """
    if not isinstance(specs, Mapping) or not specs:
        raise WorkbenchError("`specs` must be a dict of one `Spec` or more, by name or by number.")
    samples = _listed(samples)
    fits = [_fits(spec, samples, x_range) for spec in specs.values()]
    if len(targets := {scene.target for scene, _ in fits}) > 1:
        raise WorkbenchError(
            f"One `truth` cannot be that of {quoted(sorted(targets))}. Fit one target."
        )
    bias, variance = np.transpose(
        [_bias_and_variance(y, true_values(truth, scene.rows.grid)) for scene, y in fits]
    )
    ax = panel(ax)
    x = _along_models(ax, list(specs))
    for k, (label, values) in enumerate(
        {"bias²": bias, "variance": variance, "their sum": bias + variance}.items()
    ):
        ax.plot(x, values, **_series(k), label=label)
    ax.set_ylim(bottom=0)
    return finish(ax, "model", "mean squared error of the curve")


def _listed(samples: Iterable[Any]) -> list[Any]:
    """To iterate over one table, or over a file's name, gives text and no data sets."""
    is_one = isinstance(samples, str | Mapping) or hasattr(samples, "columns")
    if is_one or len(listed := list(samples)) < 2:
        raise WorkbenchError("`samples` must be a list of two data sets or more.")
    return listed


def _fits(spec: Spec, samples: list[Any], x_range: Range) -> tuple[Scene, Array]:
    """The first sample's scene, and each sample's curve along its grid."""
    first = curve_scene(spec, samples[0], x_range)
    first.input()
    span = first.rows.grid[0], first.rows.grid[-1]
    scenes = (curve_scene(spec, sample, span) for sample in samples)
    return first, np.array([scene.rows.grid_Phi @ scene.weights for scene in scenes])


def _bias_and_variance(y: Array, true: Array) -> tuple[float, float]:
    """Bishop 3.46 and 3.47."""
    return float(np.mean((y.mean(axis=0) - true) ** 2)), float(y.var(axis=0).mean())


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
