"""Parse a block of a text file by Arrow, where each of its lines is one row or is empty."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from workbench.arrays import Array
from workbench.data.options import ALIGNED
from workbench.data.sources.header import is_empty
from workbench.data.sources.layout import Layout
from workbench.data.sources.records import Dialect
from workbench.data.sources.written import Batch, Plain
from workbench.data.text import BLANKS


class Parsed(NamedTuple):
    """A block of lines, and its rows if Arrow could take them. Their lines count from its top."""

    text: str
    lines: int
    rows: Batch | None


def at_once(block: str, layout: Layout, positions: Sequence[int], plain: Plain) -> Parsed:
    """The block by Arrow, unless some line may be anything but a row or empty."""
    dialect = layout.dialect
    data = block.encode()
    lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    if dialect.separator == ALIGNED or _has_odd_lines(block, dialect):
        return Parsed(block, lines, None)
    beyond = range(len(layout.names), layout.width)
    wanted = list(dict.fromkeys([*positions, *beyond])) or [0]
    quote = dialect.quote if dialect.quote in block else ""
    if quote:  # one that the last line leaves open swallows this row, and so shows in the count
        data += f"{dialect.separator * (layout.width - 1)}\n".encode()
    table = _table(data, layout, wanted, quote, plain) if plain.positions else None
    if table is None:
        table = _table(data, layout, wanted, quote, Plain())
    is_whole = table is not None and len(table) == (lines + 1 if quote else lines)
    if not is_whole or not all(_blank(table[str(j)]).all() for j in beyond):
        return Parsed(block, lines, None)
    table = table[:lines]
    kept = np.ones(lines, dtype=bool)
    texts = cache(lambda: block.split("\n"))
    for k in np.flatnonzero(_blank(table.column(0))):
        kept[k] = not is_empty(dialect.cells(texts()[k]))
    if not kept.all():
        table = table.filter(kept)
    table = table.combine_chunks()
    (places,) = np.nonzero(kept)
    columns = [table[str(j)] for j in positions]
    return Parsed(block, lines, Batch(columns, places, lambda k: texts()[places[k]]))


def _table(data: bytes, layout: Layout, wanted: list[int], quote: str, plain: Plain) -> Any:
    """None if a line has other cells than the header, or a `plain` cell is not plain."""
    types = {str(j): pa.float64() if j in plain.positions else pa.string() for j in wanted}
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(layout.width))),
                use_threads=False,
                block_size=len(data),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.dialect.separator,
                quote_char=quote or False,
                ignore_empty_lines=False,
                newlines_in_values=bool(quote),
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                check_utf8=False,
                null_values=list(BLANKS),
                decimal_point=plain.decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None


def _has_odd_lines(block: str, dialect: Dialect) -> bool:
    quote = dialect.quote
    comment = dialect.comment
    # Arrow takes a quote that follows a space as part of the cell.
    if quote and quote in block and not dialect.is_spaced and f" {quote}" in block:
        return True
    return bool(comment and comment in block and re.search(rf"(?m)^\s*{re.escape(comment)}", block))


def _blank(cells: Any) -> Array:
    if cells.type == pa.float64():
        return np.asarray(np.isnan(cells.to_numpy()))
    return np.asarray(pc.equal(pc.utf8_trim_whitespace(cells), "").to_numpy(zero_copy_only=False))
