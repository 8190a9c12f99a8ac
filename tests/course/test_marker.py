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
    "answer",
    [
        [300, -0.05],
        [266, -0.046],
        [-0.046, 267],
        pd.Series({"x": 267, "Intercept": -0.046}),
        [np.inf, np.nan],
        267,
        "no idea",
    ],
    ids=str,
)
def test_a_wrong_answer_gets_the_hint_and_no_right_value(answer):
    said = WEIGHTS.feedback(answer)
    assert said.startswith("Not yet.")
    assert said.endswith("A hint.")
    assert "26" not in said


def test_the_notebooks_ask_each_exercise_once():
    paths = Path(__file__).parents[2].glob("notebooks/*.ipynb")
    sources = " ".join(cell.source for path in paths for cell in nbformat.read(path, 4).cells)
    assert sorted(re.findall(r'= None  # your answer\s+wb.mark\("([\d.]+)"', sources)) == sorted(
        EXERCISES
    )


def test_an_unknown_exercise_is_refused():
    with pytest.raises(wb.WorkbenchError, match="no exercise"):
        wb.mark("12.1", 1)
