"""Turn a raw column into numbers or labels, or say why it is neither."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench import limits
from workbench.arrays import Array
from workbench.data import text
from workbench.data.source import RawColumns
from workbench.data.text import Mark
from workbench.errors import WorkbenchError
from workbench.spelling import number_name

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"^(\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|\d{{4}}-(0\d|1[012])$|\d{{1,2}}:\d\d"
    rf"|\d{{1,2}}\.?[- ]{_MONTH}[-, ]+\d|{_MONTH}[- ]\d)",
    re.IGNORECASE,
)
_RAISED = re.compile(rf"(?<=\d){text.RAISED_POINT}(?=\d)")
# What a byte becomes that the file's encoding does not have.
_UNDECODED = "\ufffd"


@dataclass(frozen=True)
class Labels:
    """Categories: row i has `levels[codes[i]]`, and −1 means missing."""

    codes: Array
    levels: tuple[str, ...]
    # Whether the user made the column categorical, and whether they chose the levels' order too.
    declared: bool = False
    ordered: bool = False

    def __getitem__(self, rows: Any) -> "Labels":
        return replace(self, codes=self.codes[rows])


def label(value: object) -> str:
    """A level's name, the same whether it came as 2, 2.0 or " 2"."""
    return _label(str(value), isinstance(value, float))


@lru_cache(maxsize=4 * limits.LEVELS)  # every chunk of rows asks for the same levels
def _label(written: str, is_float: bool) -> str:
    name = unicodedata.normalize("NFC", " ".join(written.replace("\0", "").split()))
    return number_name(name) if is_float or re.fullmatch(r"-?\d+\.0+", name) else name


def first_value(name: str, raw: RawColumns) -> str | None:
    """A column's first cell that is not missing. Of a column of numbers, any will do."""
    cells = raw.columns[name]
    if isinstance(cells, np.ndarray) or not (text.is_text(cells) or pa.types.is_null(cells.type)):
        return str(cells[0]).strip()
    return text.first_filled(_text(cells))


def holds_numbers(name: str, raw: RawColumns) -> bool:
    """Whether a column is numeric. Text is, if half its cells are numbers; the rest are slips."""
    cells = raw.columns[name]
    if isinstance(cells, np.ndarray):
        return True
    if pa.types.is_dictionary(cells.type):
        return False
    return not text.is_text(cells) or text.mostly_numbers(_text(cells))


