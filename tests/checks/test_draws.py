"""Judging the user's own draws."""

import re
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose

import workbench as wb
from tests.oracles import as_idata, flat_draws
from workbench import priors
from workbench.checks.convergence import diagnose
from workbench.checks.correlation import worst_pair
from workbench.checks.posterior import check_posterior

DATA = wb.datasets.sinusoid(20, seed=0)
Phi, T = np.vander(DATA["x"], 4, increasing=True), DATA["t"].to_numpy()
W, BETA = flat_draws(Phi, T)
CENTRE, SD = W.mean(axis=(0, 1)), W.std(axis=(0, 1))
CUBIC = wb.Spec(wb.basis.Polynomial(3))
rng = np.random.default_rng(1)


def verdict(names=None, spec=CUBIC, data=DATA, **variables):
    return wb.compare(spec, data, idata=as_idata(**variables), names=names).verdict


def decorrelated(w):
    return rng.permuted(w.reshape(-1, w.shape[2]), axis=0).reshape(w.shape)


def test_right_draws_agree_in_every_layout():
    scalars = {name: W[..., j] for j, name in enumerate("abcd")}
    assert verdict(w=W, beta=BETA)
    assert verdict({"w": "beta", "sigma": "s"}, beta=W, s=BETA**-0.5)
    assert verdict({"w": "beta"}, beta=W, sigma=BETA**-0.5)
    assert verdict({"w": list("abcd"), "beta": "tau"}, tau=BETA, **scalars)
    assert verdict({"w": ["a", "rest"]}, a=W[..., 0], rest=W[..., 1:], beta=BETA)
    by_term = {"x": "b", "x^3": "d", "Intercept": "a", "x^2": "c"}
    assert verdict({"w": by_term}, beta=BETA, **scalars)


def test_labelled_draws_are_matched_by_term(result):
    reordered = result.idata.posterior.to_dataset().isel(term=[2, 0, 3, 1]).transpose("term", ...)
    assert wb.compare(CUBIC, DATA, idata=reordered).verdict


WRONG = {
    "one weight shifted": (W + [0, 0, 0.2, 0] * SD, BETA, "`x^2` lie about"),
    "too wide": (CENTRE + 1.15 * (W - CENTRE), BETA, "too widely"),
    "too narrow": (CENTRE + 0.85 * (W - CENTRE), BETA, "too narrowly"),
    "one weight too wide": (CENTRE + [1, 1.15, 1, 1] * (W - CENTRE), BETA, "`x` are spread"),
    "correlation lost": (decorrelated(W), BETA, ""),
    "flat in σ": (*flat_draws(Phi, T, extra=-1), "a prior flat in σ"),
    "flat in log σ": (*flat_draws(Phi, T, extra=0), "a prior flat in log σ"),
    "σ as β": (W, BETA**-0.5, "σ was given as β"),
    "σ as β, and flat in it": (
        flat_draws(Phi, T, extra=-1)[0],
        flat_draws(Phi, T, extra=-1)[1] ** -0.5,
        "σ was given as β. The draws fit a prior flat in σ",
    ),
    "σ² as β": (W, 1 / BETA, "σ² was given as β"),
    "another order": (W[..., ::-1], BETA, "another order"),
    "no intercept": (*flat_draws(Phi[:, 1:], T), "intercept is missing"),
    "one wild draw": (np.where(np.arange(1000)[:, None] == 7, W + 30 * SD, W), BETA, "extreme"),
}


@pytest.mark.parametrize(("w", "beta", "words"), WRONG.values(), ids=WRONG)
def test_wrong_draws_disagree(w, beta, words):
    found = verdict(w=w, beta=beta)
    assert found.outcome == "disagree"
    assert words in str(found)


def test_a_weak_lost_correlation_disagrees():
    x = np.random.default_rng(0).normal(0.3, 1, 500)
    t = np.random.default_rng(1).normal(x)
    w, beta = flat_draws(np.c_[x**0, x], t)
    found = verdict(spec=wb.Spec("t ~ x"), data=(x, t), w=decorrelated(w), beta=beta)
    assert found.outcome == "disagree"
    assert "jointly" in str(found)


def test_beta_and_sigma_that_contradict_each_other_disagree():
    assert verdict(w=W, beta=BETA, sigma=1.2 * BETA**-0.5).outcome == "disagree"


