"""`check`: a verdict on the draws of a user's own model."""

import arviz as az
import bambi
import numpy as np
import pandas as pd
import polars as pl
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import workbench as wb
from benchmarks import models
from tests import zoo

SCHOOLS = list("ABCDEFGH")
CENTRED, NON_CENTRED, LINE = models.schools(True), models.schools(False), models.line()


def sampled(model, seed=0, **options):
    options = {"chains": 4, "progressbar": False, "compute_convergence_checks": False} | options
    return pm.sample(model=model, random_seed=seed, **options)


@pytest.fixture(scope="module")
def funnel():
    return wb.check(CENTRED, sampled(CENTRED))


@pytest.fixture(scope="module")
def right():
    """Exact draws of the centred model, as chain × draw."""
    draws = wb.exact_posterior(CENTRED).draw(4000, seed=0)
    return {name: values.reshape(4, 1000, *values.shape[1:]) for name, values in draws.items()}


def test_the_centred_form_is_caught_and_tau_is_named():
    verdicts = [wb.check(CENTRED, sampled(CENTRED, seed)).verdict for seed in range(6)]
    reasons = [v["posterior"].reason for v in verdicts if v.outcome == "disagree"]
    assert not any(verdicts)
    assert sum(reason.startswith("The draws of `tau` never go below") for reason in reasons) >= 3


def test_divergences_of_the_non_centred_form_do_no_harm():
    runs = (sampled(NON_CENTRED, seed) for seed in range(20))
    idata = next(run for run in runs if run["sample_stats"]["diverging"].sum() > 1)
    result = wb.check(NON_CENTRED, idata)
    count = int(idata["sample_stats"]["diverging"].sum())
    assert result
    assert f"{count} divergences did no harm that this run could see" in str(result.verdict)
    assert set(result.table.index) == set(az.summary(idata).index)
    assert_allclose(
        result.table.loc["theta[C]", "sampled_mean"], idata["posterior"]["theta"][..., 2].mean()
    )


def test_the_draws_of_one_form_are_judged_by_the_other():
    assert wb.check(CENTRED, sampled(NON_CENTRED, target_accept=0.95))


def table_of(draws, name="theta[{}]", labels=SCHOOLS):
    columns = {name.format(label): draws["theta"][..., k].ravel() for k, label in enumerate(labels)}
    chain, draw = np.divmod(np.arange(4000), 1000)
    scalars = {key: draws[key].ravel() for key in ("mu", "tau")}
    return pd.DataFrame({"chain": chain, "draw": draw} | scalars | columns)


def labelled(draws):
    return az.from_dict(
        {"posterior": draws}, coords={"school": SCHOOLS}, dims={"theta": ["school"]}
    )


def without(draws, name):
    return {key: values for key, values in draws.items() if key != name}


