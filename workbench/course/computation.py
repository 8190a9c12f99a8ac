"""The exercises of notebooks 5 to 7."""

from workbench.course.exercise import Exercise

EXERCISES: dict[str, Exercise] = {}
