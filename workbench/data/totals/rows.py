"""A row that may hold statistics: its values, its label, and its refusal."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workbench.arrays import Array
from workbench.data.checked import CheckedColumns
from workbench.data.source import skipping
from workbench.data.totals.odds import KINDS
from workbench.errors import WorkbenchError

# Rows are refused at these odds, for each kind. More observations lie near a mean or an sd than
# near a sum. With a label of their kind they need less; `SD` is also South Dakota.
_UNLABELLED = np.log([200, 2000, 200, 1e8])
_LABELLED = np.log([2, 4, 2, 200])
# More columns than this would tell no more. The target is among the last.
COLUMNS = 8
_WORD = re.compile(r"[a-zA-Z]{2,}")
_TOTALS = {"total", "totals", "subtotal", "grandtotal", "totale", "totaal", "gesamt", "ergebnis"}
_LABELS = (
    {*_TOTALS, "subtotals", "sum", "summe", "somme", "suma"},
    {*_TOTALS, "mean", "average", "avg", "mittelwert", "durchschnitt", "moyenne", "promedio"},
    {"count"},
    {"sd", "std", "stdev"},
)
_ANY_LABEL = set[str]().union(*_LABELS)


class Chunk(NamedTuple):
    checked: CheckedColumns
    text_of: Callable[[int], str]

    @property
    def columns(self) -> list[Array]:
        return list(self.checked.numbers.values())[-COLUMNS:]


class Row(NamedTuple):
    chunk: Chunk
    k: int

    def values(self) -> list[float]:
        return [column[self.k] for column in self.chunk.columns]

    def label(self) -> str:
        words = _WORD.findall(self.chunk.text_of(self.k))
        return next((word for word in words if word.lower() in _ANY_LABEL), "")

    def line(self) -> int:
        assert self.chunk.checked.origin.lines is not None
        return int(self.chunk.checked.origin.lines[self.k])


class Finding(NamedTuple):
    """A row that holds one of the `KINDS`, and all the rows of statistics that go with it."""

    kind: int
    row: Row
    rows: list[Row]
    shown: int = 1  # how many of those were seen to hold statistics


def needed(label: str) -> Array:
    """The log odds at which a row with this label, or with none, is refused as each kind."""
    return np.where([label.lower() in words for words in _LABELS], _LABELLED, _UNLABELLED)


def likeliest(excess: Array) -> tuple[int, ...] | None:
    """Where log odds most exceed those needed, if anywhere. The last axis is that of the kinds."""
    best = np.unravel_index(np.argmax(excess), excess.shape)
    return tuple(map(int, best)) if excess[best] >= 0 else None


def refusal(findings: list[Finding]) -> WorkbenchError:
    """It names one row, and lists all: leaving out only some could hide the others."""
    kind, row, *_ = findings[0]
    checked = row.chunk.checked
    labelled = f", labelled `{row.label()}`" if row.label() else ""
    lines = {each.line() for finding in findings for each in finding.rows}
    return WorkbenchError(
        f"The {KINDS[kind]} of other rows stand in {checked.origin.where(checked.rows[[row.k]])}"
        f"{labelled}. Leave out every line of statistics with the `skip_lines` option, such as "
        f"{skipping(lines, checked.origin.among)}. If they are observations, set `totals=False`."
    )
