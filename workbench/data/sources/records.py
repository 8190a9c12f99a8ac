"""Cut the lines of a text file into cells, and keep each record's line."""

import csv
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from workbench import runtime
from workbench.data.options import ALIGNED
from workbench.data.text import SHEET_ERRORS

_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces", ALIGNED: "runs of spaces"}
# The most that `csv` takes on every platform. The reader has lower limits of its own.
_ANY_LENGTH = 2**31 - 1


class Record(NamedTuple):
    """The cells of one line, or of several where a quoted cell runs on."""

    line: int
    cells: list[str]
    text: list[str]

    def __str__(self) -> str:
        return f"`{self.text[0].strip()[:80]}`"


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str
    comment: str
    # Where the columns of a lined-up table part, so that a cell may hold spaces or be empty.
    cuts: tuple[int, ...] = ()

    @property
    def is_spaced(self) -> bool:
        return self.separator in (" ", ALIGNED)

    def is_comment(self, line: str) -> bool:
        text = line.lstrip()
        is_marked = bool(self.comment) and text.startswith(self.comment)
        return is_marked and not text.startswith(SHEET_ERRORS)

    def records(
        self, lines: Iterator[tuple[int, str]], listed: Container[object]
    ) -> Iterator[Record]:
        """A comment, or a line that is `listed` to be skipped, never runs on into the next."""
        for number, line in lines:
            taken = [line]
            if self.quote and self.quote in line and not self._lines_up(line):
                following = iter(()) if number in listed or self.is_comment(line) else lines
                cells = self._unquoted(_taking(following, taken))
            else:
                cells = self.split(line)
            yield Record(number, cells, taken)

    def cells(self, line: str) -> list[str]:
        """The cells of a line that stands alone."""
        return next(self.records(iter([(0, line)]), ())).cells

    def split(self, line: str) -> list[str]:
        """The cells of a line, with no regard to quotes."""
        line = line.removesuffix("\n")
        if self._lines_up(line):
            return [line[a:b].strip(f" {self.quote}") for a, b in pairwise((0, *self.cuts, None))]
        if self.separator == ALIGNED:
            return [cell for cell in line.replace("\t", " ").split(" ") if cell]
        return line.split(self.separator)

    def is_well_quoted(self, record: Record) -> bool:
        """Whether each quote closes, and at the end of its cell."""
        try:
            self._unquoted(iter(record.text), strict=True)
        except csv.Error:
            return False
        return True

    def _lines_up(self, line: str) -> bool:
        return bool(self.cuts) and not "".join(line[cut : cut + 1] for cut in self.cuts).strip()

    def _unquoted(self, lines: Iterator[str], strict: bool = False) -> list[str]:
        """The cells of the first record."""
        if self.separator == ALIGNED:
            lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
        reader = csv.reader(
            lines,
            delimiter=" " if self.is_spaced else self.separator,
            quotechar=self.quote,
            skipinitialspace=self.separator != " ",
            escapechar="\\" if self.is_spaced else None,  # as R's `write.table` has it
            strict=strict,
        )
        with _LONG_CELLS:
            return next(reader)

    def __str__(self) -> str:
        return _NAMES.get(self.separator, f"`{self.separator}`")


def _taking(lines: Iterator[tuple[int, str]], taken: list[str]) -> Iterator[str]:
    """The line that was taken, and then as many more as the reader asks for."""
    yield taken[0]
    for _, line in lines:
        taken.append(line)
        yield line


@contextmanager
def _long_cells() -> Iterator[None]:
    usual = csv.field_size_limit()
    csv.field_size_limit(max(usual, _ANY_LENGTH))
    try:
        yield
    finally:
        csv.field_size_limit(usual)


_LONG_CELLS = runtime.Shared(_long_cells)
