"""Find the header among the top rows of a sheet or a text file."""

import re
from collections.abc import Sequence

from workbench.data.source import plain

# A title, notes and empty rows may fill this many rows above the header.
TOP_ROWS = 100


def column_name(cell: str) -> str:
    """A header cell without its padding, or the single quotes that some programs write."""
    return re.sub(r"^'(.+)'$", r"\1", cell.strip())


def best_header(
    rows: Sequence[Sequence[str]], wanted: Sequence[str], only: int | None = None
) -> tuple[tuple[int, int], int]:
    """How well the best row fits, and which it is: the first that names most wanted columns.

    Rows below it are all data, so no row is ever skipped by guesswork. Where no row names a wanted
    column, the wordiest is taken, so that the refusal can offer its names.
    """
    names = {plain(name, any_case=True) for name in wanted}

    def fit(row: Sequence[str]) -> tuple[int, int]:
        cells = [plain(column_name(cell), any_case=True) for cell in row]
        matches = len(names.intersection(cells))
        words = sum(cell[:1].isalpha() for cell in cells)
        return matches, (int(sum(map(bool, cells)) > 1) if matches else words)

    numbers = range(max(len(rows[:TOP_ROWS]), 1)) if only is None else [only]
    fits = [fit(rows[i]) if i < len(rows) else (0, 0) for i in numbers]
    return max(fits), numbers[fits.index(max(fits))]
