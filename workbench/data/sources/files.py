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
from workbench.data.sources.written import MARKS, Written
from workbench.errors import WorkbenchError, counted, listing


class Files(Source):
    """The rows of one file or several, in the order of their names."""

    indexed = False

    def __init__(self, file: File, wanted: Sequence[str], fitted: str = "") -> None:
        """`fitted` holds the decimal marks of the files that the model was fitted to."""
        self._fitted = fitted
        self.gather_limit = limits.GATHERED_ROWS
        with _reading(Path(file.path)):
            self._found = find_files(file.path)
            self._stamps = {path: _stamp(path) for path in self._found.paths}
        options = file.for_each(self._found.paths)
        self._tables = {path: _open(path, self._found, options[path], wanted) for path in options}
        self._written = [table for table in self._tables.values() if isinstance(table, Written)]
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
        self._check_guesses()

    def count(self) -> int:
        return sum(table.count() for table in self._tables.values())

    def reading(self) -> Reading:
        written = self._written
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
        text = f"Read {files} as {how}. Skipped {listing(passed) or 'nothing'}."
        return Reading(text, skipped.total(), self._shown_marks())

    def _shown_marks(self) -> str:
        return "".join(sorted({m.sign for each in self._written for m in each.marks if m.certain}))

    def _check_guesses(self) -> None:
        """A file that does not show its decimal mark may not be given another than the rest."""
        shown = self._shown_marks() or self._fitted
        for table in self._written:
            for sign, certain in table.marks:
                if shown and not certain and sign not in shown:
                    raise WorkbenchError(
                        f"The `{sign}` in the numbers of {table.path} could set off decimals or "
                        f"thousands, and the model's other rows have {MARKS[shown]}. Say which "
                        f'it is with the `decimal` option, as in `File(path, decimal="{shown}")`.'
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
