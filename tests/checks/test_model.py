"""`compare(model=...)`: is the user's model the one that the spec states?"""

import bambi
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest

import workbench as wb
from workbench import priors

rng = np.random.default_rng(0)
X, Z = rng.uniform(1, 5, 30), rng.normal(2, 1, 30)
T = rng.normal(6 + 2 * X - Z, 0.6)
DATA = pd.DataFrame({"x": X, "z": Z, "t": T})
SPEC = wb.Spec("t ~ x + z", w_prior=priors.Normal(0, 10), noise_prior=priors.HalfNormal(2))
NAMES = {"w": ["a", "b", "c"]}
SHUFFLED = rng.permutation(30)


def normal(mean, sigma, t):
    pm.Normal("t", mean, sigma, observed=t)


def written(x=X, z=Z, t=T, mean=None, likelihood=normal, sigma=None, **own):
    with pm.Model() as model:
        a, b, c = (own.get(name, lambda name: pm.Normal(name, 0, 10))(name) for name in "abc")
        sigma = sigma() if sigma else pm.HalfNormal("sigma", 2)
        likelihood(mean(a, b, c) if mean else a + b * x + c * z, sigma, t)
    return model


def checked(model, spec=SPEC, names=NAMES):
    return wb.compare(spec, DATA, model=model, names=names, draws=100, seed=0).verdict


def with_sd(of_sigma):
    return lambda mean, sigma, t: normal(mean, of_sigma(sigma), t)


BUGS = {
    "a row lost": ({"x": X[1:], "z": Z[1:], "t": T[1:]}, "has 29 rows, and the data have 30"),
    "inputs as a column": (
        {"x": X[:, None], "t": T + np.zeros((30, 1))},
        "900 rows, and the data have 30. That is N × N",
    ),
    "log targets": ({"t": np.log(T)}, f"the log of the spec's: {np.log(T[0]):.6g} at row 0"),
    "standardised targets": ({"t": (T - T.mean()) / T.std()}, "targets are centred and scaled"),
    "one target mistyped": ({"t": T + 9 * (np.arange(30) == 7)}, "1 of 30 rows"),
    "targets sorted alone": ({"t": np.sort(T)}, "targets are in another order"),
    "x centred": ({"x": X - X.mean()}, f"`x` is centred: {X[0] - X.mean():.6g} at row 0"),
    "z in other units": ({"z": Z * 1000}, f"`z` is scaled by 1000: {Z[0] * 1000:.6g}"),
    "columns swapped": ({"x": Z, "z": X}, "`x` and `z` are swapped"),
    "x twice": ({"z": X}, "weight for `z` multiplies the column of `x`"),
    "a sign lost": ({"z": -Z}, "`z` is scaled by -1"),
    "a term forgotten": ({"mean": lambda a, b, c: a + b * X}, "does not use the weight of `z`"),
    "a stray offset": ({"mean": lambda a, b, c: a + b * X + c * Z + 1}, "a further term"),
    "a product": ({"mean": lambda a, b, c: a + b * (X + c * Z)}, "not linear in the weights"),
    "σ² for σ": ({"likelihood": with_sd(pt.square)}, "takes σ² for its sd"),
    "β for σ": ({"likelihood": with_sd(lambda sigma: sigma**-2)}, "takes β for its sd"),
    "σ as tau=": (
        {"likelihood": lambda mean, sigma, t: pm.Normal("t", mean, tau=sigma, observed=t)},
        "takes 1/√σ for its sd",
    ),
    "noise that grows": (
        {"likelihood": with_sd(lambda sigma: sigma * X)},
        "varies from row to row",
    ),
    "a Student t": (
        {"likelihood": lambda mean, s, t: pm.StudentT("t", 4, mu=mean, sigma=s, observed=t)},
        "is StudentT, and the spec's is Normal",
    ),
    "a variance for an sd": (
        {"b": lambda name: pm.Normal(name, 0, 100)},
        "prior on `x` is Normal(0, 100), and the spec's is Normal(0, 10)",
    ),
    "a prior's mean": ({"c": lambda name: pm.Normal(name, 1, 10)}, "`z` is Normal(1, 10)"),
    "a flat prior": ({"a": pm.Flat}, "`Intercept` is flat"),
    "a Cauchy prior": ({"b": lambda name: pm.Cauchy(name, 0, 10)}, "`x` is not normal"),
    "a positive weight": ({"c": lambda name: pm.HalfNormal(name, 10)}, "`z` does not allow -"),
    "the noise's prior": (
        {"sigma": lambda: pm.HalfCauchy("sigma", 2)},
        "`sigma ~ HalfCauchy(2)`, and the spec's is HalfNormal",
    ),
    "a rate": ({"sigma": lambda: pm.Exponential("sigma", 2.5)}, "Exponential(rate=2.5)"),
    "a flat σ": ({"sigma": lambda: pm.HalfFlat("sigma")}, "which is flat in σ"),
    "a bounded σ": ({"sigma": lambda: pm.Uniform("sigma", 0, 0.1)}, "does not allow σ"),
    "a spare variable": (
        {"mean": lambda a, b, c: a + b * X + c * Z + pm.Normal("d") * X * Z},
        "nothing like `d`",
    ),
}


