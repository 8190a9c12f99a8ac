"""Group terms and learnt scales, at the edges of what people bring."""

from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import workbench as wb
from tests.analytic.test_learnt import groups
from workbench import priors

TABLE = groups(tau=1.5)
GROUPED = wb.Spec("t ~ x + (1 | g)")
CODES, LEVELS = pd.factorize(TABLE["g"], sort=True)


@pytest.mark.parametrize("value", [np.inf, -np.inf])
@pytest.mark.parametrize("key", ["tau", "alpha", "sigma", "beta", "se"])
def test_an_infinite_estimate_is_wrong_by_no_named_slip(key, value):
    estimate = {key: [value] * 2 if key == "se" else value}
    optimum = wb.compare(GROUPED, TABLE, estimate=estimate, seed=0).verdict["optimum"]
    assert [(part.outcome, part.slip) for part in optimum.parts] == [("disagree", "")]


def test_a_tau_near_zero_is_not_taken_for_a_small_alpha():
    table = TABLE.assign(t=100 * TABLE["t"])
    tau = wb.mle(GROUPED, table).tau
    slips = [
        wb.compare(GROUPED, table, estimate={"tau": given}, seed=0).verdict["tau"].slip
        for given in (0, 0.01, tau**-2)
    ]
    assert [slip[:18] for slip in slips] == ["", "", "It is α given as τ"]


def test_the_priors_mean_is_named_before_a_penalty_that_rounds_to_it():
    spec = wb.Spec("t ~ x", w_prior=priors.Normal([5, -3], 0.03), noise_prior=priors.Known(1))
    result = wb.compare(spec, TABLE, estimate={"w": [5, -3]}, against="map", seed=0)
    assert result.verdict["weights"].slip == "These weights are the prior's mean."


@pytest.mark.parametrize("seed", range(4))
def test_draws_that_are_far_off_disagree_without_overflow(seed):
    table = groups(levels=18, n=90, tau=1.5, seed=seed).assign(t=lambda rows: rows["t"] + 10)
    spec = replace(GROUPED, tau_prior=priors.HalfNormal(2), noise_prior=priors.HalfNormal(2))
    w, beta, tau = wb.exact_posterior(spec, table).draw(4000, seed=seed)
    w[:, 2:] += w[:, :1]
    draws = {"w": w.reshape(4, 1000, -1), "beta": beta.reshape(4, -1), "tau": tau.reshape(4, -1)}
    assert wb.compare(spec, table, idata=draws, seed=0).verdict.outcome == "disagree"


@pytest.mark.parametrize("tau", [1e7, 1e8])
def test_the_optimum_holds_where_the_groups_dwarf_the_noise(tau):
    assert wb.compare(GROUPED, groups(tau=tau), seed=0).verdict["optimum"].outcome == "agree"


@pytest.mark.parametrize(
    "labels",
    [
        pd.Timestamp("2020") + pd.to_timedelta(CODES, "D"),
        pd.Timestamp("2020", tz="Europe/Paris") + pd.to_timedelta(CODES, "h"),
        pd.to_timedelta(CODES, "D"),
        np.float32(CODES / 10),
    ],
    ids=["dates", "zoned", "spans", "float32"],
)
def test_a_known_group_is_known_in_a_file_and_in_memory(labels, tmp_path):
    table = TABLE.assign(g=labels)
    table.to_csv(path := tmp_path / "rows.csv", index=False)
    expected = wb.mle(GROUPED, TABLE).predict(TABLE)
    assert_allclose(wb.mle(GROUPED, path).predict(table), expected, rtol=1e-6)
    assert_allclose(wb.mle(GROUPED, table).predict(path), expected, rtol=1e-6)


def test_the_plug_in_band_of_a_new_group_is_wider_by_tau():
    fit = wb.mle(GROUPED, TABLE)
    band = fit.predict({"x": [0, 0], "g": ["g00", "new"]}, kind="plug-in")
    sds = (band["upper"] - band["mean"]) / stats.norm.ppf(0.975)
    assert_allclose(sds, [fit.sigma, np.hypot(fit.sigma, fit.tau)])


def test_rows_can_be_left_out_where_the_weights_outnumber_them():
    rng = np.random.default_rng(7)
    X = rng.normal(size=(20, 50))
    t = X[:, :3].sum(axis=1) + rng.normal(size=20)
    sigma = np.arange(0.001, 8, 0.002)

    def log_evidence(kept):
        values, U = np.linalg.eigh(X[kept] @ X[kept].T)
        given = stats.norm.logpdf(t[kept] @ U, 0, np.sqrt(values + sigma[:, None] ** 2))
        return np.log(np.exp(given.sum(axis=1)) @ stats.halfnorm.pdf(sigma))

    rows = np.arange(20)
    expected = sum(log_evidence(rows) - log_evidence(rows != n) for n in rows)
    spec = wb.Spec(
        wb.basis.Linear(False), w_prior=priors.Normal(0, 1), noise_prior=priors.HalfNormal(1)
    )
    found = wb.sweep([spec], (X, t), seed=0).table["elpd_exact"].item()
    assert found == pytest.approx(expected, abs=1e-5)


