"""The few rows that plots show, kept so that a result needs its data no longer."""

import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from workbench import progress
from workbench.arrays import Array
from workbench.data.checked import CheckedColumns
from workbench.data.convert import Labels
from workbench.data.source import Origin
from workbench.design.blocks import Block, Design, Rows
from workbench.design.encoder import Encoder
from workbench.errors import WorkbenchError
from workbench.model.spec import Spec

# More points than this only blot a scatter plot.
SHOWN_ROWS = 2_000
CURVE_POINTS = 200


@dataclass(frozen=True)
class Preview:
    """All rows or a random sample, and Φ along a grid where the model has one numeric input."""

    Phi: Array
    t: Array
    x: Array  # the inputs; it has no columns where some are categories
    sd: Array  # each row's noise, in units of σ
    # These three are empty where there is no curve to draw. With a group term the curve is that
    # of a new group, and `grid_z` is what its unknown weight multiplies.
    grid: Array
    grid_Phi: Array
    grid_z: Array

    @property
    def has_curve(self) -> bool:
        return len(self.grid) > 0


def preview(design: Design) -> Preview:
    """One pass over the rows."""
    encoder = design.encoder
    inputs = curve_inputs(encoder)
    share = SHOWN_ROWS / design.rows.counts().n
    task = partial(_sample, spec=design.spec, encoder=encoder, share=share, inputs=inputs)
    with progress.stage("Choosing rows to plot"):
        parts = design.rows.reduce(task, list.__add__)
    Phi, t, x, sd = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    if len(inputs) == 1:
        low, high = x.min(), x.max()
        room = 0.0 if high > low else (abs(low) or 1.0) / 2
        grid = np.linspace(low - room, high + room, CURVE_POINTS)
        with suppress(WorkbenchError):  # the model is undefined between the rows
            return Preview(Phi, t, x, sd, grid, *along(encoder, grid))
    return Preview(Phi, t, x, sd, np.empty(0), Phi[:0], np.empty(0))


def curve_inputs(encoder: Encoder) -> tuple[str, ...]:
    """The numeric inputs, or none where some term has categories."""
    if encoder.common.schema.labels:
        return ()
    return tuple(name for name in encoder.inputs if name in encoder.schema.numbers)


def along(encoder: Encoder, grid: Array) -> tuple[Array, Array]:
    """`grid_Phi` and `grid_z`."""
    checked = numeric_columns(curve_inputs(encoder), grid[:, None])
    nameless = Labels(np.zeros(len(grid), dtype=int), ("",))
    checked = replace(checked, labels=dict.fromkeys(encoder.schema.labels, nameless))
    band = encoder.group_band(checked)
    return encoder.Phi(checked), np.zeros(len(grid)) if band is None else band.values[0]


def _sample(
    checked: CheckedColumns, spec: Spec, encoder: Encoder, share: float, inputs: tuple[str, ...]
) -> list[tuple[Array, ...]]:
    rng = np.random.default_rng([zlib.crc32(checked.origin.name.encode()), checked.rows[0]])
    shown = checked[np.flatnonzero(rng.random(len(checked)) < share)]
    if not len(shown):
        return []
    Phi, t, stated = Rows.of(Block(shown, encoder), spec.row_column)
    return [(Phi, t, shown.matrix(inputs), stated**-spec.row_power)]


def numeric_columns(inputs: tuple[str, ...], x: Array) -> CheckedColumns:
    """Rows of inputs that are known to be sound."""
    return CheckedColumns(dict(zip(inputs, x.T, strict=True)), {}, np.arange(len(x)), Origin())
