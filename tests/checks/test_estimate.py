import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests import oracles

rng = np.random.default_rng(0)
DATA = pd.DataFrame({"x": rng.normal(2, 1, 30), "z": rng.normal(size=30)})
DATA["t"] = 3 + 2 * DATA["x"] - DATA["z"] + rng.normal(0, 0.5, 30)
PEER = smf.ols("t ~ x + z", DATA).fit()
W, SE, BETA = PEER.params.to_numpy(), PEER.bse.to_numpy(), 30 / PEER.ssr
NO_INTERCEPT = smf.ols("t ~ 0 + x + z", DATA).fit().params


def verdict(estimate, **options):
    return wb.compare(wb.Spec("t ~ x + z"), DATA, estimate=estimate, seed=0, **options).verdict


def descend(steps):
    Phi, w = PEER.model.exog, np.zeros(3)
    for _ in range(steps):
        w += 0.005 * Phi.T @ (DATA["t"] - Phi @ w)
    return w


@pytest.mark.parametrize(
    "estimate",
    [
        {"w": W, "beta": BETA},
        {"w": PEER.params[::-1]},
        {"w": W[:, None]},
        {"w": W + 0.0005 * SE},
        {"w": descend(3000)},
        {"beta": BETA},
        {"sigma": BETA**-0.5},
    ],
)
def test_a_right_estimate_agrees(estimate):
    assert verdict(estimate).outcome == "agree"


@pytest.mark.parametrize(
    ("estimate", "slip"),
    [
        ({"w": W, "beta": 1 / PEER.scale}, "N−M in place of N"),
        ({"sigma": PEER.scale**0.5}, "N−M in place of N"),
        ({"beta": BETA**-0.5}, "σ given as β"),
        ({"beta": 1 / BETA}, "σ² given as β"),
        ({"beta": PEER.scale}, "σ² given as β, and with N−M"),
        ({"beta": 26 / PEER.ssr}, "flat in σ"),
        ({"w": NO_INTERCEPT}, "intercept is missing"),
        ({"w": [0, *NO_INTERCEPT]}, "intercept is missing"),
        ({"w": W[1:]}, "intercept is missing"),
        ({"w": W[[1, 2, 0]]}, "another order: yours run `x`, `z` and `Intercept`"),
        ({"w": W.round(0)}, "rounded to under 3 significant digits"),
        ({"w": W + [0, 0, 0.002] * SE}, "`z`"),
        ({"w": W * np.nan}, "not finite"),
        ({"w": W * 1e300, "beta": 1}, "far too large"),
        ({"beta": np.nan}, "Your β is nan"),
        ({"beta": -1}, "Your β is -1"),
    ],
)
def test_a_wrong_estimate_disagrees_and_names_the_slip(estimate, slip):
    found = verdict(estimate)
    assert found.outcome == "disagree"
    assert slip in str(found)


@pytest.mark.parametrize("names", [None, ["Intercept", "x0", "x1"]])
def test_positions_are_not_mistaken_for_our_names(names):
    x = DATA[["x", "z"]].to_numpy()
    for inputs in (x, pd.DataFrame(x)):
        estimate = {"w": pd.Series(W, names)}
        assert wb.compare(
            wb.Spec(wb.basis.Linear()), (inputs, DATA["t"]), estimate=estimate, seed=0
        )


def test_no_slip_is_named_where_none_explains_the_gap():
    assert verdict({"beta": 1.37 * BETA})["optimum"].reason.endswith("(tolerance 0.001).")


def test_tolerance_is_an_option():
    assert verdict({"w": W + 0.02 * SE}, tolerance=0.05)
    assert not verdict({"w": W + 0.1 * SE}, tolerance=0.05)


def test_weights_that_are_each_close_but_fit_badly_disagree(sinusoid):
    spec = wb.Spec(wb.basis.Polynomial(9))
    fit = wb.mle(spec, sinusoid)
    found = wb.compare(spec, sinusoid, estimate={"w": fit.w + 0.0005 * fit.se}, seed=0).verdict
    assert found.outcome == "disagree"
    assert "together" in str(found)