UNCONVERGED = {
    "few draws": (W[:, :50], BETA[:, :50]),
    "one draw": (W[:, :1], BETA[:, :1]),
    "NaN": (np.where(np.arange(1000)[:, None] == 3, np.nan, W), BETA),
    "negative noise": (W, -BETA),
    "stuck": (W[:, :1] + 0 * W, BETA),
    "sticky": (W[:, ::50].repeat(50, axis=1), BETA),
    "one chain astray": (W + np.array([0, 0, 0, 3])[:, None, None] * SD, BETA),
    "copied chains": (W[[0, 0, 0, 0]], BETA[[0, 0, 0, 0]]),
}


@pytest.mark.parametrize(("w", "beta"), UNCONVERGED.values(), ids=UNCONVERGED)
def test_unconverged_draws_are_inconclusive_and_can_be_shown(w, beta):
    result = wb.compare(CUBIC, DATA, idata=as_idata(w=w, beta=beta))
    assert result.verdict.outcome == "inconclusive"
    assert not result
    assert "inconclusive" in repr(result)
    assert "inconclusive" in result.plot().get_suptitle()


def test_a_divergence_that_does_no_harm_is_said_to_do_none():
    stats = {"diverging": BETA.max() == BETA}
    idata = az.from_dict({"posterior": {"w": W, "beta": BETA}, "sample_stats": stats})
    found = wb.compare(CUBIC, DATA, idata=idata).verdict
    assert found
    assert "1 divergence did no harm" in found["posterior"].reason


def test_diagnostics_are_arvizs(result):
    table = result.table
    for ours, theirs in (
        ("r_hat", az.rhat(result.idata)),
        ("ess_bulk", az.ess(result.idata)),
        ("ess_tail", az.ess(result.idata, method="tail", prob=(0.05, 0.95))),
    ):
        assert_allclose(table[ours], np.hstack([theirs[name] for name in ("w", "beta", "sigma")]))
    assert_allclose(table["mcse"][:4], az.mcse(result.idata)["w"], rtol=1e-3)


def test_a_hand_written_pymc_model_agrees_with_its_own_priors_only():
    x = DATA["x"].to_numpy() - 0.5
    with pm.Model():
        a, b, s = pm.Normal("a", 0, 1), pm.Normal("b", 0, 1), pm.HalfCauchy("s", 1)
        pm.Normal("t", a + b * x, s, observed=T)
        idata = pm.sample(chains=4, random_seed=0, progressbar=False)

    def outcome(sd):
        spec = wb.Spec("t ~ x", w_prior=priors.Normal(0, sd), noise_prior=priors.HalfCauchy(1))
        return wb.compare(
            spec, (x, T), idata=idata, names={"w": ["a", "b"], "sigma": "s"}
        ).verdict.outcome

    assert [outcome(1), outcome(2)] == ["agree", "disagree"]


