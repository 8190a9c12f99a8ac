"""The one reading of a cell that was written as text, with either decimal mark."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.arrays import Array

SHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!")
# What R, spreadsheets, pandas and databases write for a missing value.
BLANKS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", *SHEET_ERRORS)
# These mean missing among numbers, in any letter case, but could be a category among words.
BLANK_NUMBERS = (*(blank.lower() for blank in BLANKS), "none", "-", "?", ".", "..", r"\n")
# A decimal mark that never sets off thousands.
RAISED_POINT = "·"
_OTHER = {".": ",", ",": "."}
# The first two are numbers only among these.
_FLAGS = ("true", "false", "1", "0", "1.0", "0.0")
_SPACERS = " '’\u00a0\u202f\u2009"
# Enough cells to show what a column holds, as a rule.
_GLANCE = 300


class Mark(NamedTuple):
    """A decimal mark. Unless it is certain, the other one is not taken to set off thousands."""

    sign: str
    certain: bool


@dataclass(frozen=True)
class Notation:
    """How a table writes numbers: as stated, as its columns show, or as such tables usually do."""

    stated: str | None = None
    usual: str = "."
    shown: Mapping[str, str] = field(default_factory=dict)
    # Columns such as 950 and 1.020, in which even the usual mark may set off thousands.
    doubted: frozenset[str] = frozenset()

    def mark(self, name: str, numbers: Collection[str]) -> Mark:
        """A column's mark. Only the columns that the model reads as `numbers` speak for others."""
        if own := self.stated or self.shown.get(name):
            return Mark(own, certain=True)
        others = {sign for other, sign in self.shown.items() if other in numbers}
        if len(others) == 1:
            return Mark(others.pop(), certain=True)
        return Mark(_OTHER[self.usual] if name in self.doubted else self.usual, certain=False)


class Spelt(NamedTuple):
    """Numbers as Python writes them, and the places of cells that are none or could be two."""

    numbers: Any
    stray: Array
    doubtful: Array


def is_text(cells: Any) -> bool:
    return str(getattr(cells, "type", "")) in ("string", "large_string", "string_view")


def shown_marks(columns: Mapping[str, Any]) -> dict[str, str]:
    """The mark that each column's cells demand: `0,5` demands a comma, and `1,234` neither."""
    texts = {name: pc.cast(cells, pa.string()) for name, cells in columns.items() if is_text(cells)}
    marks = {name: _shown(cells[:_GLANCE]) or _shown(cells) for name, cells in texts.items()}
    return {name: mark for name, mark in marks.items() if mark}


def _shown(cells: Any) -> str | None:
    marked = cells.filter(pc.or_(*(pc.match_substring(cells, sign) for sign in ".,")))
    if not len(marked):
        return None
    marked = pc.utf8_trim_whitespace(marked)
    point, comma = (pc.sum(_readable(marked, sign)).as_py() for sign in ".,")
    return None if point == comma else "." if point > comma else ","


def has_mark(cells: Any, sign: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, rf"\d[{sign}]\d")).as_py())


def has_tens(cells: Any) -> bool:
    """Whether some cell is a whole number of two or three digits, as those near 1,000 are."""
    return bool(pc.any(pc.match_substring_regex(cells, r"^\s*-?\d{2,3}\s*$")).as_py())


def first_filled(cells: Any) -> str | None:
    for some in (cells[:_GLANCE], cells):
        if len(filled := _places(_filled(some, ()).is_valid())):
            return str(some[filled[0]]).strip()
    return None


def mostly_numbers(cells: Any) -> bool:
    """Whether half the filled cells are numbers, under either mark. The rest are then slips."""
    with suppress(pa.ArrowInvalid):
        pc.cast(cells[:_GLANCE], pa.float64())  # a cast that fails is slow, and goes on to the end
        pc.cast(cells, pa.float64())
        return True
    distinct, counts = pc.value_counts(cells).flatten()
    distinct = _filled(distinct, ())
    numbers = pc.or_(_readable(distinct, "."), _readable(distinct, ","))
    counts = counts.to_numpy()
    return bool(2 * counts[_places(numbers)].sum() >= counts[_places(distinct.is_valid())].sum())


def spell_numbers(cells: Any, mark: Mark, blanks: Collection[str]) -> Spelt:
    """Each cell as a plain number, or as null if it is missing or stray."""
    cells = _filled(cells, blanks)
    thousands = _OTHER[mark.sign]
    numbers = pc.if_else(_readable(cells, mark.sign), cells, None)
    if not pc.all(pc.is_in(numbers.drop_null(), pa.array(_FLAGS)), min_count=0).as_py():
        numbers = pc.if_else(pc.is_in(numbers, pa.array(_FLAGS[:2])), None, numbers)
    stray = _places(pc.and_(pc.is_valid(cells), pc.is_null(numbers)))
    doubtful = stray[:0] if mark.certain else _places(pc.match_substring(numbers, thousands))
    numbers = pc.replace_substring_regex(numbers, f"[{thousands}{_SPACERS}]", "")
    for old, new in ((",", "."), (RAISED_POINT, "."), ("−", "-"), ("true", "1"), ("false", "0")):
        numbers = pc.replace_substring(numbers, old, new)
    return Spelt(numbers, stray, doubtful)


def are_no_numbers(blanks: Collection[str]) -> bool:
    """Whether a plain number is sure to be one, and not a code such as −999 for a gap."""
    return set(blanks) <= set(BLANKS)


def read_numbers(cells: Any, mark: Mark, blanks: Collection[str]) -> Spelt:
    """`spell_numbers`, as float64. A column of plain numbers needs no spelling."""
    none = np.empty(0, dtype=int)
    if are_no_numbers(blanks):
        plain = cells if mark.sign == "." else _swap_marks(cells)
        with suppress(pa.ArrowInvalid):
            return Spelt(_floats(plain), none, none)
    spelt = spell_numbers(cells, mark, blanks)
    return spelt._replace(numbers=_floats(spelt.numbers))


def _swap_marks(cells: Any) -> Any:
    return pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")


def _floats(cells: Any) -> Array:
    return np.asarray(pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False))


def _filled(cells: Any, blanks: Collection[str]) -> Any:
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    missing = pa.array([*BLANK_NUMBERS, *map(str.lower, blanks)])
    return pc.if_else(pc.is_in(cells, missing), None, cells)


def number_pattern(sign: str) -> str:
    """A number under a decimal mark, in a form that Python and Arrow both read."""
    grouped = rf"[1-9]\d{{0,2}}([{_OTHER[sign]}{_SPACERS}]\d{{3}})+"
    point = f"[{sign}{RAISED_POINT}]"
    digits = rf"(({grouped}|\d+)({point}\d*)?|{point}\d+)(e[+-]?\d+)?"
    return rf"^([+\-−]?({digits}|inf|infinity)|true|false)$"


def _readable(cells: Any, sign: str) -> Any:
    return pc.match_substring_regex(cells, number_pattern(sign), ignore_case=True)


def _places(mask: Any) -> Array:
    return np.flatnonzero(pc.fill_null(mask, False).to_numpy(zero_copy_only=False))
