"""A fault in our own code must turn the verdict."""

from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pytest

import workbench as wb
from workbench import priors
from workbench.analytic.mle import MLE
from workbench.analytic.posterior import ExactPosterior
from workbench.data.checked import Schema
from workbench.design import blocks
from workbench.linalg import solver, sums


@pytest.fixture(params=[20, 20_000])
def failed(request, cubic):
    def run():
        verdict = wb.compare(cubic, wb.datasets.sinusoid(request.param, seed=0), seed=0).verdict
        assert verdict.outcome == "disagree"
        return {check.name for check in verdict.checks if check.outcome == "disagree"}

    return run


def spoil_solution(monkeypatch, change):
    monkeypatch.setattr("workbench.analytic.solve.solve", lambda *args: change(solver.solve(*args)))


def test_a_lost_row(failed, monkeypatch):
    right = sums._sums
    monkeypatch.setattr(sums, "_sums", lambda A, r: right(A[:-1], r[:-1]))
    assert "audit" in failed()


def test_sums_in_float32(failed, monkeypatch):
    right = sums._sums
    monkeypatch.setattr(sums, "_sums", lambda A, r: right(A.astype("f4"), r.astype("f4")))
    assert "audit" in failed()


def test_a_wrong_jacobian(failed, monkeypatch):
    # The exact posterior reads the same table, so only the audit can see this.
    monkeypatch.setitem(priors.JACOBIANS, "beta", (0.0, 0.0))
    assert "audit" in failed()


def test_beta_ml_from_n_minus_m(failed, monkeypatch):
    monkeypatch.setattr(MLE, "beta", property(lambda mle: (mle.n - len(mle.w)) / mle.rss))
    assert "optimum" in failed()


def test_a_wrong_w_ml(failed, monkeypatch):
    spoil_solution(monkeypatch, lambda fit: replace(fit, w=fit.w + 0.003 * fit.B[:, 0]))
    assert {"optimum", "MAP"} <= failed()


def test_a_wrong_covariance(failed, monkeypatch):
    spoil_solution(monkeypatch, lambda fit: replace(fit, B=fit.B * np.sqrt(1.3)))
    assert failed() == {"posterior"}


def test_a_wrong_prior_kernel(sinusoid, monkeypatch):
    right = priors.HalfNormal.kernel
    monkeypatch.setattr(priors.HalfNormal, "kernel", lambda p: right(replace(p, sd=p.sd * 1.001)))
    spec = wb.Spec("t ~ x", noise_prior=priors.HalfNormal(1))
    assert wb.compare(spec, sinusoid, seed=0).verdict["audit"].outcome == "disagree"


def test_a_row_that_every_pass_loses(failed, monkeypatch):
    right = blocks._reduce_blocks
    monkeypatch.setattr(blocks, "_reduce_blocks", lambda rows, **rest: right(rows[1:], **rest))
    assert "audit" in failed()


@pytest.mark.parametrize("kind", ["memory", "csv", "parquet", "dask"])
def test_a_row_lost_as_it_is_read(kind, cubic, sinusoid, tmp_path, monkeypatch):
    data = dd.from_pandas(sinusoid, npartitions=2) if kind == "dask" else sinusoid
    if kind in ("csv", "parquet"):
        data = tmp_path / f"a.{kind}"
        getattr(sinusoid, f"to_{kind}")(data, index=False)
    right = Schema.convert
    monkeypatch.setattr(Schema, "convert", lambda schema, chunk: right(schema, chunk)[:-1])
    assert "The data hold 20 rows" in wb.compare(cubic, data, seed=0).verdict["audit"].reason


def test_a_map_with_the_wrong_beta(failed, monkeypatch):
    right = ExactPosterior.mode.func
    monkeypatch.setattr(
        ExactPosterior, "mode", property(lambda e: replace(right(e), beta=1.01 * right(e).beta))
    )
    assert failed() == {"MAP"}
