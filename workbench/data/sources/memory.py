"""Arrays and tables that are already in memory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench import labels
from workbench.arrays import Array
from workbench.data.convert import dates_refusal
from workbench.data.source import CHUNK_ROWS, Origin, RawColumns, Source
from workbench.data.sources.arrow import as_column, in_own_order, index_columns
from workbench.data.text import Notation, shown_marks
from workbench.errors import WorkbenchError, counted, listing, quoted


class InMemory(Source):
    """Columns of equal length. Those with an index have the same one."""

    in_memory = True

    def __init__(
        self,
        columns: Sequence[tuple[Any, Any]],
        stacked: tuple[tuple[str, ...], Array] | None = None,
        name: str = "",
        index: Any = None,
    ) -> None:
        self.columns = tuple(str(name) for name, _ in columns)
        self._values = {str(name): values for name, values in columns}
        self._stacked = stacked
        self._name = name
        self._index = index
        sizes = {name: len(values) for name, values in self._values.items()}
        if len(set(sizes.values())) > 1:
            examples = {size: name for name, size in reversed(sizes.items())}
            counts = listing(f"`{name}` has {counted(n, 'row')}" for n, name in examples.items())
            raise WorkbenchError(f"The columns differ in length: {counts}. Give one value a row.")
        self._size = next(iter(sizes.values()), 0)

    def count(self) -> int:
        return self._size

    def chunks(self, names: Sequence[str], plain: Sequence[str] = ()) -> Iterator[RawColumns]:
        columns = {name: _column(name, self._values[self.find(name)]) for name in names}
        origin = Origin(self._name, notation=Notation(shown=shown_marks(columns)))
        for start in range(0, self._size, CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            yield RawColumns(
                {name: values[rows] for name, values in columns.items()},
                min(CHUNK_ROWS, self._size - start),
                replace(
                    origin, start=start, index=None if self._index is None else self._index[rows]
                ),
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


def from_table(data: Any, name: str = "") -> InMemory:
    """A pandas, Polars or Arrow table, a record array, or a dict of columns."""
    columns = _named_columns(data)
    index = data.index if isinstance(data, pd.DataFrame) else _shared_index(columns)
    return InMemory(columns, name=name, index=index)


def from_arrays(x: Any, others: dict[str, Any], names: tuple[str, ...] | None = None) -> InMemory:
    """Inputs `x`, and other columns. Unless `names` fit, the inputs are `x`, or `x1`, `x2`, …"""
    rest = [(name, _vector(name, values)) for name, values in others.items()]
    x = x if is_table(x) else _with_labels(x)
    if is_table(x):
        columns = [*_named_columns(x), *rest]
        return InMemory(columns, index=_shared_index(columns))
    index = _shared_index([("x", x), *rest])
    for name, values in rest:
        if getattr(x, "name", None) == name and getattr(values, "name", name) not in (name, None):
            raise WorkbenchError(
                f"The first of the pair is called `{name}`, like the target. Give `(x, t)`, with "
                "the inputs first."
            )
    matrix = _array("x", x)
    if matrix.ndim > 2:
        raise WorkbenchError(f"x has shape {matrix.shape}. Give N values, or an N×D array.")
    if matrix.ndim < 2:
        one_row = names is not None and len(names) == matrix.size
        matrix = matrix.reshape((1, -1) if one_row else (-1, 1))
    width = matrix.shape[1]
    if names is None or (names and len(names) != width):
        names = _numbered(width)
    stacked = (names, matrix) if names and matrix.dtype == np.float64 else None
    columns = [*zip(names, matrix.T, strict=False), *rest] or [("x", matrix)]
    return InMemory(
        columns, stacked, index=index if index is None or len(index) == len(matrix) else None
    )


def _numbered(width: int) -> tuple[str, ...]:
    return ("x",) if width == 1 else tuple(f"x{d + 1}" for d in range(width))


def _shared_index(columns: Sequence[tuple[Any, Any]]) -> Any:
    """The index of the columns that have one. Rows are never paired against their labels."""
    indexed = [(name, values.index) for name, values in columns if isinstance(values, pd.Series)]
    for name, index in indexed[1:]:
        first, shared = indexed[0]
        if not index.equals(shared):
            labels.match(index, shared, f"the rows of {quoted([name, first])}")
            raise WorkbenchError(
                f"{quoted([first, name])} hold the same index labels in different orders. Put "
                "them in one table, or pass arrays to pair them by position."
            )
    return indexed[0][1] if indexed else None


def _with_labels(values: Any) -> Any:
    """A Series or a DataFrame, if the values have labels."""
    if hasattr(type(values), "npartitions"):  # Dask
        values = values.compute()
    elif hasattr(values, "to_series") and getattr(values, "indexes", None):  # xarray
        values = values.to_series() if values.ndim == 1 else labels.as_pandas(values)
        if isinstance(values, pd.DataFrame) and labels.are_positions(values.columns.tolist()):
            values = values.set_axis(_numbered(values.shape[1]), axis=1)
    return values


def _named_columns(data: Any) -> list[tuple[Any, Any]]:
    if isinstance(data, pd.DataFrame):
        return list(data.items())
    if isinstance(data, Mapping):
        return [(name, _vector(name, values)) for name, values in data.items()]
    if isinstance(data, np.ndarray):
        return [(name, _vector(name, data[name])) for name in data.dtype.names or ()]
    if hasattr(data, "get_columns"):  # Polars has types that Arrow lacks, so each column waits
        return [(column.name, column) for column in data.get_columns()]
    table = pa.table(data)
    inputs = (
        j for j, name in enumerate(table.column_names) if name not in index_columns(table.schema)
    )
    return [(table.column_names[j], table.select([j])) for j in inputs]


def _array(name: str, values: Any) -> Array:
    if isinstance(values, np.ma.MaskedArray):
        return np.asarray(np.ma.filled(values.astype(float), np.nan))
    try:
        return np.asarray(values)
    except ValueError:
        raise WorkbenchError(f"The rows of `{name}` differ in length. Give a full array.") from None


def _vector(name: str, values: Any) -> Any:
    values = _with_labels(values)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    if isinstance(values, pd.Series):
        return values
    if isinstance(getattr(values, "dtype", None), pd.api.extensions.ExtensionDtype):
        return pd.Series(values).array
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
    if isinstance(values, pa.Table):
        return as_column(values.column(0), values.column_names[0], values.schema)
    if hasattr(values, "to_arrow"):  # Polars
        is_huge = str(values.dtype).endswith("Int128")
        return (values.cast(float) if is_huge else values).to_arrow()
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return np.asarray(values)
    if isinstance(values.dtype, pd.PeriodDtype):  # Arrow would pass it off as a count
        raise dates_refusal(name)
    if isinstance(values.dtype, pd.CategoricalDtype):
        coded = pd.Categorical(values)
        if not pd.api.types.is_string_dtype(coded.categories):
            coded = coded.rename_categories(str)
        return in_own_order(pa.array(coded))
    if values.dtype.kind == "c":
        raise WorkbenchError(f"`{name}` holds complex numbers. Use its real or imaginary part.")
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # numbers and text in one column
        return pa.array(pd.Series(values).astype("string"))
