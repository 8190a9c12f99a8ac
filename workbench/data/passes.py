"""The one way from a source to checked columns, pass after pass."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from workbench import progress
from workbench.data import convert
from workbench.data.checked import CheckedColumns, Schema, complete
from workbench.data.source import Merge, RawColumns, Source, fold
from workbench.data.totals import Totals
from workbench.errors import WorkbenchError

# A file with no more values than this is parsed once and kept: 64 MB.
KEPT_VALUES = 8_000_000


class Counts(NamedTuple):
    """The complete rows, and the incomplete ones that were left out."""

    n: int
    dropped: int


class _Tally(NamedTuple):
    value: Any
    n: int
    dropped: int


class Passes:
    """A source under a schema."""

    def __init__(self, source: Source, schema: Schema, drop: bool) -> None:
        self.source = source
        self.schema = schema
        self._drop = drop
        self._counts: Counts | None = None
        self._kept: list[CheckedColumns] | None = None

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
        if not self.source.local and (raw := self.source.first(self.schema.names)):
            checked = self.schema.read(raw, self._drop)
            if len(checked):
                return checked
        # Rows in memory are checked to the end now, so that they are kept and not checked again.
        for checked in list(self) if self.source.in_memory else self:
            return checked
        raise self._no_rows()

    def reduce[T](self, function: Callable[[CheckedColumns], T | None], merge: Merge[T]) -> T:
        """Merge the function's result over all rows."""
        join = partial(_merge_tallies, merge=merge)
        if self.source.local:
            total = fold((_tally(checked, function) for checked in self._read()), join)
        else:
            task = partial(_read_and_tally, schema=self.schema, drop=self._drop, function=function)
            with progress.stage("Reducing the partitions"):
                total = self.source.reduce(self.schema.names, task, join)
        if total is None or total.n == 0:
            raise self._no_rows()
        if self._counts and total.n != self._counts.n:
            raise WorkbenchError(
                f"The data changed while they were read, from {self._counts.n:,} rows to "
                f"{total.n:,}. Run again once they are written."
            )
        self._counts = Counts(total.n, total.dropped)
        value: T = total.value
        return value

    def _read(self) -> Iterator[CheckedColumns]:
        if self._kept is not None:
            yield from self._kept
            return
        kept: list[CheckedColumns] = []
        rows = 0
        report = progress.reporter()
        totals = Totals()
        for raw in self.source.chunks(self.schema.names):
            checked = self.schema.convert(raw)
            if raw.text_of and self._counts is None:
                totals.watch(checked, raw.text_of)
            checked = complete(checked, self._drop)
            rows += raw.size
            report(f"{rows:,} rows")
            fits = self.source.in_memory or rows * len(self.schema.names) <= KEPT_VALUES
            kept = [*kept, checked] if fits else []
            yield checked
        totals.finish()
        self._kept = kept or None

    def _no_rows(self) -> WorkbenchError:
        kind = "complete rows" if self._drop else "rows"
        return WorkbenchError(f"The data have no {kind}. A fit needs at least one.")


def every_row(source: Source, schema: Schema) -> Iterator[CheckedColumns]:
    """For predictions, which keep a place for each incomplete row: see `dropped` and `origin`."""
    return (schema.read(raw, drop=True) for raw in source.chunks(schema.names))


def columns_of_words(source: Source, names: Sequence[str]) -> dict[str, str]:
    """The columns that hold text and not numbers, each with its first cell."""
    raw = source.first(names)
    words = (name for name in names if raw and not convert.holds_numbers(name, raw))
    return {name: str(raw.columns[name][0]).strip() for name in words if raw}


def _tally(checked: CheckedColumns, function: Callable[[CheckedColumns], Any]) -> _Tally:
    return _Tally(function(checked) if len(checked) else None, len(checked), checked.dropped)


def _read_and_tally(raw: RawColumns, schema: Schema, drop: bool, function: Any) -> _Tally:
    return _tally(schema.read(raw, drop), function)


def _merge_tallies(a: _Tally, b: _Tally, merge: Merge[Any]) -> _Tally:
    return _Tally(fold((a.value, b.value), merge), a.n + b.n, a.dropped + b.dropped)