@pytest.mark.parametrize(("changes", "words"), BUGS.values(), ids=BUGS)
def test_a_planted_bug_is_named(changes, words):
    verdict = checked(written(**changes))
    assert verdict.outcome == "disagree"
    assert words in verdict["model"].reason
    assert verdict["model"].reason.count("Your") == 1


SAME = {
    "as the spec has it": {},
    "rows in another order": {"x": X[SHUFFLED], "z": Z[SHUFFLED], "t": T[SHUFFLED]},
    "a non-centred weight": {"b": lambda name: pm.Deterministic(name, 10 * pm.Normal("raw"))},
    "with no transform": {"sigma": lambda: pm.HalfNormal("sigma", 2, default_transform=None)},
    "by its precision": {"likelihood": lambda m, s, t: pm.Normal("t", m, tau=s**-2, observed=t)},
    "in two parts": {
        "likelihood": lambda mean, sigma, t: [
            pm.Normal(f"t{k}", mean[k::2], sigma, observed=t[k::2]) for k in (0, 1)
        ]
    },
    "as a potential": {
        "likelihood": lambda m, s, t: pm.Potential("t", -pt.log(s) - ((t - m) / s) ** 2 / 2)
    },
}


@pytest.mark.parametrize("changes", SAME.values(), ids=SAME)
def test_the_same_density_agrees_and_no_draws_are_judged(changes):
    verdict = checked(written(**changes))
    assert verdict
    assert verdict["model"].passed
    assert verdict["posterior"].outcome == "skipped"


@pytest.mark.parametrize(
    "noise_prior",
    [
        priors.Flat(),
        priors.Flat("sigma"),
        priors.Gamma(2, 1),
        priors.HalfCauchy(1),
        priors.Known(beta=3),
    ],
    ids=str,
)
@pytest.mark.parametrize("w_prior", [None, priors.Normal([1, 2, 3], [4, 5, 0.1])], ids=str)
def test_the_textbook_model_is_its_own_spec(w_prior, noise_prior):
    spec = wb.Spec("t ~ x + z", w_prior=w_prior, noise_prior=noise_prior)
    assert checked(wb.pymc_model(spec, DATA), spec, None)["model"].passed


def test_bambis_centred_prior_is_seen():
    wide = bambi.Prior("Normal", mu=0, sigma=10)
    stated = {"Intercept": wide, "common": wide, "sigma": bambi.Prior("HalfNormal", sigma=2)}
    plain, centred = (
        bambi.Model("t ~ x + z", DATA, priors=stated, center_predictors=each)
        for each in (False, True)
    )
    assert checked(plain, names=None)
    assert "`center_predictors=False`" in checked(centred, names=None)["model"].reason


def test_a_model_and_draws_are_judged_together():
    w, beta = wb.exact_posterior(SPEC, DATA).draw(4000, seed=0)
    draws = dict(zip("abc", np.asarray(w).T, strict=True)) | {"sigma": beta**-0.5}
    verdict = wb.compare(SPEC, DATA, model=written(), idata=draws, names=NAMES).verdict
    assert verdict["model"].passed
    assert verdict["posterior"].passed
