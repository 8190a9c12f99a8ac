"""One learnt scale: its point estimates, and its exact posterior."""

import json
from dataclasses import replace

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.linear_model import BayesianRidge

import workbench as wb
from tests import oracles
from workbench import priors

PUBLIC = ["dyestuff", "dyestuff2", "sleepstudy", "radon", "eight_schools"]


def groups(levels=8, n=40, tau=0.7, seed=0):
    rng = np.random.default_rng(seed)
    g = np.append(np.arange(levels), rng.integers(0, levels, n - levels))
    x, s = rng.normal(1, 1, n), rng.uniform(0.5, 2, n)
    t = 1 + x + rng.normal(0, tau, levels)[g] + rng.normal(0, s)
    return pd.DataFrame({"x": x, "g": [f"g{k:02}" for k in g], "s": s, "t": t})


def matrices(table, slope=False):
    Z = pd.get_dummies(table["g"]).to_numpy(float) * (table[["x"]].to_numpy() if slope else 1)
    return np.column_stack([np.ones(len(table)), table["x"]]), Z


@pytest.mark.parametrize("name", PUBLIC)
@pytest.mark.parametrize(("kind", "fit"), [("ml", wb.mle), ("reml", wb.empirical_bayes)])
def test_estimates_match_lme4_and_metafor_to_six_digits(reference, name, kind, fit):
    case = json.loads((reference / "groups" / "reference.json").read_text())[name]
    spec = wb.Spec(case["formula"], errors=case.get("errors"))
    found = fit(spec, reference / "groups" / f"{name}.csv")
    ours = {"w": found.w, "se": found.se, "tau": found.tau, "sigma": found.sigma}
    ours["log_likelihood"] = found.log_likelihood if kind == "ml" else found.log_evidence
    ours["first_effects"] = found.effects.iloc[:3]
    for key, value in case[kind].items():
        assert_allclose(ours[key], value, rtol=1e-6, atol=0, err_msg=key)


@pytest.mark.parametrize("reml", [False, True])
def test_varying_slopes_match_statsmodels(reml):
    table = groups(12, 200)
    table["t"] += table["x"] * table["g"].str[1:].astype(int) / 6
    theirs = smf.mixedlm("t ~ x", table, groups="g", re_formula="0 + x").fit(
        reml=reml, method="bfgs", gtol=1e-10
    )
    ours = (wb.empirical_bayes if reml else wb.mle)(wb.Spec("t ~ x + (0 + x | g)"), table)
    assert_allclose(
        [ours.tau**2, ours.sigma**2], [theirs.cov_re.iloc[0, 0], theirs.scale], rtol=1e-5
    )
    assert_allclose(ours.w, theirs.fe_params, rtol=1e-5)
    assert_allclose(ours.effects, np.ravel(list(theirs.random_effects.values())), atol=1e-5)


@pytest.mark.parametrize(("n", "m"), [(40, 5), (30, 25), (12, 30)])
def test_empirical_bayes_matches_bayesian_ridge(n, m):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, m)) * np.geomspace(3, 0.01, m)
    t = x @ rng.normal(size=m) + rng.normal(size=n)
    hyper = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0)
    theirs = BayesianRidge(
        **hyper, fit_intercept=False, tol=1e-13, max_iter=10**5, compute_score=True
    )
    theirs.fit(x, t)
    ours = wb.empirical_bayes(wb.Spec(wb.basis.Linear(False), w_prior=priors.Learnt()), (x, t))
    assert_allclose(ours.alpha, theirs.lambda_, rtol=1e-7)
    # With more weights than rows the maximum is at σ = 0, which their iteration only approaches.
    assert_allclose(ours.sigma**2, 1 / theirs.alpha_, rtol=1e-7, atol=1e-12)
    assert_allclose(ours.w, theirs.coef_, atol=1e-8)
    assert_allclose(ours.log_evidence, theirs.scores_[-1], rtol=1e-9)
    # Bishop 3.92 and 3.95.
    assert_allclose(ours.gamma, ours.alpha * ours.w @ ours.w, rtol=1e-7)
    assert_allclose(
        np.sum((t - x @ ours.w) ** 2), (n - ours.gamma) / ours.beta, rtol=1e-7, atol=1e-20
    )
    gain = np.linalg.solve(x @ x.T + np.eye(n) * ours.alpha / ours.beta, x)
    S_N = (np.eye(m) - x.T @ gain) / ours.alpha
    assert_allclose(ours.cov, S_N, atol=1e-10)


