import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from benchmarks.peers import problem
from workbench.views.numbers import number, resolved


@given(st.floats(-1e100, 1e100).filter(lambda value: abs(value) > 1e-100))
def test_a_shown_number_reads_back_to_four_figures(value):
    assert float(number(value)) == pytest.approx(value, rel=5.1e-4, abs=0)


def test_a_large_mean_shows_its_small_differences():
    assert resolved(1e9 + 0.948718, 0.2) == "1000000000.95"


@pytest.mark.parametrize(("m", "unit"), [(3, 1e-12), (3, 1e12), (100, 1)])
def test_the_table_fits_a_terminal_at_any_size_and_scale(m, unit, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    x, t = problem(300, m)
    result = wb.compare(wb.Spec(wb.basis.Linear()), (x, t * unit), seed=0)
    lines = repr(result).splitlines()
    assert max(map(len, lines)) <= 80
    shown = [float(line.split()[1]) for line in lines if re.match(r"x\d", line)]
    np.testing.assert_allclose(shown[: m - 1], result.mle.w[1:], rtol=1e-3)
    assert result._repr_html_().count('<th scope="row">') == m + 2


def test_the_notes_give_betas_three_estimates_and_the_verdicts_limit(result):
    text, rss = " ".join(repr(result).split()), result.mle.rss
    for formula, value in (("N/RSS", 20), ("(N−M)/RSS", 16), ("(N−M+2)/RSS", 18)):
        assert f"{formula} = {value / rss:.2f}" in text
    assert "does not say that the model fits" in text


def test_control_characters_do_not_reach_the_terminal(sinusoid):
    fit = wb.mle(wb.Spec(wb.basis.Linear()), sinusoid.rename(columns={"x": "\x1b[2Jx"}))
    assert "\x1b" not in repr(fit)
