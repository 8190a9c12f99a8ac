"""The exact posterior of a user's own model."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import workbench as wb
from benchmarks import models
from tests import zoo
from tests.zoo import CASES, LINE, G, H, X, Y, effects, line, observe
from workbench import priors

DIGITS = 1e-5


def built(build):
    return zoo.Case(build, {}, []).model()


def sigma():
    return pm.HalfNormal("sigma", 2)


def assert_same(ours, theirs):
    """Two summaries, to five digits of each sd."""
    assert np.max(np.abs(ours.to_numpy() - theirs.to_numpy()) / theirs[["sd"]].to_numpy()) < DIGITS


def assert_matches(case):
    exact = wb.exact_posterior(case.model())
    theta, log_weights, means, sds = case.rule()
    log_evidence = special.logsumexp(log_weights)
    p = np.exp(log_weights - log_evidence)
    means, sds = np.c_[theta, means], np.c_[0 * theta, sds]
    mean = p @ means
    sd = np.sqrt(p @ ((means - mean) ** 2 + sds**2))
    names = [*case.theta, *case.weights]
    assert_same(exact.summary().loc[names, ["mean", "sd"]], pd.DataFrame({"mean": mean, "sd": sd}))
    assert exact.log_evidence == pytest.approx(log_evidence, abs=DIGITS)
    for j, name in enumerate(names):
        law, level = exact.marginal(name), (0.975, 0.025, 0.5)[j % 3]
        x = float(law.ppf(level))
        if name in case.theta:
            below = np.exp(special.logsumexp(case.rule(**{name: x})[1]) - log_evidence)
        else:
            below = p @ stats.norm.cdf(x, means[:, j], sds[:, j])
        assert abs(below - level) / law.pdf(x) < DIGITS * sd[j]


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_moments_quantiles_and_evidence_match_a_plain_product_rule(case):
    assert_matches(case)


@settings(max_examples=6)
@given(st.integers(0, 1000), st.floats(0, 1.5), st.booleans())
def test_any_groups_match_a_plain_product_rule(seed, tau, centred):
    rng = np.random.default_rng(seed)
    y = rng.normal(1 + X + rng.normal(0, tau, 6)[G], 0.7)

    def build():
        u = effects("u", pm.HalfNormal("tau", 1), centred)
        pm.Normal("y", line() + u[G], pm.Exponential("sigma", 1), observed=y)

    assert_matches(replace(CASES["centred groups"], build=build, y=y, points=60))


@pytest.mark.parametrize("name", ["dyestuff", "dyestuff2", "sleepstudy", "radon"])
def test_at_lme4s_scales_the_posterior_is_lme4s_fit(reference, name):
    fits = json.loads((reference / "groups" / "reference.json").read_text())[name]
    fit, data = fits["reml"], pd.read_csv(reference / "groups" / f"{name}.csv")
    target, _, terms = fits["formula"].partition(" ~ ")
    *inputs, group = terms.split(" + ")
    Phi = np.c_[np.ones(len(data)), data[[each for each in inputs if each != "1"]]]
    codes, levels = pd.factorize(data[group[3:-1]], sort=True)
    with pm.Model() as model:
        w = pm.Flat("w", shape=Phi.shape[1])
        u = pm.Deterministic("u", fit["tau"] * pm.Normal("z", shape=len(levels)))
        pm.Normal("y", pt.dot(Phi, w) + u[codes], fit["sigma"], observed=data[target])
    exact = wb.exact_posterior(model)
    table = exact.summary()
    assert_allclose(table["mean"][: len(fit["w"])], fit["w"], rtol=DIGITS)
    assert_allclose(table["sd"][: len(fit["w"])], fit["se"], rtol=DIGITS)
    assert exact.log_normaliser == pytest.approx(fit["log_likelihood"], abs=DIGITS)
    if fit["tau"]:
        assert_allclose(table["mean"][["u[0]", "u[1]", "u[2]"]], fit["first_effects"], rtol=DIGITS)


@pytest.mark.parametrize("centred", [True, False])
def test_eight_schools_matches_adaptive_quadrature(reference, centred):
    data = pd.read_csv(reference / "groups" / "eight_schools.csv")
    y, se = data["y"].to_numpy(), data["se"].to_numpy()

    def moment(k):
        def f(tau):
            likelihood = stats.multivariate_normal.pdf(y, cov=25 + np.diag(se**2 + tau**2))
            return tau**k * likelihood * stats.halfcauchy.pdf(tau, scale=5)

        return integrate.quad(f, 0, np.inf, epsabs=0)[0]

    exact = wb.exact_posterior(models.schools(centred, y, se))
    assert exact.log_evidence == pytest.approx(np.log(moment(0)), abs=DIGITS)
    assert exact.summary().loc["tau", "mean"] == pytest.approx(moment(1) / moment(0), rel=DIGITS)


def test_centred_and_non_centred_sleepstudy_are_one_posterior(reference):
    y = pd.read_csv(reference / "groups" / "sleepstudy.csv")["Reaction"].to_numpy()
    centred, other = (wb.exact_posterior(models.sleep(form, y)) for form in (True, False))
    table = centred.summary()
    assert_same(other.summary().loc[table.index], table)
    assert other.log_evidence == pytest.approx(centred.log_evidence, abs=DIGITS)


@pytest.mark.parametrize(
    "spec",
    [
        wb.Spec(wb.basis.Polynomial(3)),
        wb.Spec(wb.basis.Polynomial(9)),
        wb.Spec(wb.basis.Polynomial(3), noise_prior=priors.Flat("log_sigma")),
        wb.Spec(
            wb.basis.Polynomial(9), w_prior=priors.Normal(0, 3), noise_prior=priors.Gamma(2, 1)
        ),
        wb.Spec("t ~ x", w_prior=priors.Normal(1, 0.2), noise_prior=priors.HalfCauchy(1)),
        wb.Spec("t ~ x", w_prior=priors.Normal(0, 1), noise_prior=priors.Known(beta=4)),
    ],
    ids=["cubic", "degree 9", "Jeffreys", "Gamma", "conflict", "known"],
)
def test_a_spec_and_its_pymc_model_have_one_posterior(spec, sinusoid):
    closed, found = (
        wb.exact_posterior(spec, sinusoid),
        wb.exact_posterior(wb.pymc_model(spec, sinusoid)),
    )
    table = found.summary().rename(lambda name: name.removeprefix("w[").removesuffix("]"))
    table = table.drop("log_sigma", errors="ignore")
    assert len(table) >= len(closed.centre)
    assert_same(table, closed.summary().loc[table.index])
    if spec.w_prior:
        assert found.log_evidence == pytest.approx(closed.log_evidence, abs=DIGITS)
    else:
        with pytest.raises(wb.WorkbenchError, match="proper priors to `w`"):
            _ = found.log_evidence


SLOPE_PRIORS = {
    "Laplace": (lambda: pm.Laplace("b", 0, 0.1), stats.laplace(0, 0.1).pdf),
    "a narrow spike at zero": (
        lambda: pm.NormalMixture("b", [0.5, 0.5], [0, 0], [0.001, 10]),
        lambda b: (stats.norm.pdf(b, 0, 0.001) + stats.norm.pdf(b, 0, 10)) / 2,
    ),
    "a narrow spike elsewhere": (
        lambda: pm.NormalMixture("b", [0.5, 0.5], [0.45, 0], [0.002, 1]),
        lambda b: (stats.norm.pdf(b, 0.45, 0.002) + stats.norm.pdf(b)) / 2,
    ),
}


@pytest.mark.parametrize("form", [lambda b: b, lambda b: b * b], ids=["one mode", "two"])
@pytest.mark.parametrize(("prior", "pdf"), SLOPE_PRIORS.values(), ids=SLOPE_PRIORS)
def test_kinks_spikes_and_second_modes_are_integrated(prior, pdf, form):
    exact = wb.exact_posterior(built(lambda: observe(pm.Normal("a", 0, 3) + form(prior()) * X, 1)))
    b = np.linspace(-3, 3, 120_001)
    p = pdf(b) * stats.multivariate_normal.pdf(Y - form(b)[:, None] * X, cov=9 + zoo.EYE)
    assert exact.log_evidence == pytest.approx(np.log(integrate.simpson(p, x=b)), abs=DIGITS)
    mean = integrate.simpson(b * p) / integrate.simpson(p)
    assert exact.summary().loc["b", "mean"] == pytest.approx(mean, abs=DIGITS)


def test_a_spike_that_no_node_touches_is_found():
    def build():
        b = pm.NormalMixture("b", [0.5, 0.5], [0, 0.4], [0.0005, 1])
        observe(pm.Normal("a", 0, 3) + b * X, 2)

    def evidence(mean, sd):
        cov = 9 + sd**2 * np.outer(X, X) + 4 * zoo.EYE
        return stats.multivariate_normal.pdf(Y, mean * X, cov)

    expected = np.log((evidence(0, 0.0005) + evidence(0.4, 1)) / 2)
    assert wb.exact_posterior(built(build)).log_evidence == pytest.approx(expected, abs=DIGITS)


@pytest.mark.parametrize("noise", [1, 0.3, 0.03])
def test_two_mirrored_modes_get_half_the_mass_each(noise):
    model = built(lambda: observe(pm.Normal("a", 0, 3) + pm.Normal("b", 0, 3) ** 2 * X, noise))
    law = wb.exact_posterior(model).marginal("b")
    assert law.cdf(0) == pytest.approx(0.5, abs=1e-6)
    assert_allclose(law.ppf([0.025, 0.3]), -law.ppf([0.975, 0.7]), atol=DIGITS * noise / 10)


@settings(max_examples=8)
@given(st.floats(1, 149), st.integers(0, 100))
def test_the_true_frequency_is_found_among_many_modes(frequency, seed):
    y = np.random.default_rng(seed).normal(2 * np.sin(frequency * X), 0.5)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("a", 0, 3) * pt.sin(pm.Uniform("f", 0, 150) * X), 0.5, observed=y)
    f = np.linspace(0, 150, 150_001)
    waves = np.sin(f[:, None] * X)
    precision = 1 / 9 + np.sum(waves**2, axis=1) / 0.25
    log_p = (waves @ y / 0.25) ** 2 / precision / 2 - np.log(precision) / 2
    mean = special.softmax(log_p) @ f
    assert wb.exact_posterior(model).summary().loc["f", "mean"] == pytest.approx(mean, rel=DIGITS)


def test_a_derived_quantity_is_exact_or_left_out():
    def build():
        tau, noise = pm.HalfNormal("tau", 1), pm.Exponential("sigma", 1)
        w = pm.Normal("w", 0, 3, dims="term")
        pm.Deterministic("icc", tau**2 / (tau**2 + noise**2))
        pm.Deterministic("ratio", w[0] / w[1])
        pm.Deterministic("clipped", pt.clip(w[1], -9, 9))
        observe(pt.dot(LINE, w) + effects("u", tau, centred=False)[G], noise)

    exact = wb.exact_posterior(built(build))
    assert exact.left_out == ("ratio", "clipped")
    case = CASES["centred groups"]
    total = special.logsumexp(case.rule()[1])
    for level in (1e-4, 0.025, 0.5, 0.975):
        icc = float(exact.marginal("icc").ppf(level))
        # With τ = rσ, the event is r below a bound.
        by_ratio = replace(
            case,
            theta={"r": (stats.uniform(0, 100), 0, (icc / (1 - icc)) ** 0.5), **zoo.SIGMA},
            pieces=lambda r, s: case.pieces(r * s, s),
            points=50,
        )
        theta, log_weights, _, _ = by_ratio.rule()
        r, s = theta.T
        below = np.exp(log_weights - total) @ (100 * s * stats.halfnorm.pdf(r * s))
        assert below == pytest.approx(level, abs=DIGITS / 5)


def test_a_zero_sum_normal_matches_its_covariance():
    def build():
        u = pm.ZeroSumNormal("u", pm.HalfNormal("tau", 1), dims="g")
        observe(line() + u[G], pm.Exponential("sigma", 1))

    def pieces(tau, noise):
        S = zoo.wide(tau**2)
        S[2:, 2:] -= tau**2 / 6
        return np.c_[LINE, zoo.BY_G], S, noise**2 * zoo.EYE

    assert_matches(replace(CASES["centred groups"], build=build, pieces=pieces, points=60))


def test_a_model_in_named_dimensions_is_read():
    import pymc.dims as pmd

    def build():
        w = pmd.Normal("w", 0, 3, dims="term")
        observe(pt.dot(LINE, w.values), pm.Uniform("sigma", 0.5, 1.3))

    assert_matches(replace(CASES["uniform σ"], build=build))


def test_two_thousand_gaussian_parameters_match_the_closed_form():
    y = np.random.default_rng(0).normal(size=2000)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("u", pm.Flat("mu"), 2, shape=2000), 1, observed=y)
    table = wb.exact_posterior(model).summary()
    assert_allclose(table["mean"], np.append(y.mean(), 0.8 * y + 0.2 * y.mean()), atol=1e-9)
    assert table["sd"]["mu"] == pytest.approx((5 / 2000) ** 0.5)


def test_a_moment_that_does_not_exist_is_not_given():
    def build():
        mean = pm.Flat("a") + pm.Flat("b") * X[:4]
        pm.Normal("y", mean, pm.HalfFlat("sigma"), observed=Y[:4])

    spec = wb.Spec("t ~ x", noise_prior=priors.Flat("sigma"))
    closed = wb.exact_posterior(spec, (X[:4], Y[:4])).summary().drop("beta")
    assert_allclose(wb.exact_posterior(built(build)).summary(), closed, rtol=1e-4)


@pytest.mark.parametrize(("groups", "scale"), [(3, 1e3), (3, 1e4), (4, 1e4)])
def test_an_sd_that_a_vague_prior_alone_keeps_finite_is_right(groups, scale):
    y, se = Y[:groups], zoo.ERRORS[:groups]
    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Flat("mu"), pm.HalfNormal("tau", scale), shape=groups)
        pm.Normal("y", theta, se, observed=y)
    tau = np.exp(np.linspace(-25, 13, 4000))
    precisions = 1 / (se**2 + tau[:, None] ** 2)
    total = precisions.sum(axis=1)
    squares = np.sum(precisions * (y - (precisions @ y / total)[:, None]) ** 2, axis=1)
    p = tau * np.sqrt(precisions.prod(axis=1) / total) * np.exp(-(squares + (tau / scale) ** 2) / 2)
    sd = np.sqrt(np.cov(tau, aweights=p, ddof=0))
    assert wb.exact_posterior(model).summary().loc["tau", "sd"] == pytest.approx(sd, rel=DIGITS)


@pytest.mark.parametrize("shape", [1.02, 1.5, 2, 2.05, 2.2, 3])
def test_a_heavy_tails_moment_is_right_or_not_known_and_infinite_only_if_it_is(shape):
    with pm.Model() as model:
        pm.Normal("y", 0, pt.sqrt(pm.InverseGamma("v", shape - 1, 1)), observed=[1.0, -1.0])
    law = stats.invgamma(shape, scale=2)
    for ours, right in zip(wb.exact_posterior(model).moments, (law.mean(), law.std()), strict=True):
        is_nearly_divergent = 0 < shape % 1 < 0.1
        assert ours[0] == pytest.approx(right, rel=DIGITS) or (
            np.isnan(ours[0]) and is_nearly_divergent
        )


def test_a_narrow_line_in_a_spectrum_is_found():
    x = np.linspace(4000, 7000, 1500)
    y = np.random.default_rng(2).normal(3 * np.exp(-(((x - 6563) / 4) ** 2) / 2), 0.3)
    with pm.Model() as model:
        peak = pt.exp(-(((x - pm.Uniform("c", 4000, 7000)) / 4) ** 2) / 2)
        pm.Normal("y", pm.Normal("a", 0, 5) * peak + pm.Normal("b"), sigma(), observed=y)
    assert wb.exact_posterior(model).summary().loc["c", "mean"] == pytest.approx(6563, abs=1.5)


def test_exact_draws_follow_the_plain_rule():
    case = CASES["centred groups"]
    draws = wb.exact_posterior(case.model()).draw(20_000, seed=0)
    theta, log_weights, means, _ = case.rule()
    p = special.softmax(log_weights)
    assert draws["u"].shape == (20_000, 6)
    for ours, theirs in (
        (draws["tau"] ** 2, theta[:, 0] ** 2),
        (draws["sigma"], theta[:, 1]),
        (draws["tau"] * draws["u"][:, 0], theta[:, 0] * means[:, 2]),
    ):
        assert abs(ours.mean() - p @ theirs) < 4 * stats.sem(ours)
    assert len(set(draws["tau"])) == 20_000


def jeffreys_tau():
    tau = pm.HalfFlat("tau")
    pm.Potential("jeffreys", -pt.log(tau))
    observe(line() + effects("u", tau, centred=True)[G], sigma())


def four_scales():
    u, v = (effects(name, pm.HalfNormal(f"tau_{name}"), centred=True) for name in "uv")
    observe(line() + u[G] + v[H], sigma() + pm.HalfNormal("growth") * X)


def bounded_slope():
    b = pm.Normal("b", 0, 3)
    pm.Potential("bound", pt.switch(b < 1.1, 0, -np.inf))
    observe(pm.Normal("a", 0, 3) + b * X, sigma())


def clipped_far_out():
    observe(line() + pt.clip(pm.Normal("u", shape=6), -6, 6)[G], sigma())


def bump_at_the_posterior():
    """Too small to see from afar, beside so large a misfit."""
    u = pm.Normal("u", 0, 1e4, shape=6)
    pm.Potential("bump", pt.exp(-((u - 5000) ** 2)))
    pm.Normal("y", u, 1, observed=np.full(6, 5000))


def black_box():
    opaque = pytensor.wrap_py(itypes=[pt.dscalar], otypes=[pt.dscalar])(np.cos)
    pm.Potential("p", opaque(pm.Normal("a")))


REFUSED = {
    "flat in log τ": (
        lambda: observe(line() + effects("u", pt.exp(pm.Flat("log_tau")), False)[G], sigma()),
        "improper.*`log_tau`",
    ),
    "1/τ as a potential": (jeffreys_tau, "improper.*`tau`"),
    "a flat τ on two groups": (
        lambda: observe(pm.Flat("a") + pm.Normal("u", 0, pm.HalfFlat("tau"), shape=2)[G % 2], 1),
        "`tau`.*improper|improper.*`tau`",
    ),
    "collinear": (
        lambda: observe(pm.Flat("a") + pm.Flat("b") * X + pm.Flat("c") * 2 * X, sigma()),
        "improper in `b` and `c`",
    ),
    "unused": (lambda: [pm.Flat("q"), observe(line(), sigma())], "improper in `q`"),
    "discrete": (lambda: observe(line() + pm.Bernoulli("k", 0.5), 1), "discrete variables: `k`"),
    "four scales": (four_scales, "`tau_u`, `tau_v`, `sigma` and `growth`: 4 parameters"),
    "logistic groups": (
        lambda: pm.Bernoulli("y", logit_p=pm.Normal("u", shape=6)[G], observed=Y > 2),
        "not Gaussian in `u`",
    ),
    "a kink far out": (clipped_far_out, "not Gaussian in `u`"),
    "a bump at the posterior": (bump_at_the_posterior, "not Gaussian in `u`"),
    "a bound in a potential": (bounded_slope, "over `b`.* does not converge"),
    "a step": (
        lambda: observe(line() + pm.Normal("d") * (pm.Uniform("c", 0, 4) < X), sigma()),
        "over `c`.* does not converge",
    ),
    "an angle": (lambda: pm.VonMises("phi", 0, 4), "the angle `phi`"),
    "mass beyond float64": (
        lambda: pm.Poisson("y", pm.Gamma("rate", 0.01, 0.01), observed=[0, 0, 0]),
        "marginal of `rate`",
    ),
    "a column against a row": (
        lambda: pm.Normal("y", line(), 1, observed=Y[:, None]),
        "a column set against a row",
    ),
    "no gradient": (black_box, "no gradient"),
    "a missing input": (lambda: observe(pm.Normal("b") * np.r_[np.nan, X[1:]], 1), "not finite"),
    "too many": (lambda: pm.Normal("u", shape=4000), "4,000 parameters, over the limit of 3,000"),
    "nothing free": (lambda: observe(0, 1), "no free variable"),
}


@pytest.mark.parametrize(("build", "cause"), REFUSED.values(), ids=REFUSED)
def test_what_is_not_confirmed_is_refused_by_name(build, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.exact_posterior(built(build))


def test_the_model_is_left_alone_and_later_data_change_no_answer():
    with pm.Model() as model:
        observe(pm.Normal("b") * pm.Data("x", X), sigma())
        before = dict(model.named_vars), model.compile_logp()(model.initial_point())
        exact = wb.exact_posterior(model)
        assert (dict(model.named_vars), model.compile_logp()(model.initial_point())) == before
        draws = exact.draw(5, seed=0)
        pm.set_data({"x": -X})
    assert_allclose(exact.draw(5, seed=0)["b"], draws["b"])
    assert wb.exact_posterior(model).moments.mean[0] == pytest.approx(-exact.moments.mean[0])
