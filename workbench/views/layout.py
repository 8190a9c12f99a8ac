"""A result laid out for reading, once, and then written as text or as HTML."""

import shutil
import textwrap
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from workbench.checks.verdict import MARKS, Verdict
from workbench.console import legible, printable, shorten

# Off a terminal, where nothing gives a width.
_WIDEST_TABLE = 120
_WIDEST_PROSE = 100
# A longer name would push the numbers off a terminal's screen.
_LONGEST_NAME = 40


class Table(NamedTuple):
    """`columns` are (heading, subheading). Each row starts with its name."""

    columns: list[tuple[str, str]]
    rows: list[list[str]]

    def blocks(self, screen: int) -> list[list[str]]:
        """Its lines. Columns that do not fit the screen continue in another block."""
        rows = [["", *line] for line in zip(*self.columns, strict=True) if any(line)] + self.rows
        rows = [[shorten(printable(name), _LONGEST_NAME), *cells] for name, *cells in rows]
        rows = [[legible(cell) for cell in row] for row in rows]
        names = [row[0] for row in rows]
        names = [name.ljust(max(map(len, names))) for name in names]
        tables = [names]
        for column in list(zip(*rows, strict=True))[1:]:
            size = max(map(len, column)) + 2
            if len(tables[-1][0]) + size > screen and tables[-1] is not names:
                tables.append(names)
            tables[-1] = [a + b.rjust(size) for a, b in zip(tables[-1], column, strict=True)]
        return [[line.rstrip() for line in table if line.strip()] for table in tables]


@dataclass(frozen=True)
class Layout:
    title: str
    facts: list[str]
    tables: list[Table]
    notes: list[str]
    verdict: Verdict | None = None

    def text(self) -> str:
        screen = shutil.get_terminal_size((_WIDEST_TABLE, 0)).columns
        width = max(min(screen, _WIDEST_PROSE), 40)

        def wrap(text: str) -> str:
            return textwrap.fill(legible(printable(text)), width, break_on_hyphens=False)

        blocks = [[wrap(line) for line in (self.title, *self.facts)]]
        blocks += [block for table in self.tables for block in table.blocks(screen)]
        if self.verdict is not None:
            reasons = [printable(line) for line in self.verdict.reasons(width).splitlines()]
            blocks = [[self.verdict.lead(width)], *blocks, reasons]
        blocks += [[wrap(note)] for note in self.notes]
        return "\n\n".join(filter(None, ("\n".join(lines) for lines in blocks)))

    def html(self) -> str:
        return render("summary.html", summary=self)


def render(template: str, **values: Any) -> str:
    """Fill a template. Every value is escaped, so users' text stays text."""
    return str(_templates().get_template(template).render(marks=MARKS, **values))


@cache
def _templates() -> Any:
    import jinja2

    loader = jinja2.PackageLoader("workbench.views")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
