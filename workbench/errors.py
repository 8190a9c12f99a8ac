"""The refusal that users see, and the wording that refusals share."""

import difflib
from collections.abc import Iterable

from workbench.console import legible


class WorkbenchError(ValueError):
    """A refusal: its message names the cause and the way out."""

    def __str__(self) -> str:
        return legible(super().__str__())


def listing(items: Iterable[object], most: int = 8, last: str = "and") -> str:
    """Join items as a sentence would, cutting a long list short."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {last} {words[-1]}"


def quoted(names: Iterable[object], most: int = 8, last: str = "and") -> str:
    """Like `listing`, with each name in backticks."""
    return listing((f"`{name}`" for name in names), most, last)


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names closest to `name`, or else lists them."""
    names = list(known)
    close = difflib.get_close_matches(name, names, n=3, cutoff=0.5)
    if close:
        return f"Did you mean {quoted(close, last='or')}?"
    return f"The choices are {quoted(names, most=12)}."


def counted(number: int, noun: str) -> str:
    """A number with its noun: 1 row, 2 rows."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
