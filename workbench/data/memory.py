"""Arrays and tables that are already in memory."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.arrays import Array
from workbench.data.columns import dates_refusal
from workbench.data.source import CHUNK_ROWS, Chunk, Origin, Source
from workbench.errors import WorkbenchError, counted, listing


class Table(Source):
    """Columns of equal length."""

    in_memory = True

    def __init__(
        self,
        columns: Sequence[tuple[Any, Any]],
        index: Any = None,
        stacked: tuple[tuple[str, ...], Array] | None = None,
        origin: Origin | None = None,
    ) -> None:
        self.columns = tuple(str(name) for name, _ in columns)
        self._values = {str(name): values for name, values in columns}
        self._index, self._stacked, self._origin = index, stacked, origin or Origin()
        sizes = {name: len(values) for name, values in self._values.items()}
        if len(set(sizes.values())) > 1:
            examples = {size: name for name, size in reversed(sizes.items())}
            counts = listing(f"`{name}` has {counted(n, 'row')}" for n, name in examples.items())
            raise WorkbenchError(f"The columns differ in length: {counts}. Give one value a row.")
        self._size = next(iter(sizes.values()), 0)

    def index(self) -> Any:
        return self._index

    def chunks(self, names: Sequence[str]) -> Iterator[Chunk]:
        columns = {name: _column(name, self._values[self.find(name)]) for name in names}
        for start in range(0, self._size, CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            yield Chunk(
                {name: values[rows] for name, values in columns.items()},
                start,
                min(CHUNK_ROWS, self._size - start),
                self._origin,
                self._stacked and (self._stacked[0], self._stacked[1][rows]),
            )


def is_table(data: Any) -> bool:
    """Whether `data` has named columns."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    return isinstance(data, Mapping) or (
        hasattr(data, "__arrow_c_stream__")
        and (hasattr(data, "columns") or isinstance(data, pa.RecordBatchReader))
    )


def from_table(data: Any) -> Table:
    """A pandas, Polars or Arrow table, a record array, or a dict of columns."""
    return Table(_named_columns(data), data.index if isinstance(data, pd.DataFrame) else None)


def from_arrays(x: Any, others: dict[str, Any], names: tuple[str, ...] | None = None) -> Table:
    """Inputs `x`, and other columns. Unless `names` fit, the inputs are `x`, or `x1`, `x2`, …"""
    rest = [(name, _vector(name, values)) for name, values in others.items()]
    index = x.index if isinstance(x, pd.DataFrame | pd.Series) else None
    for values in others.values():
        if index is not None and isinstance(values, pd.Series) and _reordered(index, values.index):
            raise WorkbenchError(
                "x and t hold the same index labels in different orders. "
                "Align them with `t.loc[x.index]`, or pass arrays to pair them by position."
            )
    if is_table(x):
        return Table([*_named_columns(x), *rest], index)
    matrix = _array("x", x)
    if matrix.ndim > 2:
        raise WorkbenchError(f"x has shape {matrix.shape}. Give N values, or an N×D array.")
    if matrix.ndim < 2:
        one_row = names is not None and len(names) == matrix.size
        matrix = matrix.reshape((1, -1) if one_row else (-1, 1))
    width = matrix.shape[1]
    if names is None or (names and len(names) != width):
        names = ("x",) if width == 1 else tuple(f"x{d + 1}" for d in range(width))
    stacked = (names, matrix) if names and matrix.dtype == np.float64 else None
    return Table([*zip(names, matrix.T, strict=False), *rest] or [("x", matrix)], index, stacked)


def _reordered(a: Any, b: Any) -> bool:
    return len(a) == len(b) and not a.equals(b) and bool(a.isin(b).all())


def _named_columns(data: Any) -> list[tuple[Any, Any]]:
    if isinstance(data, pd.DataFrame):
        return list(data.items())
    if isinstance(data, Mapping):
        return [(name, _vector(name, values)) for name, values in data.items()]
    if isinstance(data, np.ndarray):
        return [(name, _vector(name, data[name])) for name in data.dtype.names or ()]
    table = pa.table(data)
    return list(zip(table.column_names, table.columns, strict=True))


def _array(name: str, values: Any) -> Array:
    if isinstance(values, np.ma.MaskedArray):
        return np.asarray(np.ma.filled(values.astype(float), np.nan))
    try:
        return np.asarray(values)
    except ValueError:
        raise WorkbenchError(f"The rows of `{name}` differ in length. Give a full array.") from None


def _vector(name: str, values: Any) -> Any:
    if isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(values)
    array = _array(name, values)
    if array.dtype.kind == "U" and isinstance(values, list):
        array = np.array(values, dtype=object)  # or a NaN among words would become the word "nan"
    if array.ndim > 1 and array.size != len(array):
        raise WorkbenchError(
            f"`{name}` has shape {array.shape}, but a column holds one value a row. "
            "Pass several inputs as `(x, t)`, and fit several targets one at a time."
        )
    return array.reshape(-1)


def _column(name: str, values: Any) -> Any:
    """Numbers as they are, and anything else as Arrow, to be judged a chunk at a time."""
    if isinstance(values, pa.ChunkedArray):
        return values
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return np.asarray(values)
    if isinstance(values.dtype, pd.PeriodDtype):  # Arrow would pass it off as a count
        raise dates_refusal(name)
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.cat.rename_categories(str)
    if values.dtype.kind == "c":
        raise WorkbenchError(f"`{name}` holds complex numbers. Use its real or imaginary part.")
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # numbers and text in one column
        return pa.array(pd.Series(values).astype("string"))
