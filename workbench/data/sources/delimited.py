"""Text files, a block of lines at a time.

A block in which each line is one whole row goes to Arrow. Any other is taken line by line.
"""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path

import chardet
import pyarrow as pa

from workbench import limits, parallel
from workbench.data.options import File
from workbench.data.sources.at_once import at_once
from workbench.data.sources.by_line import ByLine
from workbench.data.sources.layout import find_layout
from workbench.data.sources.written import Account, Batch, Plain, Written
from workbench.errors import WorkbenchError

BLOCK_CHARACTERS = 1 << 22
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")


class Delimited(Written):
    """One text file: its header, and its rows in batches."""

    def __init__(self, path: Path, options: File, wanted: Sequence[str]) -> None:
        self.path = path
        self._encoding = options.encoding or _encoding(path)
        with self._open() as text:
            layout = self._layout = find_layout(self._block(text), wanted, options, path)
        form = f"{self._encoding} text, separated by {layout.dialect}"
        if layout.has_row_names:
            form += ", with row names first"
        separator = layout.dialect.separator if layout.width > 1 else ""
        super().__init__(path, options, layout.names, layout.header_line, form, separator)

    def batches(self, positions: Sequence[int], account: Account, plain: Plain) -> Iterator[Batch]:
        parse = partial(at_once, layout=self._layout, positions=positions, plain=plain)
        by_line = ByLine(self.path, self.options, self._layout, positions)
        first = self._layout.top + 1  # the line that the next record starts on
        unfinished = ""
        with self._open() as text:
            for _ in range(self._layout.top):
                text.readline()
            blocks = iter(partial(self._block, text), "")
            # The first block goes alone, since many a caller wants no more.
            for block in chain(map(parse, islice(blocks, 1)), parallel.in_order(parse, blocks)):
                account.lines += block.lines
                if unfinished or block.rows is None or self._lists_any(first, block.lines):
                    # A quote that is still open swallows the empty line that is added here.
                    *records, last = by_line.records(unfinished, block.text + "\n", first)
                    yield by_line.batch(records, account)
                    unfinished = "".join(last.text[:-1])
                    first = last.line
                else:
                    account.skipped["empty line"] += block.lines - len(block.rows.lines)
                    yield block.rows._replace(lines=first + block.rows.lines)
                    first += block.lines
            yield by_line.batch(by_line.records(unfinished, "", first), account)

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

    def _lists_any(self, first: int, count: int) -> bool:
        listed = self.options.skip_lines
        return bool(listed) and any(line in listed for line in range(first, first + count))


def _encoding(path: Path) -> str:
    with pa.input_stream(path) as stream:
        top = stream.read(BLOCK_CHARACTERS)
    found = chardet.detect(
        top, max_bytes=BLOCK_CHARACTERS, include_encodings=_ENCODINGS, no_match_encoding=None
    )
    return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])
