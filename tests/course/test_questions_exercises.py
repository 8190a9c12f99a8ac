"""The exercises of notebooks 8 to 10 accept answers found another way, and refuse likely slips."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import integrate, optimize, stats
from sklearn.linear_model import BayesianRidge

from workbench import datasets
from workbench.course.questions import EXERCISES


class Answers(NamedTuple):
    right: Any
    wrong: list[Any]


def peak(f, low, high):
    return optimize.minimize_scalar(lambda x: -f(x), bounds=(low, high)).x


def chinstrap_rss():
    birds = datasets.penguins().query("species == 'Chinstrap'").head(8)
    return sm.OLS(birds["body_mass_g"], sm.add_constant(birds["flipper_length_mm"])).fit().ssr


def exact_interval():
    def bounds(prob, df):
        return np.sqrt(stats.invgamma(df / 2, scale=chinstrap_rss() / 2).interval(prob))

    right = bounds(0.9, 6)
    return Answers(right, [bounds(0.95, 6), bounds(0.8, 6), bounds(0.9, 8), right[::-1]])


def wald_coverage():
    def share(factor, df):
        return stats.f(1, df).cdf(stats.chi2(1).ppf(0.95) * factor)

    return Answers(share(6 / 8, 6), [0.95, share(1, 6), share(6 / 8, 8), share(8 / 6, 6)])


def mode_of_the_variance():
    rss = chinstrap_rss()
    variance = peak(stats.invgamma(4, scale=rss / 2).logpdf, 1e3, 1e5)
    return Answers(variance**0.5, [variance, *np.sqrt(rss / np.array([6, 8, 9]))])


def bumps_and_targets():
    x, t = datasets.sinusoid(25, seed=0).to_numpy().T
    bumps = np.exp(-((x[:, None] - np.linspace(0, 1, 9)) ** 2) / (2 * 0.1**2))
    return sm.add_constant(bumps), t


def effective_parameters():
    Phi, _ = bumps_and_targets()

    def trace_of_hat(penalty):
        return np.trace(Phi @ np.linalg.solve(Phi.T @ Phi + penalty * np.eye(10), Phi.T))

    right = trace_of_hat(np.exp(5) * 0.3**2)
    return Answers(right, [trace_of_hat(5 * 0.3**2), trace_of_hat(np.exp(5)), 10 - right])


def noise_of_the_evidence():
    Phi, t = bumps_and_targets()
    flat = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0)
    ridge = BayesianRidge(fit_intercept=False, tol=1e-10, **flat).fit(Phi, t)
    rss = np.sum((t - ridge.predict(Phi)) ** 2)
    return Answers(ridge.alpha_**-0.5, [0.3, ridge.alpha_, np.sqrt(rss / 25), np.sqrt(rss / 15)])


def mass_below_the_chosen_alpha():
    Phi, t = bumps_and_targets()

    def evidence(tau):
        return stats.multivariate_normal(cov=tau**2 * Phi @ Phi.T + 0.3**2 * np.eye(25)).pdf(t)

    chosen = peak(evidence, 0.1, 2)
    below, above = (
        integrate.quad(evidence, *ends, epsabs=0, epsrel=1e-6)[0]
        for ends in ((0, chosen), (chosen, 50))
    )
    return Answers(above / (below + above), [below / (below + above), 0.5])


def penguin_means():
    groups = datasets.penguins().dropna().groupby(["species", "sex", "year"])
    mass = groups["body_mass_g"]
    columns = {
        "flipper": groups["flipper_length_mm"].mean(),
        "mass": mass.mean(),
        "se": mass.std() / np.sqrt(mass.size()),
    }
    return pd.DataFrame(columns).reset_index()


def chi2_of_female_gentoos():
    rows = penguin_means().query("species == 'Gentoo' and sex == 'female'")
    mass, se = rows["mass"], rows["se"]
    right = sm.WLS(mass, np.ones(3), weights=se**-2).fit().ssr
    about_the_plain_mean = np.sum(((mass - mass.mean()) / se) ** 2)
    return Answers(right, [about_the_plain_mean, right / 2])


def intrinsic_scatter():
    means = penguin_means()

    def tau(*terms):
        Phi = sm.add_constant(pd.get_dummies(means[list(terms)], drop_first=True, dtype=float))

        def profile(tau):
            return sm.WLS(means["mass"], Phi, weights=1 / (means["se"] ** 2 + tau**2)).fit()

        def height(tau):
            variances = means["se"] ** 2 + tau**2
            return stats.norm.logpdf(profile(tau).resid, scale=np.sqrt(variances)).sum()

        return peak(height, 0, 500)

    wrong = [tau("flipper"), tau("flipper", "sex"), tau("flipper", "species")]
    return Answers(tau("flipper", "sex", "species"), wrong)


def school_a():
    schools = datasets.eight_schools()
    y, se = schools["y"].to_numpy(), schools["se"].to_numpy()
    # A row for each school, and one for each offset's prior. The columns are μ and the offsets.
    rows = np.block([[np.ones((8, 1)), np.eye(8)], [np.zeros((8, 1)), np.eye(8)]])
    sd = np.append(se, np.full(8, 10))
    mu, offset, *_ = sm.WLS(np.append(y, np.zeros(8)), rows, weights=sd**-2.0).fit().params
    kept = 100 / (100 + se[0] ** 2)
    wrong_centres = y.mean(), np.average(y, weights=se**-2.0), 0
    return Answers(mu + offset, [offset, *(c + kept * (y[0] - c) for c in wrong_centres)])


TABLE = {
    "8.1": exact_interval,
    "8.2": wald_coverage,
    "8.3": mode_of_the_variance,
    "9.1": effective_parameters,
    "9.2": noise_of_the_evidence,
    "9.3": mass_below_the_chosen_alpha,
    "10.1": chi2_of_female_gentoos,
    "10.2": intrinsic_scatter,
    "10.3": school_a,
}


@cache
def answers(name):
    return TABLE[name]()


def three_digits(answer):
    return [float(f"{value:.3g}") for value in np.ravel(answer)]


def test_the_table_covers_every_exercise():
    assert TABLE.keys() == EXERCISES.keys()


@pytest.mark.parametrize("name", TABLE)
def test_the_right_answer_passes_whole_or_rounded(name):
    right = answers(name).right
    assert EXERCISES[name].feedback(right) == "Right."
    assert EXERCISES[name].feedback(three_digits(right)) == "Right."


@pytest.mark.parametrize("name", TABLE)
def test_a_plausible_wrong_answer_gets_the_hint(name):
    exercise, slips = EXERCISES[name], answers(name).wrong
    assert len(slips) >= 2
    for slip in slips:
        assert exercise.feedback(slip) == f"Not yet. {exercise.hint}"
        assert exercise.feedback(three_digits(slip)) == f"Not yet. {exercise.hint}"
