import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import workbench as wb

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
        ({"w": descend(100)}, "stopped early"),
        ({"w": W + [0, 0, 0.002] * SE}, "`z`"),
        ({"w": W * np.nan}, "not finite"),
        ({"w": W * 1e300, "beta": 1}, "diverges"),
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
