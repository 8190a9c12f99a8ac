"""What a reader of text files or of workbooks hands over."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from workbench.arrays import Array


class Batch(NamedTuple):
    """Some rows: the wanted columns as text, each row's line, and a row's whole text."""

    columns: list[Any]
    lines: Array
    text_of: Callable[[int], str]


@dataclass
class Account:
    """The lines under a header, and those of them that start no row."""

    lines: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    # Lines that continue a quoted cell.
    continued: int = 0

    @property
    def rows(self) -> int:
        return self.lines - self.skipped.total() - self.continued


class Written(Protocol):
    """A table that people may have written or changed by hand."""

    columns: tuple[str, ...]
    usual_decimal: str
    # Such as "utf-8 text, separated by commas"; the header's line, or 0.
    form: str
    header_line: int

    def batches(self, positions: Sequence[int], account: Account) -> Iterator[Batch]: ...
