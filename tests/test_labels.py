"""Whatever carries labels is matched by them, or refused."""

import bambi
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.preprocessing import PolynomialFeatures

import workbench as wb
from tests.oracles import as_idata, flat_draws
from workbench import labels

rng, N = np.random.default_rng(0), 150
D = pd.DataFrame(
    {
        "x": rng.uniform(1, 9, N),
        "z": rng.normal(size=N),
        "a b": rng.normal(size=N),
        "g": rng.choice(["a", "b", "c"], N),
        "h": rng.choice(["low", "very high", "x:y"], N),
        "p": rng.random(N) < 0.5,
        "k": rng.choice([1.0, 2.5, 10.0], N),
        "n": rng.choice([2, 10, 30], N),
    }
)
D["band"] = pd.cut(D["x"], [0, 3, 6, 10]).astype(str).astype("category")
D["y"] = 1 + 2 * D["x"] - D["z"] + (D["g"] == "b") + rng.normal(size=N)
SHARED = [
    *("x", "z + x", "x*z", "g*x + z", "x*g", "g*h", "h*g*z", "z + x:g", "g + g:x", "0 + g + x"),
    *("x*p", "p + g", "x + C(k)", "C(k)*g", "C(n)*z", "C(p) + x", "x + I(x > 3) + I(x > 6)"),
    *('x + C(g, Treatment(reference="b"))', "C(g, Sum) + z", "C(g, Sum)*x", "x + I(x**2)"),
    *("np.log(x) + z", "np.sqrt(x):z + g", "center(x) + center(z)", "bs(x, df=5)"),
    *("bs(x, df=4)*g", "z + bs(x, df=4):z", "bs(x, df=12)", "band + z", "x*z*p"),
    *("0 + bs(x, df=5, degree=2) + z", "0 + g", "0 + C(n)", "0 + g:h", "0 + C(k):x"),
]
PATSY_ONLY = [
    *("C(g, Helmert)", "C(g, Diff)*z", "C(g, Poly) + x", "C(n, levels=[30, 2, 10])", "band*g"),
    *(
        "0 + cr(x, df=4)",
        'cr(x, df=4, constraints="center") + g',
        "(x + z + g)**2",
        "g/x",
        "`a b`*g",
    ),
    "0 + bs(x, df=5, include_intercept=True)",
]


@pytest.mark.parametrize("formula", SHARED + PATSY_ONLY)
def test_statsmodels_params_agree_in_any_order(formula):
    peer = smf.ols("y ~ " + formula.replace("`a b`", 'Q("a b")'), D).fit()
    spec, w = wb.Spec(f"y ~ {formula}"), peer.params.sample(frac=1, random_state=0)
    assert wb.compare(spec, D, estimate={"w": w}, draws=8, seed=0).verdict["optimum"].passed
    assert wb.log_likelihood(spec, D, w, N / peer.ssr) == pytest.approx(peer.llf)
    assert_allclose(wb.simulate(spec, D, w, np.inf), peer.fittedvalues)
    rotated = pd.Series(np.roll(w, 1), w.index)
    assert (
        wb.compare(spec, D, estimate={"w": rotated}, draws=8, seed=0).verdict.outcome == "disagree"
    )


def laid_out_by_bambi(formula):
    """Exact draws for Bambi's own design matrix, under its own variables and coordinates."""
    model = bambi.Model(f"y ~ {formula}", D)
    model.build()
    inner, common = model.backend.model, model.components["mu"].design.common
    w, beta = flat_draws(np.asarray(common.design_matrix, dtype=float), D["y"].to_numpy(), extra=-1)
    variables = {"sigma": (("chain", "draw"), beta**-0.5)}
    for name, columns in common.slices.items():
        dims = tuple(inner.named_vars_to_dims.get(name, ()))
        variables[name] = (
            ("chain", "draw", *dims),
            w[..., columns] if dims else w[..., columns.start],
        )
    return xr.Dataset(
        variables, {dim: list(v) for dim, v in inner.coords.items() if dim.endswith("_dim")}
    )


@pytest.mark.parametrize("formula", SHARED)
def test_draws_in_bambis_layout_agree(formula):
    spec, draws = (
        wb.Spec(f"y ~ {formula}", noise_prior=wb.priors.Flat("sigma")),
        laid_out_by_bambi(formula),
    )
    listed = {"w": [name for name in draws.data_vars if name != "sigma"][::-1]}
    for names in (None, listed):
        assert wb.compare(spec, D, idata=draws, names=names).verdict.outcome == "agree"


