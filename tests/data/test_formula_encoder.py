import formulaic
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import workbench as wb

rng = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "x": rng.uniform(1, 3, 80),
        "z": rng.normal(size=80),
        "a b": rng.uniform(1, 2, 80),
        "g": rng.choice(["u", "v", "w"], 80),
        "h": pd.Categorical(rng.choice(["low", "high"], 80), ["low", "high"]),
        "k": rng.choice([2, 10, 30], 80),
        "b": rng.random(80) < 0.5,
        "t": rng.normal(size=80),
    }
)
FORMULAS = [
    "x * z",
    "0 + g + x",
    "g * h * x",
    "g:h",
    "x:g + z:h",
    "g / x",
    "(x + z + g)**2",
    ".",
    "C(k) * h",
    "C(b) + b:x + x %in% g",
    "C(g, contr.sum) + C(k, contr.treatment(10))",
    "C(g, contr.helmert) + C(k, levels=[30, 2, 10])",
    "C(g, Treatment(reference='v'))",
    "C(x > 2) + I(z > 0)",
    "center(x) + scale(z) + scale(center(x) * z) + scale(`a b`, ddof=0)",
    "poly(x, 3) * h + poly(z, 2, raw=True)",
    "bs(x, df=5) + cr(z, df=4, constraints='center')",
    "0 + bs(x, df=5, include_intercept=True) + g",
    "np.log(x) + log10(`a b`) + {x**2 / 3} + np.sqrt(x):np.sin(2 * np.pi * z)",
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_design_matrix_is_formulaics(formula):
    expected = formulaic.model_matrix(f"t ~ {formula}", DATA).rhs
    found = wb.design_matrix(wb.Spec(f"t ~ {formula}"), DATA)
    assert list(found.columns) == list(expected.columns)
    assert_allclose(found, expected.astype(float), atol=1e-12)


@pytest.mark.parametrize("formula", FORMULAS)
def test_one_row_is_predicted_as_in_training_and_after_loading(formula, tmp_path):
    spec = wb.Spec(formula)
    result = wb.compare(spec, DATA, seed=0)
    result.save(tmp_path / "a.nc")
    expected = (wb.design_matrix(spec, DATA) @ result.mle.w).iloc[[7]]
    for fit in (result.mle, wb.load(tmp_path / "a.nc").mle):
        pd.testing.assert_series_equal(
            fit.predict(DATA.iloc[[7]])["mean"], expected, check_names=False
        )


def test_prediction_keeps_every_row_and_the_index():
    new = pd.DataFrame({"x": [1.0, np.nan, 2], "g": ["u", "v", None]}, index=["p", "p", "q"])
    for call in (wb.mle, wb.exact_posterior):
        found = call(wb.Spec("t ~ center(x) + g"), DATA).predict(new)
        assert list(found.index) == ["p", "p", "q"]
        assert list(found.columns) == ["mean", "lower", "upper"]
        assert found["mean"].isna().tolist() == [False, True, True]


def test_transforms_learn_only_from_the_rows_that_are_kept():
    gappy, spec = (
        DATA.assign(t=DATA["t"].mask(DATA["g"] == "w")),
        wb.Spec("scale(x) + g", missing="drop"),
    )
    fit = wb.mle(spec, gappy)
    pd.testing.assert_series_equal(fit.w, wb.mle(spec, gappy.dropna()).w)
    assert f"{fit.dropped} incomplete rows dropped" in repr(fit)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([f"${k % 5},000" for k in range(80)], "numbers mixed with text"),
        ([f"{k % 7}.5 kg" for k in range(80)], "numbers mixed with text"),
        ([f"{k % 7}%" for k in range(80)], "numbers mixed with text"),
        (["<LOD"] * 70 + [f"0.{k}" for k in range(10)], "numbers mixed with text"),
        (["Male", "male", "female", "female"] * 20, "`Male` and `male`"),
        (["a"] * 80, "`a` in every row"),
    ],
)
def test_text_that_is_no_category_is_refused(values, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.mle(wb.Spec("t ~ c"), DATA.assign(c=values))


@pytest.mark.parametrize("name", ["1", "yield", "log", "a:b", "o'clock"])
def test_any_name_works_in_backticks_and_under_the_dot(name):
    table = DATA[["x", "t"]].rename(columns={"x": name})
    for formula in (".", f"`{name}`", f"I(`{name}`)"):
        assert_allclose(
            wb.mle(wb.Spec(formula), table).w[::-1], np.polyfit(DATA["x"], DATA["t"], 1)
        )


def test_numbers_held_as_text_stay_numbers():
    fit = wb.mle(wb.Spec("t ~ k"), DATA.assign(k=DATA["k"].astype(str)))
    pd.testing.assert_series_equal(fit.w, wb.mle(wb.Spec("t ~ k"), DATA).w)


@pytest.mark.parametrize("formula", ["C(a)", "C(b):C(c)"])
def test_too_many_levels_are_refused(formula):
    i = np.arange(5000)
    with pytest.raises(wb.WorkbenchError, match="limit of 2,000"):
        wb.mle(wb.Spec(formula), {"a": i, "b": i % 1000, "c": i % 999, "t": i})
