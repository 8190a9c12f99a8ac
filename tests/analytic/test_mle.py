import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import workbench as wb
from tests import oracles


@pytest.mark.parametrize("solver", ["auto", "normal", "pinv"])
def test_every_solver_matches_statsmodels(cubic, sinusoid, solver):
    peer = sm.OLS(sinusoid["t"], np.vander(sinusoid["x"], 4, increasing=True)).fit()
    fit = wb.mle(cubic, sinusoid, solver=solver)
    assert_allclose([fit.w, fit.se], [peer.params, peer.bse])
    assert_allclose([fit.rss, fit.log_likelihood], [peer.ssr, peer.llf])
    assert_allclose(
        [fit.error, fit.rmse**2, fit.beta], [peer.ssr / 2, peer.ssr / 20, 20 / peer.ssr]
    )


def test_the_literal_normal_equations_lose_digits(sinusoid):
    w, _ = oracles.least_squares(oracles.powers(sinusoid["x"], 9), sinusoid["t"])
    spec = wb.Spec(wb.basis.Polynomial(9))
    assert oracles.digits(wb.mle(spec, sinusoid, solver="normal").w, w) < 7


def test_pinv_gives_the_minimum_norm_answer():
    x, t = np.arange(5.0), np.array([1, 3, 4, 8, 9.0])
    for rows in (slice(None), slice(2)):
        fit = wb.mle(wb.Spec(wb.basis.Linear()), (np.c_[x, 2 * x][rows], t[rows]), solver="pinv")
        assert_allclose(fit.w, np.linalg.lstsq(np.c_[x**0, x, 2 * x][rows], t[rows])[0])
        assert fit.se.isna().all()


def test_plug_in_band_is_normal_with_sigma_ml(cubic, sinusoid):
    fit = wb.mle(cubic, sinusoid)
    law = stats.norm(np.polyval(fit.w[::-1], 0.3), fit.beta**-0.5)
    assert_allclose(fit.predict(0.3, prob=0.8, kind="plug-in").iloc[0], law.ppf([0.5, 0.1, 0.9]))


def test_log_likelihood_matches_scipy_and_takes_weights_by_name(sinusoid):
    expected = stats.norm(1 - 2 * sinusoid["x"], 0.5).logpdf(sinusoid["t"]).sum()
    for w in ([1, -2], {"x": -2, "Intercept": 1}, pd.Series({"x": -2, "const": 1})):
        assert wb.log_likelihood(wb.Spec("t ~ x"), sinusoid, w, beta=4) == pytest.approx(expected)
    with pytest.raises(wb.WorkbenchError, match="3 weights"):
        wb.log_likelihood(wb.Spec("t ~ x"), sinusoid, [1, 2, 3], beta=4)


@pytest.mark.parametrize("model", [wb.basis.Linear(), "t ~ x"])
def test_simulated_noise_has_precision_beta(model):
    x = np.linspace(0, 1, 5000)
    t = wb.simulate(wb.Spec(model), x, [1, 2], beta=25, seed=0)
    assert stats.kstest(t - 1 - 2 * x, stats.norm(0, 0.2).cdf).pvalue > 0.001
    assert_allclose(wb.simulate(wb.Spec(model), {"x": x, "t": t}, [1, 2], 25, seed=0), t)


@pytest.mark.parametrize(("kind", "columns"), [("prediction", "obs_ci"), ("mean", "mean_ci")])
def test_the_classical_intervals_match_statsmodels(cubic, sinusoid, kind, columns):
    new = np.array([0.3, 2.5])
    peer = sm.OLS(sinusoid["t"], np.vander(sinusoid["x"], 4)).fit()
    expected = peer.get_prediction(np.vander(new, 4)).summary_frame(alpha=0.1)
    options = {} if kind == "prediction" else {"kind": kind}
    found = wb.mle(cubic, sinusoid).predict(new, 0.9, **options)
    assert_allclose(found, expected[["mean", f"{columns}_lower", f"{columns}_upper"]])


def test_a_known_noise_is_used(sinusoid):
    Phi, t = np.vander(sinusoid["x"], 2, increasing=True), sinusoid["t"]
    peer = sm.OLS(t, Phi).fit(cov_type="fixed scale", cov_kwds={"scale": 0.25})
    fit = wb.mle(wb.Spec("t ~ x", noise_prior=wb.priors.Known(4)), sinusoid)
    assert_allclose([fit.w, fit.se], [peer.params, peer.bse])
    assert_allclose([fit.beta, fit.sigma, fit.rmse], [4, 0.5, np.sqrt(peer.ssr / 20)])
    assert fit.log_likelihood == pytest.approx(stats.norm(0, 0.5).logpdf(peer.resid).sum())
    law = stats.norm(peer.params.sum(), np.sqrt(0.25 + np.sum(np.asarray(peer.cov_params()))))
    assert_allclose(fit.predict([1.0]).iloc[0], law.ppf([0.5, 0.025, 0.975]))
    assert "The noise is known" in repr(fit)


def test_prior_draws_have_the_priors_mean_and_sd(sinusoid):
    spec = wb.Spec("t ~ x", w_prior=wb.priors.Normal([3, -1], {"x": 0.5, "Intercept": 4}))
    draws = wb.prior_draws(spec, sinusoid, size=5000, seed=0)
    for term, law in (("Intercept", stats.norm(3, 4)), ("x", stats.norm(-1, 0.5))):
        assert stats.kstest(draws[term], law.cdf).pvalue > 0.001
