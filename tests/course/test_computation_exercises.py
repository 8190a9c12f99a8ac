"""The exercises of notebooks 5 to 7 and 11, against answers that are worked out apart."""

import mpmath
import numpy as np
import pytest
from scipy import integrate, stats

from workbench import datasets, priors
from workbench.course.computation import EXERCISES


def rounded(values, digits):
    return [float(f"{value:.{digits}g}") for value in np.ravel(values)]


def repeated_samples():
    x = np.linspace(0, 1, 10)
    noise = [np.random.default_rng(seed).normal(0, 0.3, 10) for seed in range(2000)]
    targets = np.polyval([22, -33, 11, 0], x) + noise
    _, rss, *_ = np.polyfit(x, targets.T, 3, full=True)

    def coverage(degrees):
        lower, upper = (np.sqrt(rss / stats.chi2.ppf(q, degrees)) for q in (0.975, 0.025))
        return np.mean((lower <= 0.3) & (upper >= 0.3))

    return {
        "5.1": (
            [list(rss / 6), rounded(rss / 6, 3)],
            [[0.09], [0.09] * 2000, np.mean(rss / 6), rss / 10, rss / 9, np.sqrt(rss / 6)],
        ),
        "5.2": (
            [coverage(8), rounded(coverage(8), 2)],
            [0.9095, 0.91, 0.9, 0.95, coverage(6), coverage(5), 1 - coverage(8)],
        ),
    }


def lost_digits():
    data = datasets.sinusoid(n=15, seed=0)
    x, t = data["x"].to_numpy(), data["t"].to_numpy()
    Phi = np.vander(x, 13, increasing=True)
    with mpmath.workdps(50):
        solution, _ = mpmath.qr_solve(mpmath.matrix(Phi.tolist()), mpmath.matrix(t.tolist()))
    w = np.array([float(value) for value in solution])
    Q, R = np.linalg.qr(Phi)
    return {
        "6.1": (
            [w, rounded(w, 3), np.linalg.solve(R, Q.T @ t)],
            [np.linalg.solve(Phi.T @ Phi, Phi.T @ t), w[::-1], Q.T @ t, np.polyfit(x, t, 9)[::-1]],
        ),
        "6.2": (
            ["t ~ poly(x, 9)", "t ~ 1 + poly(2 * x - 1, degree=9)"],
            [
                "t ~ poly(x, 9, raw=True)",
                "t ~ poly(x, 8)",
                "t ~ poly(x, 10)",
                "t ~ 0 + poly(x, 10)",
                "t ~ bs(x, df=9)",
                "x ~ poly(t, 9)",
                "t ~ poly(z, 9)",
                "t ~ poly(x, 9",
                9,
            ],
        ),
    }


def your_own_code():
    gentoos = datasets.penguins().dropna().query("species == 'Gentoo'")
    n = len(gentoos)
    Phi = np.column_stack([np.ones(n), gentoos[["flipper_length_mm", "bill_depth_mm"]]])
    (rss,) = np.linalg.lstsq(Phi, gentoos["body_mass_g"] / 1000)[1]
    chinstraps = 13.5505
    return {
        "7.1": (
            [n / rss, rounded(n / rss, 3)],
            [(n - 3) / rss, (n - 1) / rss, rss / n, n / rss / 1e6, chinstraps],
        ),
        "7.2": (
            [priors.Flat("log_sigma")],
            [
                priors.Flat("beta"),
                priors.Flat("sigma"),
                priors.Gamma(0.001, 0.001),
                priors.Gamma(1, 0.001),
                priors.HalfNormal(10),
                priors.HalfCauchy(1),
                priors.HalfStudentT(3, 2.5),
                priors.Exponential(1),
                priors.Known(1),
                priors.Normal(0, 1),
                priors.Flat,
                "log_sigma",
            ],
        ),
    }


def divergences():
    schools = datasets.eight_schools()
    y, se = schools["y"].to_numpy(), schools["se"].to_numpy()
    # A grid over μ and τ, where the marker integrates μ out by a formula.
    mu = np.linspace(-30, 40, 71)[:, None]

    def mass(lower, upper):
        tau = np.linspace(lower, upper, 401)
        rows = stats.norm.pdf(y, mu[..., None], np.hypot(se, tau[:, None])).prod(axis=-1)
        joint = rows * stats.norm.pdf(mu, 0, 5) * stats.halfcauchy.pdf(tau, scale=5)
        return integrate.simpson(joint.sum(axis=0), x=tau)

    above = mass(10, 150) / (mass(0, 10) + mass(10, 150))
    without_the_neck = mass(10, 150) / (mass(0.5, 10) + mass(10, 150))
    tau = np.array([0.2, 20])
    theta = tau * 15 / np.hypot(tau, 15)
    z = 15 / np.hypot(tau, 15)
    return {
        "11.1": (
            [above, rounded(above, 3)],
            [1 - above, without_the_neck, stats.halfcauchy.sf(10, scale=5), 0.05],
        ),
        "11.2": ([theta, [0.2, 12]], [tau, theta**2, np.hypot(tau, 15), theta[::-1], z]),
        "11.3": ([z, [1, 0.6]], [[1, 1], z**2, theta, z[::-1]]),
    }


# For each exercise, its right answers and some plausible wrong ones.
ANSWERS = repeated_samples() | lost_digits() | your_own_code() | divergences()


def test_every_exercise_has_its_answers_here():
    assert set(ANSWERS) == set(EXERCISES)


@pytest.mark.parametrize("name", ANSWERS)
def test_right_answers_pass(name):
    right, _ = ANSWERS[name]
    assert [EXERCISES[name].feedback(answer) for answer in right] == ["Right."] * len(right)


@pytest.mark.parametrize("name", ANSWERS)
def test_wrong_answers_get_the_hint(name):
    _, wrong = ANSWERS[name]
    exercise = EXERCISES[name]
    assert len(wrong) >= 2
    assert [a for a in wrong if not exercise.feedback(a).endswith(exercise.hint)] == []
