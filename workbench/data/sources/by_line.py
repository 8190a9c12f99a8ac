"""Take a block of a text file record by record: each is a row, is counted, or is refused."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from workbench import limits
from workbench.data.options import File
from workbench.data.source import how_to_skip
from workbench.data.sources.header import is_empty, is_number
from workbench.data.sources.layout import Layout
from workbench.data.sources.records import Record
from workbench.data.sources.written import Account, Batch
from workbench.data.text import BLANKS
from workbench.errors import WorkbenchError, counted


@dataclass(frozen=True)
class ByLine:
    """The slow way to the columns at `positions`, which takes any block."""

    path: Path
    options: File
    layout: Layout
    positions: Sequence[int]

    def records(self, unfinished: str, text: str, first: int) -> list[Record]:
        """Those of a record that began on line `first`, and of the lines that follow."""
        if len(unfinished) > limits.LINE_LENGTH:
            raise self._runs_on(first)
        lines = enumerate(io.StringIO(unfinished + text), start=first)
        return list(self.layout.dialect.records(lines, self.options.skip_lines))

    def batch(self, records: list[Record], account: Account) -> Batch:
        rows = []
        for record in records:
            account.continued += len(record.text) - 1
            if reason := self._why_skipped(record):
                self._check_same_order(record)
                account.skipped[reason] += 1
            else:
                rows.append(self._checked(record))
        columns = [pa.array([row.cells[j] for row in rows], pa.string()) for j in self.positions]
        return Batch(columns, np.array([row.line for row in rows], int), lambda k: rows[k].text[0])

    def _why_skipped(self, record: Record) -> str:
        line = record.text[0]
        cells = record.cells
        dialect = self.layout.dialect
        if record.line in self.options.skip_lines:
            return "listed line"
        if len(record.text) == 1 and is_empty(cells):
            return "empty line"
        if not dialect.is_comment(line):
            return ""
        # `#3,3,999` may be a row that was struck out, or one whose first cell is `#3`.
        rest = cells[0].strip().removeprefix(dialect.comment)
        struck_out = not rest.startswith(" ") and is_number(rest) and 0 in self.positions
        like_a_row = self.layout.fits(cells) and any(map(is_number, cells[1:]))
        spaced_off = rest.startswith(" ") or (not rest and dialect.is_spaced)
        if like_a_row and not (struck_out or spaced_off) and self.options.comment is None:
            raise WorkbenchError(
                f"Line {record.line} of {self.path}, {record}, may be a comment or a row. Set the "
                f'`comment` option to "{dialect.comment}" to skip such lines, or to "" to fit them.'
            )
        return "comment line"

    def _check_same_order(self, skipped: Record) -> None:
        """Files that were joined repeat their header, and may differ in it."""
        names = [name for name in self.layout.names if name]
        words = list(filter(None, (cell.strip(" #'") for cell in skipped.cells)))
        if self.options.names is None and words != names and sorted(words) == sorted(names):
            raise WorkbenchError(
                f"Line {skipped.line} of {self.path}, {skipped}, names the columns in another "
                "order than the header. Save the rows below it as a file of their own."
            )

    def _checked(self, record: Record) -> Record:
        layout = self.layout
        if len(record.text) > 1 and self._hides_rows(record):
            raise self._runs_on(record.line)
        if layout.fits(record.cells):
            return record
        filled = [cell for cell in record.cells if cell]
        if layout.dialect.separator == " " and layout.fits(filled):
            return record._replace(cells=filled)
        raise WorkbenchError(
            f"Line {record.line} of {self.path} has {counted(len(record.cells), 'cell')} where "
            f"the header has {len(layout.names)}, between {layout.dialect}: {record}. Give it a "
            "cell for each column, with quotes around any that holds the separator. "
            + how_to_skip(record.line, self.options.among(self.path))
        )

    def _hides_rows(self, record: Record) -> bool:
        """Whether a cell of several lines may be stray quotes around rows of their own."""
        dialect = self.layout.dialect
        if not dialect.is_well_quoted(record):
            return True
        if self.options.quote is not None or not self.layout.fits(record.cells):
            return False
        numeric = [j for j in self.positions if is_number(record.cells[j])]

        def is_a_row(cells: list[str]) -> bool:
            if len(cells) < len(record.cells):
                return False
            has_ditto = dialect.quote in map(str.strip, cells)
            return has_ditto or all(
                is_number(cells[j].strip(dialect.quote)) or cells[j].strip() in BLANKS
                for j in numeric
            )

        return sum(is_a_row(dialect.split(line)) for line in record.text) > 1

    def _runs_on(self, line: int) -> WorkbenchError:
        return WorkbenchError(
            f"A quoted cell on line {line} of {self.path} runs over what may be rows of their "
            'own. Close or remove its quote. Or set the `quote` option: to "" if quotes are plain '
            "text, as ditto marks are, or to '\"' if the cell is meant."
        )
