"""The exercises of notebooks 8 to 11."""

from workbench.course.exercise import Exercise

EXERCISES: dict[str, Exercise] = {}
