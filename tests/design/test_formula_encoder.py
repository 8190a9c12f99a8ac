import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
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


@pytest.mark.parametrize("bounds", ["", ", lower_bound=1, upper_bound=3"])
def test_knots_may_come_in_any_order(bounds):
    expected = smf.ols(f"t ~ bs(x, knots=[1.5, 2, 2.5]{bounds})", DATA).fit()
    assert wb.mle(wb.Spec(f"bs(x, knots=[2, 1.5, 2.5]{bounds})"), DATA).rss == pytest.approx(
        expected.ssr
    )
    with pytest.raises(wb.WorkbenchError, match="outside its bounds"):
        wb.mle(wb.Spec(f"bs(x, knots=[2, 7]{bounds})"), DATA)


@pytest.mark.parametrize("formula", ["z - x", "log(x) - z + k", "z - ."])
def test_a_minus_for_the_tilde_is_refused(formula):
    with pytest.raises(wb.WorkbenchError, match="no `~`"):
        wb.Spec(formula)


@pytest.mark.parametrize("formula", ["C(q)", "C(ceil(z))"])
def test_minus_zero_is_zero(formula):
    terms = wb.design_matrix(wb.Spec(f"0 + {formula}"), DATA.assign(q=DATA["z"].round())).columns
    assert [term for term in terms if "0]" in term] == [f"{formula}[0]"]


@pytest.mark.parametrize("kind", ["polars", "arrow", "parquet"])
def test_a_categorical_without_an_order_has_one_baseline_in_any_row_order(kind, tmp_path):
    for rows in (DATA.sort_values("g"), DATA.sort_values("g", ascending=False)):
        table = pl.DataFrame(
            {"t": rows["t"].tolist(), "g": pl.Series(rows["g"].tolist(), dtype=pl.Categorical)}
        )
        table.write_parquet(tmp_path / "a.parquet")
        data = {"polars": table, "arrow": table.to_arrow(), "parquet": tmp_path / "a.parquet"}[kind]
        assert list(wb.mle(wb.Spec("g"), data).w.index) == ["Intercept", "g[T.v]", "g[T.w]"]


def test_pandas_order_of_levels_survives_arrow_and_parquet(tmp_path):
    DATA.to_parquet(tmp_path / "a.parquet")
    for data in (pa.table(DATA), tmp_path / "a.parquet"):
        assert wb.mle(wb.Spec("h"), data).w.index[1] == "h[T.high]"


@pytest.mark.parametrize(
    ("formula", "rows"),
    [
        ("cr(x, df=4)", "x > 0"),
        ("g*h", "g != 'v' or h == 'low'"),
        ("g*h", "g != 'u' or h == 'high'"),
    ],
)
def test_the_advice_on_a_singular_formula_works(formula, rows):
    with pytest.raises(wb.WorkbenchError, match="Write `") as refusal:
        wb.mle(wb.Spec(formula), DATA.query(rows))
    advised = str(refusal.value).partition("Write `")[2].partition("`")[0]
    assert wb.mle(wb.Spec(advised), DATA.query(rows)).se.notna().all()


@pytest.mark.parametrize(
    "levels",
    [
        ("a", "b", "."),
        ("a", "b", "?"),
        ("a", "b", "#DIV/0!"),
        ("5kg", "10kg"),
        ("500g", "2kg"),
        ("1 month", "5 months"),
        ("₹5", "₹10"),
        ("5₽", "7₽"),
        ("5m", "7m"),
    ],
    ids=" ".join,
)
def test_marks_and_amounts_are_no_levels_unless_they_are_listed(levels):
    data = DATA.assign(c=np.resize(levels, 80))
    with pytest.raises(wb.WorkbenchError, match=r"missing value|mixed with text"):
        wb.mle(wb.Spec("c"), data)
    assert len(wb.mle(wb.Spec(f"C(c, levels={list(levels)})"), data).w) == len(levels)


@pytest.mark.parametrize(
    "levels",
    [
        ("1st", "2nd", "3rd"),
        ("1a", "1b", "2a"),
        ("+", "-"),
        ("none", "some"),
        ("Q1", "Q2"),
        ("18-25", "26-35"),
    ],
    ids=" ".join,
)
def test_short_codes_are_levels(levels):
    assert len(wb.mle(wb.Spec("c"), DATA.assign(c=np.resize(levels, 80))).w) == len(levels)
