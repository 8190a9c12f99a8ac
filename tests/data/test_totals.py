"""Rows of statistics are refused wherever people put them, and observations are not."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import workbench as wb

LINE = wb.Spec("y ~ x")


def after_following_the_advice(path, spec=LINE):
    listed = []
    while True:
        try:
            return wb.mle(spec, wb.File(path, skip_lines=listed))
        except wb.WorkbenchError as refusal:
            lines = ast.literal_eval(re.search(r"skip_lines=(\[.*?\])", str(refusal))[1])
        assert not set(lines) <= set(listed)
        listed += lines


def row(table, statistic, label, digits=2):
    return table.agg([statistic]).round(digits).set_axis([label])


def closed(groups, *statistics):
    return [part for g in groups for part in (g, *(row(g, *each) for each in statistics))]


def opened(groups, *statistic):
    return [part for g in groups for part in (row(g, *statistic), g)]


LAYOUTS = {
    "describe on top": lambda table, _: [table.describe(), table],
    "sd and mean on top": lambda t, _: [row(t, "std", "SD"), row(t, "mean", "Mean"), t],
    "range and sd below": lambda t, _: [t, t.agg(["min", "max"]), row(t, "std", "Stdev")],
    "means in German": lambda table, _: [table, row(table, "mean", "Mittelwert")],
    "groups' means": lambda _, groups: closed(groups, ("mean", "Average")),
    "groups' means without labels": lambda _, groups: closed(groups, ("mean", "", 9)),
    "groups' means and sds": lambda _, groups: closed(groups, ("mean", "Mean"), ("std", "s")),
    "groups' sds and means": lambda _, groups: closed(groups, ("std", "s"), ("mean", "Mean")),
    "one group's mean": lambda _, g: [g[0], *closed(g[1:2], ("mean", "Mean", 4)), *g[2:]],
    "subtotals": lambda t, groups: [*closed(groups, ("sum", "A Total")), row(t, "sum", "Total")],
    "subtotals without labels": lambda _, groups: closed(groups, ("sum", "")),
    "LibreOffice's": lambda t, groups: [*closed(groups, ("sum", "a Result")), row(t, "sum", "Sum")],
    "groups' sums at the end": lambda t, groups: [t, *(row(g, "sum", "Total") for g in groups)],
    "describe under each group": lambda _, groups: [x for g in groups for x in (g, g.describe())],
    "a pivot table": lambda t, groups: [*opened(groups, "sum", "East"), row(t, "sum", "All")],
}


SIZES = {"threes": [3] * 20, "tens": [10] * 6, "unequal": [20, 7, 12, 4, 15, 2], "two": [57, 3]}


@pytest.mark.parametrize("sizes", SIZES.values(), ids=SIZES)
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_advice_leads_to_the_observations_alone(layout, sizes, tmp_path):
    values = np.random.default_rng(0).gamma(4, 2, (60, 2)).round(2)
    table = pd.DataFrame(values, columns=["x", "y"])
    groups = [group for _, group in table.groupby(np.repeat(range(len(sizes)), sizes))]
    pd.concat(layout(table, groups)).to_csv(tmp_path / "a.csv")
    fit = after_following_the_advice(tmp_path / "a.csv")
    assert fit.n == 60
    assert_allclose(fit.w[::-1], np.polyfit(*values.T, 1))


ROWS = "a,1,12\nb,2,15\nc,4,17\n", "d,3,15\ne,5,21\nf,8,25\n"


@pytest.mark.parametrize(
    "text",
    [
        "A,7,44\n{}B,16,61\n{}Grand Total,23,105\n",
        "a,1,12\nA Total,1,12\nb,2,15\nc,4,17\nB Total,6,32\n{1}C Total,16,61\nTotal,23,105\n",
    ],
    ids=["a pivot table", "a group of one row"],
)
def test_small_tables_of_whole_numbers(text, tmp_path):
    (tmp_path / "a.csv").write_text("g,x,y\n" + text.format(*ROWS))
    fit = after_following_the_advice(tmp_path / "a.csv")
    assert_allclose(fit.w[::-1], np.polyfit([1, 2, 4, 3, 5, 8], [12, 15, 17, 15, 21, 25], 1))


def test_subtotals_are_listed_where_most_groups_have_one_row(tmp_path):
    lone = "".join(f"g,{x},{y}\nResult,{x},{y}\n" for x, y in [(3, 15), (5, 21), (8, 25)])
    (tmp_path / "a.csv").write_text(f"g,x,y\n{ROWS[0]}Result,7,44\n{lone}")
    assert after_following_the_advice(tmp_path / "a.csv").n == 6


@pytest.mark.parametrize("layout", ["subtotals", "subtotals without labels", "a pivot table"])
def test_a_group_of_one_row_keeps_that_row_and_hides_no_other(layout, tmp_path):
    values = np.random.default_rng(0).gamma(4, 2, (14, 2)).round(2)
    table = pd.DataFrame(values, columns=["x", "y"])
    groups = [table[:1], table[1:6], table[6:7], table[7:]]
    pd.concat(LAYOUTS[layout](table, groups)).to_csv(tmp_path / "a.csv")
    assert_allclose(
        after_following_the_advice(tmp_path / "a.csv").w[::-1], np.polyfit(*values.T, 1)
    )


@settings(max_examples=60)
@given(st.lists(st.sampled_from([1, 2, 3, 5, 9]), min_size=1, max_size=4), st.integers(0, 999))
def test_labelled_subtotals_take_no_observation_along(tmp_path_factory, sizes, seed):
    path = tmp_path_factory.getbasetemp() / "subtotals.csv"
    owners = np.repeat(range(len(sizes) + 1), [9, *sizes])
    values = np.random.default_rng(seed).integers(3, 90, (len(owners), 2))
    table = pd.DataFrame(values, columns=["x", "y"])
    pd.concat(closed([group for _, group in table.groupby(owners)], ("sum", "Total"))).to_csv(path)
    assert_allclose(after_following_the_advice(path).w[::-1], np.polyfit(*values.T, 1), atol=1e-9)


def test_each_label_adds_its_own_rows_to_the_list(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).gamma(4, 2, (7, 2)).round(2), columns=["x", "y"])
    parts = closed([table[:1], table[1:]], ("mean", "Mean", 6), ("std", "SD", 6))
    pd.concat(parts).to_csv(tmp_path / "a.csv")
    assert after_following_the_advice(tmp_path / "a.csv", wb.Spec("y ~ x", missing="drop")).n == 7


def test_a_word_that_every_row_holds_takes_no_row_along(tmp_path):
    text = "g,x,y\n{}a,7,44\n{}b,16,61\n".format(*ROWS).replace("\n", ",the result\n")
    (tmp_path / "a.csv").write_text(text)
    assert after_following_the_advice(tmp_path / "a.csv").n == 6


def test_a_block_of_statistics_may_be_longer_than_its_table(tmp_path):
    table = pd.DataFrame({"x": [1, 2, 4, 3, 5, 8], "y": [12, 15, 17, 15, 21, 25]})
    pd.concat([table, table.describe()]).to_csv(tmp_path / "a.csv")
    assert after_following_the_advice(tmp_path / "a.csv").n == 6


def test_a_total_is_known_though_one_of_its_sums_is_out_of_date(tmp_path):
    (tmp_path / "a.csv").write_text(f"g,x,y\n{ROWS[0]}d,8,25\nTotal,15,75\n")
    assert after_following_the_advice(tmp_path / "a.csv").n == 4


@pytest.mark.parametrize(
    "y",
    [
        [20.1, 20.3, 20.2, 60.6, 35.2, 48.9, 71.3, 55.0, 66.4, 80.7],
        np.log([2, 3, 7, 11, 13, 17, 6]),
    ],
    ids=["a sum that is usual further down", "logarithms"],
)
def test_a_few_values_may_add_up_to_another(y, tmp_path):
    pd.DataFrame({"y": y}).to_csv(tmp_path / "a.csv")
    assert wb.mle(wb.Spec("y ~ 1"), tmp_path / "a.csv").n == len(y)


def test_the_margins_of_a_two_way_table_in_long_form(tmp_path):
    counts = pd.DataFrame(np.random.default_rng(0).poisson(40, (4, 4)))
    counts.loc["Sum"] = counts.sum()
    counts["Sum"] = counts.sum(axis=1)
    counts.stack().rename("y").rename_axis(["a", "b"]).to_csv(tmp_path / "a.csv")
    assert after_following_the_advice(tmp_path / "a.csv", wb.Spec("y ~ 1")).n == 16


def test_no_lines_are_listed_where_the_list_would_stop_short(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).gamma(4, 2, (1200, 2)), columns=["x", "y"])
    groups = [table[start : start + 400] for start in (0, 400, 800)]
    pd.concat(closed(groups, ("sum", "Total"))).to_csv(tmp_path / "a.csv")
    with pytest.raises(wb.WorkbenchError, match=r"line 402\), labelled `Total`\. Other parts"):
        wb.mle(LINE, tmp_path / "a.csv")


def test_a_grand_total_is_known_beside_subtotals_that_lie_far_apart(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).gamma(4, 2, (4000, 2)), columns=["x", "y"])
    parts = [*opened([table[:1500], table[1500:]], "sum", "East"), row(table, "sum", "All")]
    pd.concat(parts).to_csv(tmp_path / "a.csv")
    with pytest.raises(wb.WorkbenchError, match=r"line 4004.*Other parts"):
        wb.mle(LINE, tmp_path / "a.csv")


K = np.arange(240)
DESIGNS = {
    "visits of subjects": (K // 4, K % 4 + 1),
    "a grid": (K / 7, 2 * K / 7),
    "row numbers": (K, K),
    "a value for each group": (np.sqrt(K // 5), np.log(K // 5 + 2)),
    "a centre point": (np.array([-1.68179, 1.68179, 0])[K % 3], np.array([2.1, 2.7, 2.4])[K % 3]),
    "ratings": (K % 5, K * K % 3),
}


@pytest.mark.parametrize(("x", "y"), DESIGNS.values(), ids=DESIGNS)
def test_a_regular_design_is_no_table_of_statistics(x, y, tmp_path):
    rating = np.array(["poor", "average", "good"])[K % 3]
    pd.DataFrame({"rating": rating, "x": x, "y": y}).to_csv(tmp_path / "a.csv")
    assert wb.mle(LINE, tmp_path / "a.csv").n == len(K)


@settings(max_examples=100)
@given(st.integers(5, 80), st.integers(0, 3), st.floats(0.1, 1.5), st.integers(0, 999))
def test_random_observations_are_fitted(tmp_path_factory, n, digits, skew, seed):
    path = tmp_path_factory.getbasetemp() / "random.csv"
    values = np.random.default_rng(seed).lognormal(3, skew, (n, 2)).round(digits)
    pd.DataFrame(values, columns=["x", "y"]).to_csv(path)
    assert wb.mle(LINE, path).n == n