def test_raw_powers_of_a_large_input_keep_their_digits():
    x = np.linspace(100, 2000, 15)
    t = np.sin(x / 400) + np.random.default_rng(0).normal(0, 0.1, 15)
    spec = wb.Spec(wb.basis.Polynomial(5), w_prior=priors.Learnt(intercept=True))
    spec = replace(spec, noise_prior=priors.Known(100), tau_prior=priors.Known(4))
    with mp.workdps(80):
        Phi = mp.matrix(oracles.powers(x, 5))
        m_N = mp.lu_solve(4 * mp.eye(6) + 100 * Phi.T * Phi, 100 * Phi.T * mp.matrix(list(t)))
    assert oracles.digits(wb.empirical_bayes(spec, (x, t)).w, list(m_N)) > 8
    assert oracles.digits(wb.exact_posterior(spec, (x, t)).centre, list(m_N)) > 8


@given(st.integers(0, 10**6), st.integers(3, 9), st.sampled_from([0, 0.3, 3, 300]), st.booleans())
def test_no_scales_have_a_higher_likelihood_than_the_mle(seed, levels, tau, slope):
    table = groups(levels, levels + 5, tau, seed)
    fit = wb.mle(wb.Spec(f"t ~ x + ({'0 + x' if slope else 1} | g)", weights="s"), table)
    X, Z = matrices(table, slope)

    def log_likelihood(sigma, tau, b=None):
        V = np.diag(sigma**2 / table["s"]) + tau**2 * Z @ Z.T
        weighted = np.linalg.solve(V, X).T
        b = np.linalg.solve(weighted @ X, weighted @ table["t"]) if b is None else b
        r = table["t"] - X @ b
        return -(np.linalg.slogdet(2 * np.pi * V).logabsdet + r @ np.linalg.solve(V, r)) / 2

    assert_allclose(
        log_likelihood(fit.sigma, fit.tau, fit.w.to_numpy()), fit.log_likelihood, atol=1e-6
    )
    for start in ([0, -3], [0, 0], [-1, 5]):
        found = optimize.minimize(
            lambda y: -log_likelihood(*np.exp(y)), start, bounds=[(-4, 9)] * 2
        )
        assert -found.fun < fit.log_likelihood + 1e-6


def flat(scale):
    return np.ones_like(scale)


# A spec's options, and the same in the oracle's terms: the priors on σ and on τ.
POSTERIORS = {
    "defaults": ({}, lambda sigma: 2 / sigma**3, flat),
    "errors": ({"errors": "s"}, 1.0, flat),
    "errors with a factor": (
        {"errors": "s", "noise_prior": priors.HalfNormal(2), "tau_prior": priors.HalfCauchy(1)},
        stats.halfnorm(0, 2).pdf,
        stats.halfcauchy(0, 1).pdf,
    ),
    "weights": (
        {"weights": "s", "noise_prior": priors.Flat("log_sigma"), "tau_prior": priors.Gamma(2, 1)},
        lambda sigma: 1 / sigma,
        lambda tau: stats.gamma(2).pdf(tau**-2) * 2 / tau**3,
    ),
    "known τ": ({"tau_prior": priors.Known(4), "noise_prior": priors.Flat("sigma")}, flat, 0.5),
}


