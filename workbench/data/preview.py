"""The few rows that plots show, kept so that a result needs its data no longer."""

import zlib
from dataclasses import dataclass
from functools import partial

import numpy as np

from workbench import progress
from workbench.arrays import Array
from workbench.data.design import Design
from workbench.data.encoder import Encoder
from workbench.data.frame import Frame
from workbench.data.source import Origin
from workbench.errors import WorkbenchError

# More points than this only blot a scatter plot.
SHOWN_ROWS = 2_000
CURVE_POINTS = 200


@dataclass(frozen=True)
class Preview:
    """All rows or a random sample, and Φ along a grid where the model has one numeric input."""

    Phi: Array
    t: Array
    # These three are empty where there is no curve to draw.
    x: Array
    grid: Array
    grid_Phi: Array

    @property
    def has_curve(self) -> bool:
        return len(self.grid) > 0


def preview(design: Design) -> Preview:
    """One pass over the rows, after `design.rows.n` is known."""
    encoder = design.encoder
    numeric = len(encoder.inputs) == 1 and not encoder.schema.labels
    task = partial(_sample, encoder=encoder, share=SHOWN_ROWS / design.rows.n, numeric=numeric)
    with progress.stage("Choosing rows to plot"):
        parts = design.rows.reduce(task, list.__add__)
    Phi, t, x = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    if numeric:
        grid = np.linspace(x.min(), x.max(), CURVE_POINTS)
        try:
            frame = Frame({encoder.inputs[0]: grid}, {}, np.arange(len(grid)), Origin())
            return Preview(Phi, t, x, grid, encoder.Phi(frame))
        except WorkbenchError:
            pass  # the model is undefined between the rows
    return Preview(Phi, t, np.empty(0), np.empty(0), Phi[:0])


def _sample(
    frame: Frame, encoder: Encoder, share: float, numeric: bool
) -> list[tuple[Array, Array, Array]]:
    rng = np.random.default_rng([zlib.crc32(frame.origin.name.encode()), frame.rows[0]])
    shown = frame[np.flatnonzero(rng.random(len(frame)) < share)]
    if not len(shown):
        return []
    t = encoder.t(shown)
    return [(encoder.Phi(shown), t, shown.numbers[encoder.inputs[0]] if numeric else t[:0])]
