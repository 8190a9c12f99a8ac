"""Ordinary inputs on which other tools are silently wrong. Expected fits used 150 digits."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose

import workbench as wb
from workbench.basis import Custom, Linear, Polynomial

i = np.arange(12)
x, z, g = i * 1.0, (i * i % 7) * 1.0, np.array(list("abc"))[i % 3]
t = 1 + 2 * x + (7 * i % 5 - 2) / 4
BASE = (0.94871795, 2.00174825), 8.11507389
DROPPED = (0.99065421, 1.99766355), 7.68653061
LINE, QUADRATIC, CUBIC = (wb.Spec(b) for b in (Linear(), Polynomial(2), Polynomial(3)))
DROP = wb.Spec("t ~ x", missing="drop")


def table(index=None, **columns):
    return pd.DataFrame({"x": x, "t": t} | columns, index=index)


def spoilt(values, bad):
    return np.where(i == 3, bad, values)


def renamed(name):
    return table().rename(columns={"x": name})


FITS = {
    "N = M+1": (QUADRATIC, table()[:4], (0.4375, 3.0625, -0.3125), 51.2),
    "NaN in x, dropped": (DROP, table(x=spoilt(x, np.nan)), *DROPPED),
    "NaN in t, dropped": (DROP, table(t=spoilt(t, np.nan)), *DROPPED),
    "scales 1e12 and 1e-12": (
        LINE,
        (np.c_[x * 1e12, z * 1e-12], t + 3 * z),
        (0.89952676, 1.99990899e-12, 3.03094285e12),
        8.23456674,
    ),
    "cubic in years": (
        CUBIC,
        (2000 + x, t + (x - 5) ** 3 / 8),
        (-1.02322642e9, 1.53098480e6, -763.570804, 0.126942502),
        9.00196721,
    ),
    "quadratic in Unix time": (
        QUADRATIC,
        (1.7e9 + 86400 * x, t + x * x / 2),
        (1.90145644e8, -0.223725038, 6.58086234e-11),
        8.71619048,
    ),
    "target offset": (LINE, (x, t + 1e9), (1000000000.948718, 2.00174825), BASE[1]),
    **{
        f"int64 cube by {kind}": (
            wb.Spec(model),
            table(x=300000 * (i + 1), t=t + (x - 5) ** 3 / 8),
            (-0.60564464, 1.08218117e-18),
            0.03507532,
        )
        for kind, model in {"formula": "I(x**3)", "basis": Custom({"c": lambda x: x**3})}.items()
    },
    "float32": (LINE, (x.astype("f4"), t.astype("f4")), *BASE),
    "bool": (wb.Spec("x + b"), table(b=i % 2 == 0), (1, 2, -0.08333333), 8.22857143),
    "nullable": (LINE, table().astype({"x": "Int64", "t": "Float64"}), *BASE),
    "nullable NA, dropped": (DROP, table(x=spoilt(x, np.nan)).astype({"x": "Int64"}), *DROPPED),
    "duplicated index": (LINE, table(index=i // 2), *BASE),
    "duplicated index and NaN": (DROP, table(index=i // 2, x=spoilt(x, np.nan)), *DROPPED),
    "t of shape (N, 1)": (LINE, (x, t[:, None]), *BASE),
    "mixed units": (
        LINE,
        (np.c_[1e5 * x, z / 100], t + 3 * z),
        (0.89952676, 1.99990899e-5, 303.094285),
        8.23456674,
    ),
    "line in years": (LINE, (2000 + x, t), (-4002.54779, 2.00174825), BASE[1]),
    "square, spelt right": (
        wb.Spec("t ~ x + I(x**2)"),
        table(t=t + x * x / 2),
        (0.78846154, 2.09790210, 0.49125874),
        8.71619048,
    ),
}


@pytest.mark.parametrize(("spec", "data", "w", "beta"), FITS.values(), ids=FITS)
def test_fit_is_right_on_both_sides(spec, data, w, beta):
    result = wb.compare(spec, data, seed=0)
    assert result.verdict.outcome == "agree"
    for point in (result.mle, result.map):
        assert_allclose(point.w, w, rtol=2e-7)
        assert_allclose(point.beta, beta, rtol=2e-6 if point is result.map else 2e-7)


DATES = pd.date_range("2024-01-01", periods=12)
REFUSALS = {
    "collinear": (LINE, table(x2=2 * x), ["`x2` is 2 × `x`", "rank 2 of 3"]),
    "dummy trap": (
        LINE,
        pd.DataFrame({"t": t} | {f"g{k}": g == k for k in "abc"}),
        ["`ga`", "`gb`", "`gc`", "`Intercept`", "Drop one"],
    ),
    "N < M": (QUADRATIC, table()[:2], ["N=2", "M=3"]),
    "NaN in x": (LINE, table(x=spoilt(x, np.nan)), ["`x`", "row 3", 'missing="drop"']),
    "NaN in t": (LINE, (x, spoilt(t, np.nan)), ["`t`", "row 3"]),
    "NA in x": (LINE, table(x=spoilt(x, np.nan)).astype({"x": "Int64"}), ["`x`", "row 3"]),
    "inf in x": (DROP, table(x=spoilt(x, np.inf)), ["`x`", "row 3", "infinite"]),
    "inf in t": (LINE, (x, spoilt(t, -np.inf)), ["`t`", "row 3", "infinite"]),
    "datetime": (LINE, table(x=DATES), ["`x`", "unit"]),
    "datetime in a formula": (DROP, table(x=DATES), ["`x`", "unit"]),
    "dates as text": (DROP, table(x=DATES.strftime("%d/%m/%Y")), ["`x`", "unit"]),
    "identifier": (wb.Spec("x + id"), table(id=list("abcdefghijkl")), ["`id`", "12 levels in 12"]),
    "log of zero": (wb.Spec("log(x)"), table(), ["`log(x)`", "row 0", "`x` is 0"]),
    "log of zero in a basis": (wb.Spec(Custom({"ln": np.log})), table(), ["`ln`", "row 0"]),
    "log of negatives": (
        wb.Spec("log(x - 2.5)", missing="drop"),
        table(),
        ["`log(x - 2.5)`", "rows 0 to 2"],
    ),
    "centring by hand": (
        wb.Spec(Custom({"c": lambda x: x - x.mean()})),
        table(),
        ["`c`", "center"],
    ),
}


@pytest.mark.parametrize(("spec", "data", "words"), REFUSALS.values(), ids=REFUSALS)
@pytest.mark.parametrize("call", [wb.mle, wb.compare])
def test_refusal_names_its_cause(call, spec, data, words):
    with pytest.raises(wb.WorkbenchError) as refusal:
        call(spec, data)
    assert [word for word in words if word not in str(refusal.value)] == []


@pytest.mark.parametrize(
    ("spec", "data", "w", "cause"),
    [
        (QUADRATIC, table()[:3], (0.5, 2.5, 0), "N=M=3"),
        (LINE, (x, 1 + 2 * x), (1, 2), "exact fit"),
        (LINE, (x / 7, 0.1 + 0.3 * (x / 7)), (0.1, 0.3), "exact fit"),
        (LINE, (x, 5 + 0 * x), (5, 0), "`t` is constant"),
        (LINE, (x, 0 * x), (0, 0), "`t` is constant"),
    ],
)
def test_exact_fit_has_weights_but_no_posterior(spec, data, w, cause):
    fit = wb.mle(spec, data)
    assert_allclose(fit.w, w, atol=1e-14)
    assert fit.beta == np.inf
    for call in (wb.exact_posterior, wb.find_map, wb.sample, wb.compare):
        with pytest.raises(wb.WorkbenchError, match=cause):
            call(spec, data)


def test_flat_in_sigma_needs_two_spare_rows():
    with pytest.raises(wb.WorkbenchError, match=r"improper unless N >= M\+2"):
        wb.sample(wb.Spec(Polynomial(2), noise_prior=wb.priors.Flat("sigma")), table()[:4])


@pytest.mark.parametrize("name", ["dose mg", "température", "Sepal.Length", "beta", "sigma", "w"])
def test_any_column_name_is_kept_and_kept_apart(name):
    written = f"`{name}`" if " " in name else name
    for spec in (LINE, wb.Spec(f"t ~ {written}")):
        result = wb.compare(spec, renamed(name), seed=0)
        assert result.verdict
        assert result.mle.w[name] == pytest.approx(BASE[0][1])
        assert result.table.index.is_unique
        assert result.table.loc["beta", "mle"] == pytest.approx(BASE[1])
        assert list(result.idata.posterior["term"]) == ["Intercept", name]
    assert wb.mle(wb.Spec(f"I(2 * {written})"), renamed(name)).beta == pytest.approx(BASE[1])


def test_unseen_category_is_refused_with_the_known_levels():
    fit = wb.mle(wb.Spec("x + g"), table(g=g))
    with pytest.raises(wb.WorkbenchError, match=r"`g` is `d`.*`a`, `b` and `c`"):
        fit.predict({"x": [1.0], "g": ["d"]})


@pytest.mark.parametrize("spec", [LINE, DROP])
def test_stray_text_cell_is_named(spec, tmp_path):
    table(x=spoilt(x.astype(str), "3.0?")).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(wb.WorkbenchError, match=r"`x` holds `3\.0\?` at row 3 of .*a\.csv"):
        wb.mle(spec, tmp_path / "a.csv")


def test_wide_prior_that_is_not_wide_stands_out():
    spec = wb.Spec(Linear(), w_prior=wb.priors.Normal(0, 100), noise_prior=wb.priors.Flat("sigma"))
    result = wb.compare(spec, (2000 + x, t), seed=0)
    assert result.verdict
    assert result.table.loc["x", "exact_mean"] == pytest.approx(0.017, abs=0.01)
    assert result.table.loc["x", "prior_shift"] < -50
    assert "Normal(0, 100)" in repr(result)
    assert "not wide" in repr(result)


def test_each_noise_estimate_is_labelled():
    result = wb.compare(wb.Spec(Linear(), noise_prior=wb.priors.Flat("sigma")), (x, t), seed=0)
    assert result.mle.log_likelihood == pytest.approx(-4.46492256)
    assert result.table.loc["beta", "exact_mean"] == pytest.approx(6.08630542)
    text = " ".join(repr(result).split())
    assert "N/RSS = 8.115" in text
    assert "(N−M−1)/RSS = 6.086" in text


@pytest.mark.parametrize("power", ["x**2", "x^2"])
def test_power_in_a_formula_is_refused_with_the_right_spelling(power):
    with pytest.raises(wb.WorkbenchError, match=r"I\(x\*\*2\)"):
        wb.Spec(f"t ~ x + {power}")


def test_centring_at_prediction_uses_the_training_mean():
    with pytest.raises(wb.WorkbenchError, match=r"mean\(x\).*center"):
        wb.Spec("t ~ I(x - mean(x))")
    for call in (wb.mle, wb.exact_posterior):
        found = call(wb.Spec("t ~ center(x)"), table()).predict({"x": [20, 21]})
        assert_allclose(found["mean"], (40.983683, 42.985431), rtol=1e-7)


def test_pymc_model_predicts_at_a_new_n():
    idata = wb.sample(LINE, (x, t), seed=0)
    with wb.pymc_model(LINE, (x, t)):
        pm.set_data({"Phi": [[1.0, 20.0], [1.0, 21.0]]})
        found = pm.sample_posterior_predictive(idata, predictions=True, random_seed=0)
    assert_allclose(found.predictions["targets"].mean(("chain", "draw")), (40.98, 42.99), atol=0.05)


def test_flat_model_can_be_shown_but_not_drawn_from():
    model = wb.pymc_model(wb.Spec(Linear(), noise_prior=wb.priors.Flat("sigma")), (x, t))
    assert "w ~ Flat" in pm.model_to_mermaid(model)
    with pytest.raises(wb.WorkbenchError, match="improper"):
        pm.sample_prior_predictive(model=model)
    with pytest.raises(wb.WorkbenchError, match="improper"):
        wb.prior_draws(LINE, (x, t))