def assert_matches(exact, oracle, k):
    table = exact.summary(0.9)
    m = len(exact.centre)
    for j in (0, k, m - 1):
        mean, sd, cdf = oracle.linear(*np.split(np.eye(m)[j], [k]))
        found = table.iloc[j]
        assert_allclose([(found["mean"] - mean) / sd, found["sd"] / sd], [0, 1], atol=1e-6)
        assert_allclose([cdf(found["lower"]), cdf(found["upper"])], [0.05, 0.95], atol=1e-7)
    for axis, name in enumerate(("sigma", "tau")):
        if callable(oracle.priors[axis]):
            found = table.loc[name]
            mean = oracle.expect(lambda *scales, axis=axis: scales[axis])
            sd = (
                oracle.expect(lambda *scales, axis=axis, mean=mean: (scales[axis] - mean) ** 2)
                ** 0.5
            )
            assert_allclose(found[["mean", "sd"]], [mean, sd], rtol=1e-6)
            ends = np.where(
                np.arange(2) == axis, found[["lower", "upper"]].to_numpy()[:, None], np.inf
            )
            masses = np.exp([oracle.log_evidence(end) - oracle.log_evidence() for end in ends])
            assert_allclose(masses, [0.05, 0.95], atol=1e-7)


@pytest.mark.parametrize("case", POSTERIORS)
@pytest.mark.parametrize(("tau", "slope"), [(0, False), (2, True)])
def test_the_posterior_with_groups_is_right_to_six_digits(case, tau, slope):
    options, *scale_priors = POSTERIORS[case]
    table = groups(tau=tau)
    spec = wb.Spec(f"t ~ x + ({'0 + x' if slope else 1} | g)", **options)
    sd = table["s"].to_numpy() ** (1 if spec.errors else -0.5 if spec.weights else 0)
    ranges = (0.2, 12), (1e-9, 1e8)
    oracle = oracles.Learnt(*matrices(table, slope), table["t"], sd, *scale_priors, ranges)
    assert_matches(wb.exact_posterior(spec, table), oracle, 2)


@pytest.mark.parametrize(("n", "degree"), [(25, 5), (8, 9)])
def test_the_posterior_and_the_evidence_of_a_learnt_prior_are_right_to_six_digits(n, degree):
    data = wb.datasets.sinusoid(n, seed=1).assign(x=lambda rows: 2 * rows["x"] - 1)
    scales = {"noise_prior": priors.Gamma(2, 0.2), "tau_prior": priors.Exponential(0.5)}
    spec = wb.Spec(wb.basis.Polynomial(degree), w_prior=priors.Learnt(intercept=True), **scales)
    Phi = np.vander(data["x"], degree + 1, increasing=True)

    def of_sigma(sigma):
        return stats.gamma(2, scale=5).pdf(sigma**-2) * 2 / sigma**3

    ranges = (0.01, 30), (1e-9, 1e9)
    oracle = oracles.Learnt(
        Phi[:, :0], Phi, data["t"], np.ones(n), of_sigma, stats.expon(0, 2).pdf, ranges
    )
    exact = wb.exact_posterior(spec, data)
    assert_matches(exact, oracle, 0)
    assert_allclose(exact.log_evidence, oracle.log_evidence(), atol=1e-7, rtol=0)


@pytest.mark.parametrize(
    "spec",
    [
        wb.Spec("t ~ x + (1 | g)", errors="s"),
        wb.Spec("t ~ x + (0 + x | g)", weights="s", tau_prior=priors.HalfNormal(1)),
        wb.Spec("t ~ x + s + I(x**2)", w_prior=priors.Learnt(), tau_prior=priors.HalfNormal(1)),
    ],
    ids=str,
)
def test_the_posterior_is_that_of_the_pymc_model(spec):
    table = groups()
    ours = wb.exact_posterior(spec, table).summary()
    theirs = wb.exact_posterior(wb.pymc_model(spec, table)).summary()
    theirs.index = theirs.index.str.replace(r"^w\[(.*)\]$", r"\1", regex=True)
    ours = ours[ours["sd"] > 0]
    assert_allclose(ours.sub(theirs.loc[ours.index]).div(ours["sd"], axis=0), 0, atol=2e-5)


