"""The exercises of notebooks 1 to 4."""

from workbench.course.exercise import Exercise

EXERCISES: dict[str, Exercise] = {}
