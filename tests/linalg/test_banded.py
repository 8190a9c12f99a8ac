"""Bands give what formulaic's dense matrix gives, at a cost that does not grow with the levels."""

from unittest import mock

import dask.dataframe as dd
import formulaic
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import workbench as wb
from tests import oracles
from workbench.design import blocks
from workbench.design.binding import bind
from workbench.design.formula import encoder
from workbench.linalg import banded, sums

FORMULAS = [
    "x + g",
    "0 + g",
    "C(g, contr.treatment('g7')) + h",
    "g + h + k",
    "g * x",
    "x:g + k",
    "k * g",
    "g + g:poly(x, 2)",
    "C(k, contr.sum) * g",
    *(f"0 + C(g, contr.{kind})" for kind in ("helmert", "sum", "diff", "poly")),
    "bs(x, df=20)",
    "0 + bs(x, df=20, include_intercept=True)",
    "bs(x, df=16, degree=1) + g + z",
    "bs(x, df=16, degree=0)",
    "k * bs(x, df=8, degree=2)",
    "z:bs(x, df=20)",
    "bs(x, df=7, degree=1):bs(z, df=10, degree=1)",
    *(
        f"bs(x, df=20, lower_bound=0.01, upper_bound=0.99, extrapolation='{beyond}')"
        for beyond in ("extend", "clip", "zero")
    ),
]


def rows(n, seed=0):
    rng = np.random.default_rng(seed)
    g = rng.integers(0, 20, n)
    x = rng.random(n)
    return pd.DataFrame(
        {
            "x": x,
            "z": rng.normal(size=n),
            "g": np.char.add("g", g.astype(str)),
            "h": np.char.add("h", rng.integers(0, 17, n).astype(str)),
            "k": rng.choice(["a", "b", "c"], n),
            "t": np.sin(5 * x) + g / 10 + rng.normal(size=n),
        }
    )


@pytest.mark.parametrize("formula", FORMULAS)
def test_fit_and_prediction_match_statsmodels(formula, monkeypatch):
    monkeypatch.setattr(blocks, "BAND_ROWS", 1)  # several blocks
    table, spec = rows(9000), wb.Spec(f"t ~ {formula}")
    assert bind(spec, table).encoder.is_banded
    Phi = formulaic.model_matrix(formula, table)
    expected = sm.OLS(table["t"], pd.DataFrame(Phi)).fit(method="qr")
    fit = wb.mle(spec, table)
    assert list(fit.w.index) == list(Phi.columns)
    assert_allclose((fit.w - expected.params) / expected.bse, 0, atol=1e-10)
    assert_allclose(fit.se, expected.bse, rtol=1e-10)
    assert_allclose(fit.rss, expected.ssr, rtol=1e-12)
    bands = expected.get_prediction().summary_frame()[["mean", "obs_ci_lower", "obs_ci_upper"]]
    assert_allclose(fit.predict(table), bands, atol=1e-10)
    assert_allclose(fit.predict(table[:3]), bands[:3], atol=1e-10)


@pytest.mark.parametrize("formula", ["x + g + h", "k * bs(x, df=8, degree=2)"])
@pytest.mark.parametrize("w_prior", [None, wb.priors.Normal(0, 0.3)])
def test_the_posterior_is_that_of_the_dense_matrix(formula, w_prior):
    table, spec = rows(5000), wb.Spec(f"t ~ {formula}", w_prior=w_prior)
    result = wb.compare(spec, table, seed=0)
    assert result.verdict
    with mock.patch.object(encoder, "LEAST_BAND", 10**6):
        dense = wb.exact_posterior(spec, table)
        predicted = dense.predict(table)
    assert_allclose(result.exact.summary(), dense.summary(), rtol=1e-8)
    assert_allclose(result.exact.predict(table), predicted, atol=1e-9)


def test_the_audit_does_not_share_the_sums_by_level(monkeypatch):
    def slipped(codes, u, v, size):
        return right(codes[1:], u[1:], v[..., 1:], size)

    right = banded.EXACT.by_level
    monkeypatch.setattr(banded, "EXACT", banded.EXACT._replace(by_level=slipped))
    verdict = wb.compare(wb.Spec("t ~ x + g"), rows(3000), seed=0).verdict
    assert verdict["audit"].outcome == "disagree"


@settings(max_examples=12)
@given(st.integers(0, 2**32), st.sampled_from([0, 1e3, 2e4]), st.sampled_from([1, 1e-9]))
def test_an_ill_conditioned_design_keeps_its_digits_and_its_bands(seed, offset, noise):
    rng = np.random.default_rng(seed)
    g = np.arange(60) % 16
    x = offset + rng.normal(size=60)
    t = x + rng.normal(size=16)[g] + rng.normal(0, noise, 60)
    Phi = np.column_stack([np.ones(60), x, np.eye(16)[g]])
    w, rss = oracles.least_squares(np.delete(Phi, 2, axis=1), t)
    table = pd.DataFrame({"x": x, "g": g, "t": t}).iloc[np.tile(np.arange(60), 100)]
    with (
        mock.patch.object(encoder, "LEAST_BAND", 2),
        mock.patch.object(encoder.FormulaEncoder, "Phi", side_effect=AssertionError),
    ):
        fit = wb.mle(wb.Spec("t ~ x + C(g)"), table)
    assert oracles.digits(fit.w / fit.se, np.array(w, float) / fit.se) > 11
    assert oracles.digits(fit.rss, 100 * rss) > 10


