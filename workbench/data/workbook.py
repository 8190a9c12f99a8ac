"""One sheet of an xlsx workbook, with every cell as text, as a CSV file would give it."""

import fnmatch
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from workbench import limits
from workbench.data.header import best_header, column_name
from workbench.data.options import File
from workbench.data.text import notations
from workbench.errors import WorkbenchError, nearest, quoted


class Workbook:
    """The sheet that holds the wanted columns."""

    def __init__(self, path: Path, options: File, wanted: Sequence[str]) -> None:
        sheets = _read(path, options.sheet)
        found = {
            name: best_header([_texts(row) for row in islice(rows, 300)], wanted, options.header)
            for name, rows in sheets.items()
        }
        best = max(found, key=lambda name: found[name][0])
        (matches, _), top = found[best]
        rivals = [name for name in found if found[name][0][0] == matches]
        if matches and len(rivals) > 1:
            raise WorkbenchError(
                f"The sheets {quoted(rivals)} of {path} all have these columns. "
                "Choose one with the `sheet` option."
            )
        if top >= len(sheets[best]):
            raise WorkbenchError(f"{path} holds no table. It needs a header and rows of values.")
        self.columns = tuple(column_name(name) for name in _texts(sheets[best][top]))
        self._rows = [row for row in sheets[best][top + 1 :] if any(str(c).strip() for c in row)]
        self.notations = notations(self._rows[:300], len(self.columns), options.decimal, ".")

    def batches(self, positions: Sequence[int]) -> Iterator[list[Any]]:
        """The columns at `positions`, in one batch."""
        yield [
            pa.array(_texts([row[j] for row in self._rows], self.notations[j].mark), pa.string())
            for j in positions
        ]


def _read(path: Path, sheet: str | None) -> dict[str, list[list[Any]]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > limits.WORKBOOK_BYTES:
                raise WorkbenchError(
                    f"{path} unpacks to over the limit of {limits.WORKBOOK_BYTES // 10**6} MB. "
                    "Save it as CSV or Parquet, which are streamed."
                )
            for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
                _check_extent(archive.read(name), path)
        with CalamineWorkbook.from_path(path) as book:
            if sheet is not None and sheet not in book.sheet_names:
                hint = nearest(sheet, book.sheet_names)
                raise WorkbenchError(f"{path} has no sheet `{sheet}`. {hint}")
            names = book.sheet_names if sheet is None else [sheet]
            return {
                n: book.get_sheet_by_name(n, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for n in names
            }
    except (zipfile.BadZipFile, CalamineError) as error:
        raise WorkbenchError(f"{path} is no readable workbook ({error}). Save it again.") from None


def _check_extent(sheet: bytes, path: Path) -> None:
    """A sheet is read as a full rectangle, which one stray cell far away can make enormous."""
    # A cell that holds nothing but a format closes its own tag.
    columns = set(re.findall(rb'<c r="([A-Z]+)\d+"[^>/]*>', sheet))
    last = re.findall(rb'<c r="[A-Z]+(\d+)"[^>/]*>', sheet[max(sheet.rfind(b"</c>") - 40_000, 0) :])
    widths = (sum((c - 64) * 26**k for k, c in enumerate(name[::-1])) for name in columns)
    if last and max(widths) * int(last[-1]) > limits.WORKBOOK_CELLS:
        raise WorkbenchError(
            f"A sheet of {path} spans over the limit of {limits.WORKBOOK_CELLS:,} cells. "
            "Delete any stray cell far from the table, or save the table as CSV."
        )


def _texts(cells: Sequence[Any], decimal: str = ".") -> list[str]:
    return [
        repr(cell).removesuffix(".0").replace(".", decimal)
        if isinstance(cell, float)
        else str(cell)
        for cell in cells
    ]
