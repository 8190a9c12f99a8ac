"""Find rows that each stand for the group of rows above them, or for that below."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from workbench.arrays import Array
from workbench.data.totals import odds
from workbench.data.totals.rows import Finding, Row, likeliest, needed, statistics_in

# A layout says whether the marked row opens its group, as in a pivot table, or closes it; and how
# many other statistics stand just before it, and just after it, where `describe` has the most.
_OPENS, _BEFORE, _AFTER = np.array(list(product(range(2), range(4), range(8)))).T[..., None]
# Without labels, so many sizes of the first group are tried on the others, with blocks of so many
# statistics between them.
_SIZES = 2
_BLOCKS = range(1, 5)
# Under these log odds, the first group speaks against the others.
_WORTH_TRYING = -1
# Of groups of any size, one of the first so many must be sure.
_FIRST_GROUPS = 4
# Subtotals and margins count every row once more for each of their levels.
_LEVELS = np.arange(1, 4)


def between_groups(rows: list[Row], values: Array, usual: odds.Usual) -> list[Finding]:
    """The rows that share a label, or else those that their numbers alone give away."""
    above = np.cumsum(np.pad(odds.moments(values), [(0, 0), (1, 0), (0, 0)]), axis=1)
    top = _Top(rows, values, above, usual)
    labels = np.array([row.label() for row in rows])
    found: list[Finding] = []
    for label in filter(None, dict.fromkeys(labels)):
        (marks,) = np.nonzero(labels == label)
        found += top.marked(marks, needed(label))
        found += top.adding_up(marks)
        found += top.closing(marks[0], label)
    if found:  # labels tell a group of one row from its total, and numbers cannot
        return found
    for opens in (False, True):
        found += top.evenly_spaced(opens)
        found += top.one_after_another(opens)
    # Every other mark may fit a wider step too, so only the fullest finding counts.
    return sorted(found, key=lambda each: len({row.k for row in each.rows}))[-1:]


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
        if best := likeliest(together - needs - 2 * np.log1p(_BEFORE + _AFTER)):
            layout, kind = best
            is_copy = np.isclose(self.values[marks], runs[1, layout]).all(axis=-1)  # of a lone row
            (shown,) = np.nonzero(np.isfinite(each[layout]).any(axis=-1) | is_copy)
            listed = [self.rows[k] for k in marks[shown]]
            for j in shown:
                block = self.rows[firsts[layout, j] : ends[layout, j]]
                listed += statistics_in(block, runs[:, layout, j], self.usual)
            if 2 * len(shown) >= len(marks):  # then a grand total goes with them
                listed += [self.rows[k] for k in marks if self.rows[k].label()]
            yield Finding(kind, listed[0], listed)

    def adding_up(self, marks: Array) -> Iterator[Finding]:
        """Wherever they stand, sums of all the groups come to the sum of the other rows."""
        own = odds.moments(self.values[marks]).sum(axis=1)
        runs = odds.repeated(self.above[:, -1] - own, _LEVELS)
        if likeliest(odds.log_odds(own[1], runs, self.usual)[:, :1] - needed("")[:1]):
            yield Finding(0, self.rows[marks[0]], [self.rows[k] for k in marks])

    def closing(self, k: int, label: str) -> Iterator[Finding]:
        """A labelled row may close a group whose start nothing marks."""
        runs = self.above[:, [k]] - self.above[:, k::-1]
        found = odds.log_odds(self.values[k], runs, self.usual)
        if best := likeliest(found - _needed_by_size(label, k + 1)):
            yield Finding(best[-1], self.rows[k], [])

    def evenly_spaced(self, opens: bool) -> Iterator[Finding]:
        """Groups of the size that the first seems to have."""
        n = len(self.rows)
        needs = _needed_by_size("", n)
        each = self._by_size(0, opens)
        excess = np.where(each > _WORTH_TRYING, each - needs, -np.inf).max(axis=-1)
        sizes = np.argsort(-excess)[:_SIZES]
        for size, block in product(sizes[np.isfinite(excess[sizes])], _BLOCKS):
            yield from self.marked(np.arange(0 if opens else size, n, size + block), needs[size])

    def one_after_another(self, opens: bool) -> Iterator[Finding]:
        """Groups of any size, for as long as one is likelier than not. One must be sure."""
        marks: list[Row] = []
        sure: list[int] = []
        start = 0
        while start + 1 < len(self.rows) and (sure or len(marks) < _FIRST_GROUPS):
            each = self._by_size(start, opens)
            each -= 2 * np.log1p(np.arange(len(each)))[:, None]
            if best := likeliest(each):
                size, kind = best
                sure += [kind] if likeliest(each[size] - needed("")) else []
            elif np.array_equal(self.values[start], self.values[start + 1]):
                size = 1
            else:
                break
            marks.append(self.rows[start if opens else start + size])
            start += size + 1
        if sure:
            yield Finding(sure[0], marks[0], marks)

    def _by_size(self, start: int, opens: bool) -> Array:
        """The log odds of a group with its statistic, from this row on, for each size of it."""
        if opens:
            runs = self.above[:, start + 1 :] - self.above[:, [start + 1]]
            return odds.log_odds(self.values[start], runs, self.usual)
        runs = self.above[:, start:-1] - self.above[:, [start]]
        return odds.log_odds(self.values[start:], runs, self.usual)


def _needed_by_size(label: str, sizes: int) -> Array:
    """For groups of 0, 1, 2, … rows. Some size may fit by chance, and the small are the usual."""
    return np.asarray(needed(label) + 2 * np.log1p(np.arange(sizes))[:, None])


def _are_new(values: Array) -> Array:
    """A design that repeats 1, 2, 3 shows the same sum again and again, and that is no news."""
    found = np.zeros(values.shape, dtype=bool)
    for j, column in enumerate(values.T):
        found[np.unique(column, return_index=True)[1], j] = True
    return found
