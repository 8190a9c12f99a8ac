"""The exercises of notebooks 8 to 10."""

import math

import numpy as np
import pandas as pd
from scipy import stats

from workbench import datasets, priors
from workbench.analytic.learnt.fits import GroupMLE
from workbench.analytic.likelihood import design_matrix
from workbench.analytic.mle import MLE
from workbench.analytic.solve import empirical_bayes, mle
from workbench.basis import Gaussian
from workbench.comparison.check import exact_posterior
from workbench.course.exercise import Exercise, equals
from workbench.model.spec import Spec

# Notebook 8 fits a line to so many Chinstraps, which leaves N − M degrees of freedom.
_BIRDS = 8
_SPARE = _BIRDS - 2

# Notebook 9's model.
_BUMPS = Gaussian(np.linspace(0, 1, 9), width=0.1)
_BETA = 1 / 0.3**2


def _chinstrap_rss() -> float:
    birds = datasets.penguins().query("species == 'Chinstrap'").head(_BIRDS)
    fit = mle(Spec("body_mass_g ~ flipper_length_mm"), birds)
    assert isinstance(fit, MLE)
    return fit.rss


def _exact_interval_of_sigma() -> "pd.Series[float]":
    ends = np.sqrt(_chinstrap_rss() / stats.chi2.ppf([0.95, 0.05], _SPARE))
    return pd.Series(ends, ["lower", "upper"])


def _wald_coverage() -> float:
    reach = stats.norm.ppf(0.975) * math.sqrt(_SPARE / _BIRDS)
    return float(1 - 2 * stats.t.sf(reach, _SPARE))


def _sigma_at_the_mode_of_the_variance() -> float:
    """The Jacobian v⁻² adds 4 to the N − M of β's mode."""
    return math.sqrt(_chinstrap_rss() / (_SPARE + 4))


def _sine_rows() -> pd.DataFrame:
    return datasets.sinusoid(25, seed=0)


def _gamma_under_a_strong_prior() -> float:
    """Bishop 3.91."""
    Phi = design_matrix(Spec(_BUMPS), _sine_rows()).to_numpy()
    eigenvalues = np.linalg.eigvalsh(_BETA * Phi.T @ Phi)
    return float(np.sum(eigenvalues / (math.exp(5) + eigenvalues)))


def _sigma_of_the_highest_evidence() -> float:
    spec = Spec(_BUMPS, w_prior=priors.Learnt(intercept=True))
    return empirical_bayes(spec, _sine_rows()).sigma


def _mass_below_the_chosen_alpha() -> float:
    spec = Spec(_BUMPS, w_prior=priors.Learnt(intercept=True), noise_prior=priors.Known(_BETA))
    chosen = empirical_bayes(spec, _sine_rows()).alpha
    return float(exact_posterior(spec, _sine_rows()).marginal("alpha").cdf(chosen))


def _penguin_means() -> pd.DataFrame:
    groups = datasets.penguins().dropna().groupby(["species", "sex", "year"], as_index=False)
    means = groups.agg(
        flipper=("flipper_length_mm", "mean"),
        mass=("body_mass_g", "mean"),
        se=("body_mass_g", "sem"),
    )
    return means.assign(group=range(len(means)))


def _chi2_of_female_gentoos() -> float:
    rows = _penguin_means().query("species == 'Gentoo' and sex == 'female'")
    common = np.average(rows["mass"], weights=rows["se"] ** -2)
    return float(np.sum(((rows["mass"] - common) / rows["se"]) ** 2))


def _scatter_given_sex_and_species() -> float:
    fit = mle(Spec("mass ~ flipper + sex + species + (1 | group)", errors="se"), _penguin_means())
    assert isinstance(fit, GroupMLE)
    return fit.tau


def _school_a_given_tau() -> float:
    tau = 10
    schools = datasets.eight_schools()
    y = schools["y"].to_numpy()
    variances = schools["se"].to_numpy() ** 2 + tau**2
    common = np.average(y, weights=1 / variances)
    return float(common + tau**2 / variances[0] * (y[0] - common))


EXERCISES: dict[str, Exercise] = {
    "8.1": Exercise(
        equals(_exact_interval_of_sigma, digits=3),
        "How much does a 90% interval leave in each tail? The larger χ² gives the lower end.",
    ),
    "8.2": Exercise(
        equals(_wald_coverage, digits=3),
        "Write Wald's standard error as a multiple of the one in Student's t. Count both tails.",
    ),
    "8.3": Exercise(
        equals(_sigma_at_the_mode_of_the_variance, digits=3),
        "Put β = 1/v into β's posterior, and multiply by |dβ/dv| before you look for the peak.",
    ),
    "9.1": Exercise(
        equals(_gamma_under_a_strong_prior, digits=3),
        "The eigenvalues do not depend on α, but their shares do. You were given ln α, not α.",
    ),
    "9.2": Exercise(
        equals(_sigma_of_the_highest_evidence, digits=3),
        "Work out m_N, the eigenvalues and γ afresh from the latest α and β at every step.",
    ),
    "9.3": Exercise(
        equals(_mass_below_the_chosen_alpha, digits=3),
        "Mind which marginal you ask: a smaller α is a larger τ.",
    ),
    "10.1": Exercise(
        equals(_chi2_of_female_gentoos, digits=3),
        "The best common mass is not the plain mean: precise points count for more.",
    ),
    "10.2": Exercise(
        equals(_scatter_given_sex_and_species, digits=3),
        "Start from the spec `scatter`, keep all that it has, and maximise the likelihood.",
    ),
    "10.3": Exercise(
        equals(_school_a_given_tau, digits=3),
        "Shrink towards the weighted mean, and remember that its weights depend on τ.",
    ),
}
