import numpy as np
import pandas as pd
import pytest
from scipy import stats

import workbench as wb
from workbench import priors
from workbench.basis import Polynomial

NORMAL = {"w_prior": priors.Normal(0, 10)}


@pytest.mark.parametrize(
    "options",
    [{}, NORMAL | {"noise_prior": priors.Known(9)}, NORMAL | {"noise_prior": priors.HalfNormal(1)}],
    ids=["flat", "ridge", "half-normal"],
)
@pytest.mark.parametrize("outlier", [0, 1e4])
def test_exact_leave_one_out_matches_refitting(sinusoid, options, outlier):
    spec, data = wb.Spec(Polynomial(3), **options), sinusoid.copy()
    data.loc[5, "t"] += outlier
    errors = [
        data["t"][i] - wb.exact_posterior(spec, data.drop(i)).predict(data.loc[[i]])["mean"][i]
        for i in data.index
    ]
    found = wb.sweep([spec], data, seed=0).table["loo_rmse"].item()
    assert found == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=1e-8)


def test_scores_match_numpy_and_psis_matches_refitting():
    data, test = wb.datasets.sinusoid(60, seed=0), wb.datasets.sinusoid(30, seed=1)
    spec = wb.Spec("t ~ center(x)", noise_prior=priors.Flat("log_sigma"))
    row = wb.sweep([spec], data, test[:10], seed=0).table.iloc[0]
    line = np.poly1d(np.polyfit(data["x"], data["t"], 1))
    for column, rows in (("train_rmse", data), ("test_rmse", test[:10])):
        assert row[column] == pytest.approx(np.sqrt(np.mean((rows["t"] - line(rows["x"])) ** 2)))
    elpd = 0.0
    for i in data.index:
        mean, _, upper = wb.exact_posterior(spec, data.drop(i)).predict(data.loc[[i]]).loc[i]
        elpd += stats.t(57, mean, (upper - mean) / stats.t(57).ppf(0.975)).logpdf(data["t"][i])
    assert row["elpd_loo"] == pytest.approx(elpd, abs=0.2)
    assert np.isnan(row["log_evidence"])


def test_refused_models_keep_their_rows():
    data = wb.datasets.sinusoid(10, seed=0)
    sweep = wb.sweep({k: wb.Spec(Polynomial(k)) for k in (1, 8, 9, 10)}, data, data, seed=0)
    assert list(sweep.table.index) == [1, 8, 9, 10]
    assert "Pareto k" in sweep.table.loc[8, "note"]
    assert "N=M=10" in sweep.table.loc[9, "note"]
    assert sweep.table.loc[9, "train_rmse"] == 0
    assert "N=10 rows cannot fix M=11" in sweep._repr_html_()
    assert len(sweep.plot().axes) == 2


def test_evidence_prefers_the_cubic(sinusoid):
    proper = {"w_prior": priors.Normal(0, 30), "noise_prior": priors.HalfNormal(1)}
    table = wb.sweep([wb.Spec(Polynomial(k), **proper) for k in range(4)], sinusoid, seed=0).table
    assert table["log_evidence"].idxmax() == "Polynomial(3)"


def test_models_of_different_targets_are_flagged(sinusoid):
    table = wb.sweep([wb.Spec("t ~ x"), wb.Spec("exp(t) ~ x")], sinusoid, seed=0).table
    assert "do not compare" in table["note"].iloc[1]


@pytest.mark.parametrize("outlier", [0, 40])
def test_leave_one_out_on_many_rows_and_levels_matches_refitting(outlier):
    rng = np.random.default_rng(0)
    few = pd.DataFrame(
        {"g": np.arange(40) % 20, "x": rng.normal(size=40), "t": rng.normal(size=40)}
    )
    few.loc[0, "t"] += outlier
    counts = np.append(1, np.full(39, 150))  # a repeated row has one error, which is found once
    data = few.loc[few.index.repeat(counts)].reset_index(drop=True)
    spec = wb.Spec("t ~ x + C(g)", w_prior=priors.Normal(0, 0.05), noise_prior=priors.HalfNormal(1))
    errors = [
        data["t"][i] - wb.exact_posterior(spec, data.drop(i)).predict(data.loc[[i]])["mean"][i]
        for i in np.cumsum(counts) - 1
    ]
    expected = np.sqrt(np.average(np.square(errors), weights=counts))
    assert wb.sweep([spec], data).table["loo_rmse"].item() == pytest.approx(expected, rel=1e-10)
