"""The book's figures draw the book's numbers, on any number of rows."""

import math
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import workbench as wb
from tests.plots.test_plots import drawn, lines
from workbench import basis, plots, priors
from workbench.datasets import sine, sinusoid

ALPHA, BETA = 2.0, 25.0
STATED = {"w_prior": priors.Normal(0, ALPHA**-0.5), "noise_prior": priors.Known(BETA)}
CUBIC = wb.Spec(basis.Polynomial(3), **STATED)
X, T = sinusoid(20, seed=0).to_numpy().T


def powers(x, m=4):
    return np.vander(x, m, increasing=True)


def posterior(x, t, m=4, alpha=ALPHA):
    S_N = np.linalg.inv(alpha * np.eye(m) + BETA * powers(x, m).T @ powers(x, m))
    return BETA * S_N @ powers(x, m).T @ t, S_N


@pytest.mark.parametrize("n", [0, 1, 2, 20])
def test_the_band_spans_the_range_on_any_number_of_rows(n):
    ax = drawn(plots.fit(CUBIC, (X[:n], T[:n]), x_range=(-1, 2), truth=sine)).axes[0]
    x, y = lines(ax)["exact posterior mean" if n else "prior mean"].get_data()
    m_N, S_N = posterior(X[:n], T[:n])
    assert (x[0], x[-1]) == (-1, 2)
    assert_allclose(y, powers(x) @ m_N, atol=1e-9)
    assert_allclose(lines(ax)["truth"].get_ydata(), np.sin(2 * np.pi * x))
    at, edge = ax.collections[0].get_paths()[0].vertices.T
    sd = np.sqrt(1 / BETA + np.vecdot(powers(at) @ S_N, powers(at)))
    assert_allclose(np.abs(edge - powers(at) @ m_N), stats.norm.ppf(0.975) * sd, rtol=1e-6)


@pytest.mark.parametrize(
    "plot", [plots.fit, plots.posterior_curves, plots.basis_functions], ids=lambda f: f.__name__
)
def test_one_row_gives_curves_and_none_needs_only_a_range(plot):
    for figure in (plot(CUBIC, (X[:1], T[:1])), plot(CUBIC, x_range=(0, 1))):
        assert max(np.ptp(line.get_xdata()) for line in drawn(figure).axes[0].lines) >= 1
    with pytest.raises(wb.WorkbenchError, match="x_range"):
        plot(CUBIC)


def test_a_band_states_its_probability_in_full():
    assert "plug-in 99.9% band" in lines(plots.fit(CUBIC, (X, T), prob=0.999).axes[0])


def test_an_exact_fit_is_drawn_and_says_why_it_has_no_band():
    ax = drawn(plots.fit(wb.Spec(basis.Polynomial(3)), (X[::5], T[::5]))).axes[0]
    x, y = lines(ax)["MLE"].get_data()
    assert_allclose(y, np.polyval(np.polyfit(X[::5], T[::5], 3), x), atol=1e-9)
    assert (len(ax.collections), ax.get_title()[:12]) == (0, "An exact fit")


def test_each_update_peaks_at_the_posterior_mean_of_the_rows_so_far():
    figure = drawn(plots.updates(wb.Spec("t ~ x", **STATED), (X, T), after=[0, 2, 20]))
    panels = {ax.get_title(): ax for ax in figure.axes}
    for n, title in ((0, "prior"), (2, "posterior after 2"), (20, "posterior after 20")):
        (mesh,) = panels[title].collections
        corners = mesh.get_coordinates()
        w = (corners[:-1, :-1] + corners[1:, 1:]) / 2
        density = stats.multivariate_normal(*posterior(X[:n], T[:n], 2)).pdf(w)
        assert_allclose(mesh.get_array(), density / density.max(), atol=1e-9)
    spaces = [ax for ax in figure.axes if ax.get_title() == "data space"]
    assert [len(lines(ax)["data"].get_xdata()) for ax in spaces] == [0, 2, 20]


def test_updates_follow_a_posterior_that_leaves_its_prior():
    figure = plots.updates(wb.Spec("t ~ x", **STATED), (X, 5 + 3 * X), after=[20])
    (mesh,) = figure.axes[1].collections
    row, column = np.unravel_index(mesh.get_array().argmax(), mesh.get_array().shape)
    assert_allclose(mesh.get_coordinates()[row, column], posterior(X, 5 + 3 * X, 2)[0], atol=0.1)


