"""Find the header among the top rows of a sheet or a text file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from workbench import limits
from workbench.data.options import File
from workbench.data.source import plain
from workbench.data.text import number_pattern
from workbench.errors import WorkbenchError, quoted

type Cells = Sequence[str]

_NUMBER = re.compile(f"{number_pattern('.')}|{number_pattern(',')}", re.IGNORECASE)
NAME_THEM = (
    'Name the columns with the `names` option, as in `File(path, names=["x", "y"])`, and add '
    "`header` if a row of names must be passed over."
)


class Header(NamedTuple):
    """The row that the table starts under, its names, and how many of the model's it has."""

    row: int
    names: tuple[str, ...]
    matches: int


def is_number(cell: str) -> bool:
    return bool(_NUMBER.match(cell.strip()))


def is_empty(cells: Cells) -> bool:
    return not "".join(cells).strip()


def find_header(rows: Sequence[Cells], wanted: Sequence[str], options: File) -> Header:
    """The row that names the most wanted columns. Of several above the data, the last.

    Where none names any, the wordiest is taken, so that the refusal can offer its names.
    """
    keys = {plain(name, any_case=True) for name in wanted}

    def header(row: int, names: Cells) -> Header:
        names = _names(names, keys)
        return Header(row, names, len(keys & {plain(name, any_case=True) for name in names}))

    if options.names is not None:
        return header(-1 if options.header is None else options.header, options.names)
    if options.header is not None:
        return header(options.header, rows[options.header] if options.header < len(rows) else ())
    top = rows[: limits.ROWS_ABOVE_HEADER + 1]
    found = [header(row, cells) for row, cells in enumerate(top)] or [header(0, ())]
    most = max(each.matches for each in found)
    if most == 0:
        return max(found, key=lambda each: _words(each.names))
    best, *rivals = (each for each in found if each.matches == most)
    for rival in rivals:
        if any(map(_holds_values, rows[best.row + 1 : rival.row + 1])):
            break
        best = rival
    return best


def check_header(header: Header, rows: Sequence[Cells], options: File, path: Path) -> None:
    """Refuse a first observation, or nothing at all, in place of a header."""
    if all(map(is_empty, rows)) or header.row >= len(rows):
        raise WorkbenchError(f"{path} holds no table. It needs a header and rows of values.")
    if options.names is not None or options.header is not None:
        return
    numbers = [name for name in header.names if is_number(name)]
    all_fractions = len(numbers) == len(header.names) and not all(map(str.isdigit, numbers))
    if header.matches and not all_fractions:
        return
    top = rows[: limits.ROWS_ABOVE_HEADER + 1]
    if len(rows) > len(top) and not any(
        sum(map(is_number, cells)) > len(cells) / 2 for cells in top
    ):
        raise WorkbenchError(
            f"{path} has no column of the model in its first {len(top)} rows, which is the limit "
            f"of the search for a header. The likeliest names there are {quoted(header.names)}. "
            "Check the model's names, or set the `header` option."
        )
    if numbers or not header.names:
        raise WorkbenchError(f"{path} has no column names: it starts with values. {NAME_THEM}")


def _names(cells: Cells, wanted: set[str]) -> tuple[str, ...]:
    """Without padding, the single quotes that some programs write, or NumPy's leading `#`."""
    names = [re.sub(r"^'(.+)'$", r"\1", cell.strip()) for cell in cells]
    if names and plain(names[0], any_case=True) not in wanted:
        bare = names[0].lstrip("# ")
        if plain(bare, any_case=True) in wanted or (bare and " " not in bare):
            names[0] = bare
    return tuple(names)


def _words(cells: Cells) -> int:
    return sum(cell.strip(" '#")[:1].isalpha() for cell in cells)


def _holds_values(cells: Cells) -> bool:
    return any(map(is_number, cells)) and not cells[0].lstrip().startswith("#")
