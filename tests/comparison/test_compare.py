import subprocess
import sys

import numpy as np
import pytest

import workbench as wb
from benchmarks.verdicts import right_run
from tests.oracles import as_idata, flat_draws
from workbench import priors

LINE = wb.basis.Linear()
x = np.arange(12.0)
t = 1 + 2 * x + np.cos(5 * x)


@pytest.mark.parametrize("proper", [False, True])
def test_a_seeded_slice_of_right_runs_agrees(proper):
    assert [seed for seed in range(40) if not right_run(seed, proper).verdict] == []


def test_a_run_that_lacks_draws_draws_more_up_to_a_bound(cubic, sinusoid):
    more, few = (wb.compare(cubic, sinusoid, draws=draws, seed=0) for draws in (100, 10))
    assert more.verdict
    assert more.idata.posterior.sizes["draw"] in (200, 400)
    assert few.verdict.outcome == "inconclusive"
    assert few.idata.posterior.sizes["draw"] <= 40


def test_the_recorded_seed_repeats_a_run(cubic, sinusoid):
    first = wb.compare(cubic, sinusoid)
    assert wb.compare(cubic, sinusoid, seed=first.seed).table.equals(first.table)


@pytest.mark.parametrize(
    "noise", [priors.Known(4), priors.Gamma(2, 1), priors.HalfNormal(1)], ids=str
)
@pytest.mark.parametrize(
    ("model", "data", "words"),
    [
        (LINE, (np.c_[x, 2 * x], t), "not unique"),
        (wb.basis.Polynomial(4), (x[:3], t[:3]), "not unique"),
        (wb.basis.Polynomial(2), (x[:3], t[:3]), "not finite"),
        (LINE, (x[:1], t[:1]), "not unique"),
    ],
    ids=["collinear", "N < M", "N = M", "one row"],
)
def test_a_proper_prior_makes_a_deficient_design_legitimate(model, data, words, noise):
    result = wb.compare(
        wb.Spec(model, w_prior=priors.Normal(0, 3), noise_prior=noise), data, seed=0
    )
    assert result.verdict.outcome == "agree"
    if words == "not finite" and isinstance(noise, priors.Known):
        assert result.verdict["optimum"].outcome == "agree"
    else:
        assert words in result.verdict["optimum"].reason
        assert words in repr(result)
    assert (result.mle is None) == (words == "not unique")
    assert result.plot().axes


@pytest.mark.parametrize(
    ("w_prior", "noise", "data"),
    [
        (priors.Normal(0, [1, np.inf, np.inf]), priors.Known(1), (np.c_[x, 2 * x], t)),
        (priors.Normal(0, 1), priors.HalfNormal(1), (x, 1 + 2 * x)),
        (priors.Normal(0, 1), priors.Flat("log_sigma"), (x[:1], t[:1])),
    ],
)
def test_an_improper_posterior_is_refused_under_any_prior(w_prior, noise, data):
    with pytest.raises(wb.WorkbenchError, match="improper"):
        wb.compare(wb.Spec(LINE, w_prior=w_prior, noise_prior=noise), data)


@pytest.mark.parametrize("unit", [1e-55, 1e-12, 1e12, 1e55])
def test_the_verdict_does_not_depend_on_units(unit):
    assert wb.compare(wb.Spec(LINE), (x / unit, t * unit), seed=0).verdict


@pytest.mark.parametrize("span", [2, 12])
def test_a_cubic_in_many_repeated_years_never_disagrees(span):
    rng = np.random.default_rng(0)
    years = np.sort(np.round(rng.uniform(0, 2 * span, 200_000))) / 2 + 2000.1
    data = years, 5 * np.sin(years) + rng.normal(0, 0.01, len(years))
    verdict = wb.compare(wb.Spec(wb.basis.Polynomial(3)), data, seed=0).verdict
    assert verdict or (span == 2 and verdict.outcome == "inconclusive")


def test_noise_near_the_last_digit_is_inconclusive():
    verdict = wb.compare(wb.Spec(LINE), (x, t + 3e13), seed=0).verdict
    assert verdict.outcome == "inconclusive"
    assert "Centre the target" in verdict["audit"].reason


def test_mle_and_refusals_load_no_heavy_library():
    program = """
import sys, workbench as wb
assert "numpy" not in sys.modules
print(wb.mle(wb.Spec("t ~ x"), ([0, 1, 2], [1, 2, 4])))
try:
    wb.compare(wb.Spec("t ~ x"), ([0, 1, 2], [1, 2, 3]))
except wb.WorkbenchError:
    print(sorted({"pymc", "pytensor", "arviz", "matplotlib"} & set(sys.modules)))
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines()[-1] == "[]"


@pytest.mark.parametrize("harmonics", [2, 7])
def test_targets_that_are_all_rounding_are_refused(harmonics):
    proper = {"w_prior": priors.Normal(0, 10), "noise_prior": priors.HalfNormal(1)}
    spec = wb.Spec(wb.basis.Fourier(harmonics, 1), **proper)
    with pytest.raises(wb.WorkbenchError, match="rounding"):
        wb.compare(spec, wb.datasets.sinusoid(3, noise=0))


def test_a_disagreement_that_rounding_could_cause_is_inconclusive():
    w, beta = flat_draws(np.c_[x**0, x], t)
    idata = as_idata(w=w + np.array([3e13, 0]), beta=2 * beta)
    verdict = wb.compare(wb.Spec(LINE), (x, t + 3e13), idata=idata).verdict
    assert verdict.outcome == "inconclusive"
    assert verdict["posterior"].reason.endswith("Rounding may be the cause.")
