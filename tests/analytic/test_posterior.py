from dataclasses import replace

import mpmath as mp
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.linear_model import Ridge

import workbench as wb
from tests import oracles
from workbench.analytic.contours import pair_density
from workbench.analytic.posterior import ExactPosterior
from workbench.basis import Linear, Polynomial
from workbench.priors import (
    Exponential,
    Flat,
    Gamma,
    HalfCauchy,
    HalfNormal,
    HalfStudentT,
    Known,
    Normal,
)

INF = np.inf


def test_flat_in_log_sigma_gives_the_classical_intervals(sinusoid):
    peer = sm.OLS(sinusoid["t"], np.vander(sinusoid["x"], 4, increasing=True)).fit()
    exact = wb.exact_posterior(wb.Spec(Polynomial(3), noise_prior=Flat("log_sigma")), sinusoid)
    assert_allclose(exact.summary()[["lower", "upper"]][:4], peer.conf_int())
    expected = peer.get_prediction(np.vander([0.2, 1.5], 4, increasing=True)).conf_int(obs=True)
    assert_allclose(exact.predict([0.2, 1.5])[["lower", "upper"]], expected)


@pytest.mark.parametrize(("on", "a"), [("beta", 9), ("sigma", 7.5), ("log_sigma", 8)])
def test_beta_is_gamma_and_its_joint_mode_is_n_over_rss(sinusoid, on, a):
    rss = np.polyfit(sinusoid["x"], sinusoid["t"], 3, full=True)[1][0]
    exact = wb.exact_posterior(wb.Spec(Polynomial(3), noise_prior=Flat(on)), sinusoid)
    law = stats.gamma(a, scale=2 / rss)
    assert_allclose(exact.summary().loc["beta"], [law.mean(), law.std(), *law.interval(0.95)])
    assert exact.mode.beta == pytest.approx(20 / rss)
    with pytest.raises(wb.WorkbenchError, match="flat prior"):
        exact.log_evidence  # noqa: B018


def test_known_beta_gives_ridge_and_bishops_evidence(sinusoid):
    alpha, beta, Phi = 0.005, 11.1, np.vander(sinusoid["x"], 10, increasing=True)
    spec = wb.Spec(Polynomial(9), w_prior=Normal(0, alpha**-0.5), noise_prior=Known(beta))
    result = wb.compare(spec, sinusoid, seed=0)
    m = Ridge(alpha / beta, fit_intercept=False).fit(Phi, sinusoid["t"]).coef_
    assert result.verdict
    assert_allclose([result.exact.mode.w, result.map.w], [m, m], rtol=1e-7)
    A = alpha * np.eye(10) + beta * Phi.T @ Phi
    assert_allclose(result.table["exact_sd"][:10], np.sqrt(np.linalg.inv(A).diagonal()))
    energy = beta / 2 * np.sum((sinusoid["t"] - Phi @ m) ** 2) + alpha / 2 * m @ m
    evidence = (
        5 * np.log(alpha) + 10 * np.log(beta / 2 / np.pi) - energy - np.linalg.slogdet(A)[1] / 2
    )
    assert result.exact.log_evidence == pytest.approx(evidence)


def on_sigma(density):
    return lambda beta: density(beta**-0.5) * beta**-1.5 / 2


