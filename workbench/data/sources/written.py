"""A text file or a sheet: a table that people may have written, or changed by hand."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from workbench.arrays import Array
from workbench.data import text
from workbench.data.options import File
from workbench.data.source import Origin, RawColumns, find_column
from workbench.errors import listing

MARKS = {".": "decimal points", ",": "decimal commas"}


class Batch(NamedTuple):
    """Some rows: the wanted columns, each row's line, and a row's whole text."""

    columns: list[Any]
    lines: Array
    text_of: Callable[[int], str]


@dataclass
class Account:
    """The lines under a header, and those of them that start no row."""

    lines: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    continued: int = 0  # from a quoted cell above


@dataclass
class Plain:
    """The columns that a reader may parse as numbers, once the first rows have shown their mark."""

    positions: frozenset[int] = frozenset()
    decimal: str = "."


@dataclass
class Written(ABC):
    """Its numbers are read under one notation from top to bottom."""

    path: Path
    options: File
    columns: tuple[str, ...]
    header_line: int  # 0 if there is none
    layout: str  # such as "utf-8 text, separated by commas"
    separator: str = ""
    index: Sequence[str] = ()
    # From the last pass.
    account: Account = field(default_factory=Account)
    marks: frozenset[text.Mark] = frozenset()

    @abstractmethod
    def batches(self, positions: Sequence[int], account: Account, plain: Plain) -> Iterator[Batch]:
        """The columns at `positions`."""

    @property
    def form(self) -> str:
        marks = listing(sorted({MARKS[mark.sign] for mark in self.marks}))
        return f"{self.layout}, with {marks}" if marks else self.layout

    def count(self) -> int:
        return self.account.lines - self.account.skipped.total() - self.account.continued

    def chunks(self, names: Sequence[str], plain: Sequence[str] = ()) -> Iterator[RawColumns]:
        named = [name for name in self.columns if name]
        found = [find_column(name, named, str(self.path), any_case=True) for name in names]
        origin = None
        account = Account()
        positions = {name: self.columns.index(own) for name, own in zip(names, found, strict=True)}
        parsed = Plain()
        for batch in self.batches(list(positions.values()), account, parsed):
            if size := len(batch.lines):
                columns = dict(zip(positions, batch.columns, strict=True))
                if origin is None:
                    origin = self._origin(columns)
                    parsed.decimal, parsed.positions = _parsable(positions, plain, origin)
                origin = replace(origin, lines=batch.lines)
                yield RawColumns(
                    columns, size, origin, text_of=batch.text_of if self.options.totals else None
                )
                origin = replace(origin, start=origin.start + size)
        self.account = account

    def _origin(self, columns: dict[str, Any]) -> Origin:
        """What the first rows show holds for the whole file."""
        numeric = frozenset(name for name, cells in columns.items() if text.mostly_numbers(cells))
        usual = "," if self.separator == ";" else "."
        notation = text.Notation(self.options.decimal, usual, text.shown_marks(columns))
        marks = {name: notation.mark(name, numeric) for name in numeric}
        unsure = [name for name in numeric if not marks[name].certain]
        guessed = [name for name in unsure if text.has_mark(columns[name], usual)]
        # Where commas part the cells, a point seldom sets off thousands.
        in_doubt = [] if self.separator == "," else guessed
        doubted = frozenset(name for name in in_doubt if text.has_tens(columns[name]))
        self.marks = frozenset(m for name, m in marks.items() if m.certain or name in guessed)
        stated = self.options.blanks
        return Origin(
            str(self.path),
            blanks=text.BLANKS if stated is None else ("", *text.SHEET_ERRORS, *stated),
            notation=replace(notation, doubted=doubted),
            numeric=numeric,
            among=self.options.among(self.path),
        )


def _parsable(
    positions: dict[str, int], plain: Sequence[str], origin: Origin
) -> tuple[str, frozenset[int]]:
    """A decimal mark, and the plain columns that have it."""
    if not plain or not text.are_no_numbers(origin.blanks):
        return ".", frozenset()
    signs = {name: origin.notation.mark(name, plain).sign for name in plain}
    sign = signs[plain[0]]
    spelt = {j for name, j in positions.items() if signs.get(name) != sign}
    return sign, frozenset(positions.values()) - spelt
