"""Files and partitions give the answer that memory gives."""

import itertools
import os
import tempfile
import time
import tracemalloc
from functools import partial
from unittest import mock

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import statsmodels.formula.api as smf
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import workbench as wb
from workbench import limits, parallel
from workbench.data import passes
from workbench.data.sources import delimited
from workbench.data.sources.files import Files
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


def replaced_before_the_second_pass(table, path, monkeypatch):
    write, right = f"to_{path.suffix[1:]}", sums.gram
    getattr(table[:1000], write)(path)

    def replace_and_sum(design):
        getattr(table[1000:2000], write)(path)
        return right(design)

    with monkeypatch.context() as patched:
        patched.setattr(sums, "gram", replace_and_sum)
        return wb.mle(wb.Spec("t ~ center(x)"), path)


def test_a_text_file_is_read_once(table, tmp_path, monkeypatch):
    fit = replaced_before_the_second_pass(table, tmp_path / "a.csv", monkeypatch)
    assert_allclose(fit.w, smf.ols("t ~ center(x)", table[:1000]).fit().params)


@pytest.mark.parametrize("late_slope", [1, 1000])
def test_a_fit_that_needs_one_pass_writes_nothing_to_disk(late_slope, tmp_path, monkeypatch):
    x, noise = np.random.default_rng(0).normal(size=(2, N)).round(6)
    x[N // 2 :] += late_slope / 10
    t = x * np.where(np.arange(N) < N // 2, 1, late_slope) + noise
    pd.DataFrame({"x": x, "t": t}).to_csv(tmp_path / "a.csv", index=False)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1 << 20)
    opened = mock.Mock(wraps=tempfile.TemporaryFile)
    monkeypatch.setattr(tempfile, "TemporaryFile", opened)
    fit = wb.mle(wb.Spec("t ~ x"), tmp_path / "a.csv")
    assert (fit.n, fit.skipped, opened.called) == (N, 0, late_slope > 1)
    assert_allclose(fit.w[::-1], np.polyfit(x, t, 1), rtol=1e-10)


def test_a_file_that_is_read_again_must_not_have_changed(table, tmp_path, monkeypatch):
    with pytest.raises(wb.WorkbenchError, match="changed while it was read"):
        replaced_before_the_second_pass(table, tmp_path / "a.parquet", monkeypatch)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_costs_only_time(table, expected, tmp_path, monkeypatch):
    table.to_csv(tmp_path / "a.csv")
    monkeypatch.setattr(tempfile, "TemporaryFile", partial(open, "/dev/full", "wb"))
    assert_allclose(wb.mle(SPEC, tmp_path / "a.csv").w, expected, rtol=1e-8)
    with pytest.raises(wb.WorkbenchError, match="changed while it was read"):
        replaced_before_the_second_pass(table, tmp_path / "a.csv", monkeypatch)


def test_memory_does_not_grow_with_a_text_file(table, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 50_000)
    monkeypatch.setattr(parallel, "MOST_THREADS", 2)
    peaks = []
    for n in (N // 6, N // 6, N):  # the first run imports
        table[:n].to_csv(tmp_path / "a.csv")
        tracemalloc.start()
        wb.mle(wb.Spec("t ~ center(x) + z"), tmp_path / "a.csv")
        peaks.append(tracemalloc.get_traced_memory()[1] + pa.total_allocated_bytes())
        tracemalloc.stop()
    # The extra rows' three columns and their two numbers would take 5 MB.
    assert peaks[2] - peaks[1] < 1e6


def test_dask_reads_only_the_columns_of_the_model(table):
    asked = []

    def partition(k, columns=None):
        asked.append(columns)
        return table[k::2][columns or list(table)]

    frame = dd.from_map(partition, [0, 1], meta=table[:0])
    with dask.config.set(scheduler="synchronous"):
        assert wb.mle(wb.Spec("t ~ z"), frame).n == N
    assert {frozenset(columns or table) for columns in asked} == {frozenset("tz")}


def test_dask_columns_may_be_numbered(table):
    numbered = table[["x", "z", "t"]].set_axis([0, 1, 2], axis=1)
    spec = wb.Spec(wb.basis.Linear(), target="2")
    assert_allclose(wb.mle(spec, dd.from_pandas(numbered, 3)).w, wb.mle(spec, numbered).w)


def test_partitions_that_change_between_passes_are_refused(table):
    sizes = itertools.count(100)
    frame = dd.from_pandas(table, npartitions=1).map_partitions(lambda part: part[: next(sizes)])
    with (
        dask.config.set(scheduler="synchronous"),
        pytest.raises(wb.WorkbenchError, match="changed"),
    ):
        wb.mle(wb.Spec("t ~ center(x)"), frame)


@pytest.mark.parametrize("kind", ["memory", "csv", "parquet", "dask"])
def test_a_category_may_be_empty_at_the_top(table, kind, tmp_path):
    late = table.assign(g=table["g"].where(table.index >= N - 100))
    data = dd.from_pandas(late, npartitions=3) if kind == "dask" else late
    if kind in ("csv", "parquet"):
        data = tmp_path / f"a.{kind}"
        getattr(late, f"to_{kind}")(data)
    fit = wb.mle(wb.Spec("t ~ g", missing="drop"), data)
    assert_allclose(fit.w, smf.ols("t ~ g", late).fit().params)


def test_a_large_row_group_is_not_held_whole(tmp_path):
    x = np.random.default_rng(0).normal(size=(4, 2_000_000))
    pq.write_table(pa.table(list(x), list("abct")), tmp_path / "a.parquet", row_group_size=10**7)
    before = pa.total_allocated_bytes()
    chunks = Files(wb.File(tmp_path / "a.parquet"), []).chunks(list("abct"))
    next(chunks)
    time.sleep(0.5)  # a reader that runs ahead does so now
    assert pa.total_allocated_bytes() - before < x.nbytes / 2


def test_a_model_may_use_only_a_folders_column(table, tmp_path):
    table.assign(g=table["g"].where(table.index > 9)).to_parquet(tmp_path, partition_cols=["g"])
    counts = wb.design_matrix(wb.Spec("t ~ 0 + g", missing="drop"), tmp_path).sum()
    assert counts.tolist() == table["g"][10:].value_counts().sort_index().tolist()


def test_a_prediction_from_several_inputs_does_not_gather_a_dask_frame(table):
    asked = []

    def partition(k, columns=None):
        asked.append(columns)
        return table[k::2][columns or list(table)]

    fit = wb.mle(wb.Spec(wb.basis.Linear()), table[["x", "z", "t"]])
    with dask.config.set(scheduler="synchronous"):
        assert len(fit.predict(dd.from_map(partition, [0, 1], meta=table[:0]))) == N
    assert {frozenset(columns or table) for columns in asked} == {frozenset("xz")}
