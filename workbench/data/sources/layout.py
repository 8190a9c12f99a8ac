"""Work out from the top of a text file where its table starts, and how its rows are cut."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from workbench import limits
from workbench.data.options import ALIGNED, File
from workbench.data.sources.aligned import column_cuts
from workbench.data.sources.header import (
    NAME_THEM,
    Header,
    check_header,
    find_header,
    is_empty,
    is_number,
)
from workbench.data.sources.records import Dialect, Record
from workbench.errors import WorkbenchError

# The rows under the header that the layout is worked out from.
_SAMPLE_LINES = 200
_SEPARATORS = (",", ";", "\t", "|", ALIGNED, " ")
# Between two names, these make a line a sentence.
_JOINING = {
    *("vs", "vs.", "versus", "against", "and", "of", "on", "is", "are", "the", "for", "with", "by"),
    *("=", "~", ":", "-", "->"),
}


@dataclass(frozen=True)
class Layout:
    """`names` has one entry a cell; a column without a name has an empty one."""

    dialect: Dialect
    names: tuple[str, ...]
    # The header's line (0 if there is none), and the last line above the table.
    header_line: int
    top: int
    # The most cells that a row may have. Those beyond `names` are empty.
    width: int
    has_row_names: bool = False

    def fits(self, cells: Sequence[str]) -> bool:
        """Whether a row has a cell for every name, and nothing beyond the header."""
        if len(cells) == len(self.names):
            return True
        if len(cells) < len(self.names):
            return not any(self.names[len(cells) :])
        return len(cells) <= self.width and is_empty(cells[len(self.names) :])


@dataclass(frozen=True)
class _Attempt:
    """The top of the file under one dialect."""

    records: list[Record]
    header: Header
    body: list[Record]
    layout: Layout

    def rank(self) -> tuple[int, float, bool]:
        """The better, the more columns it finds and the more rows fit. Spaces also split names."""
        fitting = sum(self.layout.fits(row.cells) for row in self.body)
        one_over = sum(len(row.cells) == len(self.layout.names) + 1 for row in self.body)
        share = max(fitting, 0.9 * one_over) / max(len(self.body), 1)
        is_table = len(self.layout.names) > 1 or (
            self.layout.width == 1 and self.header.matches > 0
        )
        separator = self.layout.dialect.separator
        unpadded = separator != " " or all(all(row.cells[:-1]) for row in self.body[:1])
        return self.header.matches, share * is_table, unpadded and separator != ALIGNED


def find_layout(top: str, wanted: Sequence[str], options: File, path: Path) -> Layout:
    """The separator under which the model's columns are found, and the rows agree with them."""
    above = limits.ROWS_ABOVE_HEADER if options.header is None else options.header
    *sample, further = top.split("\n", above + _SAMPLE_LINES)
    lines = [f"{line}\n" for line in sample]
    quote = '"' if options.quote is None else options.quote
    comment = "#" if options.comment is None else options.comment
    separators = [options.separator] if options.separator else _worth_trying(lines)
    attempts = (_attempt(lines, Dialect(s, quote, comment), wanted, options) for s in separators)
    best = max(attempts, key=_Attempt.rank)
    check_header(best.header, [record.cells for record in best.records], options, path)
    if options.names is not None or not best.header.matches:
        return best.layout
    header = best.records[best.header.row]
    dialect = best.layout.dialect
    is_padded = dialect.is_spaced and not dialect.is_comment(header.text[0])
    rows = [row.text[0] for row in best.body]
    if is_padded and (cuts := column_cuts(header.text[0], rows)):
        cuts = column_cuts(header.text[0], rows + further.splitlines()) or cuts  # some are wider
        best = _attempt(lines, Dialect(ALIGNED, quote, comment, cuts), wanted, options)
    if dialect.is_spaced and options.header is None and _is_prose(best):
        raise WorkbenchError(
            f"Line {header.line} of {path}, {header}, mentions the model's columns, but may be a "
            f"comment. {NAME_THEM} If it is the header, set `header={best.header.row}`."
        )
    return _with_row_names(best, path)