DENSITIES = {
    Flat("beta"): lambda beta: 1,
    Flat("sigma"): on_sigma(lambda s: 1),
    Gamma(2, 0.5): lambda beta: beta * mp.exp(-beta / 2) / 4,
    HalfNormal(1): on_sigma(lambda s: 2 * mp.npdf(s)),
    HalfCauchy(1): on_sigma(lambda s: 2 / mp.pi / (1 + s * s)),
    HalfStudentT(2, 1): on_sigma(lambda s: 2 * (2 + s * s) ** -1.5),
    Exponential(3): on_sigma(lambda s: 3 * mp.exp(-3 * s)),
}
X = np.linspace(0, 1, 10)
T = 1 + 2 * X + 0.3 * np.cos(17 * X)
CONFLICT = X - 0.5, 8 + 0.3 * np.cos(17 * X)
CASES = {
    **{f"normal, {p}": (X, T, 1, [0.5, 0], [1, 2], p) for p in DENSITIES},
    "flat w, half-normal": (X, T, 1, 0, INF, HalfNormal(1)),
    "flat w, gamma": (X, T, 1, 0, INF, Gamma(2, 0.5)),
    "flat intercept": (X, T, 2, 0, [INF, 1, 0.1], HalfCauchy(1)),
    "two modes": (*CONFLICT, 1, 0, 1.1, HalfCauchy(1)),
    "N < M": (X[:2], T[:2], 3, 0, 2, Gamma(2, 0.5)),
    "cubic in years": (2000 + 10 * X, T, 3, 0, 1e4, HalfNormal(1)),
    "prior far from an ill-conditioned MLE": (2000 + X, T, 3, 1, [INF, 2, 0.1, 1e4], Gamma(2, 0.5)),
    "very wide and very narrow": (X, T + 1e6, 2, 0, [1e9, 1e7, 1e-9], Exponential(3)),
}


@pytest.mark.parametrize(("x", "t", "degree", "mean", "sd", "prior"), CASES.values(), ids=CASES)
def test_posterior_matches_mpmath(x, t, degree, mean, sd, prior):
    spec = wb.Spec(Polynomial(degree), w_prior=Normal(mean, sd), noise_prior=prior)
    exact, rows = wb.exact_posterior(spec, (x, t)), oracles.powers(x, degree)
    breaks = [-30, -20, -12, -8, -6, -4, -2, 0, 1, 2, 3, 4, 5, 7]
    oracle = oracles.Posterior(rows, t, mean, sd, DENSITIES[prior], breaks)
    summary, found, expected = exact.summary(), [], []

    def check(value, f, upto=INF):
        found.append(value)
        expected.append(oracle.expect(f, upto))

    for j in (0, degree):
        centre, spread, lower, _ = summary.iloc[j]
        check(1, lambda m, S, b, j=j, c=centre, s=spread: 1 + (m[j] - c) / s)
        check(spread**2, lambda m, S, b, j=j, c=centre: (m[j] - c) ** 2 + S[j, j])
        check(0.025, lambda m, S, b, j=j, q=lower: mp.ncdf(q, m[j], mp.sqrt(S[j, j])))
        density = exact.marginal(summary.index[j]).pdf(lower) * spread
        check(
            density, lambda m, S, b, j=j, q=lower, s=spread: s * mp.npdf(q, m[j], mp.sqrt(S[j, j]))
        )
    check(summary.loc["beta", "mean"], lambda m, S, b: b)
    check(summary.loc["sigma", "mean"], lambda m, S, b: b**-0.5)
    check(
        summary.loc["sigma", "sd"] ** 2,
        lambda m, S, b: (b**-0.5 - summary.loc["sigma", "mean"]) ** 2,
    )
    check(0.975, lambda *_: 1, upto=np.log(summary.loc["beta", "upper"]))
    phi, upper = mp.matrix(rows[-1]), exact.predict(np.full(200, x[-1]))["upper"][0]

    def predictive(m, S, b):
        with mp.workdps(80):
            return mp.ncdf(upper, (phi.T * m)[0], mp.sqrt((phi.T * S * phi)[0] + 1 / b))

    check(0.975, predictive)
    assert_allclose(found, expected, rtol=1e-6)
    if exact.has_evidence:
        assert exact.log_evidence == pytest.approx(oracle.log_evidence(), rel=1e-7)


