"""Read numbers that were written as text, with either decimal mark."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.arrays import Array
from workbench.data.source import Notation

# What R, Excel, pandas and databases write for a missing value.
BLANKS = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
# These mean missing among numbers, but could be a category among words.
_BLANK_NUMBERS = pa.array([*(blank.lower() for blank in BLANKS), "none", "-", "?", "."])
_OTHER = {".": ",", ",": "."}
_SPACERS = " '’\u00a0\u202f\u2009"


def _pattern(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{_OTHER[mark]}{_SPACERS}]\d{{3}})+"
    return rf"^[+\-−]?(({grouped}|\d+)([{mark}]\d*)?|[{mark}]\d+|inf|infinity)(e[+-]?\d+)?$"


def _readable(cells: Any, mark: str) -> Any:
    return pc.match_substring_regex(cells, _pattern(mark), ignore_case=True)


def notations(
    rows: Sequence[Sequence[Any]], width: int, stated: str | None, usual: str
) -> list[Notation]:
    """Each column's decimal mark: as stated, else by its own text, the others', or custom."""
    if stated:
        return [Notation(stated, certain=True)] * width
    columns = (
        [c for row in rows for c in row[j : j + 1] if isinstance(c, str)] for j in range(width)
    )
    marks = [
        _evident_mark(pa.array(cells)) if re.search(r"\d[.,]|[.,]\d", "".join(cells)) else None
        for cells in columns
    ]
    seen = {mark for mark in marks if mark}
    default = Notation(seen.pop(), certain=True) if len(seen) == 1 else Notation(usual)
    return [Notation(mark, certain=True) if mark else default for mark in marks]


def _evident_mark(cells: Any) -> str | None:
    """The decimal mark that more cells demand: `0,5` demands a comma, and `1,234` neither."""
    cells = pc.utf8_trim_whitespace(cells)
    point, comma = (pc.sum(_readable(cells, mark)).as_py() or 0 for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def read_numbers(cells: Any, notation: Notation) -> tuple[Array, Array, Array]:
    """The values, the positions of cells that are no number, and those that could be two."""
    none = np.empty(0, dtype=int)
    if notation.mark == ".":
        try:
            return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False), none, none
        except pa.ArrowInvalid:
            pass
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    cells = pc.if_else(pc.is_in(cells, _BLANK_NUMBERS), None, cells)
    evident = notation.mark if notation.certain else _evident_mark(cells)
    mark = evident or notation.mark
    readable = _readable(cells, mark)
    bare = pc.if_else(readable, cells, None)
    doubtful = none if evident else _positions(pc.match_substring(bare, _OTHER[mark]))
    bare = pc.replace_substring_regex(bare, f"[{_OTHER[mark]}{_SPACERS}]", "")
    bare = pc.replace_substring(pc.replace_substring(bare, ",", "."), "−", "-")
    for word, digit in (("true", "1"), ("false", "0")):
        bare = pc.if_else(pc.equal(cells, word), digit, bare)
    values = pc.cast(bare, pa.float64())
    stray = _positions(pc.and_(pc.is_valid(cells), pc.is_null(values)))
    return values.to_numpy(zero_copy_only=False), stray, doubtful


def _positions(mask: Any) -> Array:
    return np.flatnonzero(pc.fill_null(mask, False).to_numpy(zero_copy_only=False))
