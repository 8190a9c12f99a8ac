"""The few rows that plots show, kept so that a result needs its data no longer."""

import zlib
from dataclasses import dataclass
from functools import partial

import numpy as np

from workbench import progress
from workbench.arrays import Array
from workbench.data.checked import CheckedColumns
from workbench.data.source import Origin
from workbench.design.blocks import Design
from workbench.design.encoder import Encoder
from workbench.errors import WorkbenchError

# More points than this only blot a scatter plot.
SHOWN_ROWS = 2_000
CURVE_POINTS = 200


@dataclass(frozen=True)
class Preview:
    """All rows or a random sample, and Φ along a grid where the model has one numeric input."""

    Phi: Array
    t: Array
    x: Array  # the inputs; it has no columns where some are categories
    # These two are empty where there is no curve to draw.
    grid: Array
    grid_Phi: Array

    @property
    def has_curve(self) -> bool:
        return len(self.grid) > 0


def preview(design: Design) -> Preview:
    """One pass over the rows."""
    encoder = design.encoder
    inputs = () if encoder.schema.labels else encoder.inputs
    task = partial(
        _sample, encoder=encoder, share=SHOWN_ROWS / design.rows.counts().n, inputs=inputs
    )
    with progress.stage("Choosing rows to plot"):
        parts = design.rows.reduce(task, list.__add__)
    Phi, t, x = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    if len(inputs) == 1:
        grid = np.linspace(x.min(), x.max(), CURVE_POINTS)
        try:
            checked = numeric_columns(inputs, grid[:, None])
            return Preview(Phi, t, x, grid, encoder.Phi(checked))
        except WorkbenchError:
            pass  # the model is undefined between the rows
    return Preview(Phi, t, x, np.empty(0), Phi[:0])


def _sample(
    checked: CheckedColumns, encoder: Encoder, share: float, inputs: tuple[str, ...]
) -> list[tuple[Array, Array, Array]]:
    rng = np.random.default_rng([zlib.crc32(checked.origin.name.encode()), checked.rows[0]])
    shown = checked[np.flatnonzero(rng.random(len(checked)) < share)]
    if not len(shown):
        return []
    return [(encoder.Phi(shown), encoder.t(shown), shown.matrix(inputs))]


def numeric_columns(inputs: tuple[str, ...], x: Array) -> CheckedColumns:
    """Rows of inputs that are known to be sound."""
    return CheckedColumns(dict(zip(inputs, x.T, strict=True)), {}, np.arange(len(x)), Origin())
