import numpy as np
from arviz_stats.base import array_stats
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from workbench.checks.mixing import ess_of_mean, rank_diagnostics


@settings(max_examples=100)
@given(
    seed=st.integers(0, 10**6),
    chains=st.integers(2, 4),
    length=st.sampled_from([8, 9, 21, 100, 501, 4000]),
    memory=st.sampled_from([-0.8, 0, 0.5, 0.9, 0.99]),
    decimals=st.sampled_from([1, 15]),
    apart=st.sampled_from([0, 1]),
)
def test_the_numbers_are_arvizs(seed, chains, length, memory, decimals, apart):
    rng = np.random.default_rng(seed)
    draws = lfilter([1], [1, -memory], rng.normal(size=(6, chains, length))).round(decimals)
    draws += rng.normal(0, apart, (6, chains, 1))
    found = rank_diagnostics(draws)
    assert_allclose(found.r_hat, array_stats.rhat(draws), rtol=1e-9)
    assert_allclose(found.ess_bulk, array_stats.ess(draws, method="bulk"), rtol=1e-9)
    assert_allclose(
        found.ess_tail, array_stats.ess(draws, method="tail", prob=(0.05, 0.95)), rtol=1e-9
    )
    assert_allclose(ess_of_mean(draws), array_stats.ess(draws, method="mean"), rtol=1e-9)
