"""A row that may hold statistics: its values, its label, and its refusal."""

import re
from collections.abc import Callable, Iterator
from itertools import compress, islice, takewhile
from typing import NamedTuple

import numpy as np

from workbench.arrays import Array
from workbench.data.checked import CheckedColumns
from workbench.data.source import skipping
from workbench.data.totals.odds import KINDS, Usual, log_odds
from workbench.errors import WorkbenchError

# Rows are refused at these odds, for each kind. More observations lie near a mean or an sd than
# near a sum. With a label of their kind they need less; `SD` is also South Dakota.
_UNLABELLED = np.log([200, 2000, 200, 1e8])
_LABELLED = np.log([2, 4, 2, 200])
# And these, beside one that is refused. A mean needs no less, for observations stand there too.
_BESIDE = np.log([10, 2000, 10, 10])
# Room for a block of statistics, as pandas' `describe` makes, and a few footnotes.
EDGE_ROWS = 12
# More columns than this would tell no more. The target is among the last.
COLUMNS = 8
_WORD = re.compile(r"[a-zA-Z]{2,}|\b(?:25|50|75)%")
# A margin holds sums or means, under one name.
_MARGINS = {"total", "totals", "subtotal", "result", "totale", "totaal", "gesamt", "ergebnis"}
_LABELS = (
    {*_MARGINS, "subtotals", "grandtotal", "sum", "summe", "somme", "suma"},
    {*_MARGINS, "mean", "average", "avg", "mittelwert", "durchschnitt", "moyenne", "promedio"},
    {"count"},
    {"sd", "std", "stdev"},
)
# These cannot be verified, and count only beside a row that is.
_UNVERIFIED = {"min", "minimum", "max", "maximum", "median", "25%", "50%", "75%", "se", "sem"}
_ANY_LABEL = _UNVERIFIED.union(*_LABELS)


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

    def unverified_below(self) -> Iterator["Row"]:
        """Such as the quantiles that end a block of statistics."""
        below = (Row(self.chunk, k) for k in range(self.k + 1, len(self.chunk.checked)))
        return takewhile(lambda row: row.label().lower() in _UNVERIFIED, islice(below, EDGE_ROWS))

    def line(self) -> int:
        assert self.chunk.checked.origin.lines is not None
        return int(self.chunk.checked.origin.lines[self.k])


class Finding(NamedTuple):
    """A row that holds one of the `KINDS`, and the rows of statistics that go with it."""

    kind: int
    row: Row
    rows: list[Row]
    # Whether it stands for only some of the rows, so that there must be more like it.
    is_partial: bool = False


def statistics_in(block: list[Row], run: Array, usual: Usual) -> list[Row]:
    """Of the rows beside a run's statistic, those that are seen to be statistics too."""
    found = log_odds(np.array([row.values() for row in block]), run, usual)
    labels = [row.label() for row in block]
    is_labelled = np.array([bool(label) and labels.count(label) == 1 for label in labels])
    return list(compress(block, np.any(found > _BESIDE, axis=-1) | is_labelled))


def needed(label: str) -> Array:
    """The log odds at which a row with this label, or with none, is refused as each kind."""
    return np.where([label.lower() in words for words in _LABELS], _LABELLED, _UNLABELLED)


def likeliest(excess: Array) -> tuple[int, ...] | None:
    """Where log odds most exceed those needed, if anywhere. The last axis is that of the kinds."""
    best = np.unravel_index(np.argmax(excess), excess.shape)
    return tuple(map(int, best)) if excess[best] >= 0 else None


def refusal(findings: list[Finding], are_all: bool) -> WorkbenchError:
    """Leaving out only some could hide the others, so lines are listed only if they `are_all`."""
    kind, row, *_ = findings[0]
    checked = row.chunk.checked
    labelled = f", labelled `{row.label()}`" if row.label() else ""
    rows = [each for finding in findings for each in (finding.row, *finding.rows)]
    lines = {each.line() for one in rows for each in (one, *one.unverified_below())}
    advice = (
        f"Leave out the lines of statistics with {skipping(lines, checked.origin.among)}, and add "
        "any others that stand beside them."
        if are_all
        else "Other parts of the file will have such rows too. Remove them all, or pass a table "
        "without them."
    )
    return WorkbenchError(
        f"The {KINDS[kind]} of other rows stand in {checked.origin.where(checked.rows[[row.k]])}"
        f"{labelled}. {advice} If they are observations, set `totals=False`."
    )
