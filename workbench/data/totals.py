"""Refuse a file's row of totals or means, by what it holds. It would pass for an observation."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from workbench.arrays import Array
from workbench.data.frame import Frame
from workbench.data.source import Origin
from workbench.errors import WorkbenchError

# Means, counts and footnotes may follow the totals.
_LAST_ROWS = 5
# A total is at least this many times any row. Values that double from row to row are not.
_TOWERING = 2.5
# A sum of rounded values misses the rounded sum by up to this share.
_ROUNDED = 0.01
_EXACT = 1e-9
_LABEL = re.compile(r"\b((grand|sub)?totals?|sum|summe|mean|average|avg)\b", re.IGNORECASE)


class _Others(NamedTuple):
    """For each column, over some rows: what a total or a mean of them would be."""

    total: Array
    largest: Array
    nonzero: Array
    present: Array
    largest_after_first: Array

    def plus(self, rows: Array) -> "_Others":
        filled = np.nan_to_num(rows, posinf=0, neginf=0) if not np.isfinite(rows).all() else rows
        later = filled if self.present.any() else filled[1:]
        largest_later = np.maximum(self.largest_after_first, np.abs(later).max(axis=0, initial=0))
        return _Others(
            self.total + filled.sum(axis=0),
            np.fmax.reduce(np.broadcast_arrays(self.largest, largest_later, *np.abs(filled[:1]))),
            self.nonzero + np.count_nonzero(filled, axis=0),
            self.present + np.count_nonzero(rows == rows, axis=0),
            largest_later,
        )

    def without_first(self, first: Array) -> "_Others":
        largest = self.largest_after_first
        return _Others(self.total - first, largest, self.nonzero - 1, self.present - 1, largest)


_NONE = _Others(*np.zeros((5, 1)))


class _Suspect(NamedTuple):
    values: Array
    text: str
    origin: Origin
    row: int


class Totals:
    """Follows the numeric columns of one file after another, chunk by chunk."""

    def __init__(self) -> None:
        self._first: _Suspect | None = None
        self._above = _NONE
        self._last: list[tuple[_Suspect, _Others]] = []

    def watch(self, frame: Frame, text_of: Callable[[int], str]) -> None:
        """Judge the rows that stand out now, and keep the first and the last for `finish`."""
        if not frame.numbers or not len(frame):
            return
        values = frame.matrix(tuple(frame.numbers))

        def suspect(k: int) -> _Suspect:
            return _Suspect(values[k].copy(), text_of(k), frame.origin, int(frame.rows[k]))

        if frame.origin.start == 0:
            self.finish()
            self._first = suspect(0)
        with np.errstate(all="ignore"):
            for k in _standing_out(values, self._above):
                _judge(suspect(k), self._above.plus(values[:k]))
            tail = max(len(values) - _LAST_ROWS, 0)
            self._above = self._above.plus(values[:tail])
            for k in range(tail, len(values)):
                self._last = [*self._last[1 - _LAST_ROWS :], (suspect(k), self._above)]
                self._above = self._above.plus(values[k : k + 1])

    def finish(self) -> None:
        """At the end of a file."""
        if self._first is None:
            return
        with np.errstate(all="ignore"):
            for suspect, others in self._last:
                _judge(suspect, others)
            _judge(self._first, self._above.without_first(self._first.values))
        self._first, self._above, self._last = None, _NONE, []


def _standing_out(values: Array, above: _Others) -> list[int]:
    """The rows that in some column exceed all above them, and are near their sum."""
    found: set[int] = set()
    totals, largest = np.broadcast_arrays(above.total, above.largest, values[0])[:2]
    for column, total, most in zip(values.T, totals, largest, strict=True):
        if np.fmax.reduce(np.abs(column)) > most:
            filled = np.where(np.isfinite(column), column, 0.0)
            before = total + np.cumsum(filled) - filled
            records = np.maximum.accumulate(np.append(most, np.abs(filled[:-1])))
            near = np.abs(filled - before) <= _ROUNDED * np.abs(before)
            found.update(np.flatnonzero(near & (np.abs(filled) > records)).tolist())
    return sorted(found)


def _judge(suspect: _Suspect, others: _Others) -> None:
    if not np.isfinite(suspect.values).all():  # it is dropped or refused as it is
        return
    label = _LABEL.search(suspect.text)
    if kind := _summary_kind(suspect.values, others, labelled=bool(label)):
        labelled = f", labelled `{label[0]}`" if label else ""
        place = suspect.origin.where(np.array([suspect.row]))
        raise WorkbenchError(
            f"The {kind} of other rows stand in {place}{labelled}."
            f"{suspect.origin.how_to_skip(suspect.row)} If it is one, set `totals=False`."
        )


def _summary_kind(row: Array, others: _Others, labelled: bool) -> str:
    """What the row holds. The likelier a coincidence is, the more columns must share it."""
    digits = np.array(
        [len(Decimal(f"{value:.12g}").normalize().as_tuple().digits) for value in row]
    )
    mean = others.total / others.present
    several = (others.nonzero >= 3) & (row != 0)
    gap = np.abs(row - others.total)
    equal = gap <= _EXACT * others.largest
    near = gap <= _ROUNDED * np.abs(others.total)
    towering = np.abs(row) > _TOWERING * others.largest
    summed = several & (equal | (near & towering))
    exact = several & equal
    if (summed | equal).all() and (summed.sum() > 1 or (exact & (towering | (digits > 3))).any()):
        return "sums"
    if (exact & towering & ((others.nonzero >= 8) | (digits >= 3))).any():
        return "sums"
    if (
        labelled
        and np.all(others.present >= 2)
        and ((near | equal).all() or (near & towering).any())
    ):
        return "sums"
    off_mean = np.abs(row - mean)
    if labelled and np.all(others.present >= 2) and np.all(off_mean <= _ROUNDED * others.largest):
        return "means"
    if (
        np.all(off_mean <= 1e-5 * np.abs(mean))
        and (several & (digits >= 6) & (np.abs(row) < 0.99 * others.largest)).any()
    ):
        return "means"
    return ""
