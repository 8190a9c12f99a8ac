"""Checked rows: every value present, finite and of the kind that the model needs."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from workbench import limits
from workbench.arrays import Array
from workbench.data import convert
from workbench.data.convert import Labels
from workbench.data.source import Origin, RawColumns
from workbench.errors import WorkbenchError, listing


@dataclass(frozen=True)
class CheckedColumns:
    """Complete rows. `rows` gives each one's place in its origin, for messages."""

    numbers: dict[str, Array]
    labels: dict[str, Labels]
    rows: Array
    origin: Origin
    stacked: tuple[tuple[str, ...], Array] | None = None
    # The incomplete rows that were left out of it.
    dropped: int = 0

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> "CheckedColumns":
        return CheckedColumns(
            {name: values[rows] for name, values in self.numbers.items()},
            {name: values[rows] for name, values in self.labels.items()},
            self.rows[rows],
            self.origin,
            self.stacked and (self.stacked[0], self.stacked[1][rows]),
        )

    def split(self, most: int) -> list["CheckedColumns"]:
        """Equal parts of at most so many rows. The first carries the count of those dropped."""
        if len(self) <= most:
            return [self]
        size = math.ceil(len(self) / math.ceil(len(self) / most))
        first, *rest = (self[start : start + size] for start in range(0, len(self), size))
        return [replace(first, dropped=self.dropped), *rest]

    def index(self) -> pd.Index:
        """The rows' own labels, or else their numbers."""
        own: pd.Index | None = self.origin.index
        if own is None:
            return pd.Index(self.rows)
        return own[self.rows - self.origin.start]

    def matrix(self, names: tuple[str, ...]) -> Array:
        """Numeric columns side by side."""
        if self.stacked and self.stacked[0] == names:
            return self.stacked[1]
        return np.array([self.numbers[name] for name in names]).reshape(len(names), len(self)).T

    def check(self, term: str, values: Array, inputs: list[str]) -> None:
        """Refuse a term that is undefined or too large. That is never taken for missing."""
        if in_range(values):
            return
        bad = np.flatnonzero(~(np.abs(values.reshape(len(self), -1)) <= limits.MAGNITUDE).all(1))
        given = listing(
            f"`{name}` is {self.numbers[name][bad[0]]:g}"
            for name in dict.fromkeys(inputs)
            if name in self.numbers
        )
        fault = "too large" if np.isfinite(values[bad[0]]).all() else "not finite"
        raise WorkbenchError(
            f"`{term}` is {fault} at {self.origin.where(self.rows[bad])}. At the first, {given}. "
            "Change the term, rescale the column, or remove such rows."
        )


@dataclass(frozen=True)
class Schema:
    """The columns that a model reads: as numbers, as labels, or as both."""

    numbers: tuple[str, ...]
    labels: tuple[str, ...] = ()
    # The one of the numbers that holds the rows' errors or weights.
    positive: str | None = None

    def with_positive(self, name: str | None) -> "Schema":
        if name is None:
            return self
        return Schema(tuple(dict.fromkeys((*self.numbers, name))), self.labels, name)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.numbers, *self.labels)))

    @property
    def plain(self) -> tuple[str, ...]:
        """The numbers, unless one is a category too, whose spelling then matters."""
        return () if set(self.numbers) & set(self.labels) else self.numbers

    def only(self, names: tuple[str, ...]) -> "Schema":
        numbers = tuple(name for name in self.numbers if name in names)
        return Schema(numbers, tuple(name for name in self.labels if name in names))

    def read(self, raw: RawColumns, drop: bool) -> CheckedColumns:
        """The chunk's complete rows."""
        return self.complete(self.convert(raw), drop)

    def complete(self, checked: CheckedColumns, drop: bool) -> CheckedColumns:
        """Incomplete rows are dropped by position, or refused."""
        checked = _complete(checked, drop)
        if self.positive is not None:
            _check_positive(self.positive, checked)
        return checked

    def convert(self, raw: RawColumns) -> CheckedColumns:
        """All the chunk's rows, with NaN or −1 for what is missing."""
        marks = {name: raw.origin.notation.mark(name, self.numbers) for name in self.names}
        return CheckedColumns(
            {name: convert.numbers(name, raw, marks[name]) for name in self.numbers},
            {name: convert.labels(name, raw, marks[name]) for name in self.labels},
            np.arange(raw.start, raw.start + raw.size),
            raw.origin,
            raw.stacked,
        )


def _complete(checked: CheckedColumns, drop: bool) -> CheckedColumns:
    sound = set(checked.stacked[0]) if checked.stacked and in_range(checked.stacked[1]) else set()
    gaps = {name: values.codes < 0 for name, values in checked.labels.items()}
    for name, values in checked.numbers.items():
        if name not in sound and not in_range(values):
            _check_size(name, values, checked)
            gaps[name] = np.isnan(values) | gaps.get(name, False)
    gaps = {name: gap for name, gap in gaps.items() if gap.any()}
    if not gaps:
        return checked
    if not drop:
        raise _missing_refusal(gaps, checked)
    incomplete = np.logical_or.reduce(list(gaps.values()))
    return replace(checked[~incomplete], dropped=int(incomplete.sum()))


def in_range(values: Array) -> bool:
    """Whether every value is finite and workable. A NaN fails both comparisons."""
    axes = list(range(values.ndim))
    squares = np.einsum(values, axes, values, axes, [])  # one pass, where min and max take two
    return bool(squares < limits.MAGNITUDE**2 or np.abs(values).max() <= limits.MAGNITUDE)


def _check_positive(name: str, checked: CheckedColumns) -> None:
    values = checked.numbers[name]
    least = 1 / limits.MAGNITUDE
    if values.min(initial=1) < least:
        (bad,) = np.nonzero(values < least)
        raise WorkbenchError(
            f"`{name}` is {values[bad[0]]:g}{' and the like' if len(bad) > 1 else ''} at "
            f"{checked.origin.where(checked.rows[bad])}. An error or a weight must be positive, "
            f"and at least {least:g}. Correct or remove such rows."
        )


def _check_size(name: str, values: Array, checked: CheckedColumns) -> None:
    if (infinite := np.isinf(values)).any():
        raise WorkbenchError(
            f"`{name}` is infinite ({values[infinite][0]}) at "
            f"{checked.origin.where(checked.rows[infinite])}. Correct or remove such rows."
        )
    if (huge := np.abs(values) > limits.MAGNITUDE).any():
        raise WorkbenchError(
            f"`{name}` is over the limit of {limits.MAGNITUDE:g} at "
            f"{checked.origin.where(checked.rows[huge])}. Use a larger unit."
        )


def _missing_refusal(gaps: dict[str, Array], checked: CheckedColumns) -> WorkbenchError:
    places: dict[str, list[str]] = {}
    for name, gap in gaps.items():
        places.setdefault(checked.origin.where(checked.rows[gap]), []).append(f"`{name}`")
    faults = "; ".join(
        f"{listing(names)} {'is' if len(names) == 1 else 'are'} missing at {place}"
        for place, names in list(places.items())[:3]
    )
    level = "NA" in checked.origin.blanks and gaps.keys() & checked.labels.keys()
    return WorkbenchError(
        f'{faults}. Fill in the values, or leave such rows out with `missing="drop"` '
        "(`--missing drop` on the command line)."
        + (" If `NA` is a category, set the `blanks` option." if level else "")
        + checked.origin.how_to_skip(min(checked.rows[gap][0] for gap in gaps.values()))
    )