@pytest.mark.parametrize(
    "estimate", [{}, [1, 2, 3], {"weights": W}, {"w": np.ones(5)}, {"w": "abc"}, {"beta": [1, 2]}]
)
def test_an_unreadable_estimate_is_refused(estimate):
    with pytest.raises(wb.WorkbenchError, match=r"estimate|`w`"):
        verdict(estimate)


RIDGE = np.linalg.solve(
    PEER.model.exog.T @ PEER.model.exog + np.eye(3), PEER.model.exog.T @ DATA["t"]
)


@pytest.mark.parametrize(
    "w",
    [descend(100), RIDGE, smf.ols("t ~ x + z", DATA[1:]).fit().params, W * [1, 0.9, 1]],
    ids=["stopped early", "ridge", "other rows", "rescaled x"],
)
def test_no_cause_is_guessed_for_wrong_weights(w):
    check = verdict({"w": w})["optimum"]
    assert check.outcome == "disagree"
    assert check.reason.endswith("(tolerance 0.001).")


def test_a_near_miss_of_a_slip_is_not_that_slip():
    assert verdict({"beta": 1.0015 / PEER.scale})["optimum"].reason.endswith("(tolerance 0.001).")
    assert "N−M in place of N" in str(verdict({"beta": float(f"{1 / PEER.scale:.3g}")}))


def test_the_weights_as_our_table_prints_them_agree_as_rounded(cubic):
    estimate = {"w": [-0.01875, 10.84, -34.04, 23.65]}
    found = wb.compare(cubic, wb.datasets.sinusoid(25, seed=0), estimate=estimate, seed=0).verdict
    assert found.outcome == "agree"
    assert "rounded" in found["optimum"].reason


@given(st.integers(0, 1000), st.integers(3, 8), st.integers(1, 7), st.sampled_from([0, 5e4]))
def test_a_rounded_answer_agrees_and_its_neighbour_does_not(seed, digits, degree, offset):
    x, t = wb.datasets.sinusoid(20, seed=seed).to_numpy().T
    w, rss = oracles.least_squares(oracles.powers(x, degree), t + offset)
    w = np.array([float(f"{float(value):.{digits}g}") for value in w])

    def optimum(w):
        estimate = {"w": w, "sigma": float(f"{float(rss / 20) ** 0.5:.{digits}g}")}
        spec = wb.Spec(wb.basis.Polynomial(degree))
        result = wb.compare(spec, (x, t + offset), estimate=estimate, draws=8, seed=0)
        return result.verdict["optimum"]

    assert optimum(w).outcome == "agree"
    w[-1] = float(f"{w[-1] * 1.05:.{digits}g}")
    assert optimum(w).outcome == "disagree" or abs(w[-1]) < 0.1


def test_a_known_noise_is_the_right_estimate_of_itself():
    spec = wb.Spec("t ~ x + z", noise_prior=wb.priors.Known(1))
    assert wb.compare(spec, DATA, estimate={"w": W, "sigma": 1}, seed=0)
    found = wb.compare(spec, DATA, estimate={"beta": BETA}, seed=0).verdict
    assert found.outcome == "disagree"
    assert "estimated a noise that is known" in str(found)
    assert wb.compare(spec, DATA[:3], seed=0).verdict["optimum"].outcome == "agree"


def test_a_rounded_estimate_may_be_float32_and_its_whole_gap_is_given(sinusoid):
    assert verdict({"w": np.array([f"{value:.3g}" for value in W], dtype="f4")})
    spec = wb.Spec(wb.basis.Polynomial(9))
    estimate = {"w": [float(f"{value:.3g}") for value in wb.mle(spec, sinusoid).w]}
    assert "keep more digits" in str(wb.compare(spec, sinusoid, estimate=estimate, seed=0).verdict)


def test_where_several_slips_give_one_number_the_verdict_says_so():
    data = wb.datasets.sinusoid(400, seed=0)
    estimate = {"sigma": round(smf.ols("t ~ x", data).fit().scale ** 0.5, 3)}
    reason = wb.compare(wb.Spec("t ~ x"), data, estimate=estimate, seed=0).verdict["optimum"].reason
    assert "slips give that number. The likeliest: It is (N−M)/RSS" in reason
