"""Classical inference, with and without errors and weights, and its like on the posterior."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

import workbench as wb
from tests import oracles
from workbench import priors
from workbench.analytic import bishop


def rows(n=30, seed=0, levels=3):
    rng = np.random.default_rng(seed)
    x, s = rng.uniform(1, 3, n), np.exp(rng.normal(0, 1, n))
    g = [f"g{k % levels:02}" for k in range(n)]
    return pd.DataFrame({"x": x, "g": g, "s": s, "one": 1.0, "t": 2 + x + rng.normal(0, s)})


@pytest.mark.parametrize("weights", [None, "s"])
@pytest.mark.parametrize(
    ("formula", "n", "levels"),
    [
        ("t ~ g + x", 30, 3),
        ("t ~ 0 + x", 30, 3),
        ("t ~ 0 + g + x", 30, 3),
        ("t ~ 0 + one + x", 30, 3),
        ("t ~ g + x", 9000, 40),
        ("t ~ x + I(x ** 2) + I(x ** 3) + I(x ** 4)", 20_000, 3),
    ],
)
def test_inference_matches_statsmodels(formula, n, levels, weights):
    table, new = rows(n, levels=levels), rows(7, seed=1)
    theirs = smf.wls(formula, table, weights=table[weights] if weights else 1).fit()
    ours = wb.mle(wb.Spec(formula, weights=weights), table)
    terms = theirs.params.index
    right = [
        theirs.params,
        theirs.bse,
        *theirs.conf_int(0.1).T.values,
        theirs.tvalues,
        theirs.pvalues,
    ]
    assert list(ours.summary()) == ["w", "se", "lower", "upper", "t", "p"]
    assert_allclose(ours.summary(0.9).loc[terms].T, right, rtol=1e-7)
    assert_allclose(ours.cov.loc[terms, terms], theirs.cov_params(), rtol=1e-7, atol=1e-14)
    assert_allclose(
        [ours.r2, ours.aic, ours.bic, ours.log_likelihood],
        [theirs.rsquared, theirs.aic, theirs.bic, theirs.llf],
    )
    frame = theirs.get_prediction(
        new, weights=new[weights].values if weights else None
    ).summary_frame(0.2)
    for kind, prefix in (("mean", "mean"), ("prediction", "obs")):
        right = frame[["mean", f"{prefix}_ci_lower", f"{prefix}_ci_upper"]]
        assert_allclose(ours.predict(new, 0.8, kind), right)


@pytest.mark.parametrize("absolute", [True, False])
def test_errors_match_curve_fit(absolute):
    table = rows()
    w, cov = optimize.curve_fit(
        lambda x, a, b: a + b * x,
        table["x"],
        table["t"],
        sigma=table["s"],
        absolute_sigma=absolute,
        jac=lambda x, *_: np.vander(x, 2, increasing=True),
    )
    spec = wb.Spec("t ~ x", errors="s")
    fit = wb.mle(spec if absolute else replace(spec, noise_prior=priors.Flat()), table)
    assert_allclose(fit.w, w)
    assert_allclose(fit.cov, cov)
    z = (table["t"] - w[0] - w[1] * table["x"]) / table["s"]
    assert_allclose(fit.chi2, z @ z)
    assert f"χ² = {z @ z:.2f} on 28 degrees of freedom" in repr(fit)
    rows_densities = stats.norm.logpdf(z * table["s"], 0, fit.sigma * table["s"])
    assert_allclose(
        [fit.log_likelihood, wb.log_likelihood(spec, table, w, fit.beta)], rows_densities.sum()
    )


def test_the_default_noise_follows_the_errors_through_replace():
    with_errors = replace(wb.Spec("t ~ x"), errors="s")
    assert with_errors.noise_prior == priors.Known(1)
    assert replace(with_errors, errors=None).noise_prior == priors.Flat("beta")


@given(st.integers(0, 10**6))
def test_a_whole_weight_is_a_repeated_row(seed):
    table = rows(8, seed).assign(k=np.random.default_rng(seed).integers(1, 4, 8))
    spec = wb.Spec("t ~ x", w_prior=priors.Normal(1, 2), noise_prior=priors.Known(3))
    found = wb.exact_posterior(replace(spec, weights="k"), table)
    right = wb.exact_posterior(spec, table.loc[table.index.repeat(table["k"])])
    assert_allclose(found.summary(), right.summary())


def test_weighted_powers_keep_their_digits():
    table = rows(40).assign(x=lambda rows: rows["x"] + 30, k=4.0 ** (np.arange(40) % 5))
    root = np.sqrt(table["k"])  # a power of two, so the scaled targets are exact
    with oracles.mp.workdps(120):
        powers = [
            [value * r for value in row]
            for row, r in zip(oracles.powers(table["x"], 5), root, strict=True)
        ]
    right, _ = oracles.least_squares(powers, table["t"] * root)
    fit = wb.mle(wb.Spec(wb.basis.Polynomial(5), weights="k"), table[["x", "k", "t"]])
    assert oracles.digits(fit.w, right) > 12


@pytest.mark.parametrize("kind", ["errors", "weights"])
@pytest.mark.parametrize(("value", "said"), [(0, "is 0"), (-2, "is -2"), (np.nan, "is missing")])
def test_a_bad_error_or_weight_is_refused_by_its_row(kind, value, said, tmp_path):
    table = rows()
    table.loc[7, "s"] = value
    table.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(wb.WorkbenchError, match=rf"`s` {said} at row 7 of .*line 9"):
        wb.mle(wb.Spec("t ~ x", **{kind: "s"}), tmp_path / "a.csv")


def test_the_errors_are_no_input_and_a_prediction_needs_them():
    table = rows()[["x", "s", "t"]]
    for model in (wb.basis.Linear(), "t ~ ."):
        spec = wb.Spec(model, errors="s")
        fit = wb.mle(spec, table)
        assert list(fit.w.index) == list(wb.design_matrix(spec, table)) == ["Intercept", "x"]
    with pytest.raises(wb.WorkbenchError, match=r'`s`.*kind="mean"'):
        fit.predict([1.0, 2.0])
    assert len(fit.predict([1.0, 2.0], kind="mean")) == 2
    with pytest.raises(wb.WorkbenchError, match="give the data as a table"):
        wb.mle(wb.Spec("t ~ x", errors="s"), (table["x"], table["t"]))
    many = rows(4000)
    noise = wb.simulate(spec, many[["x", "s"]], [0, 0], beta=4, seed=0)
    assert stats.kstest(2 * noise / many["s"], "norm").pvalue > 1e-3


def test_contrasts_match_statsmodels_in_every_form():
    table = rows()
    theirs = smf.ols("t ~ g + x", table).fit()
    fit = wb.mle(wb.Spec("t ~ g + x"), table)
    C = np.array([[0, 1, -1, 0], [1, 0, 0, 2.5]])
    test = theirs.t_test((C, [0.5, 0.5]))
    right = np.column_stack([test.effect, test.sd, test.conf_int(), test.tvalue, test.pvalue])
    dicts = [{"g[T.g01]": 1, "C(g)[T.g02]": -1}, {"x": 2.5, "const": 1}]
    labelled = pd.DataFrame(C, ["a", "b"], fit.w.index).iloc[:, ::-1]
    for form in (C, dicts, dict(zip("ab", dicts, strict=True)), labelled):
        assert_allclose(fit.contrast(form, value=0.5), right)
    assert fit.contrast(dicts).index.tolist() == ["g[T.g01] - g[T.g02]", "Intercept + 2.5 x"]
    assert_allclose(fit.contrast(dicts[0], value=0.5), right[:1])
    for wrong in ({"z": 1}, [1, 2], "x", {}, [0, 0, 0, 0]):
        with pytest.raises(wb.WorkbenchError):
            fit.contrast(wrong)


def test_flat_in_log_sigma_the_posterior_repeats_the_classical_answers():
    table, new = rows(), rows(4, seed=1)
    spec = wb.Spec("t ~ g + x", weights="s", noise_prior=priors.Flat("log_sigma"))
    fit, exact = wb.mle(spec, table), wb.exact_posterior(spec, table)
    assert_allclose(exact.cov, fit.cov * 26 / 24, atol=1e-14)
    contrast = {"g[T.g01]": 1, "x": 1}
    ours, classical = exact.contrast(contrast).iloc[0], fit.contrast(contrast).iloc[0]
    assert_allclose(ours[["mean", "lower", "upper"]], classical[["w", "lower", "upper"]])
    assert_allclose(ours["p_above"], stats.t.cdf(classical["t"], 26))
    for kind in ("prediction", "mean"):
        assert_allclose(exact.predict(new, kind=kind), fit.predict(new, kind=kind))


def test_the_covariance_and_the_predictive_sd_match_mpmath(sinusoid):
    spec = wb.Spec("t ~ x", w_prior=priors.Normal(0, [np.inf, 0.5]), noise_prior=priors.Gamma(2, 1))
    oracle = oracles.Posterior(
        oracles.powers(sinusoid["x"], 1),
        sinusoid["t"],
        0,
        [np.inf, 0.5],
        lambda b: b * oracles.mp.exp(-b),
        [-3, -1, 0, 1, 2, 4],
    )
    means = [oracle.expect(lambda m, *_, j=j: m[j]) for j in (0, 1)]
    crossed = oracle.expect(lambda m, S, _: S[0, 1] + (m[0] - means[0]) * (m[1] - means[1]))
    at_zero = oracle.expect(lambda m, S, beta: S[0, 0] + (m[0] - means[0]) ** 2 + 1 / beta)
    exact = wb.exact_posterior(spec, sinusoid)
    assert_allclose(exact.cov.iloc[0, 1], crossed, rtol=1e-6)
    assert_allclose(exact.predict([0.0], sd=True)["sd"] ** 2, at_zero, rtol=1e-6)


COV = np.array([[4.0, -1.2], [-1.2, 1.0]])


def test_a_full_covariance_gives_3_50_and_3_51_in_any_order_of_labels(sinusoid):
    Phi = np.vander(sinusoid["x"], 2, increasing=True)
    m_N, S_N = bishop.posterior(Phi, sinusoid["t"], 2, np.array([1, -1]), COV)
    terms = ["Intercept", "x"]
    labelled = pd.DataFrame(COV, terms, terms).iloc[::-1]
    evidence = stats.multivariate_normal(Phi @ [1, -1], Phi @ COV @ Phi.T + np.eye(20) / 2)
    for prior in (
        priors.Normal([1, -1], cov=COV),
        priors.Normal({"x": -1, "const": 1}, cov=labelled),
    ):
        exact = wb.exact_posterior(
            wb.Spec("t ~ x", w_prior=prior, noise_prior=priors.Known(2)), sinusoid
        )
        assert_allclose(exact.centre, m_N)
        assert_allclose(exact.cov, S_N)
        assert_allclose(exact.log_evidence, evidence.logpdf(sinusoid["t"]))
    with pytest.raises(wb.WorkbenchError, match="Label both"):
        wb.exact_posterior(wb.Spec("t ~ x", w_prior=priors.Normal([-1, 1], cov=labelled)), sinusoid)


@pytest.mark.parametrize(
    ("cov", "message"),
    [
        ([[1, 2], [2, 1]], "positive definite"),
        ([[1, 0], [0.5, 1]], "symmetric"),
        ([1, 2], "square"),
    ],
)
def test_what_is_no_covariance_is_refused(cov, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        priors.Normal(0, cov=cov)


@pytest.mark.parametrize("sd", [[2, 0.5], [2, np.inf], [np.inf, 0.5]])
def test_a_centred_prior_is_the_plain_one_on_centred_inputs(sd):
    table = rows()
    found = wb.exact_posterior(
        wb.Spec("t ~ x", weights="s", w_prior=priors.Normal([3, 1], sd, centred=True)), table
    )
    right = wb.exact_posterior(
        wb.Spec("t ~ center(x)", weights="s", w_prior=priors.Normal([3, 1], sd)), table
    )
    assert_allclose(found.contrast([1, table["x"].mean()]), right.contrast([1, 0]))
    assert_allclose(found.summary()[1:], right.summary()[1:])


def test_a_centred_prior_is_bambis():
    import bambi as bmb

    table = rows()
    stated = {"Intercept": (3, 2), "x": (1, 0.5)}
    theirs = {name: bmb.Prior("Normal", mu=mu, sigma=sd) for name, (mu, sd) in stated.items()}
    model = bmb.Model("t ~ x", table, priors=theirs | {"sigma": bmb.Prior("HalfNormal", sigma=2)})
    spec = wb.Spec(
        "t ~ x",
        w_prior=priors.Normal([3, 1], [2, 0.5], centred=True),
        noise_prior=priors.HalfNormal(2),
    )
    assert_allclose(
        wb.exact_posterior(spec, table).log_evidence,
        wb.exact_posterior(model).log_evidence,
        atol=1e-5,
    )
    assert wb.compare(spec, table, model=model).verdict["model"]
    plain = replace(spec, w_prior=priors.Normal([3, 1.5], [2, 0.5], centred=True))
    assert "not the spec's" in wb.compare(plain, table, model=model).verdict["model"].reason


@given(st.integers(0, 10**6), st.sampled_from([0, 1000]))
def test_updating_row_by_row_gives_the_batch_posterior(seed, offset):
    table = rows(9, seed).assign(x=lambda rows: rows["x"] + offset)
    formula = "t ~ x + I(x**2) + C(g, levels=['g00', 'g01', 'g02'])"
    spec = wb.Spec(formula, errors="s", w_prior=priors.Normal(0, 10))
    batch = wb.exact_posterior(spec, table)
    evidence = 0
    for n in range(9):
        exact = wb.exact_posterior(spec, table.iloc[[n]])
        evidence += exact.log_evidence
        spec = replace(spec, w_prior=exact.as_prior())
    assert_allclose(
        exact.summary()[:5].sub(batch.summary()[:5]).div(batch.scale[:5], axis=0), 0, atol=1e-6
    )
    assert_allclose(evidence, batch.log_evidence, atol=1e-6)


@pytest.mark.parametrize(
    ("formula", "errors", "message"),
    [
        ("t ~ x", None, "only where the noise is known"),
        ("t ~ center(x)", "s", "would mean something else"),
        ("t ~ bs(x, df=4)", "s", "`knots`"),
        ("t ~ C(g, contr.sum)", "s", "levels="),
        ("t ~ g", "s", "another baseline"),
    ],
)
def test_a_posterior_that_cannot_be_the_next_prior_is_refused(formula, errors, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.exact_posterior(wb.Spec(formula, errors=errors), rows()).as_prior()
