"""An exercise, and the usual way to judge an answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench import labels
from workbench.arrays import Array
from workbench.checks.rounding import rounds_to
from workbench.errors import WorkbenchError, counted

# What an optimiser or a grid, in place of a formula, may cost an answer that is not rounded.
_NUMERICAL = 1e-4

type Judge = Callable[[Any], bool]


@dataclass(frozen=True)
class Exercise:
    """`is_right` may refuse an answer of the wrong form with a `WorkbenchError`."""

    is_right: Judge
    hint: str

    def feedback(self, answer: Any) -> str:
        if answer is None:
            return "No answer yet: put yours in place of None."
        try:
            return "Right." if self.is_right(answer) else f"Not yet. {self.hint}"
        except WorkbenchError as refusal:
            return f"Not yet. {refusal} In case it helps: {self.hint}"


def equals(solve: Callable[[], Any], digits: int = 2, within: float = _NUMERICAL) -> Judge:
    """Accept what `solve` returns, rounded to `digits` or more, or off by the share `within`."""

    def is_right(answer: Any) -> bool:
        right = solve()
        exact = np.ravel(np.asarray(right, dtype=float))
        given = _numbers(_in_order(answer, right))
        if len(given) != len(exact):
            raise WorkbenchError(f"Give {counted(len(exact), 'number')}, not {len(given)}.")

        def gives(right: Array, least_digits: int) -> bool:
            is_close = np.isclose(given, right, rtol=within, atol=0)
            return bool((is_close | rounds_to(right, given, least_digits)).all())

        if gives(exact, digits):
            return True
        if gives(exact, 1):
            raise WorkbenchError(
                f"That is rounded too far to tell. Keep {digits} significant digits."
            )
        if exact.size == 1 and 0 < exact.item() < 1 and gives(100 * exact, 2):
            raise WorkbenchError("Give a share between 0 and 1, and not a percentage.")
        return False

    return is_right


def _in_order(answer: Any, right: Any) -> Any:
    if not isinstance(answer, Mapping | pd.Series) or not isinstance(right, pd.Series):
        return answer
    labelled = pd.Series(answer)
    return labelled.iloc[labels.match(list(labelled.index), list(right.index), "your answer")]


def _numbers(answer: Any) -> Array:
    try:
        return np.array([float(value) for value in np.ravel(answer).tolist()])
    except (TypeError, ValueError, OverflowError):
        raise WorkbenchError("Give a real number, or a list of them.") from None