FORMS = {
    "a dict by chain": lambda d: d,
    "a dict of one chain": lambda d: {k: np.concatenate(v) for k, v in d.items()},
    "lists": lambda d: {k: v.tolist() for k, v in d.items()},
    "log τ": lambda d: without(d, "tau") | {"log_tau": np.log(d["tau"])},
    "a table": table_of,
    "a table in any order": lambda d: table_of(d).sample(frac=1, random_state=0).iloc[:, ::-1],
    "a table by its index": lambda d: table_of(d).set_index(["chain", "draw"]),
    "a table of one chain": lambda d: table_of(d).drop(columns=["chain", "draw"]),
    "CmdStan's columns": lambda d: table_of(d, "theta.{}", range(1, 9)).assign(lp__=0.0),
    "Polars": lambda d: pl.from_pandas(table_of(d)),
    "ArviZ": labelled,
    "labels in another order": lambda d: labelled(d).isel(school=slice(None, None, -1)),
    "a posterior group": lambda d: labelled(d)["posterior"],
    "az.extract": lambda d: az.extract(labelled(d)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_draws_are_read_in_every_form(right, form):
    result = wb.check(CENTRED, form(right))
    assert result
    assert_allclose(result.table["sampled_mean"][2:], right["theta"].mean(axis=(0, 1)))
    assert result.table.loc["tau", "sampled_mean"] == pytest.approx(right["tau"].mean())


def test_the_noise_may_be_a_variance_under_any_name():
    draws = wb.exact_posterior(LINE).draw(2000, seed=0)
    theirs = {"a": draws["a"], "slope": draws["b"], "s2": draws["sigma"] ** 2}
    names = {"b": "slope", "variance": "s2"}
    assert wb.check(LINE, theirs, names=names)
    reason = wb.check(LINE, theirs, names={"b": "slope", "sigma": "s2"}).verdict["posterior"].reason
    assert reason.startswith("The draws of `s2`")


def test_the_worst_is_named_first_with_its_size(right):
    sd = wb.exact_posterior(CENTRED).summary()["sd"].to_numpy()[2:]
    wrong = right | {"theta": right["theta"] + sd * [0, 0.5, 0, 0, -2.6, 0, 0, 0]}
    result = wb.check(CENTRED, wrong)
    expected = (
        "The draws of `theta[E]` lie about 2.6 sd too low. The draws of `theta[B]` are off too."
    )
    assert result.verdict["posterior"].reason == expected
    assert result.table.loc["theta[E]", "shift"] == pytest.approx(-2.6, abs=0.15)
    assert result.table.loc["theta[E]", "sd_ratio"] == pytest.approx(1, abs=0.06)


def test_a_funnel_that_is_lost_disagrees_though_each_marginal_is_right(right):
    shuffled = np.random.default_rng(0).permutation(right["tau"].ravel()).reshape(4, 1000)
    result = wb.check(CENTRED, right | {"tau": shuffled})
    assert result.verdict.outcome == "disagree"
    assert "jointly they do not" in result.verdict["posterior"].reason


def test_a_funnel_that_is_lost_disagrees_though_no_correlation_shows_it():
    with pm.Model() as model:
        pm.Normal("x", 0, pm.LogNormal("tau"), shape=5)
    draws = wb.exact_posterior(model).draw(4000, seed=0)
    assert wb.check(model, draws)
    assert wb.check(model, draws | {"tau": draws["tau"][::-1]}).verdict.outcome == "disagree"


def test_a_tail_that_is_never_entered_disagrees_though_one_chain_is_astray(right):
    kept = np.flatnonzero(right["tau"] > 0.8)[:3000]
    draws = {k: np.concatenate(v)[kept].reshape(4, 750, *v.shape[2:]) for k, v in right.items()}
    draws["tau"][0] = 0.8 + draws["tau"][0] / 100
    verdict = wb.check(CENTRED, draws).verdict
    assert verdict["convergence"].outcome == "inconclusive"
    assert verdict.outcome == "disagree"
    assert "`tau` never go below 0.8" in verdict["posterior"].reason


def test_chains_in_one_of_two_modes_disagree():
    with pm.Model() as model:
        zoo.observe(pm.Normal("a", 0, 3) + pm.Normal("b", 0, 3) ** 2 * zoo.X, 0.3)
    draws = wb.exact_posterior(model).draw(2000, seed=0)
    assert wb.check(model, draws)
    assert "`b`" in wb.check(model, draws | {"b": np.abs(draws["b"])}).verdict["posterior"].reason


@pytest.mark.parametrize("name", ["a Student-t line", "AR noise", "a latent GP", "uniform σ"])
def test_nuts_agrees_on_other_kinds_of_model(name):
    model = zoo.CASES[name].model()
    assert wb.check(model, sampled(model, target_accept=0.98))


@pytest.mark.parametrize("spoil", [np.nan, np.inf, "stuck"])
def test_stuck_or_nan_chains_never_agree_and_can_be_shown(right, spoil):
    tau = right["tau"].copy()
    tau[1] = tau[1, 0] if spoil == "stuck" else np.append(tau[1, 1:], spoil)
    result = wb.check(CENTRED, right | {"tau": tau})
    assert result.verdict.outcome == "inconclusive"
    assert "inconclusive" in result.plot().get_suptitle()


def test_draws_from_other_data_say_so(right):
    y = CENTRED.rvs_to_values[CENTRED["y"]].data
    for theirs, words in ((y + (np.arange(8) == 3), "at row 3"), (y[:7], "has 7 values")):
        idata = az.from_dict({"posterior": right, "observed_data": {"y": theirs}})
        assert words in wb.check(CENTRED, idata).verdict["posterior"].reason
    idata = az.from_dict({"posterior": right, "observed_data": {"y": y}})
    assert "other data" not in str(wb.check(CENTRED, idata).verdict)


def test_a_variable_that_the_draws_lack_is_named(right):
    assert "do not hold `tau`" in str(wb.check(CENTRED, without(right, "tau")).verdict)


@pytest.mark.parametrize(
    ("change", "names", "cause"),
    [
        (lambda d: {"m": d["mu"]}, None, "none of the model's variables"),
        (lambda d: d | {"theta": d["theta"][..., :7]}, None, r"shape \(7,\)"),
        (lambda d: d | {"tau": d["tau"][:, :9]}, None, "same chains and draws"),
        (lambda d: {k: v.swapaxes(0, 1) for k, v in d.items()}, None, "chains first"),
        (lambda d: table_of(d)[:-1], None, "chains of one length"),
        (lambda d: table_of(d, labels="ABCDEFGX"), None, "`X`"),
        (lambda d: d["tau"], None, "not a ndarray"),
        (lambda d: without(d, "tau") | {"Tau": d["tau"]}, None, "the model has no `Tau`"),
        (lambda d: az.from_dict({"prior": d}), None, "no `posterior` group, only `prior`"),
        (dict, {"tua": "tau"}, "no variable `tua`"),
        (dict, {"tau": "t"}, "no variable `t`"),
    ],
)
def test_unreadable_draws_are_refused(right, change, names, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.check(CENTRED, change(right), names=names)


def test_numbers_that_could_be_positions_or_labels_are_refused():
    with pm.Model(coords={"g": [2, 0, 1]}) as model:
        pm.Normal("theta", [0, 3, 6], dims="g")
    draws = {"theta": wb.exact_posterior(model).draw(2000, seed=0)["theta"][None]}
    named = az.from_dict({"posterior": draws}, coords={"g": [2, 0, 1]}, dims={"theta": ["g"]})
    assert wb.check(model, draws)
    assert wb.check(model, named["posterior"].to_dataset().sortby("g"))
    with pytest.raises(wb.WorkbenchError, match="could be positions"):
        wb.check(model, az.from_dict({"posterior": draws}))


GROUPS = pd.DataFrame(
    {"y": zoo.Y, "x": zoo.X + 5, "g": np.array(list("abcdef"))[zoo.G], "h": zoo.H % 3}
)


@pytest.mark.parametrize(
    "formula",
    ["y ~ x", "y ~ 0 + g + x", "y ~ x * C(h)", "y ~ poly(x, 2)", "y ~ x + (center(x) | g)"],
)
def test_a_default_bambi_fit_agrees_with_its_own_model(formula):
    model = bambi.Model(formula, GROUPS)
    idata = model.fit(chains=4, random_seed=0, progressbar=False, target_accept=0.99)
    result = wb.check(model, idata)
    assert result
    assert set(result.table.index) == set(az.summary(idata).index)


def test_bambis_intercept_is_the_one_at_zero_and_its_model_stays_unbuilt():
    flat = {
        "Intercept": bambi.Prior("Flat"),
        "x": bambi.Prior("Flat"),
        "sigma": bambi.Prior("HalfFlat"),
    }
    model = bambi.Model("y ~ x", GROUPS, priors=flat)
    with pm.Model() as open_model:
        table = wb.exact_posterior(model).summary()
    assert not model.built
    assert not open_model.named_vars
    closed = wb.exact_posterior(wb.Spec("y ~ x", noise_prior=wb.priors.Flat("sigma")), GROUPS)
    assert_allclose(table, closed.summary().loc[table.index], rtol=1e-5)


def test_the_funnel_plot_shades_what_was_missed(funnel):
    (ax,) = wb.plots.funnel(funnel).axes
    lowest = funnel.draws["tau"].min()
    (shade,) = ax.patches
    assert ax.get_ylabel() == "τ"
    assert shade.get_y() + shade.get_height() == pytest.approx(lowest)
    assert shade.get_label() == f"missed: {funnel.exact.marginal('tau').cdf(lowest):.1%}"


def test_the_funnel_plot_shades_a_missed_top_too(right):
    cap = np.quantile(right["tau"], 0.8)
    capped = wb.check(CENTRED, right | {"tau": np.minimum(right["tau"], cap)})
    (shade,) = wb.plots.funnel(capped).axes[0].patches
    assert shade.get_y() == pytest.approx(cap)
    assert float(shade.get_label()[8:-1]) == pytest.approx(20, abs=2)


def test_a_check_is_saved_and_opens_whole(funnel, tmp_path):
    funnel.save(tmp_path / "check.nc")
    loaded = wb.load(tmp_path / "check.nc")
    assert repr(loaded) == repr(funnel)
    assert_frame_equal(loaded.table, funnel.table)
    assert_frame_equal(loaded.exact.summary(0.8), funnel.exact.summary(0.8))
    assert loaded.exact.log_evidence == funnel.exact.log_evidence
    assert loaded.idata.equals(funnel.idata)
    assert list(az.from_netcdf(tmp_path / "check.nc")["posterior"]["school"]) == SCHOOLS
    with pytest.raises(wb.WorkbenchError, match="no model to draw from"):
        loaded.exact.draw(1)


def test_odd_names_stay_text_in_the_report_and_the_file(tmp_path):
    name = "<b>$a_{$|g"
    with pm.Model(coords={"km/h": [pd.Timestamp("2020-01-01"), "<i>"]}) as model:
        w = pm.Normal(name, dims="km/h")
        zoo.observe(w[0] + w[1] * zoo.X, pm.HalfNormal("sigma"))
    result = wb.check(model, wb.exact_posterior(model).draw(1000, seed=0))
    result.save(tmp_path / "check.nc")
    wb.load(tmp_path / "check.nc").to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;$a_{$|g[&lt;i&gt;]" in page
    assert "<b>" not in page