def numbers(name: str, raw: RawColumns, mark: Mark) -> Array:
    """A column as float64, with NaN where it is missing."""
    cells = raw.columns[name]
    if isinstance(cells, np.ndarray):
        return cells.astype(float, copy=False)
    if pa.types.is_temporal(cells.type):
        raise dates_refusal(name)
    if text.is_text(cells) or pa.types.is_dictionary(cells.type):
        return _from_text(name, _text(cells), raw, mark)
    try:
        values: Array = pc.cast(cells, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowException:
        raise WorkbenchError(f"`{name}` holds {cells.type}. Convert it to numbers.") from None
    return values


def labels(name: str, raw: RawColumns, mark: Mark) -> Labels:
    """A column as categories."""
    cells = raw.columns[name]
    if isinstance(cells, np.ndarray):
        cells = pa.array(cells.astype(cells.dtype.newbyteorder("="), copy=False), from_pandas=True)
    declared = pa.types.is_dictionary(cells.type)
    try:
        coded = cells if declared else pc.dictionary_encode(cells)
    except pa.ArrowException:
        raise WorkbenchError(f"`{name}` holds {cells.type}. Convert it to text.") from None
    if pa.types.is_nested(getattr(kind := coded.type.value_type, "storage_type", kind)):
        raise WorkbenchError(f"`{name}` holds {kind}. Convert it to text.")
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.unify_dictionaries().combine_chunks()
    codes = pc.fill_null(pc.cast(coded.indices, pa.int64()), -1).to_numpy()
    used = np.flatnonzero(np.bincount(codes + 1, minlength=1)[1:])
    check_levels(name, len(used))
    # A chosen order counts for the levels that this chunk lacks, too.
    if coded.type.ordered and len(coded.dictionary) <= limits.LEVELS:
        used = np.arange(len(coded.dictionary))
    values = tuple(coded.dictionary.take(used).to_pylist())
    in_numbers = mark if name in raw.origin.numeric else None
    levels, places = _levels(values, coded.type.value_type, in_numbers, raw.origin.blanks)
    recode = np.full(len(coded.dictionary) + 1, -1)
    recode[used] = places
    found = Labels(recode[codes], levels, declared, coded.type.ordered)
    if raw.origin.lines is not None:
        _check_decoded(name, found, raw)
    return found


def _check_decoded(name: str, found: Labels, raw: RawColumns) -> None:
    for code, level in enumerate(found.levels):
        if _UNDECODED in level:
            place = raw.origin.where(raw.start + np.flatnonzero(found.codes == code)[:1])
            raise WorkbenchError(
                f"`{name}` holds `{level}` at {place}, which is in another encoding than the top "
                'of the file. Save it as UTF-8, or set the `encoding` option, such as "cp1252".'
            )


# Chunks often repeat one another's levels. `kind` keeps 1 and True apart in the cache.
@lru_cache(maxsize=16)
def _levels(
    values: tuple[Any, ...], kind: Any, mark: Mark | None, blanks: tuple[str, ...]
) -> tuple[tuple[str, ...], Array]:
    """The distinct levels, and each value's place among them, or −1."""
    levels: dict[str, int] = {}
    names = _level_names(values, mark, blanks)
    places = [-1 if name is None else levels.setdefault(name, len(levels)) for name in names]
    return tuple(levels), np.array(places, dtype=int)


def _level_names(
    values: tuple[Any, ...], mark: Mark | None, blanks: tuple[str, ...]
) -> list[str | None]:
    """In a file's column of numbers, which has a `mark`, a level is the number that it reads as."""
    names = [None if value is None or value != value else label(value) for value in values]
    if mark:
        spelt = text.spell_numbers(pa.array(values, pa.string()), mark, blanks)
        for k, number in enumerate(spelt.numbers.to_pylist()):
            if values[k].strip().lower() in ("true", "false"):
                names[k] = values[k].strip().capitalize()
            elif number is not None and names[k] not in blanks:
                # What could be two numbers keeps its spelling, and so joins neither.
                names[k] = values[k].strip() if k in spelt.doubtful else number_name(number)
    if any(text.RAISED_POINT in level for level in names if level):
        names = [level and _RAISED.sub(".", level) for level in names]
    return [None if level in blanks else level for level in names]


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


def _from_text(name: str, cells: Any, raw: RawColumns, mark: Mark) -> Array:
    values, stray, doubtful = text.read_numbers(cells, mark, raw.origin.blanks)
    if len(stray):
        row = raw.start + stray[:1]
        cell = cells[stray[0]].as_py().strip()
        if DATE.match(cell) and 2 * len(stray) > len(cells):
            raise dates_refusal(name)
        if 2 * len(stray) > len(cells) and cell.lower() in ("true", "false"):
            raise _among_flags_refusal(name, cells, values, raw)
        others = f" So do {len(stray) - 1:,} more cells." if len(stray) > 1 else ""
        advice = f"if the column holds categories, write `C({name})` in a formula."
        if text.mostly_numbers(pa.array([cell])):
            advice = (
                f"its decimal mark is taken to be `{mark.sign}`, which the `decimal` option sets."
            )
        raise WorkbenchError(
            f"`{name}` holds `{cell[:60]}` at {raw.origin.where(row)}, where a number is needed."
            f"{others} Correct or empty such cells; {advice}{raw.origin.how_to_skip(row[0])}"
        )
    if len(doubtful):
        raise WorkbenchError(
            f"`{name}` holds `{cells[doubtful[0]]}` at "
            f"{raw.origin.where(raw.start + doubtful[:1])}, and that mark could set off "
            'decimals or thousands. Set the `decimal` option to "." or ",", as in '
            '`File(path, decimal=",")`, or convert the column to numbers.'
        )
    return np.asarray(values)


def _among_flags_refusal(name: str, cells: Any, values: Array, raw: RawColumns) -> WorkbenchError:
    odd = np.flatnonzero(~np.isnan(values) & (values != 0) & (values != 1))
    odd = odd if len(odd) else np.flatnonzero(~np.isnan(values))
    return WorkbenchError(
        f"`{name}` holds `{cells[odd[0]]}` at {raw.origin.where(raw.start + odd[:1])}, among cells "
        f"that are true or false. Correct it, or write `C({name})` in a formula."
    )


def _text(cells: Any) -> Any:
    if pa.types.is_dictionary(cells.type):
        cells = pc.cast(cells, pa.dictionary(pa.int64(), pa.string()))
    return pc.cast(cells, pa.string())
