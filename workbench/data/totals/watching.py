"""Follow a file from top to bottom, for statistics at either end and for a total anywhere."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from workbench.arrays import Array
from workbench.data.checked import CheckedColumns
from workbench.data.totals import odds
from workbench.data.totals.groups import between_groups
from workbench.data.totals.rows import (
    COLUMNS,
    EDGE_ROWS,
    Chunk,
    Finding,
    Row,
    likeliest,
    needed,
    refusal,
    statistics_in,
)

# A word that more of the rows at an end hold is data, and no label.
_LABELLED_ROWS = 2
# Groups are sought among so many rows from the top.
_TOP_ROWS = 1000


class Totals:
    """Follows the numeric columns of one file after another, chunk by chunk."""

    def __init__(self) -> None:
        self._file: _File | None = None

    @np.errstate(all="ignore")
    def watch(self, checked: CheckedColumns, text_of: Callable[[int], str]) -> None:
        if not checked.numbers or not len(checked):
            return
        chunk = Chunk(checked, text_of)
        if self._file is None or checked.origin.start == 0:
            self.finish()
            self._file = _File(chunk)
        self._file.add(chunk)

    @np.errstate(all="ignore")
    def finish(self) -> None:
        if self._file:
            self._file.finish()


class _File:
    def __init__(self, first: Chunk) -> None:
        self._top = np.transpose([column[:_TOP_ROWS] for column in first.columns])
        self._usual = odds.Usual.of(self._top)
        self._whole = odds.moments(self._top[:0]).sum(axis=1)
        self._first = [Row(first, k) for k in range(len(self._top))]
        self._last: deque[Row] = deque(maxlen=EDGE_ROWS)
        # Rows that are the largest of a column, each with the run of those above it.
        self._largest: deque[tuple[Row, Array]] = deque(maxlen=2 * COLUMNS)

    def add(self, chunk: Chunk) -> None:
        columns = chunk.columns
        own = odds.summed(columns)
        # A total's square outweighs those of all the rows above it, so few chunks need a search.
        (heavy,) = np.nonzero(own[-1] > self._whole[-1])
        for k in {int(np.nanargmax(np.abs(columns[j]))) for j in heavy}:
            above = self._whole + odds.summed([column[:k] for column in columns])
            self._largest.append((Row(chunk, k), above))
        self._whole += own
        self._last.extend(Row(chunk, k) for k in range(len(chunk.checked))[-EDGE_ROWS:])

    def finish(self) -> None:
        of_groups = between_groups(self._first, self._top, self._usual)
        others = [
            *self._at_an_end(list(reversed(self._last))),
            *self._at_an_end(self._first[:EDGE_ROWS]),
            *self._among_the_largest(),
        ]
        if of_groups:
            labelled = [found for found in others if found.row.label()]  # the rest may be chance
            raise refusal(of_groups + labelled, are_all=self._whole[0].max() <= len(self._top))
        if others:
            raise refusal(others, are_all=not any(found.is_partial for found in others))

    def _at_an_end(self, rows: list[Row]) -> Iterator[Finding]:
        """The first so many of these rows against all others. The fewer, the likelier."""
        values = np.array([row.values() for row in rows])
        runs = self._whole[:, None] - np.cumsum(odds.moments(values), axis=1)
        found = odds.log_odds(values, runs[:, :, None], self._usual)  # run × row × kind
        labels = [row.label() for row in rows]
        found -= [needed(each if labels.count(each) <= _LABELLED_ROWS else "") for each in labels]
        outside = np.arange(1, len(rows) + 1)
        found -= 2 * np.log(outside)[:, None, None]
        found[np.triu_indices(len(rows), 1)] = -np.inf  # no row is part of its own run
        found[outside > runs[0, :, -1]] = -np.inf  # nor do statistics outnumber their rows
        if best := likeliest(found):
            last, k, kind = best
            yield Finding(
                kind, rows[k], statistics_in(rows[: last + 1], runs[:, last], self._usual)
            )

    def _among_the_largest(self) -> Iterator[Finding]:
        """Some row must be the largest, so its odds are shared among all."""
        for row, above in self._largest:
            values = np.array(row.values())
            others = self._whole - odds.moments(values)
            # A grand total is half of the rows and their subtotals.
            runs = np.stack([others, above, others / 2], axis=1)
            found = odds.log_odds(values, runs, self._usual) - np.log1p(runs[0, :, -1:])
            if best := likeliest(found - needed(row.label())):
                run, kind = best
                yield Finding(kind, row, [], is_partial=run > 0)
