"""Tell what kind of data the user gave, and open it."""

import os
from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np
import pandas as pd

from workbench import labels
from workbench.data.options import File
from workbench.data.source import Source
from workbench.data.sources.memory import from_arrays, from_table, is_table
from workbench.errors import WorkbenchError, quoted


def open_data(
    data: Any, target: str, wanted: Sequence[str], inputs: tuple[str, ...] | None = None
) -> Source:
    """Rows with targets. `wanted` names columns that mark a file's header."""
    if isinstance(data, tuple | list) and len(data) == 2:
        return from_arrays(data[0], {target: data[1]}, inputs)
    if source := _open_named(data, wanted):
        return source
    raise WorkbenchError(
        "`data` must be a pair of arrays `(x, t)`, a table, a dict of columns, a path or a Dask "
        f"DataFrame, not a {type(data).__name__}."
    )


def open_inputs(
    x: Any, wanted: Sequence[str], inputs: tuple[str, ...] | None = None, marks: str = ""
) -> Source:
    """Rows that need no targets. The columns of an array are `inputs`, in order.

    `marks` are the decimal marks of the files that the model was fitted to.
    """
    several = len(inputs or ()) > 1
    if is_pair(x):
        if inputs and several and not is_table(x[0]) and np.ndim(x[0]) < 2:
            raise WorkbenchError(
                f"A pair of arrays may be `(x, t)`, two rows or two columns, and the inputs are "
                f"{quoted(inputs)}. Give a dict of columns, or a list of rows."
            )
        x = x[0]
    if (
        isinstance(x, list)
        and x
        and (isinstance(x[0], pd.Series | Mapping) or hasattr(x[0], "_asdict"))
    ):
        x = pd.DataFrame([labels.as_pandas(row) for row in x]).reset_index(drop=True)
    if several and not is_table(x):
        x = labels.as_pandas(x)
    if isinstance(x, pd.Series) and inputs:
        is_named = several and not labels.are_positions(x.index.tolist())
        if is_named or set(inputs) <= set(x.index):  # one row of a table
            x = x.to_frame().T.infer_objects()
        elif isinstance(x.name, str) and not several and inputs != ("x",):
            x = x.to_frame()
    return _open_named(x, wanted, marks) or from_arrays(x, {}, inputs)


def is_pair(data: Any) -> bool:
    """Whether `data` is `(x, t)`, rather than two values of x."""
    return isinstance(data, tuple) and len(data) == 2 and all(isinstance(p, Sized) for p in data)


def _open_named(data: Any, wanted: Sequence[str], marks: str = "") -> Source | None:
    if isinstance(data, str | os.PathLike | File):
        from workbench.data.sources.files import Files  # the readers are slow to import

        return Files(data if isinstance(data, File) else File(data), wanted, marks)
    if hasattr(type(data), "npartitions") and hasattr(type(data), "columns"):
        from workbench.data.sources.partitions import Partitions  # Dask is optional

        return Partitions(data)
    if type(data).__name__ == "LazyFrame":
        data = data.collect()
    return from_table(data) if is_table(data) else None