@pytest.mark.parametrize("rows", [1, 60])
def test_a_new_level_gets_the_wider_interval_of_an_unseen_group(rows):
    table = groups(tau=2)
    spec = wb.Spec("t ~ x + (1 | g)", weights="s")
    sd = table["s"].to_numpy() ** -0.5
    ranges = (0.2, 12), (1e-9, 1e8)
    oracle = oracles.Learnt(*matrices(table), table["t"], sd, lambda s: 2 / s**3, flat, ranges)
    new = pd.DataFrame({"x": 2.0, "g": ["g03", "never seen"] * rows, "s": 4.0})
    exact = wb.exact_posterior(spec, table)
    for kind, noise in (("prediction", 1 / 4), ("mean", 0)):
        found = exact.predict(new, 0.8, kind, sd=True)
        for j, z in enumerate((np.eye(8)[3], np.zeros(8))):
            mean, sd, cdf = oracle.linear([1, 2], z, noise, unseen=j)
            assert_allclose(found.loc[j, ["mean", "sd"]], [mean, sd], rtol=1e-6)
            assert_allclose(found.loc[j, ["lower", "upper"]].map(cdf), [0.1, 0.9], atol=1e-6)
    fit = wb.mle(spec, table)
    scales = np.array([fit.sigma]), np.array([fit.tau])
    found = fit.predict(new, 0.8)
    for j, z in enumerate((np.eye(8)[3], np.zeros(8))):
        (mean,), (variance,) = oracle.given(*scales, np.array([1.0, 2]), z)
        law = stats.norm(mean, np.sqrt(variance + fit.sigma**2 / 4 + j * fit.tau**2))
        assert_allclose(found.loc[j], law.ppf([0.5, 0.1, 0.9]))


def test_under_flat_priors_the_map_is_empirical_bayes():
    spec, table = wb.Spec("t ~ x + (1 | g)"), groups(tau=2)
    best = wb.empirical_bayes(spec, table)
    for mode in (wb.find_map(spec, table), wb.exact_posterior(spec, table).mode):
        assert_allclose([mode.tau, mode.sigma], [best.tau, best.sigma], rtol=1e-7)
        assert_allclose(mode.w, [*best.w, *best.effects], rtol=1e-6)


def test_a_moment_of_tau_exists_only_with_enough_groups():
    spec = wb.Spec("t ~ x + (1 | g)")
    # With J groups and a flat prior, the density of τ falls as τ^(1−J).
    found = {j: wb.exact_posterior(spec, groups(j)).summary() for j in (3, 4, 5)}
    assert np.isinf([found[3].loc["tau", "mean"], found[4].loc["tau", "sd"]]).all()
    assert np.isnan(found[3].loc["Intercept", "mean"])
    assert np.isinf(found[4].loc["Intercept", "sd"])
    assert np.isfinite([found[4].loc["tau", "mean"], *found[3].loc["x"]]).all()
    table = groups(5)
    ranges = (0.2, 12), (1e-12, 1e12)
    oracle = oracles.Learnt(
        *matrices(table), table["t"], np.ones(40), lambda s: 2 / s**3, flat, ranges
    )
    second = oracle.expect(lambda _, tau: tau**2)
    assert_allclose(found[5].loc["tau", ["mean", "sd"]].pow(2).sum(), second, rtol=1e-6)


