"""CSV and TSV files, streamed by Arrow's reader with every cell kept as text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from workbench.data.header import best_header, column_name
from workbench.data.options import File
from workbench.data.text import notations
from workbench.errors import WorkbenchError

_SEPARATORS = ",;\t| "
_HEAD_BYTES = 1 << 18
_HEAD_ROWS = 300
_BLOCK_BYTES = 1 << 22


class Delimited:
    """One text file: its header, its notation, and its rows in batches."""

    def __init__(self, path: Path, options: File, wanted: Sequence[str]) -> None:
        self._path = path
        with pa.input_stream(path) as stream:
            head = stream.read(_HEAD_BYTES)
        if len(head) == _HEAD_BYTES:  # do not end inside a character
            head = head.rstrip(bytes(range(128, 256)))
        guess = charset_normalizer.from_bytes(
            head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
        )
        self._encoding = options.encoding or min(
            (match.encoding for match in guess), key=lambda name: name != "utf_8", default="utf_8"
        )
        text = head.decode(self._encoding, errors="replace").removeprefix("\ufeff")

        separators = options.separator or _SEPARATORS
        grids = {separator: _grid(text, separator) for separator in separators}
        found = {s: best_header(rows, wanted, options.header) for s, (rows, _) in grids.items()}
        # Spaces also split titles and names, so they separate only where they find more columns.
        self._separator = max(found, key=lambda s: (found[s][0][0], s != " ", found[s][0][1]))
        (rows, lines), top = grids[self._separator], found[self._separator][1]
        if top >= len(rows):
            raise WorkbenchError(f"{path} holds no table. It needs a header and rows of values.")
        header, body = rows[top], [row for row in rows[top + 1 :] if "".join(row).strip()]
        self._skipped = lines[top]
        width = Counter(map(len, body)).most_common(1)[0][0] if body else len(header)
        # A separator at the end of the header alone, or of the rows alone, does no harm.
        if any("".join(row[min(width, len(header)) :]).strip() for row in [header, *body]):
            width = len(header)
        self.columns = tuple(column_name(name) for name in [*header, *[""] * width][:width])
        usual = "," if self._separator == ";" else "."
        self.notations = notations(body, width, options.decimal, usual)

    def batches(self, positions: Sequence[int]) -> Iterator[list[Any]]:
        """The columns at `positions`, without the rows that are empty in every column."""
        keys = [str(j) for j in range(len(self.columns))]
        ragged: list[Any] = []

        def on_ragged(row: Any) -> str:
            if not row.text.strip(f' \t"{self._separator}'):
                return "skip"
            ragged.append(row)
            return "error"

        try:
            for batch in pyarrow.csv.open_csv(
                self._path,
                pyarrow.csv.ReadOptions(
                    column_names=keys,
                    skip_rows=self._skipped,
                    encoding=self._encoding.replace("_", "-"),
                    block_size=_BLOCK_BYTES,
                    use_threads=False,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._separator,
                    newlines_in_values=True,
                    invalid_row_handler=on_ragged,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
            ):
                self._check_quotes(batch)
                filled = _without_empty_rows(batch)
                yield [_unquoted(filled.column(j)) for j in positions]
        except (pa.ArrowInvalid, UnicodeError) as error:
            if ragged:
                raise WorkbenchError(
                    f"A row of {self._path} has {ragged[0].actual_columns} cells where the header "
                    f"has {len(keys)}: `{ragged[0].text[:80]}`. Mend or remove that row, or put "
                    f"quotes around cells that hold `{self._separator}`."
                ) from None
            if not re.search("Empty CSV|Could not skip initial", str(error)):  # only a header
                raise WorkbenchError(
                    f"{self._path} cannot be read as {self._encoding} text: {error}. "
                    "Save it as UTF-8, or set the `encoding` option."
                ) from None

    def _check_quotes(self, batch: Any) -> None:
        """An unclosed quote swallows the rows after it, which must not go unnoticed."""
        cell, separator = rf"[^\r\n{self._separator}]*", f"[{self._separator}]"
        whole_row = rf"\n({cell}{separator}){{{min(batch.num_columns - 1, 999)}}}"
        for cells in batch.columns:
            if len(cells) and b"\n" in cells.buffers()[2].to_pybytes():
                suspect = pc.and_(
                    pc.match_substring_regex(cells, whole_row),
                    pc.match_substring_regex(
                        cells, rf"(\n|{separator}) ?-?[\d.]+(\r|\n|{separator})"
                    ),
                )
                if swallowed := cells.filter(suspect).to_pylist():
                    raise WorkbenchError(
                        f"A quoted cell of {self._path} runs over what look like whole rows: "
                        f"`{swallowed[0].splitlines()[0][:60]}`. Close or remove its quote."
                    )


def _grid(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The top rows, and the number of lines up to the end of each."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows, lines = [], []
    try:
        for row in islice(reader, _HEAD_ROWS):
            rows.append(row)
            lines.append(reader.line_num)
    except csv.Error:
        pass  # Arrow reads every row, and says what is wrong with this one
    return rows, lines


def _without_empty_rows(batch: Any) -> Any:
    empty = None
    for cells in batch.columns:
        blank = pc.equal(pc.utf8_trim_whitespace(cells), "")
        empty = blank if empty is None else pc.and_(empty, blank)
        if not pc.any(empty).as_py():
            return batch
    return batch.filter(pc.invert(empty))


def _unquoted(cells: Any) -> Any:
    """Arrow takes a quote that follows a space as part of the cell."""
    if len(cells) and b'"' in cells.buffers()[2].to_pybytes():
        return pc.replace_substring_regex(cells, r'^\s+"(.*)"\s*$', r"\1")
    return cells
