"""Files and partitions give the answer that memory gives."""

import itertools

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import workbench as wb
from workbench import limits
from workbench.data import passes
from workbench.linalg import sums

N = 150_000
SPEC = wb.Spec("t ~ center(x) + scale(z) + g")


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x, z = np.arange(N) / 1e4 + 2000, rng.normal(size=N)
    g = np.where(np.arange(N) > N - 20, "a late one", rng.choice(["b", "c"], N))
    return pd.DataFrame({"x": x, "z": z, "g": g, "t": x + z + rng.normal(size=N)})


@pytest.fixture(scope="module")
def expected(table):
    formula = "t ~ I(x - x.mean()) + I((z - z.mean()) / z.std()) + g"
    return smf.ols(formula, table).fit().params.to_numpy()[[0, 3, 4, 1, 2]]


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as local, Client(local) as client:
        yield client


@pytest.fixture(autouse=True)
def nothing_is_kept(monkeypatch):
    monkeypatch.setattr(passes, "KEPT_VALUES", 0)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_streamed_glob_learns_from_every_row(table, expected, kind, tmp_path):
    for k, part in enumerate((table[:100_000], table[:0], table[100_000:])):
        getattr(part, f"to_{kind}")(tmp_path / f"{k}.{kind}", index=False)
    result = wb.compare(SPEC, str(tmp_path / f"*.{kind}"), seed=0)
    assert result.verdict
    assert "every row (150,000)" in result.verdict["audit"].reason
    assert_allclose(result.mle.w, expected, rtol=1e-8)


def test_dask_cluster_gives_the_in_memory_answer(table, expected, cluster):
    frame = dd.from_pandas(table, npartitions=11)
    result = wb.compare(SPEC, frame, seed=0)
    assert result.verdict
    assert_allclose(result.mle.w, expected, rtol=1e-8)
    assert_allclose(result.mle.predict(frame), wb.mle(SPEC, table).predict(table))
    cubic, late = wb.Spec(wb.basis.Polynomial(3)), frame[frame["x"] > 2005][["x", "t"]]
    assert_allclose(wb.mle(cubic, late).w, wb.mle(cubic, late.compute()).w, rtol=1e-12)


def test_bad_value_in_a_late_partition_is_located(table, cluster):
    frame = dd.from_pandas(table.assign(z=table["z"].mask(table.index == N - 3)), npartitions=3)
    with pytest.raises(wb.WorkbenchError, match="`z` is missing at row 49997 of partition 2"):
        wb.mle(SPEC, frame)


def test_bad_value_in_a_late_block_is_located(table, tmp_path):
    table[:10].to_csv(tmp_path / "1.csv", index=False)
    table.assign(z=table["z"].astype(object).mask(table.index == N - 3, "oops")).to_csv(
        tmp_path / "2.csv"
    )
    with pytest.raises(wb.WorkbenchError, match=r"`z` holds `oops` at row 149997 of .*2\.csv"):
        wb.mle(SPEC, tmp_path / "*.csv")


def test_a_transform_that_needs_a_whole_column_is_refused_by_name(table, tmp_path, monkeypatch):
    table.to_parquet(tmp_path / "a.parquet")
    spline = wb.Spec("t ~ bs(z, df=5)")
    assert_allclose(wb.mle(spline, tmp_path / "a.parquet").w, wb.mle(spline, table).w)
    monkeypatch.setattr(limits, "GATHERED_ROWS", 1000)
    frame = dd.from_pandas(table, npartitions=2)
    for data in (tmp_path / "a.parquet", frame):
        with pytest.raises(wb.WorkbenchError, match=r"`bs\(z, df=5\)` learns from a whole column"):
            wb.mle(spline, data)
    stated = wb.Spec("t ~ bs(z, knots=[0], lower_bound=-6, upper_bound=6)")
    assert_allclose(wb.mle(stated, frame).w, wb.mle(stated, table).w)


def test_a_file_replaced_between_passes_is_refused(table, tmp_path, monkeypatch):
    path, right = tmp_path / "a.csv", sums.gram
    table[:1000].to_csv(path)

    def replace_and_sum(design):
        table[1000:2000].to_csv(path)
        return right(design)

    monkeypatch.setattr(sums, "gram", replace_and_sum)
    with pytest.raises(wb.WorkbenchError, match="changed while it was read"):
        wb.mle(wb.Spec("t ~ center(x)"), path)


def test_partitions_that_change_between_passes_are_refused(table):
    sizes = itertools.count(100)
    frame = dd.from_pandas(table, npartitions=1).map_partitions(lambda part: part[: next(sizes)])
    with (
        dask.config.set(scheduler="synchronous"),
        pytest.raises(wb.WorkbenchError, match="changed"),
    ):
        wb.mle(wb.Spec("t ~ center(x)"), frame)
