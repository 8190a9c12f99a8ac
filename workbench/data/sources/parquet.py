"""Parquet and Feather files, with the conventions of `pyarrow.dataset`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from workbench.data.source import CHUNK_ROWS, Chunk, Origin, find_column
from workbench.data.sources.arrow import as_column, index_columns
from workbench.data.text import Notation, shown_marks

# Read through a small buffer, or a large row group would be held whole.
_STREAMED = ds.ParquetFragmentScanOptions(
    use_buffered_stream=True, buffer_size=1 << 18, pre_buffer=False
)


def files_in(folder: Path) -> list[Path]:
    """Without those that writers hide, such as `_SUCCESS` and all in `_temporary/`."""
    return sorted(map(Path, ds.dataset(folder, schema=pa.schema([])).files))


def partition_fields(paths: Sequence[Path], root: Path, kind: str) -> Any:
    """The columns that folders such as `g=a/` stand for, with types that suit every file."""
    found = ds.dataset(
        list(map(str, paths)), format=kind, partitioning="hive", partition_base_dir=str(root)
    )
    own = next(found.get_fragments()).physical_schema.names
    return pa.schema([field for field in found.schema if field.name not in own])


class Typed:
    """One file whose columns have types."""

    def __init__(self, path: Path, kind: str, root: Path, partitions: Any) -> None:
        self._path = path
        self.form = {"parquet": "Parquet", "ipc": "Feather"}[kind]
        partitioning = ds.partitioning(partitions, flavor="hive") if len(partitions) else None
        self._dataset = ds.dataset(
            [str(path)], format=kind, partitioning=partitioning, partition_base_dir=str(root)
        )
        self._scan = _STREAMED if kind == "parquet" else None
        self.columns = tuple(self._dataset.schema.names)
        self.index = index_columns(self._dataset.schema)

    def count(self) -> int:
        return int(self._dataset.count_rows())

    def chunks(self, names: Sequence[str]) -> Iterator[Chunk]:
        found = {
            name: find_column(name, self.columns, str(self._path), any_case=True) for name in names
        }
        batches = self._dataset.to_batches(
            columns=list(dict.fromkeys(found.values())),
            batch_size=CHUNK_ROWS,
            batch_readahead=0,
            fragment_readahead=0,
            use_threads=False,
            fragment_scan_options=self._scan,
        )
        origin, schema = Origin(str(self._path)), self._dataset.schema
        for batch in batches:
            columns = {name: as_column(batch[own], own, schema) for name, own in found.items()}
            if origin.start == 0:
                origin = replace(origin, notation=Notation(shown=shown_marks(columns)))
            yield Chunk(columns, len(batch), origin)
            origin = replace(origin, start=origin.start + len(batch))
