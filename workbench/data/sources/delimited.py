"""Text files, a block of lines at a time. Every line is a row, is counted, or is refused.

A block in which each line is one whole row goes to Arrow. Any other is taken line by line.
"""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path

import chardet
import numpy as np
import pyarrow as pa

from workbench import limits, parallel
from workbench.data.options import File
from workbench.data.source import how_to_skip
from workbench.data.sources.at_once import at_once
from workbench.data.sources.header import is_empty, is_number
from workbench.data.sources.layout import find_layout, is_comment
from workbench.data.sources.records import Record, long_cells
from workbench.data.sources.written import Account, Batch, Plain, Written
from workbench.data.text import BLANKS
from workbench.errors import WorkbenchError, counted

BLOCK_CHARACTERS = 1 << 22
# The rows under the header that the layout is worked out from.
_SAMPLE_LINES = 200
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")


class _Lines:
    """The lines of the blocks that follow, for a quoted cell that runs on into them."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks = blocks
        self._current = io.StringIO()

    def __iter__(self) -> Iterator[str]:
        for block in self._blocks:
            self._current = io.StringIO(block)
            yield from iter(self._current.readline, "")

    def rest(self) -> str:
        """What is left of the last block that was begun."""
        return self._current.read()


class Delimited(Written):
    """One text file: its header, and its rows in batches."""

    def __init__(self, path: Path, options: File, wanted: Sequence[str]) -> None:
        self.path = path
        self._encoding = options.encoding or _encoding(path)
        above = limits.ROWS_ABOVE_HEADER if options.header is None else options.header
        with self._open() as text, long_cells:
            lines = list(islice(io.StringIO(self._block(text)), above + _SAMPLE_LINES))
            self._layout = find_layout(lines, wanted, options, path)
        layout = self._layout
        form = f"{self._encoding} text, separated by {layout.dialect}"
        if layout.has_row_names:
            form += ", with row names first"
        decimal = "," if layout.dialect.separator == ";" else "."
        super().__init__(path, options, layout.names, layout.header_line, form, decimal)

    def batches(self, positions: Sequence[int], account: Account, plain: Plain) -> Iterator[Batch]:
        parse = partial(at_once, layout=self._layout, positions=positions, plain=plain)
        with self._open() as text:
            for _ in range(self._layout.top):
                text.readline()
            blocks = iter(partial(self._block, text), "")
            # The first block goes alone, since many a caller wants no more.
            parsed = chain(map(parse, islice(blocks, 1)), parallel.in_order(parse, blocks))
            left = ""
            while block := parse(left) if left else next(parsed, None):
                first = self._layout.top + account.lines + 1
                account.lines += block.lines
                if block.rows is None or self._lists_any(range(first, first + block.lines)):
                    following = _Lines(later.text for later in parsed)
                    yield self._line_by_line(block.text, following, first, positions, account)
                    left = following.rest()
                    continue
                left = ""
                if empty := block.lines - len(block.rows.lines):
                    account.skipped["empty line"] += empty
                yield block.rows._replace(lines=first + block.rows.lines)

    def _open(self) -> io.TextIOWrapper:
        # A byte that cannot be decoded matters only in a column that is used, and is refused there.
        return io.TextIOWrapper(pa.input_stream(self.path), self._encoding, errors="replace")

    def _block(self, text: io.TextIOWrapper) -> str:
        """Whole lines, each with its end."""
        block = text.read(BLOCK_CHARACTERS)
        rest = text.readline(limits.LINE_LENGTH)
        if len(rest) == limits.LINE_LENGTH:
            raise WorkbenchError(
                f"A line of {self.path} is over the limit of {limits.LINE_LENGTH:,} characters. "
                "Check that it is a table, with a row on each line."
            )
        block = block.removeprefix("\ufeff") + rest
        return block if block.endswith("\n") or not block else block + "\n"

    def _lists_any(self, lines: range) -> bool:
        listed = self.options.skip_lines
        return bool(listed) and any(line in listed for line in lines)

    def _line_by_line(
        self,
        block: str,
        text: Iterable[str],
        first: int,
        positions: Sequence[int],
        account: Account,
    ) -> Batch:
        """The block's records. The last may run on into the text that follows."""
        end = first + block.count("\n")
        lines = enumerate(chain(io.StringIO(block), text), start=first)
        rows = []
        after = first
        try:
            with long_cells:
                for record in self._layout.dialect.records(lines, self._stands_alone):
                    if reason := self._why_skipped(record, positions):
                        account.skipped[reason] += 1
                    else:
                        rows.append(self._checked(record, positions))
                    account.continued += len(record.text) - 1
                    if (after := record.line + len(record.text)) >= end:
                        break
        except csv.Error:
            raise self._runs_on(after) from None
        account.lines += after - end
        columns = [pa.array([row.cells[j] for row in rows], pa.string()) for j in positions]
        return Batch(columns, np.array([row.line for row in rows], int), lambda k: rows[k].text[0])

    def _stands_alone(self, number: int, line: str) -> bool:
        return number in self.options.skip_lines or is_comment(line, self._layout.comment)

    def _why_skipped(self, record: Record, positions: Sequence[int]) -> str:
        line = record.text[0]
        cells = record.cells
        comment = self._layout.comment
        if record.line in self.options.skip_lines:
            return "listed line"
        if len(record.text) == 1 and is_empty(cells):
            return "empty line"
        if not is_comment(line, comment):
            return ""
        # `#3,3,999` may be a row that was struck out, or one whose first cell is `#3`.
        rest = cells[0].strip().removeprefix(comment)
        struck_out = not rest.startswith(" ") and is_number(rest) and 0 in positions
        like_a_row = self._layout.fits(cells) and any(map(is_number, cells[1:]))
        spaced_off = rest.startswith(" ") or (not rest and self._layout.dialect.is_spaced)
        if like_a_row and not (struck_out or spaced_off) and self.options.comment is None:
            raise WorkbenchError(
                f"Line {record.line} of {self.path}, `{line.strip()[:80]}`, may be a comment or a "
                f'row. Set the `comment` option to "{comment}" to skip such lines, or to "" to '
                "fit them."
            )
        return "comment line"

    def _checked(self, record: Record, positions: Sequence[int]) -> Record:
        layout = self._layout
        if len(record.text) > 1 and self._hides_rows(record, positions):
            raise self._runs_on(record.line)
        if layout.fits(record.cells):
            return record
        if layout.dialect.separator == " " and layout.fits(
            filled := [c for c in record.cells if c]
        ):
            return record._replace(cells=filled)
        raise WorkbenchError(
            f"Line {record.line} of {self.path} has {counted(len(record.cells), 'cell')} where "
            f"the header has {len(layout.names)}, between {layout.dialect}: "
            f"`{record.text[0].strip()[:80]}`. Give it a cell for each column, with quotes around "
            f"any that holds the separator. {how_to_skip(record.line)}"
        )

    def _hides_rows(self, record: Record, positions: Sequence[int]) -> bool:
        """Whether a cell of several lines may be stray quotes around rows of their own."""
        layout, dialect = self._layout, self._layout.dialect
        if not dialect.is_well_quoted(record):
            return True
        if self.options.quote is not None or not layout.fits(record.cells):
            return False
        numeric = [j for j in positions if is_number(record.cells[j])]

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


def _encoding(path: Path) -> str:
    with pa.input_stream(path) as stream:
        top = stream.read(BLOCK_CHARACTERS)
    found = chardet.detect(
        top, max_bytes=BLOCK_CHARACTERS, include_encodings=_ENCODINGS, no_match_encoding=None
    )
    return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])
