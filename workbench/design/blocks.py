"""A spec bound to data: blocks of (Φ, t) that reduce alike in memory, from files and on Dask."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from workbench import parallel, progress
from workbench.arrays import Array
from workbench.data.checked import CheckedColumns
from workbench.data.opening import open_inputs
from workbench.data.passes import Passes, every_row
from workbench.data.source import Merge, Source, fold
from workbench.design.encoder import Encoder, Product
from workbench.design.matrix import Matrix
from workbench.model.spec import Spec

# A block of Φ of about 1 MB stays in the processor's cache while it is worked on.
BLOCK_VALUES = 1 << 17
# With fewer rows, adding up the blocks' M×M results would cost more than making them.
LEAST_BLOCK_ROWS = 4096
BAND_ROWS = 1 << 16
# What a thread takes at a time: enough to be worth handing over.
SHARE_VALUES = 1 << 21


@dataclass(frozen=True)
class Block:
    """Some rows of Φ and t. Each form of Φ is made when it is asked for."""

    checked: CheckedColumns
    encoder: Encoder

    @cached_property
    def Phi(self) -> Array:
        return self.encoder.Phi(self.checked)

    @cached_property
    def matrix(self) -> Matrix:
        return self.encoder.matrix(self.checked)

    @cached_property
    def t(self) -> Array:
        return self.encoder.t(self.checked)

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

    def reduce[T](
        self, label: str, function: Callable[[Block], T], merge: Merge[T], dense: bool = False
    ) -> T:
        """One pass: the function's result on each block, merged. Say if it takes Φ `dense`."""
        encoder = self.encoder
        width = len(self.terms) if dense else encoder.row_size
        size = _block_rows(encoder, dense)
        task = partial(_reduce_blocks, encoder=encoder, size=size, function=function, merge=merge)
        share = 0 if encoder.runs_user_code else max(SHARE_VALUES // width, size)
        with progress.stage(label):
            return self.rows.reduce(task, merge, share)

    def arrays(self) -> tuple[Array, Array]:
        """All of Φ and t, in memory."""
        parts = self.reduce(
            "Building Φ", lambda block: [(block.Phi, block.t)], list.__add__, dense=True
        )
        return np.concatenate([Phi for Phi, _ in parts]), np.concatenate([t for _, t in parts])


def per_row(encoder: Encoder, new: Any, band: Callable[[Matrix], Array]) -> pd.DataFrame:
    """A prediction for every row of new inputs."""
    source = open_inputs(new, encoder.inputs, encoder.positional)
    return tabulate(encoder, source, band, ("mean", "lower", "upper"))


def tabulate(
    encoder: Encoder, source: Source, function: Callable[[Matrix], Array], names: tuple[str, ...]
) -> pd.DataFrame:
    """A function of Φ for every row of a source. A row with a missing input gets NaN."""
    schema = encoder.schema.only(encoder.inputs)
    size = _block_rows(encoder, dense=False)

    def evaluate(checked: CheckedColumns) -> tuple[Array, Any]:
        values = np.full((len(checked) + checked.dropped, len(names)), np.nan)
        for some in filter(len, checked.split(size)):
            values[some.rows - some.origin.start] = function(encoder.matrix(some))
        return values, checked.origin.index

    chunks = every_row(source, schema)
    with (
        progress.stage("Evaluating the rows"),
        parallel.mapped(evaluate, chunks, threaded=not encoder.runs_user_code) as results,
    ):
        found = list(results)
    parts = [np.empty((0, len(names))), *(values for values, _ in found)]
    indexes = [index for _, index in found if index is not None]
    index = indexes[0].append(indexes[1:]) if indexes else None
    return pd.DataFrame(np.concatenate(parts), index, list(names), copy=False)


def _block_rows(encoder: Encoder, dense: bool) -> int:
    if encoder.is_banded and not dense:  # a band is worked on a column at a time
        return max(min(BAND_ROWS, SHARE_VALUES // encoder.row_size), LEAST_BLOCK_ROWS)
    return max(BLOCK_VALUES // len(encoder.terms), LEAST_BLOCK_ROWS)


def _reduce_blocks[T](
    checked: CheckedColumns,
    encoder: Encoder,
    size: int,
    function: Callable[[Block], T],
    merge: Merge[T],
) -> T | None:
    return fold((function(Block(part, encoder)) for part in checked.split(size)), merge)
