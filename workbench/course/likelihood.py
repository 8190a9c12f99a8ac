"""The exercises of notebooks 1 to 4. Each function works out one answer, on its notebook's data."""

import numpy as np
import pandas as pd

from workbench.analytic import bishop
from workbench.analytic.likelihood import design_matrix, simulate
from workbench.analytic.solve import mle
from workbench.arrays import Array
from workbench.basis import Gaussian, Polynomial
from workbench.comparison.check import exact_posterior
from workbench.course.exercise import Exercise, equals
from workbench.datasets import penguins, sinusoid
from workbench.model.spec import Spec
from workbench.priors import Flat, Known, Normal

# Notebook 4 takes the noise of `sinusoid` as known.
_TRUE_BETA = 1 / 0.3**2
# The report gives an sd to three digits, and squaring it doubles the error of that rounding.
_SQUARED_ROUNDING = 0.005


def _rows_of(notebook: int) -> pd.DataFrame:
    """What that notebook calls `data`."""
    n, seed = {1: (25, 0), 2: (15, 3), 3: (10, 1), 4: (12, 2)}[notebook]
    return sinusoid(n, seed)


def _arrays(degree: int, rows: pd.DataFrame) -> tuple[Array, Array]:
    """Φ and t for a polynomial."""
    return design_matrix(Spec(Polynomial(degree)), rows).to_numpy(), rows["t"].to_numpy()


def _ridge(Phi: Array, t: Array, sd: float) -> Array:
    M = Phi.shape[1]
    m_N, _ = bishop.posterior(Phi, t, _TRUE_BETA, np.zeros(M), sd**2 * np.eye(M))
    return m_N


def _quartic_weights() -> "pd.Series[float]":
    return mle(Spec(Polynomial(4)), _rows_of(1)).w


def _gentoo_grams() -> float:
    spec = Spec("body_mass_g ~ flipper_length_mm + species", missing="drop")
    return float(mle(spec, penguins()).w["species[T.Gentoo]"])


def _ess_needed() -> float:
    sd = exact_posterior(Spec(Polynomial(3)), _rows_of(1)).summary()["sd"]["beta"]
    mcse = 0.01
    return float((sd / mcse) ** 2)


def _beta_of_a_line() -> float:
    return bishop.beta_ml(*_arrays(1, _rows_of(2)))


def _bump_weights() -> "pd.Series[float]":
    return mle(Spec(Gaussian([0.25, 0.75], width=0.2)), _rows_of(2)).w


def _gradient() -> Array:
    Phi, t = _arrays(3, _rows_of(2))
    w = np.array([1, -2, 0, 0])
    beta = 10
    return np.asarray(beta * Phi.T @ (t - Phi @ w))


def _mean_beta(spec: Spec) -> float:
    return float(exact_posterior(spec, _rows_of(3)).summary()["mean"]["beta"])


def _mean_beta_flat_in_sigma() -> float:
    return _mean_beta(Spec(Polynomial(5), noise_prior=Flat("sigma")))


def _weights_at_which_the_mean_is_the_mle() -> int:
    def gap(M: int) -> float:
        spec = Spec(Polynomial(M - 1))
        return abs(_mean_beta(spec) / mle(spec, _rows_of(3)).beta - 1)

    return min(range(1, 7), key=gap)


def _sd_after_two_rows() -> float:
    beta = 25
    line = Spec("t ~ x", w_prior=Normal(0, 0.5**0.5), noise_prior=Known(beta))
    x = np.random.default_rng(0).uniform(-1, 1, 2)
    t = simulate(line, x, w=[-0.3, 0.5], beta=beta, seed=0)
    return float(exact_posterior(line, (x, t)).predict([1.0], sd=True)["sd"].iloc[0])


def _ridge_cubic() -> Array:
    return _ridge(*_arrays(3, _rows_of(4)), sd=5)


def _sd_of_highest_evidence() -> int:
    Phi, t = _arrays(9, _rows_of(4))
    sds = [1, 2, 4, 8, 16, 32]
    return max(sds, key=lambda sd: bishop.log_evidence(Phi, t, 1 / sd**2, _TRUE_BETA))


def _ridge_leave_one_out() -> float:
    Phi, t = _arrays(9, _rows_of(4))
    misses = []
    for n in range(len(t)):
        others = np.arange(len(t)) != n
        misses.append(t[n] - Phi[n] @ _ridge(Phi[others], t[others], sd=10))
    return float(np.sqrt(np.mean(np.square(misses))))


EXERCISES: dict[str, Exercise] = {
    "1.1": Exercise(
        equals(_quartic_weights, digits=3),
        "Check the degree, and look up which power np.polyfit puts first.",
    ),
    "1.2": Exercise(
        equals(_gentoo_grams),
        "Keep the flipper length in the formula, and read the Gentoo's weight from the fit's w.",
    ),
    "1.3": Exercise(
        equals(_ess_needed, within=_SQUARED_ROUNDING),
        "Solve MCSE = sd/√ESS for the ESS, with the exact sd from the row of beta.",
    ),
    "2.1": Exercise(
        equals(_beta_of_a_line, digits=3),
        "Use the line's own residuals in step 8. β is a precision, and the MLE counts every row.",
    ),
    "2.2": Exercise(
        equals(_bump_weights, digits=3),
        "Φ needs a column of ones first. Compare your exponent with the one in step 10.",
    ),
    "2.3": Exercise(
        equals(_gradient, digits=3),
        "See step 5. The gradient of the log-likelihood is not that of E_D: mind β and the sign.",
    ),
    "3.1": Exercise(
        equals(_mean_beta_flat_in_sigma, digits=3),
        "Multiply the marginal by the prior, as a density over β, and take that Gamma's mean. "
        "M counts the intercept too.",
    ),
    "3.2": Exercise(
        equals(_weights_at_which_the_mean_is_the_mle, digits=3),
        "Set section 5's formulas for the mean and for the joint mode equal to each other.",
    ),
    "3.3": Exercise(
        equals(_sd_after_two_rows, digits=3),
        "Find S_N from two rows of Φ. A new target has noise too, and an sd is not a variance.",
    ),
    "4.1": Exercise(
        equals(_ridge_cubic, digits=3),
        "Get α from the sd, and λ from α and β. The penalty is on the intercept too.",
    ),
    "4.2": Exercise(
        equals(_sd_of_highest_evidence, digits=3),
        "bishop.log_evidence takes the precision α, not the sd. Higher means less negative.",
    ),
    "4.3": Exercise(
        equals(_ridge_leave_one_out, digits=3),
        "Fit again for each row, without it. Square the twelve misses, average, and take the root.",
    ),
}