def test_a_real_bambi_fit_agrees_without_names():
    flat = {
        "Intercept": bambi.Prior("Flat"),
        "common": bambi.Prior("Flat"),
        "sigma": bambi.Prior("HalfFlat"),
    }
    idata = bambi.Model("y ~ g*x + z", D, priors=flat).fit(
        2000, chains=4, random_seed=0, progressbar=False
    )
    assert wb.compare(wb.Spec("y ~ g*x + z", noise_prior=wb.priors.Flat("sigma")), D, idata=idata)


@given(st.lists(st.text(min_size=1), min_size=1, max_size=6, unique=True), st.randoms())
def test_any_names_match_themselves_in_any_order(terms, random):
    shuffled = random.sample(terms, len(terms))
    assert [shuffled[k] for k in labels.match(shuffled, terms, "w")] == terms


@pytest.mark.parametrize("kind", [dict, pd.Series, lambda sd: xr.DataArray(pd.Series(sd))])
def test_a_prior_by_term_pins_that_term_and_is_saved(kind, tmp_path):
    prior = wb.priors.Normal(0, kind({"z": 1e-6, "x": 1e6, "Intercept": 1e6}))
    wb.compare(wb.Spec("y ~ x + z", w_prior=prior), D, seed=0).save(tmp_path / "a.nc")
    loaded = wb.load(tmp_path / "a.nc")
    assert loaded.spec.w_prior == prior
    assert_allclose(loaded.exact.mode.w, [*np.polyfit(D["x"], D["y"], 1)[::-1], 0], atol=1e-6)


@pytest.mark.parametrize(
    ("w", "left_over"),
    [
        ({"a": 1, "b": 2, "c": 3}, "`a`, `b` and `c`"),
        ({"Intercept": 1, "x": 2, "zz": 3}, "`zz`.*`z`"),
        ({"Intercept": 1, "z": 3}, "no value for `x`"),
        (pd.Series([1, 2, 3], ["x", "x", "z"]), "`x` and `x`"),
        (pd.DataFrame({"w": [1, 2, 3]}, ["x1", "x2", "x3"]), "`x1`"),
    ],
)
def test_labels_that_do_not_match_are_listed(w, left_over):
    spec = wb.Spec("y ~ x + z")
    for call in (
        lambda: wb.log_likelihood(spec, D, w, 1),
        lambda: wb.simulate(spec, D, w, 1),
        lambda: wb.compare(spec, D, estimate={"w": w}),
        lambda: wb.exact_posterior(wb.Spec(spec.model, w_prior=wb.priors.Normal(w, 1)), D),
    ):
        with pytest.raises(wb.WorkbenchError, match=left_over):
            call()


def test_another_baseline_is_refused():
    w = smf.ols('y ~ C(g, Treatment("b"))', D).fit().params
    with pytest.raises(wb.WorkbenchError, match=r"\[T\.a\].*g\[T\.b\]"):
        wb.log_likelihood(wb.Spec("y ~ g"), D, w, 1)


@pytest.mark.parametrize(
    "index",
    [[2, 0, 1], [3, 1, 2], ["w[2]", "w[0]", "w[1]"], ["w[z]", "w[Intercept]", "w[x]"]],
    ids=str,
)
def test_numbers_and_arvizs_row_names_are_labels_too(index):
    expected = stats.norm(1 + 2 * D["x"] + 3 * D["z"]).logpdf(D["y"]).sum()
    found = wb.log_likelihood(wb.Spec("y ~ x + z"), D, pd.Series([3, 1, 2], index), 1)
    assert found == pytest.approx(expected)


W, BETA = flat_draws(np.c_[np.ones(N), D[["x", "z"]]], D["y"].to_numpy())


def judged(names, coords=None, **variables):
    draws = as_idata(beta=BETA, **variables).posterior.to_dataset().assign_coords(coords or {})
    return wb.compare(wb.Spec("y ~ x + z"), D, idata=draws, names=names and {"w": names}).verdict


def test_draws_are_matched_by_their_keys_names_and_coordinates():
    a, b, c = (W[..., [j]] for j in range(3))
    assert judged({"z": "c", "x": "b", "Intercept": "a"}, a=a, b=b, c=c)
    assert judged(["z", "a", "x"], a=a, x=b, z=c)
    assert judged(["b", "a"], {"b_dim_0": ["z", "x"]}, a=a, b=W[..., [2, 1]])
    assert judged(
        {"const": "a", "x": "b[u]", "z": "b[v]"}, {"b_dim_0": ["v", "u"]}, a=a, b=W[..., [2, 1]]
    )


