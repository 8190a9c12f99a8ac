"""A spec bound to data: blocks of (Φ, t) that reduce alike in memory, from files and on Dask."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from workbench import progress
from workbench.arrays import Array
from workbench.data.checked import CheckedColumns
from workbench.data.opening import open_inputs
from workbench.data.passes import Passes, every_row
from workbench.data.source import Merge, Source, fold
from workbench.design.encoder import Encoder, Product
from workbench.model.spec import Spec

# A block of Φ of about 1 MB stays in the processor's cache while it is worked on.
BLOCK_VALUES = 1 << 17
# With fewer rows, adding up the blocks' M×M results would cost more than making them.
LEAST_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Block:
    """Some rows of Φ and t."""

    Phi: Array
    t: Array
    checked: CheckedColumns
    encoder: Encoder

    def products(self) -> Iterator[Product]:
        return self.encoder.products(self.checked)


@dataclass(frozen=True)
class Design:
    """The rows that a spec is fitted to."""

    spec: Spec
    encoder: Encoder
    rows: Passes

    @property
    def terms(self) -> tuple[str, ...]:
        return self.encoder.terms

    def reduce[T](self, label: str, function: Callable[[Block], T], merge: Merge[T]) -> T:
        """One pass: the function's result on each block, merged."""
        task = partial(_reduce_frame, encoder=self.encoder, function=function, merge=merge)
        with progress.stage(label):
            return self.rows.reduce(task, merge)

    def arrays(self) -> tuple[Array, Array]:
        """All of Φ and t, in memory."""
        parts = self.reduce("Building Φ", lambda block: [(block.Phi, block.t)], list.__add__)
        return np.concatenate([Phi for Phi, _ in parts]), np.concatenate([t for _, t in parts])


def per_row(encoder: Encoder, new: Any, band: Callable[[Array], Array]) -> pd.DataFrame:
    """A prediction for every row of new inputs."""
    source = open_inputs(new, encoder.inputs, encoder.positional)
    return tabulate(encoder, source, band, ("mean", "lower", "upper"))


def tabulate(
    encoder: Encoder, source: Source, function: Callable[[Array], Array], names: tuple[str, ...]
) -> pd.DataFrame:
    """A function of Φ for every row of a source. A row with a missing input gets NaN."""
    schema = encoder.schema.only(encoder.inputs)
    parts = [np.empty((0, len(names)))]
    indexes = []
    with progress.stage("Evaluating the rows"):
        for checked in every_row(source, schema):
            parts.append(np.full((len(checked) + checked.dropped, len(names)), np.nan))
            if checked.origin.index is not None:
                indexes.append(checked.origin.index)
            for some in _split(checked, encoder):
                parts[-1][some.rows - some.origin.start] = function(encoder.Phi(some))
    index = indexes[0].append(indexes[1:]) if indexes else None
    return pd.DataFrame(np.concatenate(parts), index, list(names), copy=False)


def _split(checked: CheckedColumns, encoder: Encoder) -> list[CheckedColumns]:
    size = max(BLOCK_VALUES // len(encoder.terms), LEAST_BLOCK_ROWS)
    if 0 < len(checked) <= size:
        return [checked]
    return [checked[start : start + size] for start in range(0, len(checked), size)]


def _reduce_frame[T](
    checked: CheckedColumns, encoder: Encoder, function: Callable[[Block], T], merge: Merge[T]
) -> T | None:
    blocks = (Block(encoder.Phi(f), encoder.t(f), f, encoder) for f in _split(checked, encoder))
    return fold(map(function, blocks), merge)
