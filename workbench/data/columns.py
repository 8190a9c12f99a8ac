"""Turn a raw column into numbers or labels, or say why it is neither."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench import limits
from workbench.arrays import Array
from workbench.data.source import Chunk, Notation
from workbench.data.text import read_numbers
from workbench.errors import WorkbenchError

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"^(\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|\d{{4}}-(0\d|1[012])$|\d{{1,2}}:\d\d"
    rf"|\d{{1,2}}\.?[- ]{_MONTH}[-, ]+\d|{_MONTH}[- ]\d)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Labels:
    """Categories: row i has `levels[codes[i]]`, and −1 means missing."""

    codes: Array
    levels: tuple[str, ...]
    # Whether the user chose the order of the levels.
    declared: bool = False

    def __getitem__(self, rows: Any) -> "Labels":
        return Labels(self.codes[rows], self.levels, self.declared)


def label(value: object) -> str:
    """A level's name, the same whether it came as 2, 2.0 or " 2"."""
    text = unicodedata.normalize("NFC", " ".join(str(value).replace("\0", "").split()))
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def holds_numbers(name: str, chunk: Chunk) -> bool:
    """Whether a column is numeric. Text is, if half its cells are numbers; the rest are slips."""
    cells = chunk.columns[name]
    if isinstance(cells, np.ndarray):
        return True
    if pa.types.is_dictionary(cells.type):
        return False
    if not _is_text(cells):
        return True
    values, stray, _ = read_numbers(_text(cells), _notation(name, chunk))
    return len(stray) <= int(np.count_nonzero(~np.isnan(values)))


def numbers(name: str, chunk: Chunk) -> Array:
    """A column as float64, with NaN where it is missing."""
    cells = chunk.columns[name]
    if isinstance(cells, np.ndarray):
        return cells.astype(float, copy=False)
    if pa.types.is_dictionary(cells.type):
        cells = _text(cells)
    if pa.types.is_temporal(cells.type):
        raise dates_refusal(name)
    if _is_text(cells):
        return _from_text(name, _text(cells), chunk)
    try:
        values: Array = pc.cast(cells, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowException:
        raise WorkbenchError(f"`{name}` holds {cells.type}. Convert it to numbers.") from None
    return values


def labels(name: str, chunk: Chunk) -> Labels:
    """A column as categories."""
    cells = chunk.columns[name]
    if isinstance(cells, np.ndarray):
        cells = pa.array(cells, from_pandas=True)
    declared = pa.types.is_dictionary(cells.type)
    try:
        coded = cells if declared else pc.dictionary_encode(cells)
    except pa.ArrowException:
        raise WorkbenchError(f"`{name}` holds {cells.type}. Convert it to text.") from None
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.unify_dictionaries().combine_chunks()
    codes = pc.fill_null(pc.cast(coded.indices, pa.int64()), -1).to_numpy()
    used = np.flatnonzero(np.bincount(codes + 1, minlength=1)[1:])
    check_levels(name, len(used))
    # A declared order counts for the levels that this chunk lacks, too.
    if declared and len(coded.dictionary) <= limits.LEVELS:
        used = np.arange(len(coded.dictionary))
    levels: dict[str, int] = {}
    recode = np.full(len(coded.dictionary) + 1, -1)
    for old in used:
        value = coded.dictionary[old].as_py()
        if value is not None and value == value and label(value) not in chunk.origin.blanks:
            recode[old] = levels.setdefault(label(value), len(levels))
    return Labels(recode[codes], tuple(levels), declared)


def check_levels(name: str, count: int) -> None:
    """Refuse a category with more than the limit of levels."""
    if count > limits.LEVELS:
        raise WorkbenchError(
            f"`{name}` has {count:,} levels or more, over the limit of {limits.LEVELS:,}. If it is "
            "an identifier, leave it out; if it holds dates or amounts, convert it to numbers."
        )


def dates_refusal(name: str) -> WorkbenchError:
    return WorkbenchError(
        f"`{name}` holds dates or times, and a weight needs a unit. Convert it to a number, such "
        "as the days since the first: `(column - column.min()) / pd.Timedelta(days=1)`."
    )


def _from_text(name: str, cells: Any, chunk: Chunk) -> Array:
    values, stray, doubtful = read_numbers(cells, _notation(name, chunk))
    if len(stray):
        text = cells[stray[0]].as_py().strip()
        if DATE.match(text) and 2 * len(stray) > len(cells):
            raise dates_refusal(name)
        others = f" So do {len(stray) - 1:,} more cells." if len(stray) > 1 else ""
        raise WorkbenchError(
            f"`{name}` holds `{text[:60]}` at {chunk.origin.where(chunk.start + stray[:1])}, where "
            f"a number is needed.{others} Correct or empty such cells; if the column holds "
            f"categories, write `C({name})` in a formula."
        )
    if len(doubtful):
        raise WorkbenchError(
            f"`{name}` holds `{cells[doubtful[0]]}` at "
            f"{chunk.origin.where(chunk.start + doubtful[:1])}, and that mark could set off "
            'decimals or thousands. Set the `decimal` option to "." or ",", as in '
            '`File(path, decimal=",")`, or convert the column to numbers.'
        )
    return values


def _notation(name: str, chunk: Chunk) -> Notation:
    return chunk.origin.notations.get(name, Notation())


def _is_text(cells: Any) -> bool:
    return str(cells.type) in ("string", "large_string", "string_view")


def _text(cells: Any) -> Any:
    if pa.types.is_dictionary(cells.type):
        cells = pc.cast(cells, pa.dictionary(pa.int64(), pa.string()))
    return pc.cast(cells, pa.string())
