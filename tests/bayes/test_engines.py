import _thread
import os
import subprocess
import sys
import threading

import arviz as az
import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose

import workbench as wb
from workbench import priors
from workbench.analytic.posterior import ExactPosterior
from workbench.bayes import textbook_density
from workbench.linalg.coordinates import Peak

NOISE = [
    *map(priors.Flat, ["beta", "sigma", "log_sigma"]),
    priors.Known(10),
    priors.Gamma(2, 0.1),
    priors.HalfNormal(1),
    priors.HalfCauchy(2),
    priors.HalfStudentT(4, 0.5),
    priors.Exponential(2),
]


@pytest.mark.parametrize("noise", NOISE, ids=str)
@pytest.mark.parametrize(
    "w", [None, priors.Normal(1, 20), priors.Normal(0, [np.inf, 1, 2, 3])], ids=str
)
def test_every_pair_of_priors_agrees(sinusoid, w, noise):
    spec = wb.Spec(wb.basis.Polynomial(3), w_prior=w, noise_prior=noise)
    assert [c.outcome for c in wb.compare(spec, sinusoid, seed=0).verdict.checks] == ["agree"] * 5


@pytest.mark.parametrize(
    "noise", [priors.Flat("beta"), priors.Flat("log_sigma"), priors.Known(3)], ids=str
)
def test_textbook_engine_agrees_on_a_line(sinusoid, noise):
    assert wb.compare(
        wb.Spec("t ~ x", noise_prior=noise), sinusoid, engine="textbook", seed=0
    ).verdict


def test_degree_nine_agrees_on_the_fast_engine_and_is_inconclusive_on_the_textbook():
    spec, data = wb.Spec(wb.basis.Polynomial(9)), wb.datasets.sinusoid(15, seed=0)
    fast = wb.compare(spec, data, seed=0)
    assert fast.verdict.outcome == "agree"
    assert ((fast.table["map"] - fast.table["mle"]).abs() / fast.table["exact_sd"]).max() < 1e-6
    textbook = wb.compare(spec, data, seed=0, engine="textbook").verdict
    assert textbook.outcome == "inconclusive"
    assert "stalled" in textbook["MAP"].reason
    assert "R-hat" in textbook["convergence"].reason


@pytest.mark.parametrize("w_prior", [None, priors.Normal(0, 20)], ids=str)
def test_wrong_coordinates_leave_the_posterior_the_same(sinusoid, w_prior, monkeypatch):
    right = ExactPosterior.coordinates.fget

    def wrong(exact):
        w0, B, (peak,) = right(exact)
        mixing = np.eye(4) + np.random.default_rng(0).normal(0, 0.4, (4, 4))
        return right(exact)._replace(w0=w0 + 5, B=B @ mixing, peaks=(Peak(peak.u + 0.5, 0.1, 1),))

    monkeypatch.setattr(ExactPosterior, "coordinates", property(wrong))
    assert wb.compare(wb.Spec(wb.basis.Polynomial(3), w_prior=w_prior), sinusoid, seed=0).verdict


def test_the_audit_of_many_rows_compiles_the_same_textbook_density(cubic, sinusoid, monkeypatch):
    monkeypatch.setattr(textbook_density, "COMPILE_FROM_ROWS", 0)
    assert wb.compare(cubic, sinusoid, seed=0).verdict


def test_the_users_pytensor_settings_do_not_matter():
    program = "import workbench as wb\n"
    program += "assert wb.compare(wb.Spec('t ~ x'), wb.datasets.sinusoid(seed=0), seed=0)"
    flags = os.environ | {"PYTENSOR_FLAGS": "floatX=float32,numba__cache=False"}
    assert subprocess.run([sys.executable, "-c", program], env=flags, check=False).returncode == 0


def test_sample_is_arviz_data_that_a_seed_repeats(cubic, sinusoid):
    a, b, c = (wb.sample(cubic, sinusoid, seed=s, draws=200, chains=3) for s in (1, 1, 2))
    assert a.posterior["w"].sizes == {"chain": 3, "draw": 200, "term": 4}
    assert list(az.summary(a).index[-2:]) == ["beta", "sigma"]
    assert_allclose(a.posterior["sigma"] ** -2, a.posterior["beta"])
    assert a.posterior["w"].equals(b.posterior["w"])
    assert not a.posterior["w"].equals(c.posterior["w"])


def test_find_map_is_the_mle_under_a_flat_prior(cubic, sinusoid):
    w, rss = np.polyfit(sinusoid["x"], sinusoid["t"], 3, full=True)[:2]
    found = wb.find_map(cubic, sinusoid)
    assert_allclose([*found.w, found.beta], [*w[::-1], 20 / rss[0]], rtol=1e-9)


def test_an_interrupt_yields_no_draws(cubic, sinusoid, result):
    timer = threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        wb.compare(cubic, sinusoid, draws=1_000_000)
    timer.join()


@pytest.mark.parametrize(
    "options",
    [
        {"draws": 0},
        {"draws": 10**9},
        {"chains": 1000},
        {"draws": 10**6, "chains": 64},
        {"seed": -1},
        {"engine": "x"},
    ],
    ids=str,
)
def test_bad_settings_are_refused(cubic, sinusoid, options):
    with pytest.raises(wb.WorkbenchError, match=next(iter(options))):
        wb.compare(cubic, sinusoid, **options)


def test_arviz_sees_a_run_at_the_limit_of_the_tree_depth():
    spec, data = wb.Spec(wb.basis.Polynomial(9)), wb.datasets.sinusoid(15, seed=0)
    idata = wb.sample(spec, data, seed=0, engine="textbook", draws=200)
    assert {"lp", "tree_depth", "reached_max_treedepth"} <= set(idata.sample_stats.data_vars)
    details = az.diagnose(idata, show_diagnostics=False, return_diagnostics=True)[1]
    assert 100 < details["treedepth"]["n_max"] <= (idata.sample_stats["tree_depth"] == 10).sum()


@pytest.mark.parametrize("on", ["beta", "log_sigma"])
def test_no_backend_draws_from_a_flat_prior(sinusoid, on):
    model = wb.pymc_model(wb.Spec("t ~ x", noise_prior=priors.Flat(on)), sinusoid)
    with pytest.raises(NotImplementedError, match=r"Cannot sample from (half_)?flat"):
        pm.sample_prior_predictive(model=model, backend="c")
