"""New rows, and a function of each of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench import parallel, progress
from workbench.arrays import Array
from workbench.data.checked import CheckedColumns
from workbench.data.opening import open_inputs
from workbench.data.passes import every_row
from workbench.data.source import Source
from workbench.design.blocks import block_rows
from workbench.design.encoder import Encoder
from workbench.design.matrix import Matrix
from workbench.errors import WorkbenchError
from workbench.model.spec import Spec


@dataclass(frozen=True)
class NewRows:
    """Each stands for wᵀφ, and a variance of noise·σ² + unseen·τ² about that."""

    Phi: Matrix
    noise: Array
    unseen: Array

    @classmethod
    def of(cls, Phi: Matrix, noise: Any = 0.0, unseen: Any = 0.0) -> "NewRows":
        return cls(Phi, np.broadcast_to(noise, len(Phi)), np.broadcast_to(unseen, len(Phi)))

    def __len__(self) -> int:
        return len(self.Phi)

    def __getitem__(self, rows: Any) -> "NewRows":
        return NewRows(self.Phi[rows], self.noise[rows], self.unseen[rows])


@dataclass(frozen=True)
class Predictor:
    """Rows for the curve alone, or if `noisy` for new targets."""

    spec: Spec
    encoder: Encoder
    noisy: bool
    marks: str = ""  # as in `Reading`

    @property
    def column(self) -> str | None:
        return self.spec.row_column if self.noisy else None

    def of(self, new: Any, function: Callable[[NewRows], Array], *names: str) -> pd.DataFrame:
        """The function's columns, for every row of new inputs."""
        wanted = [*self.encoder.inputs, *filter(None, [self.column])]
        source = open_inputs(new, wanted, self.encoder.positional, self.marks)
        return self.tabulate(source, function, *names)

    def tabulate(
        self, source: Source, function: Callable[[NewRows], Array], *names: str
    ) -> pd.DataFrame:
        """A row with a missing input gets NaN."""
        encoder = self.encoder
        if self.column and not source.has(self.column):
            raise WorkbenchError(
                f"A new target's noise depends on its `{self.column}`, so give that column too. "
                'To predict the curve without the noise, pass `kind="mean"`.'
            )
        schema = encoder.schema.only(encoder.inputs).with_positive(self.column)
        size = block_rows(encoder, dense=False)

        def evaluate(checked: CheckedColumns) -> tuple[Array, Any]:
            values = np.full((len(checked) + checked.dropped, len(names)), np.nan)
            for some in filter(len, checked.split(size)):
                values[some.rows - some.origin.start] = function(self._rows(some))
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

    def _rows(self, checked: CheckedColumns) -> NewRows:
        noise: Any = 1.0 if self.noisy else 0.0
        if self.column:
            noise = checked.numbers[self.column] ** (-2 * self.spec.row_power)
        band = self.encoder.group_band(checked)
        unseen = 0.0 if band is None else np.where(band.codes == band.width, band.values[0] ** 2, 0)
        return NewRows.of(self.encoder.matrix(checked), noise, unseen)
