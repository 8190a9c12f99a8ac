"""Published results: NIST's certified values, Stan's reference draws and Bishop's table."""

import json

import numpy as np
import pytest

import workbench as wb
from tests.conftest import REFERENCE
from tests.oracles import digits


def cases(file):
    path = REFERENCE / file
    return json.loads(path.read_text()).items() if path.exists() else [("absent", None)]


@pytest.mark.parametrize(("name", "certified"), cases("nist/certified.json"))
def test_nist_weights_have_13_digits(reference, name, certified):
    degree = certified.get("degree")
    models = [wb.basis.Linear(certified["intercept"])]
    if degree:
        spelt_out = "".join(f" + I(x**{k})" for k in range(2, degree + 1))
        models = [wb.basis.Polynomial(degree), f"poly(x, {degree}, raw=True)", f"x{spelt_out}"]
    for model in models:
        fit = wb.mle(wb.Spec(model, target="y"), reference / "nist" / f"{name}.csv")
        assert digits(fit.w, certified["w"]) >= 13
        if float(certified["rss"]):
            assert digits(fit.rss, certified["rss"]) >= 13
            assert digits(fit.se, certified["se"]) >= 10
        else:
            assert (fit.rss, fit.beta, fit.se.max()) == (0, np.inf, 0)


@pytest.mark.parametrize("name", ["Filip", "Longley", "Pontius", "Wampler5"])
def test_nist_sets_agree(reference, name):
    degree = dict(cases("nist/certified.json"))[name].get("degree")
    spec = wb.Spec(wb.basis.Polynomial(degree) if degree else wb.basis.Linear(), target="y")
    assert wb.compare(spec, reference / "nist" / f"{name}.csv", seed=0).verdict.outcome == "agree"


@pytest.mark.parametrize(("name", "stan"), cases("posteriordb/reference.json"))
def test_posteriordb_agrees_and_matches_stan(reference, name, stan):
    spec = wb.Spec(stan["formula"], noise_prior=wb.priors.Flat("sigma"))
    result = wb.compare(spec, reference / "posteriordb" / stan["data"], seed=0)
    assert result.verdict.outcome == "agree"
    assert list(result.mle.w.index) == stan["terms"]
    table = result.table.drop("beta")
    mean, sd, mcse, q05, q95 = (
        np.append(stan["w"][key], stan["sigma"][key])
        for key in ("mean", "sd", "mcse_mean", "q05", "q95")
    )
    # About 170 means are compared in all, so four standard errors is the 1% level.
    assert np.all(np.abs(table["exact_mean"] - mean) < 4 * mcse)
    assert np.all(np.abs(table["sampled_mean"] - mean) < 4 * np.hypot(mcse, table["mcse"]))
    assert np.all(np.abs(table["exact_sd"] / sd - 1) < 4 / np.sqrt(2 * stan["draws"]))
    interval = result.exact.summary(prob=0.9).drop("beta")
    assert np.all(np.abs([interval["lower"] - q05, interval["upper"] - q95]) < 0.1 * sd)


@pytest.mark.parametrize(("degree", "printed"), cases("bishop/table_1_1.json"))
def test_bishop_table_1_1_is_reproduced(reference, degree, printed):
    spec = wb.Spec(wb.basis.Polynomial(int(degree)))
    w = wb.mle(spec, reference / "bishop" / "curvefitting.csv").w
    if degree == "9":  # the published data are rounded, and this fit feels it in the fifth digit
        np.testing.assert_allclose(w, np.array(printed, dtype=float), rtol=1e-4, atol=0.005)
    else:
        assert [f"{value:.2f}" for value in w] == printed
