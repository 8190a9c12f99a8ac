"""The order of a category's levels, and the signs that a column of text is no category."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from workbench.arrays import Array
from workbench.data import convert
from workbench.data.text import BLANK_NUMBERS, SHEET_ERRORS
from workbench.errors import WorkbenchError, quoted
from workbench.model.expression import Column, Expression
from workbench.spelling import number_name

# A number with a currency or a per cent sign, or in brackets as accountants write it.
_AMOUNT = re.compile(
    r"[-+(<>~]?\s*([A-Z]{0,2}\$|[A-Z]{3} |Rs\.?|kr\.?)?\s*-?\d[\d.,' ]*(\s*[%$°)]\w?)?"
    r"|-?\d+[.,]\d+\s*\S{1,5}"
)
_MEASURED = re.compile(r"-?\d[\d.,]*(?P<space>\s*)(?P<unit>(?!(st|nd|rd|th)\b)[^\W\d][\w/. ]*)")
_SPAN = re.compile(r"-?\d+ days?(,? [+\d:.]+)?|\d+:\d\d:[\d.]+")
# These stand for a missing value even among words.
_MARKS = (".", "..", "?", r"\N", *SHEET_ERRORS)
_INTERVAL = re.compile(r"([(\[])(\S+), ?(\S+)([)\]])")
_ZONE = re.compile(r"(?<=:\d\d)([-+]\d\d:\d\d|Z)$")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+")


def in_order(levels: Iterable[str]) -> list[str]:
    """By value if they are all numbers, and otherwise as text."""
    as_text = sorted(levels)
    values = {level: _value(level) for level in as_text}
    if None in values.values():
        return as_text
    return sorted(as_text, key=lambda level: values[level] or 0.0)


def places(levels: Sequence[str], known: Sequence[str]) -> list[int]:
    """Where each level is among the known ones, or −1. A number or a time may be spelt
    another way."""
    exact = {level: k for k, level in enumerate(known)}
    if exact.keys() >= set(levels):
        return [exact[level] for level in levels]
    keys = Counter(map(_key, known))
    alike = {_key(level): k for level, k in exact.items() if keys[_key(level)] == 1}
    return [exact.get(level, alike.get(_key(level), -1)) for level in levels]


def recoded(labels: convert.Labels, known: tuple[str, ...], unknown: int) -> Array:
    """Each row's place among the known levels, or else `unknown`."""
    if labels.levels == known:
        return labels.codes
    found = np.array(places(labels.levels, known))
    return np.where(found < 0, unknown, found).take(labels.codes)


def check_levels_meant(factor: Expression, levels: list[str]) -> None:
    """Bare text becomes categories only where nothing suggests a slip. `C(...)` insists."""
    name = factor.columns()[0]
    is_bare = isinstance(factor.root, Column)
    # Among numbers, "none" is more often a dose than a gap.
    marks = [
        level for level in levels if level.lower() in BLANK_NUMBERS and level.lower() != "none"
    ]
    others = [level for level in levels if level not in marks]
    if None in map(_value, others):
        marks = [level for level in marks if is_bare and level in _MARKS]
    if marks:
        insist = f"If it is a category, list all the levels: `C({name}, levels={levels[:6]})`."
        raise _marks_refusal(name, marks, insist)
    if is_bare:
        _check_bare(name, levels)


def check_groups_meant(name: str, levels: list[str]) -> None:
    """A mark of a missing value is no group, and two spellings of one are not two."""
    insist = "If they really are groups, make the column a pandas categorical."
    if marks := [level for level in (*_MARKS, "-") if level in levels]:
        raise _marks_refusal(name, marks, insist)
    _check_spelt_alike(name, levels, insist)


def check_groups_new(name: str, levels: Sequence[str], known: Sequence[str]) -> None:
    """A known group that is spelt another way would pass for a new one."""

    def loosely(level: str) -> str:
        return _key(_ZONE.sub("", level)).casefold()

    spellings = {loosely(level): level for level in known}
    for level, place in zip(levels, places(levels, known), strict=True):
        if place < 0 and (other := spellings.get(loosely(level))):
            raise WorkbenchError(
                f"`{name}` holds `{level}`, and the fitted group is `{other}`. Spell it so, or if "
                "it is a new group, give it another name."
            )


def _marks_refusal(name: str, marks: list[str], insist: str) -> WorkbenchError:
    return WorkbenchError(
        f"`{name}` holds {quoted(marks)}, which often stands for a missing value. If it does, "
        f"empty those cells, or name it in a file's `blanks` option. {insist}"
    )


def _check_bare(name: str, levels: list[str]) -> None:
    insist = f"If they really are categories, write `C({name})`."
    if 2 * sum(bool(convert.DATE.match(level)) for level in levels) > len(levels):
        raise convert.dates_refusal(name)
    amounts = _amounts(levels)
    if 2 * len(amounts) > len(levels):
        raise WorkbenchError(
            f"`{name}` holds numbers mixed with text, such as {quoted(amounts[:2])}. "
            f"Remove the units, signs or words. {insist}"
        )
    _check_spelt_alike(name, levels, insist)


def _check_spelt_alike(name: str, levels: list[str], insist: str) -> None:
    spellings: dict[str, str] = {}
    for level in levels:
        if (other := spellings.setdefault(level.casefold(), level)) != level:
            raise WorkbenchError(
                f"`{name}` holds both `{other}` and `{level}`. Spell them alike. {insist}"
            )


def _amounts(levels: list[str]) -> list[str]:
    """The levels that are a number with a unit. `1a` beside `1b` is none, nor is `2nd`."""
    measured = {level: found for level in levels if (found := _MEASURED.fullmatch(level))}
    units = [found["space"] + found["unit"] for found in measured.values()]
    has_units = len(set(units)) == 1 or any(re.search(r"\s|[a-zµ].|.[a-z]", unit) for unit in units)

    def is_amount(level: str) -> bool:
        in_dollars = "".join("$" if unicodedata.category(c) == "Sc" else c for c in level)
        return (has_units and level in measured) or bool(_AMOUNT.fullmatch(in_dollars))

    return list(filter(is_amount, levels))


def _value(level: str) -> float | None:
    if "," in level:
        level = level.replace(",", "" if _THOUSANDS.fullmatch(level) else ".")
    try:
        return float(level)
    except ValueError:
        return None


def _key(level: str) -> str:
    if level.lower() in ("true", "false"):
        return "1" if level.lower() == "true" else "0"
    if ends := _INTERVAL.fullmatch(level):
        return f"{ends[1]}{number_name(ends[2])}, {number_name(ends[3])}{ends[4]}"
    if _THOUSANDS.fullmatch(level):
        return level
    if (value := _value(level)) is None:
        return _as_time(level)
    # 0.1 in float32 is 0.10000000149 in float64.
    is_single = value % 1 and abs(value) < 1e7 and float(np.float32(value)) == value
    return number_name(str(np.float32(value)) if is_single else level.replace(",", "."))


def _as_time(level: str) -> str:
    """One spelling for a date, with or without its midnight, and for a span of time."""
    with suppress(ValueError):
        if _SPAN.fullmatch(level):
            return str(pd.Timedelta(level))
        moment = datetime.fromisoformat(level)
        return str(moment.astimezone(UTC) if moment.tzinfo else moment)
    return level
