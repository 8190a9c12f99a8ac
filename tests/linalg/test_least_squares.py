from fractions import Fraction
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import workbench as wb
from tests import oracles
from workbench.data.passes import Passes
from workbench.data.sources import memory
from workbench.design import blocks
from workbench.linalg.compensated import SlicedMatrix

seeds = st.integers(0, 2**32)
LINE = wb.Spec(wb.basis.Linear())


def problem(seed):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(8, 60), rng.integers(1, 5)
    table = pd.DataFrame(rng.normal(rng.normal(0, 50, d), 1, (n, d))).add_prefix("x")
    return rng, table.assign(t=table @ rng.normal(size=d) + rng.normal(size=n))


def assert_same(a, b, units=1.0, t_unit=1.0):
    assert_allclose((b.w * units / t_unit - a.w) / a.se, 0, atol=1e-9)
    assert_allclose(b.beta * t_unit**2, a.beta, rtol=1e-9)


@given(seeds)
def test_row_and_column_order_do_not_matter(seed):
    rng, table = problem(seed)
    shuffled = table.iloc[rng.permutation(len(table)), rng.permutation(table.shape[1])]
    assert_same(wb.mle(LINE, table), wb.mle(LINE, shuffled))


@given(seeds)
def test_units_do_not_matter(seed):
    rng, table = problem(seed)
    units = 10.0 ** rng.uniform(-30, 30, table.shape[1])
    assert_same(wb.mle(LINE, table), wb.mle(LINE, table * units), [1, *units[:-1]], units[-1])


@given(seeds, st.integers(1, 9), st.integers(1, 9), st.sampled_from([1, 3]))
def test_the_split_into_blocks_does_not_matter(seed, chunk, block, degree):
    _, table = problem(seed)
    spec = wb.Spec(
        f"poly(x0, {degree}, raw=True) + scale(x0**4)" if degree == 1 else "poly(x0, 3, raw=True)"
    )
    whole = wb.mle(spec, table)
    with (
        mock.patch.object(memory, "CHUNK_ROWS", chunk),
        mock.patch.multiple(blocks, BLOCK_VALUES=1, LEAST_BLOCK_ROWS=block),
    ):
        assert_same(whole, wb.mle(spec, table))


@given(seeds, st.integers(1, 9))
def test_polynomial_matches_120_digit_arithmetic(seed, degree):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 3) + rng.uniform(0, 2, 30)
    t = np.sin(3 * x) + rng.normal(0, 0.1, 30)
    w, rss = oracles.least_squares(oracles.powers(x, degree), t)
    fit = wb.mle(wb.Spec(wb.basis.Polynomial(degree)), (x, t))
    assert oracles.digits(fit.w, w) > 13
    assert oracles.digits(fit.rss, rss) > 13


@pytest.mark.parametrize(("offset", "noise"), [(0, 1), (0, 1e-9), (30, 1), (2000, 1)])
def test_many_rows_match_their_repeated_few(offset, noise):
    rng = np.random.default_rng(0)
    x = offset + rng.normal(size=40)
    t = 1 + x - x**2 + rng.normal(0, noise, 40)
    w, rss = oracles.least_squares(oracles.powers(x, 2), t)
    fit = wb.mle(wb.Spec(wb.basis.Polynomial(2)), (np.tile(x, 3000), np.tile(t, 3000)))
    assert oracles.digits(fit.w, w) > 12
    assert oracles.digits(fit.rss, 3000 * rss) > 10


@pytest.mark.parametrize(
    ("offset", "is_sorted", "passes"), [(0, False, 1), (5, False, 1), (5, True, 2), (300, False, 2)]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_first_rows_save_a_pass_unless_they_mislead(offset, is_sorted, passes, weighted):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 2))
    t = 1000 + x @ [30, 2] + np.sin(3 * x[:, 0])
    x += offset
    factor = rng.choice([1.0, 2.0], 400) if weighted else np.ones(400)
    w, rss = oracles.least_squares(np.c_[np.ones(400), x] * factor[:, None], t * factor)
    rows = pd.DataFrame(np.tile(np.c_[x, t, factor**2], (500, 1)), columns=list("abtn"))
    rows = rows.sort_values("a") if is_sorted else rows.sample(frac=1, random_state=0)
    spec = wb.Spec("t ~ a + b", weights="n" if weighted else None)
    with mock.patch.object(Passes, "reduce", autospec=True, side_effect=Passes.reduce) as reduce:
        fit = wb.mle(spec, rows)
    assert reduce.call_count == passes
    assert oracles.digits(fit.w, w) > 12
    assert oracles.digits(fit.rss, 500 * rss) > 12


def test_first_rows_of_a_far_smaller_size_do_no_harm():
    x, noise = np.random.default_rng(0).normal(size=(2, 100_000))
    t = 1e55 * (1000 * x + noise)
    x *= np.where(np.arange(len(x)) < 50_000, 1e-58, 1e58)
    slope, intercept = np.polyfit(x / 1e58, t / 1e55, 1)
    assert_allclose(wb.mle(LINE, (x, t)).w, [1e55 * intercept, slope / 1000], rtol=1e-10)


def test_collinearity_is_found_among_many_rows():
    x = np.random.default_rng(0).normal(size=(300_000, 2))
    with pytest.raises(wb.WorkbenchError, match="`x3` is, to rounding, a linear combination"):
        wb.mle(LINE, (np.c_[x, x @ [0.1, 0.7]], x[:, 0] ** 2))


@given(seeds)
def test_sliced_product_has_25_digits(seed):
    rng = np.random.default_rng(seed)
    A, v = rng.normal(size=(5, 40)), rng.normal(size=40)
    for row, hi, lo in zip(A, *SlicedMatrix(A).times(v), strict=True):
        exact = sum(Fraction(a) * Fraction(b) for a, b in zip(row, v, strict=True))
        assert abs(Fraction(hi) + Fraction(lo) - exact) < 1e-25
