"""Parquet and Feather files, with the conventions of `pyarrow.dataset`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from workbench.data.source import CHUNK_ROWS, Origin, RawColumns, find_column
from workbench.data.sources.arrow import as_column, index_columns
from workbench.data.sources.paths import Found
from workbench.data.text import Notation, shown_marks

# Read through a small buffer, or a large row group would be held whole.
_BUFFER_BYTES = 1 << 18


def files_in(folder: Path) -> list[Path]:
    """Without those that writers hide, such as `_SUCCESS` and all in `_temporary/`."""
    return sorted(map(Path, ds.dataset(folder, schema=pa.schema([])).files))


class Typed:
    """One file whose columns have types. Folders above it, such as `g=a/`, are columns too."""

    def __init__(self, path: Path, kind: str, found: Found) -> None:
        self._path = path
        self._kind = kind
        self._dataset = ds.dataset(
            [str(path)],
            format=kind,
            partitioning=_partitioning(found, kind),
            partition_base_dir=str(found.root),
        )
        self.form = {"parquet": "Parquet", "ipc": "Feather"}[kind]
        self.columns = tuple(self._dataset.schema.names)
        self.index = index_columns(self._dataset.schema)

    def count(self) -> int:
        return int(self._dataset.count_rows())

    def chunks(self, names: Sequence[str], plain: Sequence[str] = ()) -> Iterator[RawColumns]:
        found = {
            name: find_column(name, self.columns, str(self._path), any_case=True) for name in names
        }
        origin = Origin(str(self._path))
        schema = self._dataset.schema
        for batch in self._batches(list(dict.fromkeys(found.values()))):
            columns = {name: as_column(batch[own], own, schema) for name, own in found.items()}
            if origin.start == 0:
                origin = replace(origin, notation=Notation(shown=shown_marks(columns)))
            yield RawColumns(columns, len(batch), origin)
            origin = replace(origin, start=origin.start + len(batch))

    def _batches(self, names: list[str]) -> Iterator[Any]:
        if self._kind != "parquet":
            yield from self._dataset.to_batches(
                columns=names,
                batch_size=CHUNK_ROWS,
                batch_readahead=0,
                fragment_readahead=0,
                use_threads=False,
            )
            return
        # The dataset's own scanner runs ahead of its reader, by as much as a whole row group.
        (fragment,) = self._dataset.get_fragments()
        keys = ds.get_partition_keys(fragment.partition_expression)
        with pq.ParquetFile(self._path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
            own = [name for name in names if name in file.schema_arrow.names]
            for batch in file.iter_batches(CHUNK_ROWS, columns=own, use_threads=False):
                for name in set(names) - set(own):
                    value = pa.scalar(keys.get(name), self._dataset.schema.field(name).type)
                    batch = batch.append_column(name, pa.repeat(value, len(batch)))
                yield batch


@lru_cache(maxsize=1)
def _partitioning(found: Found, kind: str) -> Any:
    """With types that suit every file, and without the columns that the files hold themselves."""
    if not any("=" in str(path.parent.relative_to(found.root)) for path in found.paths):
        return None
    paths = list(map(str, found.paths))
    whole = ds.dataset(paths, format=kind, partitioning="hive", partition_base_dir=str(found.root))
    own = next(whole.get_fragments()).physical_schema.names
    return ds.partitioning(pa.schema([f for f in whole.schema if f.name not in own]), flavor="hive")
