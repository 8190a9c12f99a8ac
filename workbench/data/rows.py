"""Passes over the checked rows of a source."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from workbench import progress
from workbench.data.frame import Frame, Schema, complete
from workbench.data.source import Chunk, Merge, Source, fold
from workbench.data.totals import Totals
from workbench.errors import WorkbenchError

# A file with no more values than this is parsed once and kept: 64 MB.
KEPT_VALUES = 8_000_000


class _Tally(NamedTuple):
    value: Any
    n: int
    dropped: int


class Rows:
    """A source under a schema. `n` and `dropped` are known after the first pass."""

    def __init__(self, source: Source, schema: Schema, drop: bool) -> None:
        self.source, self.schema, self.drop = source, schema, drop
        self.n = self.dropped = 0
        self._kept: list[Frame] | None = None

    def frames(self) -> Iterator[Frame]:
        """The rows in order, brought to this process."""
        return (frame for frame in self._read() if len(frame))

    def first(self) -> Frame:
        """Some complete rows from the top."""
        if not self.source.local and (chunk := self.source.first(self.schema.names)):
            frame = self.schema.read(chunk, self.drop)
            if len(frame):
                return frame
        # Rows in memory are checked to the end now, so that they are kept and not checked again.
        for frame in list(self.frames()) if self.source.in_memory else self.frames():
            return frame
        raise self._no_rows()

    def reduce[T](self, function: Callable[[Frame], T | None], merge: Merge[T]) -> T:
        """Merge the function's result over all rows."""
        join = partial(_merge_tallies, merge=merge)
        if self.source.local:
            total = fold((_tally(frame, function) for frame in self._read()), join)
        else:
            task = partial(_read_and_tally, schema=self.schema, drop=self.drop, function=function)
            with progress.stage("Reducing the partitions"):
                total = self.source.reduce(self.schema.names, task, join)
        if total is None or total.n == 0:
            raise self._no_rows()
        if self.n and total.n != self.n:
            raise WorkbenchError(
                f"The data changed while they were read, from {self.n:,} rows to {total.n:,}. "
                "Run again once they are written."
            )
        self.n, self.dropped = total.n, total.dropped
        value: T = total.value
        return value

    def _read(self) -> Iterator[Frame]:
        if self._kept is not None:
            yield from self._kept
            return
        kept: list[Frame] = []
        rows, report, totals = 0, progress.reporter(), Totals()
        for chunk in self.source.chunks(self.schema.names):
            frame = self.schema.convert(chunk)
            if chunk.text_of and not self.n:  # the first pass has seen them all
                totals.watch(frame, chunk.text_of)
            frame = complete(frame, self.drop)
            rows += chunk.size
            report(f"{rows:,} rows")
            fits = self.source.in_memory or rows * len(self.schema.names) <= KEPT_VALUES
            kept = [*kept, frame] if fits else []
            yield frame
        totals.finish()
        self._kept = kept or None

    def _no_rows(self) -> WorkbenchError:
        kind = "complete rows" if self.drop else "rows"
        return WorkbenchError(f"The data have no {kind}. A fit needs at least one.")


def _tally(frame: Frame, function: Callable[[Frame], Any]) -> _Tally:
    return _Tally(function(frame) if len(frame) else None, len(frame), frame.dropped)


def _read_and_tally(chunk: Chunk, schema: Schema, drop: bool, function: Any) -> _Tally:
    return _tally(schema.read(chunk, drop), function)


def _merge_tallies(a: _Tally, b: _Tally, merge: Merge[Any]) -> _Tally:
    return _Tally(fold((a.value, b.value), merge), a.n + b.n, a.dropped + b.dropped)
