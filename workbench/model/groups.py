"""A formula's group term, `(1 | g)` or `(0 + x | g)`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from workbench.errors import WorkbenchError
from workbench.model.expression import Column, Expression, Transform

# What stands for the group term while formulaic parses the rest.
STAND_IN = "_group_"
_TERM = re.compile(r"\(((?:[^()|]|\([^()|]*\))*)\|+([^()|]*)\)")
_SLOPE = re.compile(r"(?:0|-1)\+(\w+)|(\w+)(?:\+0|-1)")
_RICHER = "write the model in Bambi or PyMC and give it to `check`"


@dataclass(frozen=True)
class Group:
    """One weight for each level of a column. It multiplies the `slope`, or else 1."""

    column: str
    slope: Expression | None

    @property
    def name(self) -> str:
        """As Bambi calls it."""
        return f"{self.slope.text if self.slope else 1}|{self.column}"

    def columns(self) -> list[str]:
        return [*(self.slope.columns() if self.slope else []), self.column]


def take_group(masked: str, factors: Mapping[str, Expression]) -> tuple[str, Group | None]:
    """The formula of aliases with a stand-in for its group term, and that term."""
    found = _TERM.findall(masked)
    rest = _TERM.sub(STAND_IN, masked)
    if "|" in rest:
        raise WorkbenchError("A group term stands in brackets: write `(1 | g)` or `(0 + x | g)`.")
    if len(found) > 1:
        raise WorkbenchError(
            f"The formula has {len(found)} group terms, and a spec has one learnt scale at most. "
            f"Make the others ordinary terms with `C(...)`, or {_RICHER}."
        )
    if not found:
        return masked, None
    effect, by = (part.replace(" ", "") for part in found[0])
    return rest, Group(_column(by, factors), _slope(effect, by, factors))


def _column(by: str, factors: Mapping[str, Expression]) -> str:
    root = factors[by].root if by in factors else None
    if isinstance(root, Transform) and root.name == "C" and not root.options:
        root = root.arg
    if isinstance(root, Column):
        return root.name
    if "/" in by or "+" in by:
        raise WorkbenchError(
            f"`| {by}` makes several group terms, and a spec has one learnt scale at most. Keep "
            f"one, or {_RICHER}."
        )
    raise WorkbenchError(
        f"Right of `|` stands one column, and not `{by}`. Make those groups a column of the table."
    )


def _slope(effect: str, by: str, factors: Mapping[str, Expression]) -> Expression | None:
    if effect == "1":
        return None
    found = _SLOPE.fullmatch(effect)
    slope = factors.get(found[1] or found[2]) if found else None
    if slope is None or slope.makes_several:
        raise several_effects(effect, by)
    return slope


def several_effects(effect: str, by: str) -> WorkbenchError:
    return WorkbenchError(
        f"`({effect} | {by})` does not give each level just one weight, and a spec has one learnt "
        f"scale at most. Write `(1 | {by})` for intercepts or `(0 + x | {by})` for the slopes of "
        f"a number x, or {_RICHER}."
    )
