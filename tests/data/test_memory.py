import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import workbench as wb

COLUMNS = {
    "x": [0, 1, 2, 3, 4, 5],
    "g": ["b", "a", "b", "a", "a", "b"],
    "t": [1.0, 2.5, 2.0, 4.5, 5.0, 5.5],
}
EXPECTED = np.linalg.lstsq(np.c_[np.ones(6), COLUMNS["x"], [1, 0, 1, 0, 0, 1]], COLUMNS["t"])[0]
LINE = wb.Spec(wb.basis.Linear())


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pd.DataFrame,
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        lambda c: pd.DataFrame(c).convert_dtypes(dtype_backend="pyarrow"),
        lambda c: pd.DataFrame(c).astype(object),
        lambda c: pd.DataFrame(c).to_records(index=False),
        lambda c: pl.DataFrame(c).with_columns(pl.col("g").cast(pl.Enum(["a", "b"]))),
        lambda c: (pd.DataFrame(c)[["x", "g"]], c["t"]),
    ],
)
def test_every_kind_of_table_gives_the_same_fit(make):
    fit = wb.mle(wb.Spec("t ~ x + g"), make(COLUMNS))
    assert_allclose(fit.w, EXPECTED)
    assert len(fit.predict(make(COLUMNS))) == 6


@pytest.mark.parametrize(
    "new", [[2, 3], [[2, 3]], {"x2": 3, "x1": 2}, pd.Series({"x2": 3, "x1": 2})]
)
def test_one_row_can_be_given_in_any_form(new):
    x = np.random.default_rng(0).normal(size=(5, 2))
    assert wb.mle(LINE, (x, 1 + x @ [10, 100])).predict(new)["mean"].item() == pytest.approx(321)


def test_a_formula_reads_an_array_by_its_columns_names_in_any_order():
    x = np.random.default_rng(0).normal(size=(5, 2))
    fit = wb.mle(wb.Spec("t ~ x2 + x1"), (x, 1 + x @ [10, 100]))
    assert fit.predict([[2, 3]])["mean"].item() == pytest.approx(321)


def test_a_design_matrix_needs_no_targets():
    for data in ([2, 3], {"x": [2, 3]}, ([2, 3], [0, 0])):
        assert wb.design_matrix(LINE, data).to_numpy().tolist() == [[1, 2], [1, 3]]


def test_a_masked_value_is_missing():
    with pytest.raises(wb.WorkbenchError, match="`x` is missing at row 2"):
        wb.mle(LINE, (np.ma.masked_equal([0, 1, -99, 3], -99), [1, 2, 3, 5]))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (([1, 2, 3], [1, 2]), "differ in length"),
        (([], []), "no rows"),
        (([1, 2, 3], np.ones((3, 2))), "shape"),
        ((np.ones((3, 2, 2)), [1, 2, 3]), "N×D"),
        (([1j, 2, 3], [1, 2, 3]), "complex"),
        (([1e200, 2, 3], [1, 2, 3]), "larger unit"),
        (([1, 2, 3], [1e-170, 3e-170, 2e-170]), "smaller unit"),
        ({"x": pd.period_range("2020", periods=3, freq="M"), "t": [1, 3, 2]}, "unit"),
        (np.ones((3, 2)), "pair of arrays"),
        (None, "pair of arrays"),
        ({"x": [1, 2], "y": [1, 2]}, "no column `t`.*target"),
        (COLUMNS, "`g` holds text"),
        (pd.DataFrame(np.eye(3), columns=["x", "x", "t"]), "2 columns are called `x`"),
        ((pd.Series([1, 2, 3]), pd.Series([1, 2, 4], index=[2, 1, 0])), "different orders"),
    ],
)
def test_bad_data_is_refused(data, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.mle(LINE, data)


def test_unusual_types_are_read_or_passed_over():
    huge = pl.DataFrame(COLUMNS).with_columns(id=pl.col("x").cast(pl.Int128))
    swapped = {"x": np.array(COLUMNS["x"], ">f8"), "g": np.array([1, 0, 1, 0, 0, 1], ">i4")}
    for data in (
        huge,
        huge.with_columns(x="id"),
        COLUMNS | swapped,
        pd.DataFrame(COLUMNS | swapped),
    ):
        assert_allclose(wb.mle(wb.Spec("t ~ x + C(g)"), data).w, EXPECTED)


@pytest.mark.parametrize("test", ["dose > 0.2", "0.2 >= dose", "dose == 0.2", "-dose < -0.2"])
def test_a_comparison_takes_float32_as_it_was_written(test):
    table = pd.DataFrame({"dose": [0.1, 0.1, 0.2, 0.2, 0.3, 0.3], "y": [1, 1.1, 1, 0.9, 5, 5.1]})
    found = wb.design_matrix(wb.Spec(f"y ~ 0 + I({test})"), table.astype("float32"))
    assert found.iloc[:, 0].tolist() == table.eval(test).tolist()


def test_zero_is_under_a_bound_that_float32_cannot_hold():
    found = wb.design_matrix(wb.Spec("0 + I(p < 1e-50)"), {"p": [0.0, 1e-40]})
    assert found.iloc[:, 0].tolist() == [1, 0]


def test_intervals_in_an_arrow_table_are_refused():
    table = pd.DataFrame({"c": pd.cut([1, 2, 3, 4], 2), "y": [1, 2, 4, 3]})
    with pytest.raises(wb.WorkbenchError, match="Convert it to text"):
        wb.mle(wb.Spec("y ~ c"), pa.Table.from_pandas(table))