def test_with_two_modes_the_map_is_the_higher_and_the_verdict_never_disagrees():
    x, t = CONFLICT

    def loss(p):
        sigma = np.exp(p[2])
        prior = stats.norm(0, 1.1).logpdf(p[:2]).sum() + stats.halfcauchy.logpdf(sigma)
        return -prior - stats.norm(p[0] + p[1] * x, sigma).logpdf(t).sum()

    fits = sorted(
        (optimize.minimize(loss, s, tol=1e-10) for s in ([8, 0, -1], [0, 0, 2])),
        key=lambda f: f.fun,
    )
    assert abs(fits[0].x[2] - fits[1].x[2]) > 2
    spec = wb.Spec(Linear(), w_prior=Normal(0, 1.1), noise_prior=HalfCauchy(1))
    for seed in range(5):
        result = wb.compare(spec, (x, t), seed=seed)
        assert_allclose(
            [*result.exact.mode.w, np.log(result.exact.mode.sigma)], fits[0].x, atol=1e-5
        )
        assert result.verdict["MAP"].passed
        assert result.verdict.outcome != "disagree"
        assert result.verdict or "two modes" in str(result.verdict)


def test_ten_million_rows_match_mpmath():
    spec, k = wb.Spec(Linear(), w_prior=Normal(0, 0.01), noise_prior=HalfNormal(1)), 10**6
    few = wb.exact_posterior(spec, (X, T))
    fit = few.fit
    many = replace(
        fit, n=10 * k, rss=k * fit.rss, R=fit.R * k**0.5, z=fit.z * k**0.5, B=fit.B / k**0.5
    )
    exact = ExactPosterior.of(replace(few.regression, fit=many))
    breaks = np.log(fit.n / fit.rss) + np.linspace(-0.005, 0.005, 6)
    oracle = oracles.Posterior(oracles.powers(X, 1), T, 0, 0.01, DENSITIES[HalfNormal(1)], breaks)
    with mp.workdps(80):
        oracle.n, oracle.G, oracle.b, oracle.c = 10 * k, k * oracle.G, k * oracle.b, k * oracle.c
    mean, sd = exact.summary().loc["beta", ["mean", "sd"]]
    assert oracle.expect(lambda m, S, b: (b - mean) / sd) == pytest.approx(0, abs=1e-6)
    assert oracle.expect(lambda m, S, b: (b - mean) ** 2 / sd**2) == pytest.approx(1, rel=1e-6)
    assert exact.log_evidence == pytest.approx(oracle.log_evidence(), rel=1e-9)


@pytest.mark.parametrize("w_prior", [None, Normal(0, [INF, 1e6])])
def test_a_moment_that_does_not_exist_is_shown_as_such(w_prior):
    spec = wb.Spec(Linear(), w_prior=w_prior, noise_prior=Flat("sigma"))
    rows = 4 if w_prior is None else 3
    exact = wb.exact_posterior(spec, (X[:rows], T[:rows]))
    summary = exact.summary()
    assert np.isnan(summary.loc["Intercept", "mean"])
    assert summary.loc["Intercept", "sd"] == summary.loc["sigma", "mean"] == INF
    assert np.isfinite(summary.loc["x", "sd"]) == (w_prior is not None)
    assert np.isfinite(summary[["lower", "upper"]]).all(axis=None)
    assert "does not exist" in repr(exact)


def test_rounding_that_would_shape_the_posterior_is_refused():
    spec = wb.Spec(Polynomial(8), w_prior=Normal(0, 1), noise_prior=HalfNormal(1))
    with pytest.raises(wb.WorkbenchError, match="Centre and scale"):
        wb.exact_posterior(spec, (2000 + 10 * X, T))


@pytest.mark.parametrize("rows", [4, 10])
def test_pair_contours_hold_their_mass(rows):
    exact = wb.exact_posterior(
        wb.Spec(Linear(), noise_prior=Flat("log_sigma")), (X[:rows], T[:rows])
    )
    peer, found = sm.OLS(T[:rows], sm.add_constant(X[:rows])).fit(), pair_density(exact, 0, 1)
    offset = np.stack([found.a, found.b], axis=-1) - peer.params
    distance = np.sum(offset @ np.linalg.inv(peer.cov_params()) * offset, axis=-1)
    assert_allclose(found.mass, stats.f(2, rows - 2).cdf(distance / 2), atol=0.01)
