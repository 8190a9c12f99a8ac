"""What every kind of data offers: named columns, read a chunk of rows at a time."""

import math
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from workbench.arrays import Array
from workbench.errors import WorkbenchError, listing, nearest

# Enough rows to hide the cost of Python, and few enough to bound the memory.
CHUNK_ROWS = 65_536

type Merge[T] = Callable[[T, T], T]


class Notation(NamedTuple):
    """The decimal mark of numbers in text. Unless it is certain, the cells may overrule it."""

    mark: str = "."
    certain: bool = False


@dataclass(frozen=True)
class Origin:
    """Where rows came from, and how their text was written."""

    name: str = ""
    blanks: tuple[str, ...] = ("",)
    notations: Mapping[str, Notation] = field(default_factory=dict)

    def where(self, rows: Array) -> str:
        """Name rows for a message: "rows 0 to 2 of data.csv"."""
        if len(rows) > 2 and np.all(np.diff(rows) == 1):
            text = f"rows {rows[0]} to {rows[-1]}"
        else:
            text = f"row{'s' * (len(rows) > 1)} {listing(rows.tolist(), most=5)}"
        return f"{text}{f' of {self.name}' if self.name else ''} (counting from 0)"


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows as they came: float arrays, or Arrow arrays of any type."""

    columns: Mapping[str, Any]
    start: int
    size: int
    origin: Origin
    # Columns that came as one matrix, so that a basis can use it without a copy.
    stacked: tuple[tuple[str, ...], Array] | None = None


class Source(ABC):
    """Rows that can be read again and again."""

    columns: tuple[str, ...]
    in_memory = False
    # Whether chunks may be brought to this process to be kept.
    local = True
    # How many rows a transform may gather to learn from.
    gather_limit: float = math.inf

    @abstractmethod
    def chunks(self, names: Sequence[str]) -> Iterator[Chunk]:
        """The named columns, in the order of the rows."""

    def first(self, names: Sequence[str]) -> Chunk | None:
        """Some rows from the top, to see what the columns hold."""
        return next((chunk for chunk in self.chunks(names) if chunk.size), None)

    def find(self, name: str) -> str:
        """The column that `name` refers to."""
        return find_column(name, self.columns)

    def has(self, name: str) -> bool:
        try:
            self.find(name)
        except WorkbenchError:
            return False
        return True

    def index(self) -> Any:
        """The rows' pandas index, if they have one."""
        return None

    def reduce[T](
        self, names: Sequence[str], function: Callable[[Chunk], T | None], merge: Merge[T]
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