ROWS = {"x": X + 1, "t": np.exp(T), "s": X + 1}
LINE, LOGS = wb.Spec("t ~ x"), wb.Spec("log(t) ~ log(x)")


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda: plots.equivalent_kernel(wb.Spec("t ~ x", errors="s"), ROWS), "its `s`"),
        (lambda: plots.equivalent_kernel(LINE, ROWS, at="a"), "at"),
        (lambda: plots.fit(LINE, ROWS, truth=math.sin), "np.vectorize"),
        (lambda: plots.fit(LOGS, ROWS, x_range=(-1, 1)), "Narrow `x_range`"),
        (lambda: plots.repeated_fits(LINE, sinusoid(), sine), "list of two"),
        (lambda: plots.bias_variance({0: LINE, 1: LOGS}, [ROWS] * 2, sine), "one target"),
    ],
)
def test_what_cannot_be_drawn_truly_is_refused(draw, words):
    with pytest.raises(wb.WorkbenchError, match=words):
        draw()


def test_the_equivalent_kernel_is_bishops():
    x, k = lines(plots.equivalent_kernel(CUBIC, (X, T), at=0.3).axes[0])["x = 0.3"].get_data()
    assert_allclose(k, BETA * powers(x) @ posterior(X, T)[1] @ powers([0.3])[0], atol=1e-9)


def test_the_evidence_and_gamma_are_bishops():
    spec = wb.Spec(CUBIC.model, w_prior=priors.Learnt(True), noise_prior=priors.Known(BETA))
    left, middle, right = drawn(plots.evidence(spec, (X, T), test=(X, sine(X)))).axes
    Phi = powers(X)
    values = np.linalg.eigvalsh(BETA * Phi.T @ Phi)
    for k in (0, 40, 80):
        ln_alpha, gamma, size = left.lines[0].get_xdata()[k], *heights(left, k)[:2]
        alpha = np.exp(ln_alpha)
        m_N, _ = posterior(X, T, alpha=alpha)
        marginal = stats.multivariate_normal(cov=np.eye(20) / BETA + Phi @ Phi.T / alpha)
        assert_allclose([gamma, size], [np.sum(values / (alpha + values)), alpha * m_N @ m_N])
        assert_allclose(heights(middle, k), marginal.logpdf(T), rtol=1e-6)
        assert_allclose(heights(right, k), np.sqrt(np.mean((Phi @ m_N - sine(X)) ** 2)))
    assert_allclose(*heights(left, 40), rtol=1e-5)


def heights(ax, k):
    return [line.get_ydata()[k] for line in ax.lines if len(line.get_ydata()) > 2]


def test_bias_and_variance_are_those_of_the_fitted_curves():
    samples = [sinusoid(20, seed) for seed in range(30)]
    x, average = lines(plots.repeated_fits(CUBIC, samples, sine).axes[1])[
        "their average"
    ].get_data()
    y = np.array([powers(x) @ posterior(*sample.to_numpy().T)[0] for sample in samples])
    assert_allclose(average, y.mean(axis=0), atol=1e-9)
    found = lines(plots.bias_variance({"cubic": CUBIC}, samples, sine).axes[0])
    assert_allclose(found["bias²"].get_ydata(), np.mean((y.mean(axis=0) - sine(x)) ** 2))
    assert_allclose(found["variance"].get_ydata(), y.var(axis=0).mean())


def test_a_training_error_of_zero_is_in_view():
    specs = {degree: wb.Spec(basis.Polynomial(degree)) for degree in (1, 9)}
    ax = drawn(wb.sweep(specs, sinusoid(10, seed=0), (X * 2, T), seed=0).plot()).axes[0]
    point = ax.lines[0].get_xydata()[-1]
    assert point[1] == 0
    assert ax.bbox.contains(*ax.transData.transform(point))


def colliding_ticks(figure):
    figure.draw_without_rendering()
    found = []
    for ax in figure.axes:
        low, high = sorted(ax.get_xlim())
        shown = [
            label
            for label in ax.get_xticklabels()
            if label.get_text() and low <= label.get_position()[0] <= high
        ]
        found += [
            (left.get_text(), right.get_text())
            for left, right in pairwise(shown)
            if left.get_window_extent().overlaps(right.get_window_extent())
        ]
    return found


@pytest.mark.parametrize("name", [int, "degree {}".format], ids=["numbers", "names"])
def test_the_ticks_of_21_models_do_not_collide(name):
    specs = {name(degree): wb.Spec(basis.Polynomial(degree), **STATED) for degree in range(21)}
    assert colliding_ticks(plots.bias_variance(specs, [(X, T), (X, -T)], sine)) == []


def test_the_ticks_of_six_digit_targets_do_not_collide():
    result = wb.compare(wb.Spec("t ~ x"), (X, 500_000 + 200_000 * T), seed=0)
    for figure in (result.plot(), plots.residuals(result), plots.predictive_check(result)):
        assert colliding_ticks(figure) == []
