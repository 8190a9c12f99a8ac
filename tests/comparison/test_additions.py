"""Errors, weights, tied priors and a learnt scale drive everything from the one spec."""

import json
from dataclasses import replace

import arviz as az
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import Ridge

import workbench as wb
from tests import oracles
from tests.analytic.test_learnt import groups, matrices
from tests.plots.test_plots import drawn, lines
from workbench import cli, priors
from workbench.analytic.learnt.fits import GroupMLE
from workbench.analytic.learnt.surface import Top
from workbench.data import passes
from workbench.design import blocks

TABLE = groups(tau=1.5)
GROUPED = wb.Spec("t ~ x + (1 | g)")
SPECS = {
    "errors": wb.Spec("t ~ x", errors="s"),
    "weights": wb.Spec("t ~ x + g", weights="s", w_prior=priors.Normal(0, 5, centred=True)),
    "cov": wb.Spec("t ~ x", w_prior=priors.Normal(0, cov=[[4, 1], [1, 1]])),
    "groups": GROUPED,
    "slopes": wb.Spec("t ~ x + (0 + x | g)", errors="s", tau_prior=priors.HalfCauchy(1)),
    "learnt": wb.Spec("t ~ x + g", w_prior=priors.Learnt(), noise_prior=priors.HalfNormal(3)),
    "known": replace(GROUPED, errors="s", tau_prior=priors.Known(1)),
}


@pytest.fixture(scope="module", params=SPECS)
def result(request):
    return wb.compare(SPECS[request.param], TABLE, seed=0)


def test_every_check_agrees_and_exact_draws_do_too(result):
    assert [check.outcome for check in result.verdict.checks] == ["agree"] * 5
    assert wb.compare(result.spec, TABLE, idata=result.exact.draw(4000, seed=0))
    assert wb.compare(result.spec, TABLE, model=wb.pymc_model(result.spec, TABLE))


def test_a_saved_result_opens_whole(result, tmp_path):
    result.save(tmp_path / "a.nc")
    loaded = wb.load(tmp_path / "a.nc")
    assert (loaded.spec, repr(loaded), repr(loaded.mle)) == (
        result.spec,
        repr(result),
        repr(result.mle),
    )
    assert_allclose(loaded.exact.predict(TABLE, sd=True), result.exact.predict(TABLE, sd=True))
    assert loaded.to_arviz().equals(result.to_arviz())


def test_every_plot_draws_or_says_why_not(result):
    for name in set(wb.plots.__all__) - {
        "marginal",
        "sweep",
        "estimates",
        "intervals",
        "rank",
        "trace",
        "marginals",
        "repeated_fits",
        "bias_variance",
    }:
        try:
            drawn(getattr(wb.plots, name)(result))
        except wb.WorkbenchError:
            assert name not in ("fit", "overview", "residuals", "predictive_check", "pair")


def test_arviz_gets_each_rows_likelihood_and_replicas(result):
    idata = result.to_arviz()
    few = az.from_dict(
        {"posterior": {name: draws[:, :4].values for name, draws in idata["posterior"].items()}}
    )
    with wb.pymc_model(result.spec, TABLE):
        right = pm.compute_log_likelihood(few, extend_inferencedata=False, progressbar=False)
    assert_allclose(idata["log_likelihood"]["t"][:, :4], right["targets"], rtol=1e-6)
    replicas = idata["posterior_predictive"]["t"].values.reshape(-1, 40)
    band = result.exact.predict(TABLE, 0.8)
    assert (
        abs(np.mean((replicas > band["lower"].values) & (replicas < band["upper"].values)) - 0.8)
        < 0.01
    )
    row = wb.sweep([result.spec], TABLE, seed=0).table.iloc[0]
    assert abs(az.loo(idata).elpd - row["elpd_exact"]) < 1


def test_arviz_compares_and_plots():
    import matplotlib.pyplot as plt

    fits = {name: wb.compare(SPECS[name], TABLE, seed=0).to_arviz() for name in ("cov", "groups")}
    assert az.compare(fits).index[0] == "groups"
    plt.close(az.plot_ppc_dist(fits["groups"]).get_viz("figure"))


def test_arviz_needs_the_same_rows_again_where_the_result_holds_a_sample():
    table = groups(n=3000)
    result = wb.compare(SPECS["errors"], table, seed=0)
    assert result.to_arviz(table, draws=50)["log_likelihood"]["t"].shape == (4, 50, 3000)
    for data, message in (
        (None, "Give the data again"),
        (table[1:], "2,999 rows"),
        (table.assign(x=-table["x"]), "not the rows"),
    ):
        with pytest.raises(wb.WorkbenchError, match=message):
            result.to_arviz(data)