def _worth_trying(lines: list[str]) -> list[str]:
    """Those that do not occur all leave one column, so the first of them will do."""
    text = "".join(lines)
    absent = [each for each in _SEPARATORS if each != ALIGNED and each not in text]
    return [each for each in _SEPARATORS if each not in absent[1:]]


def _attempt(lines: list[str], dialect: Dialect, wanted: Sequence[str], options: File) -> _Attempt:
    records = list(dialect.records(enumerate(lines, start=1), options.skip_lines))
    records = [r._replace(cells=[]) if r.line in options.skip_lines else r for r in records]
    header = find_header([record.cells for record in records], wanted, options)
    below = [record for record in records[header.row + 1 :] if not is_empty(record.cells)]
    body = [record for record in below if not dialect.is_comment(record.text[0])]
    if not body and options.comment is None:  # every row starts with `#`, as colours do
        body = below
        dialect = replace(dialect, comment="")
    names = header.names
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0] if body else len(names)
    if dialect.is_spaced and names[:1] == (dialect.comment,):
        names = names[1:]
    own = records[header.row] if 0 <= header.row < len(records) else Record(0, [], [""])
    top = own.line + len(own.text) - 1
    layout = Layout(dialect, names, own.line, top, max(width, len(names)))
    return _Attempt(records, header, body, layout)


def _are_counted(cells: list[str]) -> bool:
    """Whether they are the numbers of their rows."""
    return cells in ([str(start + k) for k in range(len(cells))] for start in (0, 1))


def _is_prose(attempt: _Attempt) -> bool:
    layout = attempt.layout
    header = attempt.records[attempt.header.row]
    names = [name for name in layout.names if name]
    if layout.dialect.quote and layout.dialect.quote in header.text[0]:
        return False
    if any(name.lower() in _JOINING or name[0] in "([" for name in names[1:-1]):
        return True
    if not layout.dialect.is_comment(header.text[0]) or not attempt.body:
        return False
    # A commented header stands right above its rows, and has a name for each cell.
    between = [r for r in attempt.records if header.line < r.line < attempt.body[0].line]
    return (
        any(character.isalnum() for record in between for character in record.text[0])
        or not any(layout.fits(row.cells) for row in attempt.body)
        or any(re.search(r"^\d\d?$|^[(\[]|[:,;.]$", name) for name in names)
    )


def _with_row_names(attempt: _Attempt, path: Path) -> Layout:
    """R and pandas leave the column of row names out of the header."""
    layout = attempt.layout
    rows = [row for row in attempt.body if len(row.cells) == len(layout.names) + 1]
    if not layout.names[-1] or layout.width != len(layout.names) + 1:
        return layout
    separator = layout.dialect.separator
    quote = layout.dialect.quote or "\n"
    firsts = [row.cells[0].strip() for row in rows]
    are_quoted = all(row.text[0].startswith(quote) for row in rows)
    are_words = not any(map(is_number, firsts))
    # Between commas, `1,2,5` under `x,y` is sooner a decimal comma.
    # Under `# x y`, the `#` may head the rows' numbers, or only mark the header.
    is_commented = layout.dialect.is_comment(attempt.records[attempt.header.row].text[0])
    are_counted = separator not in ",;" and not is_commented and _are_counted(firsts)
    could_be_names = len(set(firsts)) == len(firsts) and (are_quoted or are_words or are_counted)
    if all(row.text[-1].rstrip("\n").endswith(separator) for row in rows):
        all_quoted = rows[0].text[0].count(quote) >= 2 * len(layout.names)
        if not could_be_names or all_quoted or not (are_quoted or separator == "\t"):
            return layout  # each row merely ends in a separator
    elif could_be_names:
        return replace(layout, names=("", *layout.names), has_row_names=True)
    raise WorkbenchError(
        f"The rows of {path} have {layout.width} cells, but its header on line "
        f"{layout.header_line} has {len(layout.names)}, and either the first or the last column "
        f"may be the one without a name. Set `header={attempt.header.row}`, and give the `names` "
        f"option all {layout.width} names, as in `names={['row', *layout.names]}`."
    )
