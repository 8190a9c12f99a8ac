"""A spec bound to data: blocks of (Φ, t) that reduce alike in memory, from files and on Dask."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from workbench import progress
from workbench.arrays import Array
from workbench.data.checked import CheckedColumns
from workbench.data.passes import Passes
from workbench.data.source import Merge, fold
from workbench.design.encoder import Encoder, Product
from workbench.design.matrix import Banded, Matrix
from workbench.design.weights import Weights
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
    """Some rows of Φ and t, each times its `factor`. Each form of Φ is made on demand."""

    checked: CheckedColumns
    encoder: Encoder
    factor: Array | None = None

    @cached_property
    def Phi(self) -> Array:
        Phi = self.encoder.Phi(self.checked)
        return Phi if self.factor is None else Phi * self.factor[:, None]

    @cached_property
    def matrix(self) -> Matrix:
        if not self.encoder.is_banded:
            return self.Phi
        Phi = self.encoder.matrix(self.checked)
        assert isinstance(Phi, Banded)
        return Phi if self.factor is None else Phi.scaled(self.factor)

    @cached_property
    def t(self) -> Array:
        t = self.encoder.t(self.checked)
        return t if self.factor is None else t * self.factor

    def products(self) -> Iterator[Product]:
        first = () if self.factor is None else (self.factor,)
        return ((j, (*first, *rest)) for j, rest in self.encoder.products(self.checked))


class Rows(NamedTuple):
    """Rows as they came. `stated` holds their errors or weights, or ones."""

    Phi: Array
    t: Array
    stated: Array

    @classmethod
    def of(cls, block: Block, column: str | None) -> "Rows":
        stated = np.ones(len(block.t)) if column is None else block.checked.numbers[column]
        return cls(block.Phi, block.t, stated)


@dataclass(frozen=True)
class Design:
    """The rows that a spec is fitted to, scaled by their errors or weights to have one noise σ."""

    spec: Spec
    encoder: Encoder
    rows: Passes
    # The power of that scaling: 0 leaves the rows as they came.
    emphasis: float = 1.0

    @property
    def terms(self) -> tuple[str, ...]:
        return self.encoder.terms

    @property
    def raw(self) -> "Design":
        return replace(self, emphasis=0.0)

    @property
    def log_factor(self) -> float:
        """Σ ln of the rows' factors, which the log density of the scaled rows lacks."""
        return self.spec.row_power * self.rows.counts().log_sum

    @cached_property
    def weights(self) -> Weights:
        """All that the prior on w needs to know of the rows."""
        is_centred = self.spec.normal is not None and self.spec.normal.centred
        means = None
        if is_centred:
            sums = self.raw.reduce("Averaging the inputs", column_sums, operator.add)
            means = sums / self.rows.counts().n
        return Weights.of(self.spec, self.encoder, means)

    @property
    def block(self) -> Callable[[CheckedColumns], Block]:
        """What makes a block of some rows. It holds none itself, so Dask can send it."""
        column = self.spec.row_column if self.emphasis else None
        power = self.emphasis * self.spec.row_power
        return partial(_block, encoder=self.encoder, column=column, power=power)

    def reduce[T](
        self,
        label: str,
        function: Callable[[Block], T],
        merge: Merge[T],
        dense: bool = False,
        least_rows: int = 1,
    ) -> T:
        """One pass: the function's result on each block, merged.

        Say if it takes Φ `dense`, and give `least_rows` if a call has a high fixed cost.
        """
        encoder = self.encoder
        width = len(self.terms) if dense else encoder.row_size
        size = max(block_rows(encoder, dense), min(least_rows, SHARE_VALUES // width))
        task = partial(_reduce_blocks, block=self.block, size=size, function=function, merge=merge)
        share = 0 if encoder.runs_user_code else max(SHARE_VALUES // width, size)
        with progress.stage(label):
            return self.rows.reduce(task, merge, share)

    def arrays(self) -> Rows:
        """All the rows, in memory."""
        column = self.spec.row_column
        parts = self.raw.reduce(
            "Building Φ", lambda block: [Rows.of(block, column)], list.__add__, dense=True
        )
        return Rows(*map(np.concatenate, zip(*parts, strict=True)))


def column_sums(block: Block) -> Array:
    """Φᵀ1, for rows that are scaled like the others."""
    Phi = block.matrix
    ones = np.ones(len(Phi)) if block.factor is None else block.factor
    return Phi.transposed_times(ones) if isinstance(Phi, Banded) else np.asarray(ones @ Phi)


def block_rows(encoder: Encoder, dense: bool) -> int:
    if encoder.is_banded and not dense:  # a band is worked on a column at a time
        return max(min(BAND_ROWS, SHARE_VALUES // encoder.row_size), LEAST_BLOCK_ROWS)
    return max(BLOCK_VALUES // len(encoder.terms), LEAST_BLOCK_ROWS)


def _block(checked: CheckedColumns, encoder: Encoder, column: str | None, power: float) -> Block:
    return Block(checked, encoder, None if column is None else checked.numbers[column] ** power)


def _reduce_blocks[T](
    checked: CheckedColumns,
    block: Callable[[CheckedColumns], Block],
    size: int,
    function: Callable[[Block], T],
    merge: Merge[T],
) -> T | None:
    return fold((function(block(part)) for part in checked.split(size)), merge)
