"""The exercises of notebooks 5 to 7 and 11."""

import math
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.integrate import quad
from scipy.special import chdtr

from workbench import datasets
from workbench.analytic.likelihood import design_matrix, simulate
from workbench.analytic.solve import mle
from workbench.arrays import Array
from workbench.basis import Polynomial
from workbench.course.exercise import Exercise, equals
from workbench.errors import WorkbenchError
from workbench.model.spec import Spec
from workbench.priors import NoisePrior, Scale

# Notebook 5's experiment, which is repeated with the seeds 0, 1, 2, ….
_REPEATS = 2000
_ROWS = 10
_CUBIC = (0, 11, -33, 22)
_SIGMA = 0.3
# The condition number that exercise 6.2 asks a formula to stay under.
_WELL_CONDITIONED = 10
# Notebook 11's priors, μ ~ Normal(0, 5) and τ ~ HalfCauchy(5).
_MU_SD = 5.0
_TAU_SCALE = 5.0
# A τ in the funnel's neck, and one in its mouth.
_NECK_AND_MOUTH = np.array([0.2, 20.0])


@cache
def _repeated_rss() -> Array:
    """The residual sum of squares of each of notebook 5's data sets."""
    spec = Spec(Polynomial(len(_CUBIC) - 1))
    x = np.linspace(0, 1, _ROWS)
    targets = np.column_stack(
        [simulate(spec, x, _CUBIC, _SIGMA**-2, seed) for seed in range(_REPEATS)]
    )
    _, rss, _, _ = np.linalg.lstsq(design_matrix(spec, x), targets)
    return np.asarray(rss, dtype=float)


def _unbiased_variances() -> Array:
    return _repeated_rss() / (_ROWS - len(_CUBIC))


def _coverage_of_sigma() -> float:
    """Under a prior flat in β, the posterior of β·RSS is χ² with N − M + 2 degrees of freedom."""
    below_the_truth = chdtr(_ROWS - len(_CUBIC) + 2, _repeated_rss() / _SIGMA**2)
    return float(np.mean((below_the_truth >= 0.025) & (below_the_truth <= 0.975)))


def _fifteen_points() -> pd.DataFrame:
    return datasets.sinusoid(n=15, seed=0)


def _weights_of_degree_12() -> "pd.Series[float]":
    return mle(Spec(Polynomial(12)), _fifteen_points()).w


def _is_a_well_conditioned_degree_9(formula: Any) -> bool:
    if not isinstance(formula, str):
        raise WorkbenchError('Give a formula as text, such as "t ~ x".')
    data = _fifteen_points()
    theirs = Spec(formula)
    powers = Spec(Polynomial(9))
    Phi = design_matrix(theirs, data)
    if Phi.shape != design_matrix(powers, data).shape or np.linalg.cond(Phi) >= _WELL_CONDITIONED:
        return False
    return math.isclose(mle(theirs, data).log_likelihood, mle(powers, data).log_likelihood)


def _beta_of_the_gentoos() -> float:
    penguins = datasets.penguins().dropna()
    spec = Spec("I(body_mass_g / 1000) ~ flipper_length_mm + bill_depth_mm")
    return mle(spec, penguins[penguins["species"] == "Gentoo"]).beta


def _is_flat_in_log_beta(prior: Any) -> bool:
    if not isinstance(prior, Scale):
        raise WorkbenchError("Give a prior on the noise, such as wb.priors.HalfNormal(1).")
    density = prior.kernel_in_log_beta()
    return isinstance(prior, NoisePrior) and density.slope == density.rate == density.tail == 0


def _density_of_tau(tau: float, y: Array, se: Array) -> float:
    """The posterior of τ up to a constant, with μ and the schools' effects integrated out."""
    cov = np.diag(se**2 + tau**2) + _MU_SD**2
    likelihood = np.exp(-y @ np.linalg.solve(cov, y) / 2) / np.sqrt(np.linalg.det(cov))
    return float(likelihood / (1 + (tau / _TAU_SCALE) ** 2))


def _chance_that_tau_exceeds_10() -> float:
    schools = datasets.eight_schools()
    y_and_se = (schools["y"].to_numpy(float), schools["se"].to_numpy(float))
    above, _ = quad(_density_of_tau, 10, math.inf, args=y_and_se, epsabs=0)
    below, _ = quad(_density_of_tau, 0, 10, args=y_and_se, epsabs=0)
    return above / (above + below)


def _widths_of_theta() -> Array:
    """The sd of school A's effect given μ and τ: precisions add (Bishop 2.142)."""
    se = float(datasets.eight_schools()["se"].iloc[0])
    return np.asarray((_NECK_AND_MOUTH**-2 + se**-2) ** -0.5)


def _widths_of_z() -> Array:
    return np.asarray(_widths_of_theta() / _NECK_AND_MOUTH)


EXERCISES: dict[str, Exercise] = {
    "5.1": Exercise(
        equals(_unbiased_variances, digits=3),
        "By what factor is 1/β_ML too small on average? Undo that for each fit, in order.",
    ),
    "5.2": Exercise(
        equals(_coverage_of_sigma),
        "Give a share between 0 and 1. Both the intervals and the truth must be those of σ.",
    ),
    "6.1": Exercise(
        equals(_weights_of_degree_12, digits=3),
        "Start from the design matrix of degree 12, and never form ΦᵀΦ.",
    ),
    "6.2": Exercise(
        _is_a_well_conditioned_degree_9,
        "It must give every polynomial of degree 9 and no more, from columns that are unalike.",
    ),
    "7.1": Exercise(
        equals(_beta_of_the_gentoos, digits=3),
        "Keep the mass in kilograms, and give three digits. What does the MLE divide the RSS by?",
    ),
    "7.2": Exercise(
        _is_flat_in_log_beta,
        "Write `u` in terms of σ. A flat prior stays flat under a linear change, and no other.",
    ),
    "11.1": Exercise(
        equals(_chance_that_tau_exceeds_10, digits=3),
        "Use the exact marginal and not the draws, and give three digits. A CDF is the mass below.",
    ),
    "11.2": Exercise(
        equals(_widths_of_theta),
        "The prior and the measurement each have a precision. Give sds, the smaller τ first.",
    ),
    "11.3": Exercise(
        equals(_widths_of_z),
        "With μ and τ fixed, z is a shifted and rescaled θ. Give sds, the smaller τ first.",
    ),
}
