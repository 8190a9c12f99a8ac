"""The marker of the notebooks' exercises. The modules beside it work out the answers."""

from typing import Any

from workbench.course import computation, likelihood, questions
from workbench.errors import WorkbenchError

__all__ = ["mark"]

EXERCISES = likelihood.EXERCISES | computation.EXERCISES | questions.EXERCISES


def mark(exercise: str, answer: Any) -> None:
    """Print whether the answer to an exercise, such as "1.2", is right; and if not, a hint."""
    if str(exercise) not in EXERCISES:
        raise WorkbenchError(
            f"There is no exercise {exercise!r}. Name one by its notebook and number, as '1.2'."
        )
    print(EXERCISES[str(exercise)].feedback(answer))