@pytest.mark.parametrize("name", ["weights", "slopes", "learnt"])
def test_files_and_dask_give_the_result_of_the_table(name, tmp_path, monkeypatch):
    table = groups(20, 9000).sort_values("g", ignore_index=True)
    right = wb.compare(SPECS[name], table, seed=0).table[["mle", "exact_mean", "exact_sd"]]
    monkeypatch.setattr(passes, "KEPT_VALUES", 0)
    monkeypatch.setattr(blocks, "BAND_ROWS", 1)
    table.to_csv(tmp_path / "a.csv", sep=";", decimal=",")
    table.to_parquet(tmp_path / "a.parquet", row_group_size=1000)
    for data in (tmp_path / "a.csv", tmp_path / "a.parquet", dd.from_pandas(table, npartitions=7)):
        found = wb.compare(SPECS[name], data, seed=0)
        assert found
        assert_allclose(found.table[right.columns], right, rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("name", ["errors", "slopes"])
def test_the_textbook_engine_agrees_where_there_is_no_funnel(name):
    table = groups(10, 200).eval("t = t + x * g.str.slice(1).astype('int') / 3", engine="python")
    spec = replace(SPECS[name], model=SPECS[name].model.replace("x + (", "1 + ("))
    assert wb.compare(spec, table, engine="textbook", seed=0)


def test_the_schools_agree_with_default_settings_and_show_both_taus(reference):
    spec = wb.Spec("y ~ 1 + (1 | school)", errors="se")
    result = wb.compare(spec, reference / "groups" / "eight_schools.csv", seed=0)
    assert result
    assert result.table.loc["tau", "mle"] == 0 < result.table.loc["tau", "exact_mean"]
    assert "τ, by its profile likelihood" in repr(result)
    y, se = pd.read_csv(reference / "groups" / "eight_schools.csv")[["y", "se"]].to_numpy().T

    def likelihood(tau):
        variance = se**2 + tau**2
        return stats.norm.pdf(y, np.average(y, weights=1 / variance), variance**0.5).prod()

    tau, height = lines(wb.plots.profile(result).axes[0])["profile likelihood"].get_data()
    assert_allclose(height, [likelihood(each) / likelihood(0) for each in tau], rtol=1e-6)
    shown = lines(wb.plots.shrinkage(result).axes[0])
    order = np.argsort(-se, kind="stable")
    assert_allclose(shown["its own rows alone"].get_ydata(), y[order] - result.exact.centre[0])
    assert_allclose(shown["posterior mean"].get_ydata(), result.exact.centre[1:][order])


def test_the_fit_plot_draws_the_bars():
    bars = {
        each.get_label(): each for each in wb.plots.fit(SPECS["errors"], TABLE).axes[0].collections
    }
    ends = np.array(bars["± s"].get_segments())[..., 1]
    assert_allclose(ends.T, [TABLE["t"] - TABLE["s"], TABLE["t"] + TABLE["s"]])


def test_a_slip_in_scaling_the_rows_fails_the_audit(monkeypatch):
    monkeypatch.setattr(wb.Spec, "row_power", 1.0)
    assert (
        wb.compare(replace(GROUPED, weights="s"), TABLE, seed=0).verdict["audit"].outcome
        == "disagree"
    )


@pytest.mark.parametrize("change", [{"a": 0.02}, {"u": 0.01}, {"edge": -1}], ids=str)
def test_a_wrong_group_mle_fails_the_optimum_check(monkeypatch, change):
    right = GroupMLE.top.func
    moved = property(
        lambda fit: Top(**{k: v + change.get(k, 0) for k, v in right(fit)._asdict().items()})
    )
    monkeypatch.setattr(GroupMLE, "top", moved)
    assert wb.compare(GROUPED, TABLE, seed=0).verdict["optimum"].outcome == "disagree"


@pytest.fixture(scope="module")
def right():
    return dict(
        zip(
            ("w", "beta", "tau"), wb.exact_posterior(GROUPED, TABLE).draw(4000, seed=1), strict=True
        )
    )


def test_wrong_draws_of_groups_are_caught_and_their_slips_named(right):
    w, tau = right["w"], right["tau"]
    learnt = np.arange(10) >= 2
    wrong = {
        "`tau` lie about": {"tau": 1.15 * tau},
        "τ² was given as τ": {"tau": tau**2},
        "non-centred offsets": {"w": np.where(learnt, w / tau[:, None], w)},
        "include that of `Intercept`": {"w": w + learnt * w[:, :1]},
        "": {"tau": tau[::-1]},
    }
    for said, change in wrong.items():
        posterior = wb.compare(GROUPED, TABLE, idata=right | change).verdict["posterior"]
        assert posterior.outcome == "disagree"
        assert said in posterior.reason


def test_draws_without_the_groups_weights_are_judged_on_the_rest(right):
    mine = {
        "a": right["w"][:, 0],
        "b": right["w"][:, 1],
        "s": right["beta"] ** -0.5,
        "sd": right["tau"],
    }
    names = {"w": ["a", "b"], "sigma": "s", "tau": "sd"}
    result = wb.compare(GROUPED, TABLE, idata=mine, names=names)
    assert result
    assert "nothing is said of those" in result.verdict["posterior"].reason
    assert result.table["sampled_mean"].isna().sum() == 8
    assert (
        wb.compare(GROUPED, TABLE, idata=mine | {"a": mine["a"] + 0.2}, names=names).verdict.outcome
        == "disagree"
    )


def test_bambis_model_and_draws_need_no_names():
    import bambi as bmb

    flat, half = bmb.Prior("Flat"), bmb.Prior("HalfNormal", sigma=3)
    stated = {
        "Intercept": flat,
        "x": flat,
        "sigma": half,
        "1|g": bmb.Prior("Normal", mu=0, sigma=half),
    }
    model = bmb.Model("t ~ x + (1 | g)", TABLE, priors=stated)
    idata = model.fit(chains=4, random_seed=0, progressbar=False, target_accept=0.9)
    spec = replace(GROUPED, noise_prior=priors.HalfNormal(3), tau_prior=priors.HalfNormal(3))
    assert wb.compare(spec, TABLE, idata=idata, model=model)
    other = wb.compare(replace(spec, tau_prior=priors.HalfNormal(2)), TABLE, model=model)
    assert "Your prior on τ is" in other.verdict["model"].reason


def marked(spec, against="mle", **estimate):
    return wb.compare(spec, TABLE, estimate=estimate, against=against, seed=0, draws=100).verdict


def test_a_ridge_answer_is_judged_as_a_map():
    x = TABLE[["x", "s"]]
    spec = wb.Spec(
        "t ~ x + s", w_prior=priors.Normal(0, [np.inf, 0.2, 0.2]), noise_prior=priors.Known(2)
    )

    def ridge(penalty):
        fit = Ridge(penalty).fit(x, TABLE["t"])
        return [fit.intercept_, *fit.coef_]

    assert marked(spec, "map", w=ridge(25 / 2))["weights"]
    assert "MAP under the prior" in marked(spec, w=ridge(25 / 2))["weights"].slip
    assert "λ = α/β" in marked(spec, "map", w=ridge(25))["weights"].slip
    assert "the MLE, not the MAP" in marked(spec, "map", w=ridge(0))["weights"].slip
    everything = Ridge(25 / 2, fit_intercept=False).fit(
        np.column_stack([np.ones(40), x]), TABLE["t"]
    )
    assert "intercept is penalised" in marked(spec, "map", w=everything.coef_)["weights"].slip
    on_all = wb.Spec("t ~ x + s", w_prior=priors.Normal(0, 0.2), noise_prior=priors.Known(2))
    assert "intercept is not penalised" in marked(on_all, "map", w=ridge(25 / 2))["weights"].slip


def test_each_part_has_its_own_outcome_and_the_feedback_holds_no_number():
    w, cov = np.polyfit(TABLE["x"], TABLE["t"], 1, cov=True)
    se = np.sqrt(cov.diagonal())[::-1]
    rss = np.sum((TABLE["t"] - np.polyval(w, TABLE["x"])) ** 2)
    verdict = marked(wb.Spec("t ~ x"), w=w[::-1], beta=38 / rss, se=se * np.sqrt(38 / 40))
    assert [verdict[part].outcome for part in ("weights", "noise", "se")] == [
        "agree",
        "disagree",
        "disagree",
    ]
    assert verdict.feedback.splitlines() == [
        "weights: right.",
        "noise: wrong. It is (N−M)/RSS: you divided by N−M in place of N.",
        "se: wrong. They use σ_ML = √(RSS/N), where N−M belongs.",
    ]
    assert marked(wb.Spec("t ~ x"), se=se)["optimum"]


def test_slips_with_errors_and_with_groups_are_named():
    x, t, s = TABLE[["x", "t", "s"]].to_numpy().T
    for w, said in ((None, "leaves the errors out"), (s**-0.5, "by 1/error,"), (s**-2, "1/error⁴")):
        assert said in marked(SPECS["errors"], w=np.polyfit(x, t, 1, w=w)[::-1])["weights"].slip
    _, cov = np.polyfit(x, t, 1, w=1 / s, cov=True)
    assert "rescaled" in marked(SPECS["errors"], se=np.sqrt(cov.diagonal())[::-1])["se"].slip
    best = wb.empirical_bayes(GROUPED, TABLE)
    reml = {"w": best.w, "se": best.se, "tau": best.tau, "sigma": best.sigma}
    assert marked(GROUPED, "map", **reml)["optimum"]
    assert "REML" in marked(GROUPED, **reml)["tau"].slip
    assert "variance τ²" in marked(GROUPED, "map", tau=best.tau**2)["tau"].slip
    assert "leaves the groups out" in marked(GROUPED, w=np.polyfit(x, t, 1)[::-1])["weights"].slip


@pytest.mark.parametrize("outlier", [0, 300])
@pytest.mark.parametrize(
    "spec",
    [
        wb.Spec(
            "t ~ x", weights="s", w_prior=priors.Normal(0, 3), noise_prior=priors.HalfCauchy(1)
        ),
        wb.Spec("t ~ x", errors="s", w_prior=priors.Normal(0, 3)),
        wb.Spec(
            "t ~ x + s",
            w_prior=priors.Learnt(True),
            noise_prior=priors.Gamma(1, 1),
            tau_prior=priors.HalfNormal(2),
        ),
    ],
    ids=str,
)
def test_the_exact_leave_one_out_density_is_a_ratio_of_evidences(spec, outlier):
    table = TABLE[:14].copy()
    table.loc[3, "t"] += outlier
    whole = wb.exact_posterior(spec, table).log_evidence
    right = sum(whole - wb.exact_posterior(spec, table.drop(n)).log_evidence for n in range(14))
    assert_allclose(wb.sweep([spec], table, seed=0).table["elpd_exact"], right, rtol=1e-6)


def test_sweep_with_groups_matches_refitting():
    table = TABLE[:24]
    X, Z = matrices(table)

    def evidence(rows):
        priors = lambda s: 2 / s**3, np.ones_like
        t = table["t"].to_numpy()
        return oracles.Learnt(
            X[rows], Z[rows], t[rows], np.ones(len(rows)), *priors, [(0.1, 20), (1e-9, 1e8)]
        ).log_evidence()

    every = np.arange(24)
    right = sum(evidence(every) - evidence(np.delete(every, n)) for n in every)
    row = wb.sweep([GROUPED], table, seed=0).table.iloc[0]
    assert_allclose(row["elpd_exact"], right, rtol=1e-5)
    assert_allclose(row["aic"], 6 - 2 * wb.mle(GROUPED, table).log_likelihood)


def test_a_psis_value_that_is_not_trusted_is_left_out():
    data = wb.datasets.sinusoid(15, seed=0)
    spec = wb.Spec(wb.basis.Polynomial(9), noise_prior=priors.Flat("log_sigma"))
    row = wb.sweep([spec], data, seed=0).table.iloc[0]
    right = 0
    for n in range(15):
        mean, _, upper = wb.mle(spec, data.drop(n)).predict(data.iloc[[n]]).iloc[0]
        right += stats.t.logpdf(data["t"][n], 4, mean, (upper - mean) / stats.t.ppf(0.975, 4))
    assert_allclose(row["elpd_exact"], right, rtol=1e-6)
    assert np.isnan(row["elpd_loo"])
    assert row["pareto_k"] > 0.7


def test_the_command_line_takes_every_addition(tmp_path, capsys):
    TABLE.to_csv(path := str(tmp_path / "a.csv"))

    def run(*words):
        assert cli.main([words[0], path, *words[1:], "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    assert run("fit", "t ~ x", "--errors", "s")["chi2"] == pytest.approx(
        wb.mle(SPECS["errors"], TABLE).chi2
    )
    found = run("fit", GROUPED.model, "--weights", "s", "--empirical-bayes")
    assert found["effects"] == pytest.approx(
        wb.empirical_bayes(replace(GROUPED, weights="s"), TABLE).effects.to_dict()
    )
    report = ["--report", str(tmp_path / "a.html"), "--seed", "0"]
    for name, words in {
        "slopes": ["--errors", "s", "--tau-prior", "HalfCauchy", "1", *report],
        "learnt": ["--learnt", "--noise-prior", "HalfNormal", "3", "--seed", "0"],
        "weights": ["--weights", "s", "--w-prior", "0", "5", "--centred", "--seed", "0"],
    }.items():
        mean = run("compare", SPECS[name].model, *words)["table"]["x"]["exact_mean"]
        assert mean == pytest.approx(
            wb.exact_posterior(SPECS[name], TABLE).summary().loc["x", "mean"]
        )
    assert "Shrinkage" in (tmp_path / "a.html").read_text(encoding="utf-8")
