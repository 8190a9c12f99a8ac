"""Files and globs, streamed a chunk at a time."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from workbench import limits
from workbench.data.delimited import Delimited
from workbench.data.options import File
from workbench.data.source import CHUNK_ROWS, Chunk, Notation, Origin, Source, find_column
from workbench.data.text import BLANKS
from workbench.data.workbook import Workbook
from workbench.errors import WorkbenchError, nearest

_TOTAL = re.compile(r"\s*(grand |sub)?totals?:?\s*", re.IGNORECASE)


class _Reader(Protocol):
    columns: tuple[str, ...]
    notations: list[Notation]

    def batches(self, positions: Sequence[int]) -> Iterator[list[Any]]: ...


class _Parquet:
    def __init__(self, path: Path, *_: object) -> None:
        self._path, self._names = path, pq.read_schema(path).names
        self.columns = tuple("" if n.startswith("__index_level_") else n for n in self._names)
        self.notations = [Notation()] * len(self.columns)

    def batches(self, positions: Sequence[int]) -> Iterator[list[Any]]:
        names = [self._names[j] for j in positions]
        # Read through a small buffer, or a large row group would be held whole.
        with pq.ParquetFile(self._path, buffer_size=1 << 18, pre_buffer=False) as file:
            for batch in file.iter_batches(CHUNK_ROWS, columns=list(dict.fromkeys(names))):
                yield [batch.column(name) for name in names]


_READERS = {".parquet": _Parquet, ".pq": _Parquet, ".xlsx": Workbook, ".xlsm": Workbook}


class Files(Source):
    """The rows of one file or several, in the order of their names."""

    def __init__(self, file: File, wanted: Sequence[str]) -> None:
        self.gather_limit = limits.GATHERED_ROWS
        self._blanks = BLANKS if file.blanks is None else ("", *file.blanks)
        self._readers: dict[Path, _Reader] = {}
        for path in _paths(os.path.expanduser(file.path)):
            with _reading(path):
                kind = _READERS.get(path.suffix.lower(), Delimited)
                self._readers[path] = kind(path, file, wanted)
        self._first = next(iter(self._readers))
        self.columns = self._named(self._first)

    def find(self, name: str) -> str:
        return find_column(name, self.columns, str(self._first), any_case=True)

    def chunks(self, names: Sequence[str]) -> Iterator[Chunk]:
        for path, reader in self._readers.items():
            found = [find_column(n, self._named(path), str(path), any_case=True) for n in names]
            positions = [reader.columns.index(column) for column in found]
            notations = {n: reader.notations[j] for n, j in zip(names, positions, strict=True)}
            typed = isinstance(reader, _Parquet)
            origin = Origin(str(path), ("",) if typed else self._blanks, notations)
            # One more column counts the rows: in text the first, where a row of totals says so.
            extra = positions[0] if typed and positions else 0
            start = 0
            with _reading(path):
                for *columns, labels in reader.batches([*positions, extra]):
                    for cells in () if typed else (labels, *columns):
                        _check_no_totals(cells, path)
                    yield Chunk(dict(zip(names, columns, strict=True)), start, len(labels), origin)
                    start += len(labels)

    def _named(self, path: Path) -> tuple[str, ...]:
        """A column without a name, such as a saved index, is no input."""
        return tuple(name for name in self._readers[path].columns if name)


def _check_no_totals(cells: Any, path: Path) -> None:
    """A last row of totals would pass for an observation. A level that recurs is no such row."""
    last = cells[-1].as_py() if len(cells) else ""
    if _TOTAL.fullmatch(last) and pc.sum(pc.equal(cells, last)).as_py() == 1:
        raise WorkbenchError(
            f"{path} has a row labelled `{last}`, which is no observation. Remove it."
        )


def _paths(pattern: str) -> list[Path]:
    if os.path.isfile(pattern):
        return [Path(pattern)]
    if os.path.isdir(pattern):
        pattern = os.path.join(glob.escape(pattern), "**", "*.parquet")
    paths = [Path(p) for p in sorted(glob.glob(pattern, recursive=True)) if os.path.isfile(p)]
    if not paths:
        missing = Path(pattern)
        others = [path.name for path in missing.parent.glob(f"*{missing.suffix}")]
        hint = nearest(missing.name, others) if others else "Check the path."
        raise WorkbenchError(f"There is no file {pattern}. {hint}")
    return paths


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        raise WorkbenchError(
            f"{path} cannot be read: {str(error).rstrip('.')}. "
            "Check that it is a whole CSV, TSV, Parquet or xlsx file."
        ) from None
