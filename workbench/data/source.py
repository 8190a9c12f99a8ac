"""What every kind of data offers: named columns, read a chunk of rows at a time."""

import math
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from workbench.arrays import Array
from workbench.data.text import Notation
from workbench.errors import WorkbenchError, listing, nearest

# Enough rows to hide the cost of Python, and few enough to bound the memory.
CHUNK_ROWS = 65_536

type Merge[T] = Callable[[T, T], T]


@dataclass(frozen=True)
class Origin:
    """Where some consecutive rows came from, and how their text was written."""

    name: str = ""
    start: int = 0
    # Each row's line in a file, counting from 1, or its label in a pandas index.
    lines: Array | None = None
    index: Any = None
    blanks: tuple[str, ...] = ("",)
    notation: Notation = field(default_factory=Notation)
    # The columns of a file that hold numbers, even where the model takes them for levels.
    numeric: frozenset[str] = frozenset()
    # The file again, if it is one of several.
    among: str = ""

    def where(self, rows: Array) -> str:
        """Name rows for a message: "rows 0 to 2 of data.csv (counting from 0; lines 2 to 4)"."""
        place = f" of {self.name}" if self.name else ""
        lines = "" if self.lines is None else f"; {_spanned('line', self.lines[rows - self.start])}"
        return f"{_spanned('row', rows)}{place} (counting from 0{lines})"

    def how_to_skip(self, row: int) -> str:
        """A sentence on leaving out a row that is no observation, where there is a way."""
        if self.lines is None:
            return ""
        return f" {how_to_skip(self.lines[row - self.start], self.among)}"


def how_to_skip(line: int, among: str) -> str:
    return (
        "If that line is no observation, leave it out with the `skip_lines` option: "
        f"{skipping([line], among)}."
    )


def skipping(lines: Iterable[int], among: str) -> str:
    """The option that leaves these lines out of one file, and of no other."""
    listed = sorted(map(int, lines))
    return f"`File(path, skip_lines={ {among: listed} if among else listed })`"


def _spanned(noun: str, numbers: Array) -> str:
    if len(numbers) > 2 and np.all(np.diff(numbers) == 1):
        return f"{noun}s {numbers[0]} to {numbers[-1]}"
    return f"{noun if len(numbers) == 1 else noun + 's'} {listing(numbers.tolist(), most=5)}"


@dataclass(frozen=True)
class RawColumns:
    """Consecutive rows as they came: float arrays, or Arrow arrays of any type."""

    columns: Mapping[str, Any]
    size: int
    origin: Origin
    # Columns that came as one matrix, so that a basis can use it without a copy.
    stacked: tuple[tuple[str, ...], Array] | None = None
    # The whole text of a row, where people wrote the table and may have added totals to it.
    text_of: Callable[[int], str] | None = None

    @property
    def start(self) -> int:
        return self.origin.start


class Reading(NamedTuple):
    """How files were read, in a sentence, and how many lines under their headers were no rows."""

    text: str = ""
    skipped: int = 0
    marks: str = ""  # the decimal marks that they showed


class Source(ABC):
    """Rows that can be read again and again."""

    columns: tuple[str, ...]
    in_memory = False
    # Whether reading it again costs more than keeping its columns on disk.
    is_parsed = False
    # Whether the rows have labels, or else numbers, that a result should carry.
    indexed = True
    # Whether chunks may be brought to this process to be kept.
    local = True
    # How many rows a transform may gather to learn from.
    gather_limit: float = math.inf

    @abstractmethod
    def chunks(self, names: Sequence[str], plain: Sequence[str] = ()) -> Iterator[RawColumns]:
        """The named columns, in the order of the rows. Text in a `plain` one may come parsed."""

    def first(self, names: Sequence[str]) -> RawColumns | None:
        """Some rows from the top, to see what the columns hold."""
        return next((raw for raw in self.chunks(names) if raw.size), None)

    def find(self, name: str) -> str:
        """The column that `name` refers to."""
        return find_column(name, self.columns)

    def has(self, name: str) -> bool:
        try:
            self.find(name)
        except WorkbenchError:
            return False
        return True

    @abstractmethod
    def count(self) -> int:
        """How many rows there are, found without the chunks. Ask after a pass."""

    def reading(self) -> Reading:
        """Ask after a pass."""
        return Reading()

    def reduce[T](
        self, names: Sequence[str], function: Callable[[RawColumns], T | None], merge: Merge[T]
    ) -> T | None:
        """Merge the function's result over all chunks."""
        return fold(map(function, self.chunks(names)), merge)


def fold[T](parts: Iterable[T | None], merge: Merge[T]) -> T | None:
    """Merge in order. None stands for no rows."""
    total = None
    for part in parts:
        if part is not None:
            total = part if total is None else merge(total, part)
    return total


def plain(name: str, any_case: bool = False) -> str:
    """A name without the differences that nobody can see."""
    text = " ".join(unicodedata.normalize("NFKC", name).split())
    return text.casefold() if any_case else text


def find_column(name: str, columns: Sequence[str], place: str = "", any_case: bool = False) -> str:
    """The one column called `name`, or a refusal that offers the nearest."""
    found = [name] * columns.count(name) or [
        column for column in columns if plain(column, any_case) == plain(name, any_case)
    ]
    if len(found) == 1:
        return found[0]
    where = f" in {place}" if place else ""
    if found:
        raise WorkbenchError(
            f"{len(found)} columns{where} are called `{name}`. Rename all but one."
        )
    raise WorkbenchError(f"There is no column `{name}`{where}. {nearest(name, columns)}")
