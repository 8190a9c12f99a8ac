"""The fast path gives what the book's formulas give."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import workbench as wb
from workbench.analytic import bishop
from workbench.basis import Linear
from workbench.priors import Known, Normal

PROBLEMS = given(st.integers(0, 1000), st.integers(1, 6), st.floats(0.1, 10), st.floats(0.1, 10))
RAW = Linear(intercept=False)


def problem(seed, m):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(20, m)), rng.normal(size=20), rng


@given(st.integers(0, 1000), st.integers(1, 6))
def test_the_mle_is_3_15_and_3_21(seed, m):
    Phi, t, _ = problem(seed, m)
    fit = wb.mle(wb.Spec(RAW), (Phi, t))
    assert_allclose([*fit.w, fit.beta], [*bishop.w_ml(Phi, t), bishop.beta_ml(Phi, t)])


@PROBLEMS
def test_the_posterior_is_3_49_and_its_predictive_3_59(seed, m, alpha, beta):
    Phi, t, rng = problem(seed, m)
    m_0, sd, phi = rng.normal(size=m), rng.uniform(1, 2, m) / alpha, rng.normal(size=m)
    exact = wb.exact_posterior(
        wb.Spec(RAW, w_prior=Normal(m_0, sd), noise_prior=Known(beta)), (Phi, t)
    )
    m_N, S_N = bishop.posterior(Phi, t, beta, m_0, np.diag(sd**2))
    assert_allclose(exact.summary()[["mean", "sd"]][:m].T, [m_N, np.sqrt(S_N.diagonal())])
    law = stats.norm(m_N @ phi, bishop.predictive_variance(phi, beta, S_N) ** 0.5)
    assert_allclose(exact.predict([phi]).iloc[0], law.ppf([0.5, 0.025, 0.975]))


@PROBLEMS
def test_the_evidence_is_3_86(seed, m, alpha, beta):
    Phi, t, _ = problem(seed, m)
    spec = wb.Spec(RAW, w_prior=Normal(0, alpha**-0.5), noise_prior=Known(beta))
    expected = stats.multivariate_normal(cov=np.eye(20) / beta + Phi @ Phi.T / alpha).logpdf(t)
    assert bishop.log_evidence(Phi, t, alpha, beta) == pytest.approx(expected)
    assert wb.exact_posterior(spec, (Phi, t)).log_evidence == pytest.approx(expected)


def test_exact_draws_follow_3_49_at_every_beta():
    Phi, t, _ = problem(0, 2)
    spec = wb.Spec(RAW, w_prior=Normal(0, 2), noise_prior=wb.priors.HalfCauchy(1))
    w, beta = wb.exact_posterior(spec, (Phi[:4], t[:4])).draw(3000, seed=0)
    given = [bishop.posterior(Phi[:4], t[:4], b, np.zeros(2), 4 * np.eye(2)) for b in beta]
    pivots = [(v - m) @ np.linalg.solve(S, v - m) for v, (m, S) in zip(w, given, strict=True)]
    assert stats.kstest(pivots, stats.chi2(2).cdf).pvalue > 0.001
