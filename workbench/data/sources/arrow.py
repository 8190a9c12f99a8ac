"""What an Arrow schema says beyond its types, in memory and in Parquet alike."""

from typing import Any

import pyarrow as pa

from workbench.data.convert import dates_refusal


def index_columns(schema: Any) -> list[str]:
    """The columns in which pandas or Dask saved an index."""
    listed = (schema.pandas_metadata or {}).get("index_columns", [])
    unnamed = (name for name in schema.names if name.startswith("__index_level_"))
    return [*(name for name in listed if isinstance(name, str)), *unnamed]


def as_column(cells: Any, name: str, schema: Any) -> Any:
    """A column, with the order that pandas gave its categories marked as chosen."""
    described = (schema.pandas_metadata or {}).get("columns", [])
    kind: dict[str, Any] = next(
        (column for column in described if column.get("field_name") == name), {}
    )
    extension = getattr(cells.type, "extension_name", "")
    if "period" in extension or str(kind.get("numpy_type")).startswith("period"):
        raise dates_refusal(name)  # Arrow would pass it off as a count
    return in_own_order(cells) if kind.get("pandas_type") == "categorical" else cells


def in_own_order(cells: Any) -> Any:
    """Other libraries list categories as they meet them, and pandas as its user chose."""
    if not pa.types.is_dictionary(cells.type):
        return cells
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.unify_dictionaries().combine_chunks()
    return pa.DictionaryArray.from_arrays(cells.indices, cells.dictionary, ordered=True)
