"""Files and globs, streamed a chunk at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from workbench import limits, runtime
from workbench.data.options import File
from workbench.data.source import RawColumns, Reading, Source, find_column
from workbench.data.sources.paths import Found, find_files, kind_of
from workbench.data.sources.written import Written
from workbench.errors import WorkbenchError, counted, listing


class Files(Source):
    """The rows of one file or several, in the order of their names."""

    indexed = False

    def __init__(self, file: File, wanted: Sequence[str]) -> None:
        self.gather_limit = limits.GATHERED_ROWS
        with _reading(Path(file.path)):
            self._found = find_files(file.path)
            self._stamps = {path: _stamp(path) for path in self._found.paths}
        self._tables = {path: _open(path, self._found, file, wanted) for path in self._stamps}
        first = self._tables[self._found.paths[0]]
        self.is_parsed = isinstance(first, Written)
        self._index = first.index
        self.columns = tuple(name for name in first.columns if name and name not in first.index)

    def find(self, name: str) -> str:
        if name in self._index:
            return name
        return find_column(name, self.columns, str(self._found.paths[0]), any_case=True)

    def chunks(self, names: Sequence[str], plain: Sequence[str] = ()) -> Iterator[RawColumns]:
        for path, table in self._tables.items():
            with _reading(path):
                self._check_unchanged(path)
                try:
                    yield from table.chunks(names, plain)
                except WorkbenchError:
                    self._check_unchanged(path)  # which would explain a broken line
                    raise
                self._check_unchanged(path)

    def count(self) -> int:
        return sum(table.count() for table in self._tables.values())

    def reading(self) -> Reading:
        written = [table for table in self._tables.values() if isinstance(table, Written)]
        paths = self._found.paths
        files = paths[0].name if len(paths) == 1 else counted(len(paths), "file")
        forms = list(dict.fromkeys(table.form for table in self._tables.values()))
        skipped = sum((table.account.skipped for table in written), Counter[str]())
        above = sum(max(table.header_line - 1, 0) for table in written)
        passed = [f"{counted(above, 'line')} above the header"] if above else []
        passed += [
            counted(number, noun)
            for noun, number in (Counter({"other file": self._found.others}) + skipped).items()
        ]
        how = "; or as ".join(forms[:3]) + ("; and so on" if len(forms) > 3 else "")
        return Reading(
            f"Read {files} as {how}. Skipped {listing(passed) or 'nothing'}.", skipped.total()
        )

    def _check_unchanged(self, path: Path) -> None:
        if _stamp(path) != self._stamps[path]:
            raise WorkbenchError(f"{path} changed while it was read. Run again once it is written.")


def _open(path: Path, found: Found, options: File, wanted: Sequence[str]) -> Any:
    """Each reader is loaded only if a file needs it."""
    with _reading(path):
        kind = kind_of(path)
        if kind == "text":
            return runtime.load("workbench.data.sources.delimited").Delimited(path, options, wanted)
        if kind == "workbook":
            return runtime.load("workbench.data.sources.workbook").Workbook(path, options, wanted)
        return runtime.load("workbench.data.sources.parquet").Typed(path, kind, found)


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