@pytest.mark.parametrize("formula", ["year + g", "year + I(year**2) + g", "g * year", "g + zone"])
def test_hard_designs_agree(formula):
    table = rows(20_000).sort_values("x")
    table = table.assign(year=2000 + np.round(9 * table["x"]), zone=table["g"].str.len().map(str))
    # The zones follow from g, so only a proper prior gives a posterior.
    prior = wb.priors.Normal(0, 10) if "zone" in formula else None
    spec = wb.Spec(f"t ~ {formula.replace('zone', 'C(zone)')}", w_prior=prior)
    assert wb.compare(spec, table, seed=0).verdict
    new = table[:200]
    found = wb.exact_posterior(spec, table).predict(new)
    with mock.patch.object(encoder, "LEAST_BAND", 10**6):
        assert_allclose(found, wb.exact_posterior(spec, table).predict(new), atol=1e-8)


def test_sums_in_other_coordinates_survive_cancellation():
    table = rows(5000).assign(x=lambda rows: rows["x"] + 1e5)
    spec = wb.Spec("t ~ x + g")
    fit = wb.mle(spec, table).fit
    with mock.patch.object(sums, "_about", side_effect=AssertionError):
        found = sums.sums_about(bind(spec, table), fit.w, fit.B, np.zeros(21))
    assert_allclose(found.G, np.eye(21), atol=1e-9)


def test_refusals_are_those_of_the_dense_matrix():
    table = rows(5000)
    with pytest.raises(wb.WorkbenchError, match="already fix"):
        wb.mle(wb.Spec("t ~ g + C(zone)"), table.assign(zone=table["g"].str.len()))
    with pytest.raises(wb.WorkbenchError, match=r"`g\[.*\]:x:z` is too large"):
        wb.mle(wb.Spec("t ~ g:x:z"), table.assign(x=1e40, z=1e40))
    fit = wb.mle(wb.Spec("t ~ g + bs(x, df=20)"), table)
    with pytest.raises(wb.WorkbenchError, match="beyond upper and/or lower bounds"):
        fit.predict(table.assign(x=table["x"] + 0.1))
    with pytest.raises(wb.WorkbenchError, match="a level that has no weight"):
        fit.predict(table.assign(g="new"))


def test_partitions_may_lack_levels():
    table, spec = rows(6000).sort_values("g", ignore_index=True), wb.Spec("t ~ g * x + h")
    result = wb.compare(spec, dd.from_pandas(table, npartitions=5), seed=0)
    assert result.verdict
    assert_allclose(result.mle.w, wb.mle(spec, table).w, atol=1e-12)


@pytest.mark.parametrize(
    ("formula", "is_plain"),
    [
        ("g + x + C(zone)", True),
        ("C(zone) + g * x + of_g", True),
        ("g + of_g + x + I(0.1 * x + 0.7 * z) + z", True),
        ("k:g", True),  # one cell has no rows
        ("g + C(zone) + x + I(x + 1e-7 * z)", False),
    ],
)
def test_a_singular_design_is_found_without_its_zeros(formula, is_plain):
    table = rows(5000).query("k != 'b' or g != 'g3'")
    number = table["g"].str[1:].astype(int)
    table = table.assign(zone=number // 5, of_g=np.sqrt(number + 0.1))
    spec = wb.Spec(f"t ~ {formula}", w_prior=wb.priors.Normal(0, 3))

    def outcome():
        with pytest.raises(wb.WorkbenchError, match="no unique") as refusal:
            wb.mle(spec, table)
        return str(refusal.value), wb.exact_posterior(spec, table).summary()

    with mock.patch.object(sums, "triangle", wraps=sums.triangle) as by_qr:
        said, posterior = outcome()
    assert by_qr.called != is_plain
    with mock.patch.object(encoder, "LEAST_BAND", 10**6):
        expected_said, expected = outcome()
    assert said == expected_said
    assert_allclose(posterior, expected, rtol=1e-8, atol=1e-9)


def test_a_design_that_is_only_nearly_singular_is_fitted():
    table = rows(5000)
    near = wb.mle(wb.Spec("t ~ g + x + I(x + 1e-11 * z)"), table)
    assert near.rss == pytest.approx(wb.mle(wb.Spec("t ~ g + x + z"), table).rss, rel=1e-6)


def test_powers_beside_bands_are_taken_exactly():
    rng = np.random.default_rng(0)
    x, t = 15 + rng.random(64), rng.normal(size=64)
    g = np.arange(64) % 16
    # With x¹ left out, Chebyshev's terms cannot help.
    Phi = [[*np.eye(16)[k], *row[2:]] for k, row in zip(g, oracles.powers(x, 4), strict=True)]
    w, _ = oracles.least_squares(Phi, t)
    with mock.patch.object(encoder.FormulaEncoder, "Phi", side_effect=AssertionError):
        fit = wb.mle(
            wb.Spec("t ~ 0 + C(g) + I(x**2) + I(x**3) + I(x**4)"), {"g": g, "x": x, "t": t}
        )
    assert oracles.digits(fit.w, w) > 13


def test_a_variance_whose_terms_cancel_keeps_its_digits():
    table = rows(3000)
    far = table.assign(x=table["x"] + 3e4)
    bands = [wb.mle(wb.Spec("t ~ x + g"), d).predict(d, kind="mean") for d in (table, far)]
    assert_allclose(*(band["upper"] - band["mean"] for band in bands), rtol=1e-9)