def test_exact_draws_follow_the_oracle():
    table = groups()
    w, beta, tau = wb.exact_posterior(wb.Spec("t ~ x + (1 | g)"), table).draw(20_000, seed=0)
    ranges = (0.2, 12), (1e-9, 1e8)
    oracle = oracles.Learnt(
        *matrices(table), table["t"], np.ones(40), lambda s: 2 / s**3, flat, ranges
    )
    for draws, f in ((np.log(tau), lambda _, t: np.log(t)), (beta * tau, lambda s, t: t / s**2)):
        assert abs(draws.mean() - oracle.expect(f)) < 4 * stats.sem(draws)
    _, _, cdf = oracle.linear([0, 0], np.eye(8)[0])
    assert_allclose([cdf(y) for y in np.quantile(w[:, 2], [0.1, 0.7])], [0.1, 0.7], atol=0.015)


@pytest.mark.parametrize(("unit", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e9)])
def test_units_and_offsets_change_nothing(unit, offset):
    spec, table = wb.Spec("t ~ x + level + (1 | g)"), groups(tau=2)
    table["level"] = table.groupby("g")["s"].transform("mean")
    moved = table.assign(t=table["t"] * unit + offset, level=table["level"] + offset / 1e3)
    for fit in (wb.mle, wb.empirical_bayes):
        assert_allclose(fit(spec, moved).tau / unit, fit(spec, table).tau, rtol=1e-6)
    found, right = (wb.exact_posterior(spec, each).summary().loc["tau"] for each in (moved, table))
    assert_allclose(found / unit, right, rtol=1e-6)


@pytest.mark.parametrize(
    ("formula", "options", "levels", "message"),
    [
        ("t ~ x + (1 | g)", {}, 2, r"too few levels of `1\|g`. It takes 3 or more.*HalfNormal"),
        ("t ~ x + (1 | g)", {}, 1, "say nothing about τ"),
        ("t ~ g + (1 | g)", {}, 8, "other terms already do all"),
        ("t ~ x + I(2 * x) + (1 | g)", {}, 8, r"`I\(2 \* x\)` is 2 × `x`"),
        ("t ~ x + (1 | g)", {"tau_prior": priors.Flat("log_sigma")}, 8, "flat in log τ.*any data"),
        ("t ~ x + (1 | g)", {}, 40, "fit every row exactly.*`errors`"),
        ("I(2 * x) ~ x + (1 | g)", {}, 8, "flat weights alone fit"),
        ("t ~ x", {"w_prior": priors.Learnt()}, 8, "too few terms. It takes 2"),
        ("t ~ (1 | g) + (0 + x | g)", {}, 8, "one learnt scale at most.*`check`"),
        ("t ~ x + (x | g)", {}, 8, r"one learnt scale at most.*\(0 \+ x \| g\)"),
        ("t ~ x + (1 + x || g)", {}, 8, "one learnt scale at most"),
        ("t ~ x + (0 + g | s)", {}, 8, "one learnt scale at most"),
        ("t ~ x + (1 | g/s)", {}, 8, "several group terms"),
        ("t ~ x + (1 | g:s)", {}, 8, "Make those groups a column"),
        ("t ~ x * (1 | g)", {}, 8, "with `\\+`"),
        ("t ~ x + (1 | g)", {"w_prior": priors.Learnt()}, 8, "one learnt scale at most"),
        ("t ~ x + (1 | g)", {"w_prior": priors.Normal()}, 8, "other weights are flat"),
        ("t ~ x", {"tau_prior": priors.HalfNormal(1)}, 8, "this spec has none"),
        ("t ~ x + (1 | G)", {}, 8, "no column `G`"),
    ],
)
def test_what_has_no_posterior_is_refused_with_the_way_out(formula, options, levels, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.exact_posterior(wb.Spec(formula, **options), groups(levels))


def test_a_proper_prior_lets_two_groups_through_and_a_level_a_row_has_no_mle():
    assert wb.compare(wb.Spec("t ~ (1 | g)", tau_prior=priors.HalfNormal(1)), groups(2), seed=0)
    with pytest.raises(wb.WorkbenchError, match="cannot tell τ from σ"):
        wb.mle(wb.Spec("t ~ x + (1 | g)"), groups(40))
