"""Find rows that each stand for the group of rows above them, or for that below."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from workbench.arrays import Array
from workbench.data.totals import odds
from workbench.data.totals.rows import Finding, Row, likeliest, needed

# A layout says whether the marked row opens its group, as in a pivot table, or closes it; and how
# many other statistics stand just before it, and just after it.
_BESIDE = range(4)
_OPENS, _BEFORE, _AFTER = np.array(list(product(range(2), _BESIDE, _BESIDE))).T[..., None]
# So many sizes of the first group are tried on the others.
_SIZES = 2


def between_groups(rows: list[Row], values: Array, usual: odds.Usual) -> Iterator[Finding]:
    """The rows that share a label, and those that come at even steps."""
    above = np.cumsum(np.pad(odds.moments(values), [(0, 0), (1, 0), (0, 0)]), axis=1)
    top = _Top(rows, values, above, usual)
    labels = np.array([row.label() for row in rows])
    for label in filter(None, dict.fromkeys(labels)):
        (marks,) = np.nonzero(labels == label)
        for found in top.marked(marks, needed(label)):
            yield found._replace(rows=[*found.rows, *(rows[k] for k in marks)])
    for k in np.flatnonzero(labels)[:1]:  # it may close a group that nothing else marks
        each = odds.log_odds(values[k], above[:, [k]] - above[:, k::-1], usual)
        if best := likeliest(each - _needed_by_size(labels[k], k + 1)):
            yield Finding(best[-1], rows[k], [rows[k]])
    # Every other mark may fit a wider step too, which would take observations for statistics.
    yield from heapq.nlargest(1, top.evenly_spaced(), key=lambda found: found.shown)


@dataclass(frozen=True)
class _Top:
    rows: list[Row]
    values: Array
    above: Array  # the run above each row, and that of all
    usual: odds.Usual

    def marked(self, marks: Array, needs: Array) -> Iterator[Finding]:
        """Each group adds to the odds, so that many may show what one alone could not."""
        n = len(self.rows)
        firsts = (marks - _BEFORE).clip(min=0)
        ends = (marks + _AFTER + 1).clip(max=n)
        # The groups are what those blocks of statistics leave between them.
        starts = np.where(_OPENS, ends, np.insert(ends[:, :-1], 0, 0, axis=1))
        stops = np.where(_OPENS, np.insert(firsts[:, 1:], len(marks) - 1, n, axis=1), firsts)
        runs = self.above[:, stops] - self.above[:, starts]
        each = odds.log_odds(self.values[marks], runs, self.usual, _are_new(self.values[marks]))
        together = np.maximum(each, odds.EXCEPTION).sum(axis=1)  # layout × kind
        together[np.isfinite(each).mean(axis=1) < 0.5] = -np.inf
        if best := likeliest(together - needs - 2 * np.log1p(_BEFORE + _AFTER)):
            layout, kind = best
            (shown,) = np.nonzero(np.isfinite(each[layout]).any(axis=-1))
            blocks = map(slice, firsts[layout, shown], ends[layout, shown])
            listed = [row for block in blocks for row in self.rows[block]]
            yield Finding(kind, self.rows[marks[shown[0]]], listed, len(shown))

    def evenly_spaced(self) -> Iterator[Finding]:
        """With no label the first group must show. It is tried alone, and with more of its size."""
        n = len(self.rows)
        needs = _needed_by_size("", n)
        closing = odds.log_odds(self.values, self.above[:, :-1], self.usual)
        opening = odds.log_odds(self.values[0], self.above[:, 1:] - self.above[:, 1:2], self.usual)
        for each in (closing, opening):
            excess = np.max(each - needs, axis=-1)
            sizes = np.argsort(-excess)[:_SIZES]
            for size in sizes[np.isfinite(excess[sizes])]:
                first = size if each is closing else 0
                yield from self.marked(np.arange(first, min(size + 2, n), size + 1), needs[size])
                for others in _BESIDE:
                    yield from self.marked(np.arange(first, n, size + 1 + others), needs[size])


def _needed_by_size(label: str, sizes: int) -> Array:
    """For groups of 0, 1, 2, … rows. Some size may fit by chance, and the small are the usual."""
    return np.asarray(needed(label) + 2 * np.log1p(np.arange(sizes))[:, None])


def _are_new(values: Array) -> Array:
    """A design that repeats 1, 2, 3 shows the same sum again and again, and that is no news."""
    found = np.zeros(values.shape, dtype=bool)
    for j, column in enumerate(values.T):
        found[np.unique(column, return_index=True)[1], j] = True
    return found