def test_residuals_show_no_trend_where_each_row_is_its_own_group():
    rng = np.random.default_rng(0)
    x, s = np.linspace(0, 1, 400), rng.uniform(0.5, 3, 400)
    table = {"x": x, "i": range(400), "s": s, "t": x + rng.normal(0, np.hypot(s, 2))}
    figure = wb.plots.residuals(wb.Spec("t ~ x + (1 | i)", errors="s"), table)
    y, r = figure.axes[0].lines[-1].get_data()
    assert abs(np.corrcoef(y, r)[0, 1]) < 0.1
    assert np.std(r) == pytest.approx(1, abs=0.1)


def test_an_exact_fit_calls_nothing_significant():
    x = np.arange(10.0)
    table = wb.mle(wb.Spec("t ~ x + z"), {"x": x, "z": np.sin(x), "t": 0.1 * x + 0.3}).summary()
    assert table[["t", "p"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("formula", "message"),
    [("t ~ x + (0 + t | g)", "on both sides"), ("t ~ 0 + (1 | g)", r"Beside `1\|g`")],
)
def test_a_formula_that_cannot_be_meant_is_refused(formula, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.mle(wb.Spec(formula), TABLE)


def test_group_weights_under_a_name_of_their_own_are_not_passed_over():
    w, beta, tau = wb.exact_posterior(GROUPED, TABLE).draw(4000, seed=0)
    each = ("chain", "draw")

    def outcome(factor, **options):
        posterior = xr.Dataset(
            {
                "w": ((*each, "term"), w[None, :, :2]),
                "u": ((*each, "level"), factor * w[None, :, 2:][..., ::-1]),
                "beta": (each, beta[None]),
                "tau": (each, tau[None]),
            },
            {"level": list(LEVELS[::-1])},
        )
        return wb.compare(GROUPED, TABLE, idata=posterior, seed=0, **options).verdict.outcome

    with pytest.raises(wb.WorkbenchError, match="`u` has an entry for each level"):
        outcome(100)
    assert outcome(100, names={"w": ["w", "u"]}) == "disagree"
    assert outcome(1, names={"w": ["w", "u"]}) == "agree"
    assert outcome(100, names={"w": ["w"]}) == "agree"


def test_many_rows_with_errors_are_not_taken_for_other_data():
    table, spec = groups(n=2500), wb.Spec("t ~ x", errors="s")
    w, _ = wb.exact_posterior(spec, table).draw(4000, seed=0)
    idata = az.from_dict({"posterior": {"w": w[None]}, "observed_data": {"t": table["t"]}})
    verdict = wb.compare(spec, table, idata=idata).verdict
    assert ("posterior" in verdict, "weights" in verdict) == (True, False)
    assert "other data" not in verdict["posterior"].reason


def test_a_group_in_another_letter_case_is_not_taken_for_a_new_one():
    with pytest.raises(wb.WorkbenchError, match="holds `G00`, and the fitted group is `g00`"):
        wb.mle(GROUPED, TABLE).predict({"x": [0, 0], "g": ["new", "G00"]})


@pytest.mark.parametrize(
    ("fitted", "asked"),
    [
        (CODES > 2, [1, 0]),
        (pd.cut(CODES, [-1, 2, 99]), pd.cut([50, 0], [-1.0, 2.0, 99.0])),
    ],
    ids=["booleans", "intervals"],
)
def test_a_group_is_matched_by_its_value(fitted, asked):
    fit = wb.mle(GROUPED, TABLE.assign(g=fitted, t=TABLE["t"] + 9 * (CODES > 2)))
    found = fit.predict({"x": [0, 0], "g": asked})["mean"]
    assert_allclose(found, fit.w["Intercept"] + fit.effects[::-1])


def test_a_day_without_its_time_zone_is_not_taken_for_a_new_group():
    days = pd.Timestamp("2020-01-01", tz="Europe/Paris") + pd.to_timedelta(CODES, "D")
    with pytest.raises(wb.WorkbenchError, match="the fitted group is"):
        wb.mle(GROUPED, TABLE.assign(g=days)).predict({"x": [0], "g": ["2020-01-01"]})
