"""A spec bound to data: blocks of (Φ, t) that reduce alike in memory, from files and on Dask."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from workbench import progress
from workbench.arrays import Array
from workbench.data.encoder import Encoder, Product, learn_basis
from workbench.data.fitted import Model
from workbench.data.frame import Frame
from workbench.data.opening import is_pair, open_data, open_inputs
from workbench.data.rows import Rows
from workbench.data.source import Merge, Source, fold
from workbench.errors import WorkbenchError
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
    frame: Frame
    encoder: Encoder

    def products(self) -> Iterator[Product]:
        return self.encoder.products(self.frame)


@dataclass(frozen=True)
class Design:
    """The rows that a spec is fitted to."""

    spec: Spec
    encoder: Encoder
    rows: Rows

    @property
    def terms(self) -> tuple[str, ...]:
        return self.encoder.terms

    @property
    def model(self) -> Model:
        """Valid once a pass has counted the rows."""
        return Model(
            self.spec, self.encoder, self.rows.n, self.rows.dropped, self.rows.source.reading()
        )

    def reduce[T](self, label: str, function: Callable[[Block], T], merge: Merge[T]) -> T:
        """One pass: the function's result on each block, merged."""
        task = partial(_reduce_frame, encoder=self.encoder, function=function, merge=merge)
        with progress.stage(label):
            return self.rows.reduce(task, merge)

    def arrays(self) -> tuple[Array, Array]:
        """All of Φ and t, in memory."""
        parts = self.reduce("Building Φ", lambda block: [(block.Phi, block.t)], list.__add__)
        return np.concatenate([Phi for Phi, _ in parts]), np.concatenate([t for _, t in parts])


def bind(spec: Spec, data: Any) -> Design:
    """Open the data, and learn from them what the model's terms are."""
    targets, inputs = _named_columns(spec)
    return _learn(
        spec, open_data(data, targets[0], [*targets, *inputs], _lone(inputs)), spec.target
    )


def bind_inputs(spec: Spec, x: Any) -> Design:
    """Like `bind`, for rows that have no targets yet. A column of targets is passed over."""
    targets, inputs = _named_columns(spec)
    return _learn_inputs(spec, open_inputs(x, inputs, _lone(inputs)), targets)


def bind_either(spec: Spec, data: Any) -> Design:
    """`bind` where the data have targets, and `bind_inputs` where they do not."""
    if is_pair(data):
        return bind(spec, data)
    targets, inputs = _named_columns(spec)
    source = open_inputs(data, [*targets, *inputs], _lone(inputs))
    if all(map(source.has, targets)):
        return _learn(spec, source, spec.target)
    return _learn_inputs(spec, source, targets)


def rebind(spec: Spec, encoder: Encoder, data: Any) -> Design:
    """Other rows, under what was learnt from the training rows."""
    schema = encoder.schema
    source = open_data(data, _named_columns(spec)[0][0], schema.names, encoder.positional)
    return Design(spec, encoder, Rows(source, schema, spec.missing == "drop"))


def per_row(encoder: Encoder, new: Any, band: Callable[[Array], Array]) -> pd.DataFrame:
    """A prediction for every row of new inputs."""
    source = open_inputs(new, encoder.inputs, encoder.positional)
    return tabulate(encoder, source, band, ("mean", "lower", "upper"))


def tabulate(
    encoder: Encoder, source: Source, function: Callable[[Array], Array], names: tuple[str, ...]
) -> pd.DataFrame:
    """A function of Φ for every row of a source. A row with a missing input gets NaN."""
    schema = encoder.schema.only(encoder.inputs)
    parts, indexes = [np.empty((0, len(names)))], []
    with progress.stage("Evaluating the rows"):
        for chunk in source.chunks(schema.names):
            parts.append(np.full((chunk.size, len(names)), np.nan))
            if chunk.origin.index is not None:
                indexes.append(chunk.origin.index)
            for frame in _split(schema.read(chunk, drop=True), encoder):
                parts[-1][frame.rows - chunk.start] = function(encoder.Phi(frame))
    index = indexes[0].append(indexes[1:]) if indexes else None
    return pd.DataFrame(np.concatenate(parts), index, list(names), copy=False)


def _named_columns(spec: Spec) -> tuple[list[str], list[str]]:
    if not isinstance(spec, Spec):
        raise WorkbenchError(
            f"The first argument must be a `Spec(model)`, not a {type(spec).__name__}."
        )
    if isinstance(spec.model, str):
        from workbench.data.formula_encoder import named_columns  # formulaic is slow to import

        return named_columns(spec.model, spec.target)
    return [spec.target], []


def _lone(inputs: list[str]) -> tuple[str, ...] | None:
    """Arrays have no names, so a lone input takes the one that the formula gives it."""
    return tuple(inputs) if len(inputs) == 1 else None


def _learn_inputs(spec: Spec, source: Source, targets: list[str]) -> Design:
    source.columns = tuple(name for name in source.columns if name not in targets)
    return _learn(spec, source, None)


def _learn(spec: Spec, source: Source, target: str | None) -> Design:
    drop = spec.missing == "drop"
    if not isinstance(spec.model, str):
        return Design(spec, *learn_basis(spec.model, target, source, drop))
    from workbench.data.formula_encoder import learn_formula

    with progress.stage("Learning the formula's levels and transforms"):
        return Design(spec, *learn_formula(spec.model, target, source, drop))


def _split(frame: Frame, encoder: Encoder) -> list[Frame]:
    size = max(BLOCK_VALUES // len(encoder.terms), LEAST_BLOCK_ROWS)
    if 0 < len(frame) <= size:
        return [frame]
    return [frame[start : start + size] for start in range(0, len(frame), size)]


def _reduce_frame[T](
    frame: Frame, encoder: Encoder, function: Callable[[Block], T], merge: Merge[T]
) -> T | None:
    blocks = (Block(encoder.Phi(f), encoder.t(f), f, encoder) for f in _split(frame, encoder))
    return fold(map(function, blocks), merge)
