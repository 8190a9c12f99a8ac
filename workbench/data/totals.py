"""Refuse a file's row of sums, means or counts, which would pass for an observation."""

import heapq
import re
from collections import Counter, deque
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from workbench.arrays import Array
from workbench.data.checked import CheckedColumns
from workbench.data.source import Origin
from workbench.errors import WorkbenchError

# Room for a block of statistics, as pandas' `describe` makes, and a few footnotes.
_LAST_ROWS = 12
# A word that more of those rows hold is data, and no label.
_LABELLED_ROWS = 2
# A total is at least this many times any row. Values that double from row to row are not.
_TOWERING = 2.5
# So many of the rows that tower are followed to the end of their file.
_TOWERS = 3
# A sum of rounded values misses the rounded sum by up to this share.
_ROUNDED = 0.01
_EXACT = 1e-9
# So many values seldom add up to another by chance. A chunk's are counted no further.
_MANY = 8
_LABEL = re.compile(r"\b((grand|sub)?totals?|sum|summe|mean|average|avg|count)\b", re.IGNORECASE)


class _Others(NamedTuple):
    """For each column, over some rows: what a total or a mean of them would be."""

    total: Array
    largest: Array
    nonzero: Array
    present: Array

    @classmethod
    def of(cls, rows: Array) -> "_Others":
        present = np.full(rows.shape[1], len(rows))
        if not np.isfinite(largest := _largest(rows)).all():
            present = np.isfinite(rows).sum(axis=0)
            rows = _filled(rows)
            largest = _largest(rows)
        nonzero = np.count_nonzero(rows[:_MANY], axis=0)
        if np.any(nonzero < _MANY):
            nonzero = np.count_nonzero(rows, axis=0)
        with np.errstate(all="ignore"):
            return cls(rows.sum(axis=0), largest, nonzero, present)

    def plus(self, more: "_Others") -> "_Others":
        return _Others(
            self.total + more.total,
            np.maximum(self.largest, more.largest),
            self.nonzero + more.nonzero,
            self.present + more.present,
        )


_NONE = _Others(*np.zeros((4, 1)))


class _Suspect(NamedTuple):
    """A row, and the rows that it may stand for."""

    values: Array
    label: str
    origin: Origin
    row: int
    others: _Others

    def without(self, labels: set[str]) -> "_Suspect":
        return self._replace(label="") if self.label in labels else self

    def towers(self) -> int:
        """In how many columns it dwarfs the others, as a total does that was sorted in."""
        return int(np.sum(np.abs(self.values) > _TOWERING * self.others.largest))


class _Chunk(NamedTuple):
    """Rows of numbers, and what the rows above them come to."""

    values: Array
    checked: CheckedColumns
    text_of: Callable[[int], str]
    above: _Others

    def suspect(self, k: int, beside: Array) -> _Suspect:
        """Row k, against the rows above the chunk and those `beside` it in the chunk."""
        row = int(self.checked.rows[k])
        others = self.above.plus(_Others.of(beside))
        found = _LABEL.search(self.text_of(k))
        label = found[0] if found else ""
        return _Suspect(self.values[k].copy(), label, self.checked.origin, row, others)

    def against_above(self, k: int) -> _Suspect:
        return self.suspect(k, self.values[:k])

    def against_all(self, k: int) -> _Suspect:
        return self.suspect(k, np.delete(self.values, k, axis=0))


class Totals:
    """Follows the numeric columns of one file after another, chunk by chunk."""

    def __init__(self) -> None:
        self._above = _NONE
        # The first row and then those that tower, each against all other rows so far.
        self._followed: list[_Suspect] = []
        self._last: deque[_Chunk] = deque(maxlen=_LAST_ROWS)

    def watch(self, checked: CheckedColumns, text_of: Callable[[int], str]) -> None:
        """Judge the rows that stand out now, and keep those that only `finish` can judge."""
        if not checked.numbers or not len(checked):
            return
        if checked.origin.start == 0:
            self.finish()
        chunk = _Chunk(checked.matrix(tuple(checked.numbers)), checked, text_of, self._above)
        own = _Others.of(chunk.values)
        for k in _standing_out(chunk, own):
            _judge(chunk.against_above(k), [])
        followed = [each._replace(others=each.others.plus(own)) for each in self._followed]
        first, *towers = followed or [chunk.against_all(0)]
        towers += map(chunk.against_all, _towering(chunk, own))
        self._followed = [first, *heapq.nlargest(_TOWERS, towers, key=_Suspect.towers)]
        self._above = self._above.plus(own)
        if len(checked) >= _LAST_ROWS:
            self._last.clear()
        self._last.append(chunk)

    def finish(self) -> None:
        """At the end of a file."""
        ends = [(chunk, k) for chunk in self._last for k in range(len(chunk.values))[-_LAST_ROWS:]]
        last = [chunk.against_above(k) for chunk, k in ends[-_LAST_ROWS:]]
        labels = Counter(suspect.label for suspect in last)
        common = {label for label, rows in labels.items() if rows > _LABELLED_ROWS}
        for k, suspect in enumerate(last):
            # Other statistics may stand between a row and those that it sums up.
            _judge(suspect.without(common), [each.others for each in last[:k]])
        for suspect in self._followed:
            _judge(suspect.without(common), [])
        self._above = _NONE
        self._followed = []
        self._last.clear()


