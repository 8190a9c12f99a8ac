"""Files and globs, streamed a chunk at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from workbench import limits, runtime
from workbench.data import text
from workbench.data.options import File
from workbench.data.source import Chunk, Origin, Reading, Source, find_column
from workbench.data.sources.batch import Account, Written
from workbench.data.sources.paths import Found, find_files, kind_of
from workbench.errors import WorkbenchError, counted, listing

_MARKS = {".": "decimal points", ",": "decimal commas"}


class _Table(Protocol):
    """One file. `index` names the columns that count as inputs only when they are asked for."""

    columns: tuple[str, ...]
    index: list[str]
    form: str

    def count(self) -> int: ...

    def chunks(self, names: Sequence[str]) -> Iterator[Chunk]: ...


class Files(Source):
    """The rows of one file or several, in the order of their names."""

    indexed = False

    def __init__(self, file: File, wanted: Sequence[str]) -> None:
        self.gather_limit = limits.GATHERED_ROWS
        with _reading(Path(file.path)):
            self._found = find_files(file.path)
            self._stamps = {path: _stamp(path) for path in self._found.paths}
        self._tables = _open(self._found, file, wanted)
        first = self._tables[self._found.paths[0]]
        self._index = first.index
        self.columns = tuple(name for name in first.columns if name and name not in first.index)

    def find(self, name: str) -> str:
        if name in self._index:
            return name
        return find_column(name, self.columns, str(self._found.paths[0]), any_case=True)

    def chunks(self, names: Sequence[str]) -> Iterator[Chunk]:
        for path, table in self._tables.items():
            with _reading(path):
                self._check_unchanged(path)
                yield from table.chunks(names)
                self._check_unchanged(path)

    def count(self) -> int:
        return sum(table.count() for table in self._tables.values())

    def reading(self) -> Reading:
        written = [table for table in self._tables.values() if isinstance(table, _WrittenTable)]
        paths = self._found.paths
        files = paths[0].name if len(paths) == 1 else counted(len(paths), "file")
        forms = list(dict.fromkeys(table.form for table in self._tables.values()))
        skipped = sum((table.account.skipped for table in written), Counter[str]())
        others = {
            "line above the header": sum(table.above for table in written),
            "other file": self._found.others,
        }
        passed = [_count_of(number, noun) for noun, number in (others | skipped).items() if number]
        how = "; or as ".join(forms[:3]) + ("; and so on" if len(forms) > 3 else "")
        return Reading(
            f"Read {files} as {how}. Skipped {listing(passed) or 'nothing'}.", skipped.total()
        )

    def _check_unchanged(self, path: Path) -> None:
        if _stamp(path) != self._stamps[path]:
            raise WorkbenchError(f"{path} changed while it was read. Run again once it is written.")


class _WrittenTable:
    """A text file or a sheet, whose numbers are read under one notation from top to bottom."""

    def __init__(self, reader: Written, path: Path, options: File) -> None:
        self._reader, self._path, self._options = reader, path, options
        self.columns = reader.columns
        self.index: list[str] = []
        self.above = max(reader.header_line - 1, 0)
        self.form = reader.form
        self.account = Account()

    def count(self) -> int:
        return self.account.rows

    def chunks(self, names: Sequence[str]) -> Iterator[Chunk]:
        named = [name for name in self.columns if name]
        found = [find_column(name, named, str(self._path), any_case=True) for name in names]
        origin, account = None, Account()
        for batch in self._reader.batches([self.columns.index(name) for name in found], account):
            if size := len(batch.lines):
                columns = dict(zip(names, batch.columns, strict=True))
                origin = replace(origin or self._origin(columns), lines=batch.lines)
                yield Chunk(
                    columns, size, origin, text_of=batch.text_of if self._options.totals else None
                )
                origin = replace(origin, start=origin.start + size)
        self.account = account

    def _origin(self, columns: dict[str, Any]) -> Origin:
        """What the first rows show holds for the whole file."""
        options = self._options
        notation = text.Notation(
            options.decimal, self._reader.usual_decimal, text.shown_marks(columns)
        )
        numeric = frozenset(name for name, cells in columns.items() if text.mostly_numbers(cells))
        marks = sorted(
            {
                _MARKS[mark]
                for mark in (
                    [options.decimal]
                    if options.decimal
                    else [notation.shown[name] for name in numeric if name in notation.shown]
                )
            }
        )
        if not marks and self._reader.usual_decimal == ",":
            marks = [_MARKS[","]]
        self.form = self._reader.form + (f", with {listing(marks)}" if marks else "")
        blanks = (
            text.BLANKS if options.blanks is None else ("", *text.SHEET_ERRORS, *options.blanks)
        )
        return Origin(str(self._path), blanks=blanks, notation=notation, numeric=numeric)


def _open(found: Found, options: File, wanted: Sequence[str]) -> dict[Path, _Table]:
    """Each reader is loaded only if a file needs it."""
    tables: dict[Path, _Table] = {}
    kinds, partitions = {}, {}
    for path in found.paths:
        with _reading(path):
            kinds[path] = kind_of(path)
    for path, kind in kinds.items():
        with _reading(path):
            if kind == "text":
                reader = runtime.load("workbench.data.sources.delimited").Delimited
                tables[path] = _WrittenTable(reader(path, options, wanted), path, options)
            elif kind == "workbook":
                reader = runtime.load("workbench.data.sources.workbook").Workbook
                tables[path] = _WrittenTable(reader(path, options, wanted), path, options)
            else:
                parquet = runtime.load("workbench.data.sources.parquet")
                if kind not in partitions:
                    alike = [other for other in kinds if kinds[other] == kind]
                    partitions[kind] = parquet.partition_fields(alike, found.root, kind)
                tables[path] = parquet.Typed(path, kind, found.root, partitions[kind])
    return tables


def _count_of(number: int, noun: str) -> str:
    head, space, rest = noun.partition(" above")
    return counted(number, head) + space + rest


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, pa.ArrowException) as error:
        raise WorkbenchError(
            f"{path} cannot be read: {str(error).rstrip('.')}. "
            "Check that it is a whole file, and that you may open it."
        ) from None
