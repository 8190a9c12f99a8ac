"""A path, with the options that settle what a file leaves ambiguous."""

import glob
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any

from workbench import limits
from workbench.errors import WorkbenchError, nearest

# The separator that stands for any run of spaces and tabs.
ALIGNED = "aligned"


@dataclass(frozen=True)
class File:
    """A path or glob, with reading options. A plain path does where none is needed.

    Args:
        path: A text, Parquet or Feather file, a workbook, a glob, or a folder of Parquet files.
        separator: The character between cells, or `"aligned"` for any run of spaces and tabs.
        decimal: The decimal mark, `"."` or `","`.
        encoding: The text encoding, such as `"cp1250"`.
        header: The row of the column names, counting from 0.
        names: The names of all the columns, for a file without a header or in place of `header`.
        sheet: The name of a workbook's sheet.
        blanks: The texts that mean "missing", in place of `NA` and the like.
        skip_lines: Lines that hold no observation, counting from 1 as editors do. A list holds
            for every file of a glob, and a dict gives a list for each by its name.
        comment: The text that starts a comment line, or `""` where there are none.
        quote: The character around cells that hold the separator, or `""` where there is none.
        totals: False fits a row that looks like the sums, means or counts of the others.
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    names: Sequence[str] | None = None
    sheet: str | None = None
    blanks: Sequence[str] | None = None
    skip_lines: Collection[int] | Mapping[str, Collection[int]] = ()
    comment: str | None = None
    quote: str | None = None
    totals: bool = True

    def __post_init__(self) -> None:
        choices = {
            "separator": (*",;\t| :~", ALIGNED),
            "decimal": (".", ","),
            "comment": ("", "#", "%", "!", ";", "*", "//"),
            "quote": ("", '"', "'"),
        }
        for name, allowed in choices.items():
            if getattr(self, name) is not None:
                limits.one_of(name, getattr(self, name), allowed)
        if self.header is not None:
            limits.whole("header", self.header, 0, limits.STATED_HEADER)
        for name in ("sheet", "encoding"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, str(given))
        for name in ("names", "blanks"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, tuple(map(str, _several(given))))
        if not isinstance(self.skip_lines, range | Mapping):
            lines = (limits.whole("skip_lines", line, 1) for line in _several(self.skip_lines))
            object.__setattr__(self, "skip_lines", frozenset(lines))
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise WorkbenchError(f"`{self.encoding}` is no text encoding. Try `cp1252`.") from None

    def for_each(self, paths: Sequence[Path]) -> dict[Path, "File"]:
        """The options of each of the files that were found."""
        if not isinstance(self.skip_lines, Mapping):
            return dict.fromkeys(paths, self)
        listed: dict[Path, list[Any]] = {path: [] for path in paths}
        for name, lines in self.skip_lines.items():
            if not (named := [path for path in paths if path.match(glob.escape(str(name)))]):
                hint = nearest(str(name), map(str, paths))
                raise WorkbenchError(f"`skip_lines` names `{name}`, which is not read. {hint}")
            for path in named:
                listed[path] += _several(lines)
        return {path: replace(self, skip_lines=lines) for path, lines in listed.items()}

    def among(self, path: Path) -> str:
        """The name of a file that was found, unless it is the very one that was asked for."""
        return "" if Path(self.path).expanduser() == path else str(path)


def _several(given: object) -> Iterable[object]:
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
