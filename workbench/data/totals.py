"""Refuse a file's row of totals or means, by what it holds. It would pass for an observation."""

import re
from collections import Counter, deque
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import NamedTuple

import numpy as np

from workbench.arrays import Array
from workbench.data.checked import CheckedColumns
from workbench.data.source import Origin
from workbench.errors import WorkbenchError

# Means, counts and footnotes may follow the totals.
_LAST_ROWS = 5
# A total is at least this many times any row. Values that double from row to row are not.
_TOWERING = 2.5
# So many of the rows that tower are followed to the end of their file.
_TOWERS = 3
# A sum of rounded values misses the rounded sum by up to this share.
_ROUNDED = 0.01
_EXACT = 1e-9
# So many values seldom add up to another by chance. They are counted no further.
_MANY = 8
_LABEL = re.compile(r"\b((grand|sub)?totals?|sum|summe|mean|average|avg)\b", re.IGNORECASE)


class _Others(NamedTuple):
    """For each column, over some rows: what a total or a mean of them would be."""

    total: Array
    largest: Array
    nonzero: Array
    present: Array

    def plus(self, rows: Array) -> "_Others":
        with np.errstate(all="ignore"):
            total = rows.sum(axis=0)
        present = np.full(len(total), len(rows))
        if not np.isfinite(total).all():
            present = np.isfinite(rows).sum(axis=0)
            rows = np.where(np.isfinite(rows), rows, 0.0)
            total = rows.sum(axis=0)
        largest = np.maximum(rows.max(axis=0, initial=0), -rows.min(axis=0, initial=0))
        is_counting = np.any(self.nonzero < _MANY)
        return _Others(
            self.total + total,
            np.maximum(self.largest, largest),
            self.nonzero + (np.count_nonzero(rows, axis=0) if is_counting else 0),
            self.present + present,
        )


_NONE = _Others(*np.zeros((4, 1)))


class _Suspect(NamedTuple):
    values: Array
    text: Callable[[], str]
    origin: Origin
    row: int


class _Tower(NamedTuple):
    """A row that towers in so many columns, as a total does that was sorted in among its rows."""

    columns: int
    suspect: _Suspect
    others: _Others


class Totals:
    """Follows the numeric columns of one file after another, chunk by chunk."""

    def __init__(self) -> None:
        self._first: list[_Suspect] = []
        self._rest = _NONE  # the rows so far, but for the first
        self._last: deque[tuple[_Suspect, _Others]] = deque(maxlen=_LAST_ROWS)
        self._towers: list[_Tower] = []

    def watch(self, checked: CheckedColumns, text_of: Callable[[int], str]) -> None:
        """Judge the rows that stand out now, and keep the first and the last for `finish`."""
        if not checked.numbers or not len(checked):
            return
        values = checked.matrix(tuple(checked.numbers))

        def suspect(k: int) -> _Suspect:
            return _Suspect(
                values[k].copy(), partial(text_of, k), checked.origin, int(checked.rows[k])
            )

        start = 0 if checked.origin.start else 1
        if start:
            self.finish()
            self._first = [suspect(0)]
        first = self._first[0].values[None]
        above = self._rest.plus(first)
        tail = max(len(values) - _LAST_ROWS, start)
        self._rest = self._rest.plus(values[start:tail])
        reach = self._rest.plus(values[tail:]).largest
        for k in _standing_out(values[start:], above, reach):
            _judge(suspect(start + k), above.plus(values[start : start + k]))
        towers = [tower._replace(others=tower.others.plus(values)) for tower in self._towers]
        for k, columns in _towering(values[start:], above, reach).most_common(_TOWERS):
            others = above.plus(np.delete(values[start:], k, axis=0))
            towers.append(_Tower(columns, suspect(start + k), others))
        standing = (t for t in towers if np.any(np.abs(t.suspect.values) > t.others.largest))
        self._towers = sorted(standing, key=lambda tower: -tower.columns)[:_TOWERS]
        for k in range(tail, len(values)):
            self._last.append((suspect(k), self._rest.plus(first)))
            self._rest = self._rest.plus(values[[k]])

    def finish(self) -> None:
        """At the end of a file."""
        for suspect, others in [*self._last, *((first, self._rest) for first in self._first)]:
            _judge(suspect, others)
        for tower in self._towers:
            _judge(tower.suspect, tower.others)
        self._last.clear()
        self._towers = []
        self._rest = _NONE


def _standing_out(values: Array, above: _Others, reach: Array) -> list[int]:
    """The rows that in some column exceed all above them, and are near their sum.

    `reach` is each column's largest value, with these rows.
    """
    found: set[int] = set()
    for column, total, largest, most in zip(
        values.T, above.total, above.largest, reach, strict=True
    ):
        if most > largest:
            filled = np.where(np.isfinite(column), column, 0.0)
            before = total + np.cumsum(filled) - filled
            records = np.maximum.accumulate(np.append(largest, np.abs(filled[:-1])))
            near = np.abs(filled - before) <= _ROUNDED * np.abs(before)
            found.update(np.flatnonzero(near & (np.abs(filled) > records)).tolist())
    return sorted(found)


def _towering(values: Array, above: _Others, reach: Array) -> Counter[int]:
    """In how many columns each row towers over all the others so far."""
    found: Counter[int] = Counter()
    for j in np.flatnonzero(reach > _TOWERING * above.largest):
        sizes = np.nan_to_num(np.abs(values[:, j]), posinf=0.0)
        if np.count_nonzero(_TOWERING * sizes >= reach[j]) == 1:
            found[int(np.argmax(sizes))] += 1
    return found


def _judge(suspect: _Suspect, others: _Others) -> None:
    row = suspect.values
    label = _LABEL.search(suspect.text())
    if not np.isfinite(row).all() or np.any(others.present < 2):
        return
    shown = [Decimal(f"{value:.12g}").normalize().as_tuple() for value in row]
    digits = np.array([len(number.digits) for number in shown])
    unit = 10.0 ** np.minimum([int(number.exponent) for number in shown], 0)
    are_sums = _are_sums(row, others, digits, bool(label))
    if are_sums or _are_means(row, others, digits, unit if label else None):
        place = suspect.origin.where(np.array([suspect.row]))
        labelled = f", labelled `{label[0]}`" if label else ""
        raise WorkbenchError(
            f"The {'sums' if are_sums else 'means'} of other rows stand in {place}{labelled}."
            f"{suspect.origin.how_to_skip(suspect.row)} List any lines of counts or spreads beside "
            "it too. If it is an observation, set `totals=False`."
        )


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


def _are_means(row: Array, others: _Others, digits: Array, unit: Array | None) -> bool:
    """A row may lie at the centre, so it takes many digits; or a label, and then its `unit`."""
    gap = np.abs(row - others.total / others.present)
    if unit is not None:
        return bool(np.all(gap <= np.maximum(0.51 * unit, _ROUNDED * np.abs(row))))
    varies = np.abs(row) < (1 - _ROUNDED) * others.largest
    return bool(np.all(gap <= 1e-5 * np.abs(row)) and np.any(varies & (digits >= 6)))
