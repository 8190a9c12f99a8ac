import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import optimize, stats

import workbench as wb
from tests.analytic.test_classical import rows
from tests.analytic.test_learnt import groups, matrices
from workbench.analytic import bootstrap

LEVEL = stats.chi2.ppf(0.9, 1) / 2


def bounds(found, kind):
    return found.table.loc[kind, ["lower", "upper"]].to_numpy(float)


def test_the_five_intervals_of_a_weight():
    table = rows()
    spec = wb.Spec("t ~ x", weights="s")
    found = wb.intervals(spec, table, "x", prob=0.9, resamples=20_000, seed=0)
    theirs = smf.wls("t ~ x", table, weights=table["s"]).fit()
    slope, se = theirs.params["x"], theirs.bse["x"]
    assert_allclose(bounds(found, "wald"), stats.norm.interval(0.9, slope, se * np.sqrt(28 / 30)))
    assert_allclose(bounds(found, "exact"), theirs.conf_int(0.1).loc["x"])
    assert_allclose(
        bounds(found, "credible"), stats.t.interval(0.9, 30, slope, se * np.sqrt(28 / 30))
    )
    for end in bounds(found, "likelihood_ratio"):
        held = smf.wls("t ~ 1", table.assign(t=table["t"] - end * table["x"]), weights=table["s"])
        assert_allclose(theirs.llf - held.fit().llf, LEVEL)

    def fitted(x, t, s):
        return np.polyfit(x, t, 1, w=np.sqrt(s))[0]

    columns = table[["x", "t", "s"]].to_numpy().T
    right = stats.bootstrap(
        columns, fitted, paired=True, confidence_level=0.9, method="percentile", rng=1
    )
    assert_allclose(
        bounds(found, "bootstrap"), right.confidence_interval, atol=0.1 * right.standard_error
    )


def test_only_wald_changes_with_the_form_of_the_noise(sinusoid, cubic):
    sigma, beta = (wb.intervals(cubic, sinusoid, name, seed=0) for name in ("sigma", "beta"))
    rss = wb.mle(cubic, sinusoid).rss
    assert_allclose(bounds(beta, "exact"), stats.chi2.interval(0.95, 16, scale=1 / rss))
    assert_allclose(bounds(beta, "wald"), stats.norm.interval(0.95, 20 / rss, np.sqrt(40) / rss))
    for kind in sigma.table.index:
        same = np.allclose(bounds(beta, kind)[::-1] ** -0.5, bounds(sigma, kind), rtol=1e-4)
        assert same == (kind != "wald")


@pytest.mark.parametrize(("name", "place"), [("x", 1), ("sigma", 2), ("tau", 3)])
def test_with_groups_the_profile_is_that_of_the_whole_likelihood(name, place):
    table = groups(tau=2)
    X, Z = matrices(table)
    spec = wb.Spec("t ~ x + (1 | g)")
    fit = wb.mle(spec, table)
    best = np.array([*fit.w, fit.sigma, fit.tau])

    def drop(others, value):
        *b, sigma, tau = np.insert(others, place, value)
        law = stats.multivariate_normal(X @ b, sigma**2 * np.eye(40) + tau**2 * Z @ Z.T)
        return fit.log_likelihood - law.logpdf(table["t"])

    found = wb.intervals(spec, table, name, prob=0.9, resamples=400, seed=0)
    for end in bounds(found, "likelihood_ratio"):
        assert_allclose(optimize.minimize(drop, np.delete(best, place), end).fun, LEVEL, atol=1e-6)
    rng = np.random.default_rng(1)
    refits = []
    for _ in range(200):
        t = X @ fit.w + Z @ rng.normal(0, fit.tau, 8) + rng.normal(0, fit.sigma, 40)
        again = wb.mle(spec, table.assign(t=t))
        refits.append([*again.w, again.sigma, again.tau][place])
    # Such a quantile has a standard error of 0.18 sd between the two samples.
    assert_allclose(
        bounds(found, "bootstrap"), np.quantile(refits, [0.05, 0.95]), atol=0.7 * np.std(refits)
    )


def test_the_schools_have_a_tau_of_zero_with_room_above_it(reference):
    spec = wb.Spec("y ~ 1 + (1 | school)", errors="se")
    found = wb.intervals(
        spec, reference / "groups" / "eight_schools.csv", "tau", resamples=100, seed=0
    )
    y, se = np.loadtxt(
        reference / "groups" / "eight_schools.csv", delimiter=",", skiprows=1, usecols=(1, 2)
    ).T
    lower, upper = bounds(found, "exact")
    precision = 1 / (se**2 + upper**2)
    assert_allclose(
        precision @ (y - np.average(y, weights=precision)) ** 2, stats.chi2.ppf(0.025, 7)
    )
    assert (lower, bounds(found, "likelihood_ratio")[0]) == (0, 0)
    assert bounds(found, "wald")[0] < 0 < bounds(found, "credible")[0]
    assert "runs below zero" in found.table.loc["wald", "note"]


def test_on_too_many_rows_the_bootstrap_simulates_and_says_so(monkeypatch, cubic, sinusoid):
    monkeypatch.setattr(bootstrap, "_MOST_PRODUCTS", 0)
    found = wb.intervals(cubic, sinusoid, "x", resamples=50_000, seed=0)
    assert_allclose(bounds(found, "bootstrap"), bounds(found, "wald"), atol=0.05 * found.profile.se)
    assert "too many rows" in found.table.loc["bootstrap", "note"]


def test_the_plot_draws_the_table(cubic, sinusoid):
    found = wb.intervals(cubic, sinusoid, "sigma", seed=0)
    drawn = {line.get_label(): line.get_xdata() for line in found.plot().axes[1].lines}
    for kind in found.table.index:
        assert_allclose(drawn[kind], bounds(found, kind))


@pytest.mark.parametrize(
    ("name", "message"),
    [("sigma", "is known"), ("1|g[g01]", "integrated out"), ("y", "no parameter")],
)
def test_what_has_no_likelihood_is_refused(name, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.intervals(wb.Spec("t ~ x + (1 | g)", errors="s"), groups(), name)