@pytest.mark.parametrize(
    ("names", "variables", "cause"),
    [
        (None, {"coefs": W, "beta": BETA}, "no variable `w`"),
        (None, {"w": W, "s": BETA}, "Name the noise"),
        (None, {"w": W[..., :2], "beta": BETA}, "2 weights"),
        (None, {"w": W, "beta": W}, "not the noise"),
        ({"weights": "w"}, {"w": W, "beta": BETA}, "`names` must map"),
    ],
)
def test_unreadable_draws_are_refused(names, variables, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        verdict(names, **variables)


@pytest.mark.parametrize("m", [3, 51, 100])
@pytest.mark.parametrize(("right", "given"), [(0, 0.3), (0.6, 0.3), (-0.5, -0.8), (0, 0.9)])
def test_one_wrong_correlation_disagrees_and_is_named(m, right, given):
    rng, n = np.random.default_rng(m), 200
    C = np.eye(m)
    C[1, 2] = C[2, 1] = right
    x = np.linalg.qr(rng.normal(size=(n, m)))[0] @ np.linalg.cholesky(np.linalg.inv(C)).T
    t, spec = rng.normal(size=n), wb.Spec(wb.basis.Linear(intercept=False))
    w, beta = flat_draws(x, t)
    stated = verdict(None, spec, (x, t), w=w, beta=beta)["posterior"].reason
    assert float(stated.partition("a correlation off by ")[2].rstrip(".")) < 0.3
    C[1, 2] = C[2, 1] = given
    w = (
        np.linalg.lstsq(x, t)[0]
        + rng.multivariate_normal(np.zeros(m), C, beta.shape) / beta[..., None] ** 0.5
    )
    found = verdict(None, spec, (x, t), w=w, beta=beta)
    assert found.outcome == "disagree"
    assert "the correlation of `x2` and `x3`" in str(found)


@pytest.mark.parametrize("rho", [0.5, 0.9, 0.999])
def test_a_lost_correlation_is_found_however_strong(rho):
    z = np.random.default_rng(0).standard_normal((2, 4, 1000))
    assert worst_pair(z, np.array([[1, rho], [rho, 1]]), np.full(2, 1000), alarms=1e-9)


def test_a_weight_that_moves_with_beta_disagrees():
    rng = np.random.default_rng(0)
    x, t = rng.normal(size=(300, 30)), rng.normal(size=300)
    w, beta = flat_draws(np.c_[t**0, x], t)
    centre, sd = w[..., 5].mean(), w[..., 5].std()
    w[..., 5] = (
        centre + 0.91**0.5 * (w[..., 5] - centre) + 0.3 * sd * (beta - beta.mean()) / beta.std()
    )
    found = verdict(None, wb.Spec(wb.basis.Linear()), (x, t), w=w, beta=beta)
    assert "the correlation of `beta` and `x5`" in str(found)


ROUNDINGS = {
    "six digits": np.vectorize(lambda value: float(f"{value:.6g}")),
    "float32": lambda values: values.astype("f4"),
    "two decimals": lambda values: values.round(2),
}


@pytest.mark.parametrize("kept", ROUNDINGS.values(), ids=ROUNDINGS)
@pytest.mark.parametrize("noise", [0.003, 0.03, 0.3, 3, 30])
def test_right_draws_that_were_rounded_never_disagree(kept, noise):
    t = 50_000 + T * noise / 0.3
    w, beta = flat_draws(Phi, t)
    found = verdict(data=(DATA["x"], t), w=kept(w), beta=kept(beta), sigma=kept(beta**-0.5))
    assert found.outcome == "agree" or (found.outcome == "inconclusive" and noise < 30)
    assert found or "rounded" in str(found)


def test_rounding_excuses_no_gross_error():
    w, beta = flat_draws(Phi, 50_000 + T)
    w = ROUNDINGS["six digits"](w + [0, 3, 0, 0] * SD)
    assert verdict(data=(DATA["x"], 50_000 + T), w=w, beta=beta).outcome == "disagree"


def test_no_cause_is_guessed_for_draws_that_are_one_weight_short():
    assert verdict(w=W[..., 1:] + SD[1:], beta=BETA)["posterior"].reason.endswith("no `Intercept`.")


def test_draws_that_were_rounded_in_float32_never_disagree():
    w, beta = flat_draws(Phi, T / 20)
    found = verdict(data=(DATA["x"], T / 20), w=w.astype("f4").round(2), beta=beta)
    assert found or "rounded" in str(found["posterior"].reason)


EXACT = wb.exact_posterior(CUBIC, DATA)
FLAT_W, FLAT_BETA = W.reshape(-1, 4), BETA.ravel()
FORMS = {
    "one chain": lambda: as_idata(w=W[:1], beta=BETA[:1]),
    "a dict": lambda: {"w": W, "beta": BETA},
    "a dict of one chain": lambda: {"w": FLAT_W, "sigma": FLAT_BETA**-0.5},
    "log σ": lambda: {"w": W, "log_sigma": -np.log(BETA) / 2},
    "a variance": lambda: {"w": W, "variance": 1 / BETA},
    "exact draws": lambda: EXACT.draw(2000, seed=0),
    "a table by term": lambda: pd.DataFrame(
        np.c_[FLAT_BETA, FLAT_W[:, ::-1]], columns=["beta", "x^3", "x^2", "x", "Intercept"]
    ),
    "a table by place": lambda: pd.DataFrame(
        np.c_[FLAT_W, FLAT_BETA], columns=["w[1]", "w[2]", "w[3]", "w[4]", "beta"]
    ),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_right_draws_agree_in_every_form(form):
    assert wb.compare(CUBIC, DATA, idata=form()).verdict


@pytest.mark.parametrize("name", ["few draws", "sticky", "one chain astray", "copied chains"])
def test_an_error_that_dwarfs_the_monte_carlo_error_disagrees_however_poor_the_mixing(name):
    w, beta = UNCONVERGED[name]
    found = verdict(w=w + [500, 0, 0, 0] * SD, beta=beta)
    assert found.outcome == "disagree"
    size = float(
        re.match("The draws of `Intercept` lie (.*) sd too high", found["posterior"].reason)[1]
    )
    assert size == pytest.approx(500, rel=0.05)


def test_the_worst_is_named_first_and_under_the_users_names():
    w = W + [0, 2.6, 0, 0] * SD
    scalars = {name: w[..., j] for j, name in enumerate("abcd")}
    reason = verdict({"w": list("abcd"), "sigma": "s"}, s=1.1 * BETA**-0.5, **scalars)[
        "posterior"
    ].reason
    assert reason.startswith(
        "The draws of `b` (our `x`) lie about 2.6 sd too high. The draws of `s`"
    )
    assert "beta" not in reason


def test_with_many_rows_other_data_show_in_their_sum_of_squares():
    data = wb.datasets.sinusoid(3000, seed=0)
    t = data["t"].to_numpy()
    w, beta = flat_draws(np.vander(data["x"], 4, increasing=True), 2 * t)
    idata = az.from_dict({"posterior": {"w": w, "beta": beta}, "observed_data": {"y": 2 * t}})
    reason = wb.compare(CUBIC, data, idata=idata).verdict["posterior"].reason
    assert f"sum of squares of {4 * t @ t:.7g}, and the data have {t @ t:.7g}" in reason


def test_a_slow_parameter_widens_the_errors_of_the_fast_ones():
    w, beta = flat_draws(Phi, T, shape=(4, 5000))
    result = wb.compare(CUBIC, DATA, idata=as_idata(w=w, beta=beta))
    fast = diagnose(result.draws)
    slow = replace(fast, ess_bulk=np.append(120, fast.ess_bulk[1:]))
    reasons = (check_posterior(result.draws, result.exact, each).reason for each in (fast, slow))
    fine, coarse = (float(re.search(r"shift of (\S+) sd", reason)[1]) for reason in reasons)
    # A fiftieth of the variance with an ESS of 120, and the rest with one of 20,000.
    assert coarse / fine == pytest.approx((1 + 20_000 / 120 / 50) ** 0.5, rel=0.1)


def test_draws_from_other_data_say_so():
    idata = az.from_dict({"posterior": {"w": W + SD, "beta": BETA}, "observed_data": {"y": 2 * T}})
    reason = wb.compare(CUBIC, DATA, idata=idata).verdict["posterior"].reason
    assert f"`y` is {2 * T[0]:.7g} at row 0, where the data have {T[0]:.7g}" in reason


@pytest.mark.parametrize(("repeats", "outcome"), [(10, "agree"), (40, "inconclusive")])
def test_agreement_needs_an_effective_sample_of_a_hundred(repeats, outcome):
    w, beta = (values[:, ::repeats].repeat(repeats, axis=1) for values in (W, BETA))
    result = wb.compare(CUBIC, DATA, idata={"w": w, "beta": beta})
    assert result.verdict.outcome == outcome
    assert ("(at least 100)" in str(result.verdict)) == (outcome == "inconclusive")


def test_with_a_divergence_agreement_needs_an_effective_sample_of_four_hundred():
    posterior = {"w": W[:, ::15].repeat(15, axis=1), "beta": BETA[:, ::15].repeat(15, axis=1)}
    for count, outcome in ((0, "agree"), (1, "inconclusive")):
        stats = {"diverging": np.arange(4020).reshape(4, -1) < count}
        idata = az.from_dict({"posterior": posterior, "sample_stats": stats})
        assert wb.compare(CUBIC, DATA, idata=idata).verdict.outcome == outcome


def test_a_long_run_states_its_fine_resolution_in_digits():
    draws = wb.exact_posterior(CUBIC, DATA).draw(500_000, seed=0)
    reason = wb.compare(CUBIC, DATA, idata=draws).verdict["posterior"].reason
    assert re.search(r"a shift of 0\.00[1-9]\d? sd, a spread off by (0\.[1-9]|1)", reason)
