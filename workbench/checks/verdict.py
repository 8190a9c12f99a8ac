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

    def __contains__(self, name: str) -> bool:
        return any(each.name == name for check in self.checks for each in (check, *check.parts))

    @property
    def feedback(self) -> str:
        """A line on each part of an estimate, with any slip but no right value: for a student."""
        lines = (
            f"{part.name}: {'right' if part else 'wrong'}. {part.slip}".strip()
            for check in self.checks
            for part in check.parts
        )
        return legible("\n".join(lines))

    @property
    def headline(self) -> str:
        """The outcome in one plain sentence."""
        outcome = self.outcome
        said = [
            clause
            for check in self.in_reading_order
            if check.outcome == outcome
            if (clause := _CLAUSES["estimate" if check.parts else check.name].get(outcome))
        ]
        *first, last = said or ["no check could be made"]
        return f"{_OPENINGS[outcome]}: {', '.join([*first, f'and {last}']) if first else last}."

    @property
    def in_reading_order(self) -> list[Check]:
        """The audit is of our own machinery, so it comes last unless it fails."""
        return sorted(self.checks, key=lambda check: check.name == "audit" and check.passed)

    def lead(self, width: int) -> str:
        return f"Verdict: {self.outcome}\n{textwrap.fill(self.headline, width)}"

    def reasons(self, width: int) -> str:
        """A line for each check."""
        return "\n".join(
            textwrap.fill(
                legible(check.reason),
                width,
                initial_indent=f"  {legible(MARKS[check.outcome])} {check.name:<12}",
                subsequent_indent=" " * 16,
                break_on_hyphens=False,
            )
            for check in self.in_reading_order
        )

    def text(self, width: int = 10_000) -> str:
        return f"{self.lead(width)}\n{self.reasons(width)}"

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return self.text(width=100)


MARKS = {"agree": "✓", "disagree": "✗", "inconclusive": "?", "skipped": "–"}
_OPENINGS = {
    "agree": "The computation is right",
    "disagree": "Something is wrong",
    "inconclusive": "This run cannot tell right from wrong",
}
# What each outcome of a check adds to the headline.
_CLAUSES = {
    "model": {
        "agree": "your model is the one that the spec states",
        "disagree": "your model is not the one that the spec states",
        "inconclusive": "rounding may be why your model differs from the spec's",
    },
    "estimate": {"agree": "your estimate is correct", "disagree": "your estimate is not correct"},
    "optimum": {
        "agree": "the fit is at the peak of the likelihood",
        "disagree": "the fit is not at the peak of the likelihood",
    },
    "MAP": {
        "agree": "PyMC finds the peak of the posterior",
        "disagree": "PyMC and the formula put the posterior's peak in different places",
        "inconclusive": "PyMC's optimiser stopped short of the peak",
    },
    "convergence": {"inconclusive": "the sampler's chains have not mixed well enough"},
    "posterior": {
        "agree": "the draws follow the exact posterior",
        "disagree": "the draws do not follow the exact posterior",
        "inconclusive": "the draws seem off, but may not be to blame",
    },
    "audit": {
        "disagree": "the model that PyMC samples is not the one that the spec states",
        "inconclusive": "the numbers need more digits than the computer keeps",
    },
}