def _largest(rows: Array) -> Array:
    return np.asarray(np.maximum(rows.max(axis=0, initial=0), -rows.min(axis=0, initial=0)))


def _filled(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0.0)


def _standing_out(chunk: _Chunk, own: _Others) -> list[int]:
    """The rows that in some column exceed all above them, and are near their sum."""
    found: set[int] = set()
    total, largest, _ = np.broadcast_arrays(chunk.above.total, chunk.above.largest, own.largest)
    for j in np.flatnonzero(own.largest > largest):
        column = _filled(chunk.values[:, j])
        (rows,) = np.nonzero(np.abs(column) > largest[j])
        values = column[rows]
        before = total[j] + np.cumsum(column)[rows] - values
        is_record = np.abs(values) > np.maximum.accumulate(np.append(0, np.abs(values[:-1])))
        is_near = np.abs(values - before) <= _ROUNDED * np.abs(before)
        found.update(rows[is_record & is_near].tolist())
    return sorted(found)


def _towering(chunk: _Chunk, own: _Others) -> list[int]:
    """The rows that tower over all the others so far, in the most columns."""
    found: Counter[int] = Counter()
    for j in np.flatnonzero(own.largest > _TOWERING * chunk.above.largest):
        sizes = np.abs(_filled(chunk.values[:, j]))
        if np.count_nonzero(_TOWERING * sizes >= own.largest[j]) == 1:
            found[int(np.argmax(sizes))] += 1
    return [k for k, _ in found.most_common(_TOWERS)]


def _judge(suspect: _Suspect, fewer: list[_Others]) -> None:
    """Refuse a row that sums up its others, or any of these `fewer` rows."""
    if what := _statistic(suspect, fewer):
        place = suspect.origin.where(np.array([suspect.row]))
        labelled = f", labelled `{suspect.label}`" if suspect.label else ""
        raise WorkbenchError(
            f"The {what} of other rows stand in {place}{labelled}."
            f"{suspect.origin.how_to_skip(suspect.row)} List any other lines of statistics beside "
            "it too. If it is an observation, set `totals=False`."
        )


def _statistic(suspect: _Suspect, fewer: list[_Others]) -> str:
    row = suspect.values
    labelled = bool(suspect.label)
    if not np.isfinite(row).all() or np.any(suspect.others.present < 2):
        return ""
    shown = [Decimal(f"{value:.12g}").normalize().as_tuple() for value in row]
    digits = np.array([len(number.digits) for number in shown])
    unit = 10.0 ** np.minimum([int(number.exponent) for number in shown], 0)
    each = [suspect.others, *(others for others in fewer if others.present.min() >= 2)]
    # Some of many sums would match by chance, so there it takes a label.
    if any(_are_sums(row, others, digits, labelled) for others in (each if labelled else each[:1])):
        return "sums"
    stacked = _Others(*map(np.array, zip(*each, strict=True)))
    if _are_means(row, stacked, digits, unit if labelled else None).any():
        return "means"
    return "counts" if _are_counts(row, stacked, labelled).any() else ""


def _are_sums(row: Array, others: _Others, digits: Array, labelled: bool) -> bool:
    """The likelier a coincidence is, the more columns must share it."""
    gap = np.abs(row - others.total)
    equal = gap <= _EXACT * others.largest
    near = equal | (gap <= _ROUNDED * np.abs(others.total))
    towering = near & (np.abs(row) > _TOWERING * others.largest)
    of_several = (others.nonzero >= 3) & (row != 0)
    exact = of_several & equal
    in_all = (equal | towering).all()
    beyond_chance = exact & towering & ((others.nonzero >= _MANY) | (digits >= 3))
    return bool(
        (in_all and (of_several.sum() > 1 or (exact & (towering | (digits > 3))).any()))
        or beyond_chance.any()
        or (labelled and (near.all() or towering.any()))
    )


def _are_means(row: Array, others: _Others, digits: Array, unit: Array | None) -> Array:
    """A row may lie at the centre, so it takes many digits; or a label, and then its `unit`."""
    gap = np.abs(row - others.total / others.present)
    if unit is not None:
        return np.asarray(np.all(gap <= np.maximum(0.51 * unit, _ROUNDED * np.abs(row)), axis=-1))
    telling = (np.abs(row) < (1 - _ROUNDED) * others.largest) & (digits >= 6)
    return np.asarray(np.all(gap <= 1e-5 * np.abs(row), axis=-1) & telling.any(axis=-1))


def _are_counts(row: Array, others: _Others, labelled: bool) -> Array:
    """Without a label, it takes several columns, and one in which the count towers."""
    towering = (row > _TOWERING * others.largest) & (row >= _MANY) & (len(row) > 1)
    return np.asarray(np.all(row == others.present, axis=-1) & (labelled | towering.any(axis=-1)))
