"""One sheet of a workbook, with every cell as text, as a CSV file would give it."""

import fnmatch
import io
import re
import struct
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from workbench import limits
from workbench.data.options import File
from workbench.data.sources.header import check_header, find_header
from workbench.data.sources.written import Account, Batch, Plain, Written
from workbench.data.text import RAISED_POINT, SHEET_ERRORS
from workbench.errors import WorkbenchError, nearest, quoted

type Sheet = list[list[Any]]


class Workbook(Written):
    """The sheet that holds the wanted columns."""

    def __init__(self, path: Path, options: File, wanted: Sequence[str]) -> None:
        sheets = _read(path, options.sheet)
        above = limits.ROWS_ABOVE_HEADER if options.header is None else options.header
        tops = {
            name: [list(map(_text, row)) for row in rows[: above + 2]]
            for name, rows in sheets.items()
        }
        found = {name: find_header(top, wanted, options) for name, top in tops.items()}
        best = max(
            found, key=lambda name: (found[name].matches, len(found[name].names), len(sheets[name]))
        )
        header = found[best]
        rivals = [name for name in found if found[name].matches == header.matches and sheets[name]]
        if header.matches and len(rivals) > 1:
            raise WorkbenchError(
                f"The sheets {quoted(rivals)} of {path} all have these columns. "
                "Choose one with the `sheet` option."
            )
        check_header(header, tops[best], options, path)
        self._rows = sheets[best][header.row + 1 :]
        names = header.names if options.names is None else _placed(header.names, self._rows, path)
        super().__init__(path, options, names, header.row + 1, f"the sheet `{best}`")

    def batches(self, positions: Sequence[int], account: Account, plain: Plain) -> Iterator[Batch]:
        """The columns at `positions`, in one batch."""
        account.lines = len(self._rows)
        rows = {}
        for line, row in enumerate(self._rows, start=self.header_line + 1):
            if line in self.options.skip_lines:
                account.skipped["listed line"] += 1
            elif any(str(cell).strip() for cell in row):
                rows[line] = row
            else:
                account.skipped["empty line"] += 1
        lines = np.array(list(rows), dtype=int)
        columns = [
            pa.array([_text(row[j], RAISED_POINT) for row in rows.values()], pa.string())
            for j in positions
        ]
        yield Batch(columns, lines, lambda k: " ".join(map(_text, rows[lines[k]])))


def _placed(names: tuple[str, ...], rows: Sheet, path: Path) -> tuple[str, ...]:
    """The given names, over the columns that hold anything."""
    filled = [any(cell != "" for cell in column) for column in zip(*rows, strict=True)]
    if sum(filled) != len(names):
        raise WorkbenchError(
            f"{path} has {sum(filled)} columns of values, but `names` has {len(names)}. Name each."
        )
    remaining = iter(names)
    return tuple(next(remaining) if is_filled else "" for is_filled in filled)


def _read(path: Path, sheet: str | None) -> dict[str, Sheet]:
    try:
        if zipfile.is_zipfile(path):
            _check_size(path)
        with CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes())) as book:
            # A chart may have a sheet to itself, which holds no cells.
            names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            if not names:
                raise WorkbenchError(f"{path} holds only charts. Give the file that has the table.")
            if sheet is not None and sheet not in names:
                raise WorkbenchError(
                    f"{path} has no sheet called `{sheet}`. {nearest(sheet, names)}"
                )
            return {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False, preserve_errors=True
                )
                for name in (names if sheet is None else [sheet])
            }
    except (zipfile.BadZipFile, CalamineError) as error:
        raise WorkbenchError(
            f"{path} is no readable workbook ({error}). Save it again, without any password."
        ) from None


def _check_size(path: Path) -> None:
    """A sheet is read as a full rectangle, which one stray cell far away can make enormous."""
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise WorkbenchError(
                f"{path} unpacks to over the limit of {limits.WORKBOOK_BYTES // 10**6} MB. "
                "Save it as CSV or Parquet, which are streamed."
            )
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.???"):
            spanned = _cells_of_binary if name.endswith(".bin") else _cells_of_xml
            if spanned(archive.read(name)) > limits.WORKBOOK_CELLS:
                raise WorkbenchError(
                    f"A sheet of {path} spans over the limit of {limits.WORKBOOK_CELLS:,} cells. "
                    "Delete any stray cell far from the table, or save the table as CSV."
                )


def _cells_of_xml(sheet: bytes) -> int:
    # A cell that holds nothing but a format closes its own tag.
    columns = set(re.findall(rb'<c r="([A-Z]+)\d+"[^>/]*>', sheet))
    last = re.findall(rb'<c r="[A-Z]+(\d+)"[^>/]*>', sheet[max(sheet.rfind(b"</c>") - 40_000, 0) :])
    widths = (sum((c - 64) * 26**k for k, c in enumerate(name[::-1])) for name in columns)
    return max(widths) * int(last[-1]) if last else 0


def _cells_of_binary(sheet: bytes) -> int:
    """An xlsb sheet gives its first and last row and column in a record near its top."""
    record = re.search(rb"(?s)\x94\x01\x10(.{16})", sheet[:1000])
    _, last_row, _, last_column = struct.unpack("<4I", record[1]) if record else (0, 0, 0, 0)
    return int((last_row + 1) * (last_column + 1))


def _text(cell: Any, point: str = ".") -> str:
    """A true number says nothing of the sheet's decimal mark, so it may get a neutral one."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", point)
    if isinstance(cell, CellError):
        return cell.value if cell.value in SHEET_ERRORS else SHEET_ERRORS[0]
    return str(cell)
