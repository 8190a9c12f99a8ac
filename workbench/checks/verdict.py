"""The checks' outcomes, and what they add up to."""

import textwrap
from dataclasses import dataclass, replace
from typing import Literal

from workbench.console import legible

type Outcome = Literal["agree", "disagree", "inconclusive"]


@dataclass(frozen=True)
class Check:
    """One question, answered. A check is skipped where its question does not arise.

    That of a user's estimate has `parts`. A part's `slip` names its fault, and no right value.
    """

    name: str
    outcome: Outcome | Literal["skipped"]
    reason: str
    slip: str = ""
    parts: tuple["Check", ...] = ()

    @property
    def passed(self) -> bool:
        return self.outcome == "agree"

    def __bool__(self) -> bool:
        return self.passed

    def adding(self, *sentences: str) -> "Check":
        return replace(self, reason=" ".join(filter(None, [self.reason, *sentences])))


@dataclass(frozen=True, repr=False)
class Verdict:
    """True only for "agree". `verdict["audit"]` is one check, and `str(verdict)` the reasons."""

    checks: tuple[Check, ...]

    @property
    def outcome(self) -> Outcome:
        outcomes = {check.outcome for check in self.checks}
        if "disagree" in outcomes:
            return "disagree"
        return "agree" if outcomes - {"skipped"} == {"agree"} else "inconclusive"

    def __bool__(self) -> bool:
        return self.outcome == "agree"

    def __getitem__(self, name: str) -> Check:
        return {each.name: each for check in self.checks for each in (check, *check.parts)}[name]

    @property
    def feedback(self) -> str:
        """A line on each part of an estimate, with any slip but no right value: for a student."""
        lines = (
            f"{part.name}: {'right' if part else 'wrong'}. {part.slip}".strip()
            for check in self.checks
            for part in check.parts
        )
        return legible("\n".join(lines))

    def text(self, width: int = 10_000) -> str:
        """The outcome, then a line for each check."""
        lines = [
            textwrap.fill(
                legible(check.reason),
                width,
                initial_indent=f"  {legible(MARKS[check.outcome])} {check.name:<12}",
                subsequent_indent=" " * 16,
                break_on_hyphens=False,
            )
            for check in self.checks
        ]
        return "\n".join([f"Verdict: {self.outcome}", *lines])

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return self.text(width=100)


MARKS = {"agree": "✓", "disagree": "✗", "inconclusive": "?", "skipped": "–"}
