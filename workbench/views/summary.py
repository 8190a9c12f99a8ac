"""A result laid out for reading, once, and then written as text or as HTML."""

import re
import textwrap
from dataclasses import dataclass
from functools import cache
from typing import Any

from workbench.comparison.verdict import MARKS, Verdict

WIDTH = 100
# A longer name would push the numbers off a terminal's screen.
_LONGEST_NAME = 40


@dataclass(frozen=True)
class Summary:
    """`columns` are (heading, subheading). Each row starts with its name."""

    title: str
    facts: list[str]
    columns: list[tuple[str, str]]
    rows: list[list[str]]
    notes: list[str]
    verdict: Verdict | None = None

    def text(self) -> str:
        heads = [["", *line] for line in zip(*self.columns, strict=True) if any(line)]
        cells = [
            [shorten(printable(name), _LONGEST_NAME), *rest] for name, *rest in heads + self.rows
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        table = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
            for name, *rest in cells
        ]
        blocks = [
            [_wrap(line) for line in (self.title, *self.facts)],
            table,
            [] if self.verdict is None else map(printable, self.verdict.text(WIDTH).splitlines()),
            *([_wrap(note)] for note in self.notes),
        ]
        return "\n\n".join(filter(None, ("\n".join(lines) for lines in blocks)))

    def html(self) -> str:
        return render("summary.html", summary=self, marks=MARKS)


def render(template: str, **values: Any) -> str:
    """Fill a template. Every value is escaped, so users' text stays text."""
    return str(_templates().get_template(template).render(**values))


@cache
def _templates() -> Any:
    import jinja2

    loader = jinja2.PackageLoader("workbench.views")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)


def printable(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def shorten(text: str, most: int) -> str:
    """Cut from the middle, since names that are long tend to differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def _wrap(text: str) -> str:
    return textwrap.fill(printable(text), WIDTH, break_on_hyphens=False)
