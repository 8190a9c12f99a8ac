from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import workbench as wb
from tests import oracles
from workbench.design.binding import bind
from workbench.linalg import chebyshev, solver, sums

REPEATS = 500


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 9), st.sampled_from([0.3, 1e-3, 1e-9]))
def test_many_rows_match_120_digit_arithmetic(seed, degree, noise):
    rng = np.random.default_rng(seed)
    x = (rng.uniform(-4, 2) + rng.uniform(0, 2, 60)) * 10.0 ** rng.integers(-4, 5)
    t = np.sin(3 * x / x.std()) + rng.normal(0, noise, 60)
    w, rss = oracles.least_squares(oracles.powers(x, degree), t)
    fit = wb.mle(wb.Spec(wb.basis.Polynomial(degree)), (np.tile(x, REPEATS), np.tile(t, REPEATS)))
    assert oracles.digits(fit.w, w) > 11.5
    assert oracles.digits(fit.rss, REPEATS * rss) > 10


@pytest.mark.parametrize(
    "model",
    [
        wb.basis.Polynomial(7),
        wb.basis.Polynomial(5) + wb.basis.Custom({"ripple": lambda x: np.sin(40 * x)}),
        "t ~ poly(x, 7, raw=True)",
        "t ~ x + z + I(x**2) + I(x**3) + {x**4} + np.power(x, 5)",
        "t ~ g + poly(log(x + 9), 2, raw=True)",
    ],
)
def test_it_gives_what_twice_the_digits_give_without_them(model):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 30_000)
    table = pd.DataFrame({"x": x, "t": np.sin(3 * x) + rng.normal(0, 0.3, len(x))})
    if isinstance(model, str):
        table = table.assign(
            z=rng.normal(size=len(x)), g=rng.choice(list("abcdefghijklmnopqrst"), len(x))
        )
    spec = wb.Spec(model)
    with mock.patch.object(solver, "_by_series", return_value=None):
        slow = wb.mle(spec, table)
    with mock.patch.object(sums, "exact_residuals", side_effect=AssertionError):
        result = wb.compare(spec, table, seed=0)
    assert result.verdict
    assert_allclose(result.mle.w, slow.w, rtol=1e-10)
    assert_allclose(result.mle.se, slow.se, rtol=1e-10)
    signs = np.sign(slow.fit.R.diagonal())[:, None]
    assert_allclose(
        result.mle.fit.R / slow.fit.norms, signs * slow.fit.R / slow.fit.norms, atol=1e-12
    )


def test_weights_that_cancel_keep_what_float64_could_not_hold():
    design = bind(wb.Spec(wb.basis.Polynomial(2)), ([-1, 0, 1], [0, 0, 0]))
    _, series = chebyshev.in_series(design)
    # (1 + 1e-20)·T₀ + T₂, where T₂ = 2x² − 1.
    assert series.weights(np.array([1.0, 0, 1]), np.array([1e-20, 0, 0])).tolist() == [1e-20, 0, 2]


def test_powers_that_float64_cannot_tell_apart_are_still_refused():
    x = np.random.default_rng(0).uniform(1000, 1001, 30_000)
    with pytest.raises(wb.WorkbenchError, match="centre that input"):
        wb.mle(wb.Spec(wb.basis.Polynomial(6)), (x, np.sin(9 * x)))


def test_an_exact_fit_is_still_exact():
    x = np.random.default_rng(0).integers(0, 21, 30_000).astype(float)
    fit = wb.mle(wb.Spec(wb.basis.Polynomial(5)), (x, np.polyval(np.ones(6), x)))
    assert fit.rss == 0
    assert_allclose(fit.w, 1, rtol=1e-12)


@pytest.mark.parametrize("noise", 10.0 ** -np.arange(0, 6, 0.5))
def test_small_weights_beside_a_large_one_keep_their_digits(noise):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 200_000)
    data = x, (x / 3) ** 5 + rng.normal(0, noise, len(x))
    spec = wb.Spec(wb.basis.Polynomial(5))
    with mock.patch.multiple(solver, _by_series=lambda *_: None, MANY_ROWS_GOAL=1e-15):
        expected = wb.mle(spec, data).w
    assert_allclose(wb.mle(spec, data).w, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("x_unit", "t_unit", "said"),
    [(1e9, 1, "`x\\^7` is too large"), (1e-10, 1, "zero in every row"), (1, 1e-70, "smaller unit")],
)
def test_the_limits_of_size_still_hold(x_unit, t_unit, said):
    x = np.random.default_rng(0).uniform(-1, 1, 30_000)
    with pytest.raises(wb.WorkbenchError, match=said):
        wb.mle(wb.Spec(wb.basis.Polynomial(7)), (x * x_unit, np.sin(9 * x) * t_unit))


def test_a_range_whose_powers_underflow_is_refused_by_its_cause():
    x = 1 + 1e-11 * np.random.default_rng(0).random(30_000)
    with pytest.raises(wb.WorkbenchError, match="no unique w_ML"):
        wb.mle(wb.Spec(wb.basis.Polynomial(32)), (x, np.sin(1e12 * x)))
