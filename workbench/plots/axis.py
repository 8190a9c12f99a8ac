"""The input's axis of a curve plot: its range, a true curve, and what stands in for no rows."""

from collections.abc import Callable, Mapping, Sized
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from workbench import limits
from workbench.analytic.regression import Regression
from workbench.arrays import Array
from workbench.data.opening import is_pair
from workbench.data.source import Reading
from workbench.design.binding import bind_inputs
from workbench.design.preview import CURVE_POINTS, Preview, along
from workbench.errors import WorkbenchError
from workbench.linalg.least_squares import LeastSquares
from workbench.model.spec import Spec
from workbench.plots.canvas import TRUTH
from workbench.plots.scene import Scene, Subject, scene_of

type Range = tuple[float, float] | None
type Truth = Callable[[Array], Any] | None


def curve_scene(subject: Subject, data: Any, x_range: Range) -> Scene:
    """A scene whose curves span `x_range`. A spec may come with no rows at all."""
    grid = None if x_range is None else np.linspace(*limits.span("x_range", x_range), CURVE_POINTS)
    if isinstance(subject, Spec) and _is_empty(data):
        if grid is None:
            raise WorkbenchError("With no rows, give the input's range, as in `x_range=(0, 1)`.")
        return _without_rows(subject, grid)
    scene = scene_of(subject, data)
    if grid is None:
        return scene
    if scene.rows.x.shape[1] != 1:
        scene.input()  # which refuses
    try:
        grid_Phi, grid_z = along(scene.regression.encoder, grid)
    except WorkbenchError as error:
        raise WorkbenchError(
            f"The model has no value somewhere from {grid[0]:g} to {grid[-1]:g}. Narrow `x_range`."
        ) from error
    return replace(scene, rows=replace(scene.rows, grid=grid, grid_Phi=grid_Phi, grid_z=grid_z))


def _is_empty(data: Any) -> bool:
    if isinstance(data, Mapping):
        return all(map(_is_empty, data.values()))
    rows = data[0] if is_pair(data) else data
    return rows is None or (
        isinstance(rows, Sized) and not hasattr(rows, "npartitions") and not len(rows)
    )


def _without_rows(spec: Spec, grid: Array) -> Scene:
    """Its posterior is the prior."""
    design = bind_inputs(spec, grid)
    m = len(design.terms)
    zeros = np.zeros(m)
    square = np.zeros((m, m))
    none = np.empty(0)
    fit = LeastSquares(zeros, 0.0, square, zeros, np.nan * square, n=0, rank=0, t_norm=0.0)
    regression = Regression(
        spec, design.encoder, fit, 0, Reading(), 0.0, zeros, design.weights.means
    )
    rows = Preview(square[:0], none, np.empty((0, 1)), none, grid, *along(design.encoder, grid))
    return Scene(regression, rows)


def true_values(truth: Truth, x: Array) -> Array:
    if not callable(truth):
        raise WorkbenchError("`truth` must be a function of x, such as `np.sin`.")
    try:
        return np.broadcast_to(np.ravel(truth(x)).astype(float), len(x))
    except (TypeError, ValueError) as error:
        raise WorkbenchError(
            "`truth` must take an array of x, and give one value for each. Wrap a function of one "
            "number in `np.vectorize`."
        ) from error


def draw_truth(scene: Scene, ax: Axes, truth: Truth) -> Array:
    """Draw the true curve if there is one, and return its values."""
    if truth is None:
        return np.empty(0)
    scene.input()
    y = true_values(truth, scene.rows.grid)
    ax.plot(scene.rows.grid, y, **TRUTH, label="truth", zorder=2.8)
    return y
