import re
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.course import EXERCISES
from workbench.course.exercise import Exercise, equals

WEIGHTS = Exercise(equals(lambda: pd.Series({"Intercept": 266.81, "x": -0.04567})), "A hint.")


@pytest.mark.parametrize(
    "answer", [[267, -0.046], np.array([[266.8], [-0.0457]]), {"x": -0.04567, "const": 270}]
)
def test_a_rounded_answer_is_right_in_any_form(answer):
    assert WEIGHTS.feedback(answer) == "Right."


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ([266, -0.046], "A hint."),
        ([-0.046, 267], "A hint."),
        (pd.Series({"x": 267, "Intercept": -0.046}), "A hint."),
        ([np.inf, np.nan], "A hint."),
        ([300, -0.05], "rounded too far"),
        (267, "Give 2 numbers"),
        ({"a": 267, "b": -0.046}, "labels of your answer"),
        ("no idea", "real number"),
        ([267 + 1j, -0.046], "real number"),
        ([10**400, 1], "real number"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_wrong_answer_is_told_what_to_mend_and_no_right_value(answer, words):
    said = WEIGHTS.feedback(answer)
    assert said.startswith("Not yet.")
    assert words in said
    assert "26" not in said


def test_a_percentage_is_not_taken_for_a_wrong_method():
    assert "not a percentage" in Exercise(equals(lambda: 0.8591), "").feedback(85.9)


def test_the_ends_of_an_interval_go_by_their_labels():
    exercise = EXERCISES["8.1"]
    assert exercise.feedback({"upper": 196, "lower": 70.6}) == "Right."
    assert exercise.feedback(pd.Series({"upper": 70.6, "lower": 196})) != "Right."


def test_the_notebooks_ask_each_exercise_once():
    paths = Path(__file__).parents[2].glob("notebooks/*.ipynb")
    sources = " ".join(cell.source for path in paths for cell in nbformat.read(path, 4).cells)
    assert sorted(re.findall(r'= None  # your answer\s+wb.mark\("([\d.]+)"', sources)) == sorted(
        EXERCISES
    )


def test_an_unknown_exercise_is_refused():
    with pytest.raises(wb.WorkbenchError, match="no exercise"):
        wb.mark("12.1", 1)
