"""A path, with the options that settle what a file leaves ambiguous."""

import os
from dataclasses import KW_ONLY, dataclass

from workbench import limits
from workbench.errors import WorkbenchError


@dataclass(frozen=True)
class File:
    """A path or glob, with reading options. A plain path does where none is needed.

    Args:
        path: A CSV, TSV, Parquet or xlsx file, a glob, or a folder of Parquet files.
        separator: The character between cells.
        decimal: The decimal mark, `"."` or `","`.
        encoding: The text encoding, such as `"cp1250"`.
        header: The row of the column names, counting from 0.
        sheet: The name of a workbook's sheet.
        blanks: The texts that mean "missing" in a column of words, in place of `NA` and the like.
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    blanks: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.separator is not None and (
            len(self.separator) != 1 or self.separator not in ",;\t| :~"
        ):
            raise WorkbenchError("`separator` must be one of , ; | : ~ a tab or a space.")
        if self.decimal not in (None, ".", ","):
            raise WorkbenchError(f'`decimal` must be "." or ",", not {self.decimal!r}.')
        if self.header is not None:
            limits.whole("header", self.header, 0, 250)
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise WorkbenchError(f"`{self.encoding}` is no text encoding. Try `cp1252`.") from None