def test_draws_with_other_labels_are_refused():
    with pytest.raises(wb.WorkbenchError, match="`u`, `v` and `w`"):
        judged(None, {"w_dim_0": ["u", "v", "w"]}, w=W)
    with pytest.raises(wb.WorkbenchError, match="do not match"):
        judged(["z", "a", "b"], a=W[..., 0], b=W[..., 1], z=W[..., 2])


GAPPY = D.assign(x=D["x"].mask(D.index == 3), y=D["y"].mask(D.index == 7))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"x": D["x"], "y": D["y"].sort_values()}, "different orders"),
        ((D[["x"]], D[["y"]].sort_values("y")), "different orders"),
        ((D["x"].to_xarray(), D["y"].sort_values().to_xarray()), "different orders"),
        ((GAPPY["x"].dropna(), GAPPY["y"].dropna()), "`3`.*`7`"),
        ((D["y"], D["x"]), "inputs first"),
    ],
)
def test_rows_are_never_paired_against_their_labels(data, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.mle(wb.Spec("y ~ x"), data)


def test_each_prediction_on_dask_is_under_its_own_index():
    table = pd.concat([D[["x", "y", "n"]]] * 20, ignore_index=True)
    spec, shuffled = wb.Spec("y ~ x"), dd.from_pandas(table, npartitions=7).sort_values("n")
    expected = np.polyval(np.polyfit(D["x"], D["y"], 1), table["x"])
    assert_allclose(wb.mle(spec, D).predict(shuffled)["mean"].sort_index(), expected)
    assert_allclose(wb.design_matrix(spec, shuffled)["x"].sort_index(), table["x"])


@pytest.mark.parametrize(
    ("new", "cause"),
    [(([1.0, 5], [0.0, 0]), "two rows"), (pd.Series({"b": 1, "a": 2}), "no column")],
)
def test_new_rows_that_could_be_misread_are_refused(new, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.mle(wb.Spec(wb.basis.Linear()), (D[["x", "z"]], D["y"])).predict(new)


@pytest.mark.parametrize(
    "basis",
    [
        wb.basis.Gaussian(D[["z", "x"]][:3], 1),
        wb.basis.Sigmoid([0, 1], D[["z", "x"]].std()),
        wb.basis.Fourier(1, D[["z", "x"]].max()),
    ],
    ids=str,
)
def test_settings_by_input_must_follow_the_inputs(basis):
    assert len(wb.design_matrix(wb.Spec(basis), D[["z", "x"]])) == N
    with pytest.raises(wb.WorkbenchError, match="one order"):
        wb.design_matrix(wb.Spec(basis), D[["x", "z"]])


@pytest.mark.parametrize(
    "kind",
    [
        lambda w: pl.DataFrame({term: [value] for term, value in w.items()}),
        lambda w: next(pd.DataFrame([w]).itertuples(index=False)),
        lambda w: pd.DataFrame([w]).to_records(index=False),
        lambda w: dd.from_pandas(pd.Series(w), 1, sort=False),
        lambda w: [pd.Series(w)],
        lambda w: xr.DataArray(list(w.values()), {"term": ("k", list(w))}, "k"),
    ],
)
def test_other_carriers_of_labels_keep_them(kind):
    expected = stats.norm(1 + 2 * D["x"] + 3 * D["z"]).logpdf(D["y"]).sum()
    found = wb.log_likelihood(wb.Spec("y ~ x + z"), D, kind({"z": 3, "Intercept": 1, "x": 2}), 1)
    assert found == pytest.approx(expected)


def test_labelled_rows_are_predicted_by_their_labels():
    fit, rows = wb.mle(wb.Spec(wb.basis.Linear()), (D[["x", "z"]], D["y"])), D[["z", "x"]][:2]
    for new in ([rows.iloc[0], rows.iloc[1]], rows.to_dict("records"), xr.DataArray(rows)):
        assert_allclose(fit.predict(new), fit.predict(rows))
    with pytest.raises(wb.WorkbenchError, match="no column `z`"):
        wb.mle(wb.Spec("y ~ z"), D).predict(D["x"])


@pytest.mark.parametrize("x", [D[["x", "z"]], D[["x", "z"]].to_numpy(), D[["x"]].to_numpy()])
def test_scikit_learns_polynomial_features_are_understood(x):
    features = PolynomialFeatures(2).fit(x)
    w = np.linalg.lstsq(features.transform(x), D["y"])[0]
    estimate = {"w": pd.Series(w, features.get_feature_names_out())[::-1]}
    assert wb.compare(wb.Spec(wb.basis.Polynomial(2)), (x, D["y"]), estimate=estimate, seed=0)


def test_intervals_dummies_and_patsys_scale_are_understood():
    data = D.assign(band=pd.cut(D["x"], [0, 3, 6, 10]))
    peer = smf.ols("y ~ band + scale(z) + I(x / 1e2)", data).fit()
    spec = wb.Spec("y ~ band + scale(z, ddof=0) + I(x / 1e2)")
    assert wb.log_likelihood(spec, data, peer.params, N / peer.ssr) == pytest.approx(peer.llf)
    peer = sm.OLS(
        D["y"], sm.add_constant(pd.get_dummies(D[["x", "g"]], drop_first=True, dtype=float))
    ).fit()
    assert wb.log_likelihood(wb.Spec("y ~ g + x"), D, peer.params, N / peer.ssr) == pytest.approx(
        peer.llf
    )


@pytest.mark.parametrize("terms", ["center(x) + scale(z)", "poly(x, 3)", "bs(x, df=5)", "g*x"])
def test_a_fits_weights_keep_their_meaning_on_other_rows(terms):
    spec = wb.Spec(f"y ~ {terms}")
    fit = wb.mle(spec, D)
    Phi = wb.design_matrix(spec, D)
    some = (D["g"] != "a") & D["x"].between(2, 6)
    y = Phi[some] @ np.linalg.lstsq(Phi, D["y"])[0]
    assert_allclose(wb.simulate(spec, D[some], fit.w, np.inf), y)
    expected = stats.norm(y, fit.sigma).logpdf(D["y"][some]).sum()
    assert wb.log_likelihood(spec, D[some], fit.w, fit.beta) == pytest.approx(expected)


@pytest.mark.parametrize(
    "held",
    [
        dict,
        lambda draws: dict(draws.stack(sample=["chain", "draw"])),
        lambda draws: (
            {t: draws["w"].sel(term=t) for t in ("x", "Intercept")} | {"beta": draws.beta}
        ),
        lambda draws: {"w": draws["w"].T, "beta": draws["beta"].values},
        lambda draws: {"w": pl.from_pandas(draws["w"][0].to_pandas()), "beta": draws["beta"][0]},
    ],
)
def test_a_dict_of_draws_keeps_the_labels_of_its_arrays(held):
    spec = wb.Spec("y ~ x")
    w, beta = flat_draws(np.c_[np.ones(N), D["x"]], D["y"].to_numpy())
    variables = {"w": (("chain", "draw", "term"), w), "beta": (("chain", "draw"), beta)}
    draws = xr.Dataset(variables, {"term": ["Intercept", "x"]})
    assert wb.compare(spec, D, idata=held(draws.isel(term=[1, 0]))).verdict.outcome == "agree"
    mislabelled = draws.assign_coords(term=["x", "Intercept"])
    assert wb.compare(spec, D, idata=held(mislabelled)).verdict.outcome == "disagree"


@pytest.mark.parametrize("held", [xr.DataArray, lambda x: dd.from_pandas(x, 2)])
def test_several_inputs_are_not_paired_against_their_labels(held):
    spec = wb.Spec(wb.basis.Linear())
    with pytest.raises(wb.WorkbenchError, match="different orders"):
        wb.mle(spec, (held(D[["x", "z"]]), D["y"][::-1]))
    for names in (["x", "z"], ["z"]):
        assert list(wb.mle(spec, (held(D[names]), D["y"])).w.index) == ["Intercept", *names]


def test_scikit_learns_names_mean_the_same_in_every_contrast():
    fit = wb.mle(wb.Spec(wb.basis.Linear()), (D[["x", "z", "k"]].to_numpy(), D["y"].to_numpy()))
    assert_allclose(fit.contrast([{"x0": 1}, {"x1": 1}, {"x2": 1}])["w"], fit.w[1:])


def test_contrasts_that_may_run_the_other_way_are_refused():
    with pytest.raises(wb.WorkbenchError, match="named like the terms"):
        wb.mle(wb.Spec("y ~ x"), D).contrast({"Intercept": [1, 1], "x": [0, 2]})


def test_draws_that_are_rounded_to_nothing_are_inconclusive():
    table = D.assign(x=D["x"] * 1e6)
    w, beta = flat_draws(np.c_[np.ones(N), table["x"]], table["y"].to_numpy())
    found = wb.compare(wb.Spec("y ~ x"), table, idata={"w": w.round(4), "beta": beta.round(4)})
    assert found.verdict.outcome == "inconclusive"
    assert "Keep more digits" in found.verdict["convergence"].reason
