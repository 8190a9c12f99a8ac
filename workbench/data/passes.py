"""The one way from a source to checked columns, pass after pass."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from workbench import parallel, progress
from workbench.data import convert
from workbench.data.checked import CheckedColumns, Schema
from workbench.data.source import Merge, RawColumns, Source, fold
from workbench.data.spool import Spool
from workbench.data.totals.watching import Totals
from workbench.errors import WorkbenchError

# This many values of a file stay in memory between passes: 64 MB.
KEPT_VALUES = 8_000_000


class Counts(NamedTuple):
    """The complete rows, the incomplete ones that were left out, and Σ ln of errors or weights."""

    n: int
    dropped: int
    log_sum: float


class _Tally(NamedTuple):
    value: Any
    n: int
    dropped: int
    log_sum: float


class Passes:
    """A source under a schema."""

    def __init__(self, source: Source, schema: Schema, drop: bool) -> None:
        self.source = source
        self.schema = schema
        self._drop = drop
        self._counts: Counts | None = None
        self._first: CheckedColumns | None = None
        # A reading that `first` has begun, and that the next pass takes up.
        self._begun: Iterator[CheckedColumns] | None = None
        self._kept: Spool | None = None
        self._keeps = True

    def counts(self) -> Counts:
        """From the first pass, which is made now if none has been."""
        if self._counts is None:
            self.reduce(len, int.__add__)
        assert self._counts is not None
        return self._counts

    def __iter__(self) -> Iterator[CheckedColumns]:
        """The rows in order, brought to this process."""
        return filter(len, self._read())

    def first(self) -> CheckedColumns:
        """Some complete rows from the top."""
        self._first = self._first or self._read_first()
        return self._first

    @contextmanager
    def unkept(self) -> Iterator[None]:
        """For a pass that is likely the last: it keeps none of a file's rows."""
        self._keeps = self.source.in_memory
        try:
            yield
        finally:
            self._keeps = True

    def _read_first(self) -> CheckedColumns:
        if not self.source.local and (raw := self.source.first(self.schema.names)):
            checked = self.schema.read(raw, self._drop)
            if len(checked):
                return checked
        chunks = self._chunks() if self._kept is None else iter(self._kept)
        for place, checked in enumerate(chunks):
            if len(checked):
                # After chunks with no complete row, the pass must start anew to count those.
                self._begun = None if place or self._kept else chain([checked], chunks)
                return checked
        raise self._no_rows()

    def reduce[T](
        self, function: Callable[[CheckedColumns], T | None], merge: Merge[T], share: int = 0
    ) -> T:
        """Merge the function's result over all rows. Threads take a `share` of rows at a time."""
        join = partial(_merge_tallies, merge=merge)
        logged = None if self._counts else self.schema.positive
        tally = partial(_tally, function=function, logged=logged)
        if self.source.local:
            parts = (part for rows in self._read() for part in rows.split(share or len(rows)))
            with parallel.mapped(tally, parts, share > 0) as tallies:
                total = fold(tallies, join)
        else:
            task = partial(_read_and_tally, schema=self.schema, drop=self._drop, tally=tally)
            with progress.stage("Reducing the partitions"):
                total = self.source.reduce(self.schema.names, task, join)
        if total is None or total.n == 0:
            raise self._no_rows()
        if self._counts and total.n != self._counts.n:
            raise WorkbenchError(
                f"The data changed while they were read, from {self._counts.n:,} rows to "
                f"{total.n:,}. Run again once they are written."
            )
        self._counts = self._counts or Counts(total.n, total.dropped, total.log_sum)
        value: T = total.value
        return value

    def _read(self) -> Iterator[CheckedColumns]:
        if self._kept is not None:
            yield from self._kept
            return
        room = math.inf if self.source.in_memory else KEPT_VALUES / max(len(self.schema.names), 1)
        kept = Spool(room, self.source.is_parsed) if self._keeps else Spool(0, on_disk=False)
        rows = 0
        report = progress.reporter()
        chunks = self._begun or self._chunks()
        self._begun = None
        for checked in chunks:
            rows += len(checked) + checked.dropped
            report(f"{rows:,} rows")
            kept.add(checked)
            yield checked
        self._kept = kept if kept.is_whole else None

    def _chunks(self) -> Iterator[CheckedColumns]:
        return _checked(self.source, self.schema, self._drop, watch=self._counts is None)

    def _no_rows(self) -> WorkbenchError:
        kind = "complete rows" if self._drop else "rows"
        return WorkbenchError(f"The data have no {kind}. A fit needs at least one.")


def _checked(source: Source, schema: Schema, drop: bool, watch: bool) -> Iterator[CheckedColumns]:
    """Each chunk's complete rows. One reading is enough to `watch` for totals."""
    totals = Totals()
    for raw in source.chunks(schema.names, schema.plain):
        checked = schema.convert(raw)
        if raw.text_of and watch:
            totals.watch(checked, raw.text_of)
        yield schema.complete(checked, drop)
    totals.finish()


def every_row(source: Source, schema: Schema) -> Iterator[CheckedColumns]:
    """For predictions, which keep a place for each incomplete row: see `dropped` and `origin`."""
    return (schema.read(raw, drop=True) for raw in source.chunks(schema.names, schema.plain))


def columns_of_words(source: Source, names: Sequence[str]) -> dict[str, str]:
    """The columns that hold text and not numbers, each with its first value."""
    words = {}
    unseen = list(names)
    top = source.first(names)
    # A column may be empty at the top, as one that was added to a log later is.
    for raw in chain([top], source.chunks(names)) if top else ():
        for name in list(unseen):
            if (cell := convert.first_value(name, raw)) is not None:
                unseen.remove(name)
                if not convert.holds_numbers(name, raw):
                    words[name] = cell
        if not unseen:
            break
    return {name: words[name] for name in names if name in words}


def _tally(
    checked: CheckedColumns, function: Callable[[CheckedColumns], Any], logged: str | None
) -> _Tally:
    log_sum = 0.0 if logged is None else float(np.log(checked.numbers[logged]).sum())
    value = function(checked) if len(checked) else None
    return _Tally(value, len(checked), checked.dropped, log_sum)


def _read_and_tally(
    raw: RawColumns, schema: Schema, drop: bool, tally: Callable[[CheckedColumns], _Tally]
) -> _Tally:
    return tally(schema.read(raw, drop))


def _merge_tallies(a: _Tally, b: _Tally, merge: Merge[Any]) -> _Tally:
    value = fold((a.value, b.value), merge)
    return _Tally(value, a.n + b.n, a.dropped + b.dropped, a.log_sum + b.log_sum)
