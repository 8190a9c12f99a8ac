import io

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose
from scipy import stats

import workbench as wb
from benchmarks.peers import problem

OTHERS = {"marginal", "sweep", "estimates", "intervals", "funnel", "profile", "shrinkage"}
OTHERS |= {"updates", "evidence", "repeated_fits", "bias_variance"}
OF_A_RESULT = sorted(set(wb.plots.__all__) - OTHERS)
AWKWARD = r"$\alpha_{$ <b> $x$ \n"


def drawn(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=40)
    return figure


def lines(ax):
    return {line.get_label(): line for line in ax.lines}


@pytest.fixture(scope="module")
def awkward(sinusoid):
    table = sinusoid.rename(columns={"x": AWKWARD, "t": "$t^$"})
    return wb.compare(wb.Spec(wb.basis.Polynomial(2), target="$t^$"), table, seed=0)


@pytest.mark.parametrize("name", OF_A_RESULT)
def test_plot_is_a_labelled_figure_that_leaves_pyplot_alone(name, awkward):
    settings, figures = dict(mpl.rcParams), plt.get_fignums()
    figure = drawn(getattr(wb.plots, name)(awkward))
    assert isinstance(figure, Figure)
    assert {**mpl.rcParams, "backend": ""} == {**settings, "backend": ""}
    assert plt.get_fignums() == figures
    assert not [
        line for ax in figure.axes for line in ax.lines if line.get_label().startswith("_child")
    ]
    texts = [text.get_text() for text in figure.findobj(Text)]
    assert not [text for text in texts if mpl.cbook.is_math_text(text)]


def test_marginal_shows_the_exact_density_the_mle_and_the_map(result):
    ax = Figure().add_subplot()
    assert wb.plots.marginal(result, "beta", ax=ax) is ax.figure
    found = lines(ax)
    beta, density = found["exact posterior"].get_data()
    assert_allclose(density, stats.gamma(9, scale=2 / result.mle.rss).pdf(beta))
    for label in ("MLE", "MAP"):
        assert_allclose(found[label].get_xdata(), 20 / result.mle.rss)


def test_fit_draws_the_least_squares_curve(cubic, sinusoid):
    x, y = lines(wb.plots.fit(cubic, sinusoid).axes[0])["MLE"].get_data()
    assert_allclose(y, np.polyval(np.polyfit(sinusoid["x"], sinusoid["t"], 3), x))


def test_large_data_show_a_stated_sample_and_many_weights_a_stated_few():
    figure = drawn(wb.compare(wb.Spec(wb.basis.Linear()), problem(30_000, 60), seed=0).plot())
    texts = " ".join(text.get_text() for text in figure.findobj(Text))
    assert "random rows of 30,000" in texts
    assert "the first 6 of 60 weights" in texts
    assert "observed t" in texts


@pytest.mark.parametrize("noise", [wb.priors.Known(9), wb.priors.HalfCauchy(1)], ids=str)
def test_overview_under_a_prior_shows_how_far_it_moved_the_weights(sinusoid, noise):
    spec = wb.Spec("t ~ x", w_prior=wb.priors.Normal(0, 0.1), noise_prior=noise)
    figure = drawn(wb.compare(spec, sinusoid, seed=0).plot())
    assert "How far the prior moved the weights" in [ax.get_title() for ax in figure.axes]


def test_one_weight_has_an_overview(sinusoid):
    assert len(drawn(wb.compare(wb.Spec("t ~ 1"), sinusoid, seed=0).plot()).axes) == 5


def test_studies_state_their_average_and_coverage():
    assert "average: 2" in lines(wb.plots.estimates([1, 2, 3], 1).axes[0])
    assert wb.plots.intervals([[0, 2], [2, 3]], 1).axes[0].get_title().startswith("50.0% of 2")


def test_a_plot_that_cannot_be_drawn_says_why(result):
    with pytest.raises(wb.WorkbenchError, match="one numeric input"):
        wb.plots.residual_bars(wb.Spec(wb.basis.Linear()), problem(20, 3))
    with pytest.raises(wb.WorkbenchError, match="Did you mean `beta`"):
        wb.plots.marginal(result, "bta")


X, T = wb.datasets.sinusoid(20, seed=0).to_numpy().T
PEER = sm.OLS(T, np.vander(X, 4, increasing=True)).fit()


def test_residuals_are_targets_less_predictions(cubic, sinusoid):
    left, right = wb.plots.residuals(cubic, sinusoid).axes
    assert_allclose(lines(left)["data"].get_data(), [PEER.fittedvalues, PEER.resid])
    assert_allclose(lines(right)["data"].get_ydata(), np.sort(PEER.resid))


def test_the_predictive_check_simulates_the_posteriors_noise():
    x = np.linspace(0, 1, 1500)
    t = np.random.default_rng(0).normal(0, 0.1, 1500)
    *replicas, observed = wb.plots.predictive_check(wb.Spec("t ~ x"), (x, t)).axes[0].lines
    assert_allclose(observed.get_xdata(), np.sort(t))
    assert np.mean([line.get_xdata().std() for line in replicas]) == pytest.approx(
        t.std(), rel=0.02
    )


def test_fit_draws_the_plug_in_band_and_the_posteriors(sinusoid):
    spec = wb.Spec(wb.basis.Polynomial(3), noise_prior=wb.priors.Flat("log_sigma"))
    ax = wb.plots.fit(spec, sinusoid).axes[0]
    x, lower = lines(ax)["plug-in 95% band"].get_data()
    expected = PEER.get_prediction(np.vander(x, 4, increasing=True)).summary_frame()
    assert_allclose(lower, stats.norm(expected["mean"], np.sqrt(PEER.ssr / 20)).ppf(0.025))
    outline = ax.collections[0].get_paths()[0].vertices
    assert_allclose(outline[1 : len(x) + 1, 1], expected["obs_ci_lower"])


def test_residual_bars_join_the_curve_to_the_targets(cubic, sinusoid):
    ax = wb.plots.residual_bars(cubic, sinusoid).axes[0]
    assert_allclose(np.array(ax.collections[0].get_segments())[..., 1], np.c_[PEER.fittedvalues, T])
    assert ax.get_title().startswith(f"E_D = {PEER.ssr / 2:.4g}")


def test_the_bells_reach_three_sigma_to_each_side_of_the_curve(cubic, sinusoid):
    x, t = (
        wb.plots.gaussian_conditional(cubic, sinusoid)
        .axes[0]
        .collections[0]
        .get_paths()[0]
        .vertices.T
    )
    centre = np.polyval(PEER.params[::-1], x.min())
    assert_allclose([t.min(), t.max()], centre + np.array([-3, 3]) * np.sqrt(PEER.ssr / 20))


def test_basis_functions_and_posterior_curves_are_what_they_say(cubic, sinusoid):
    x, phi = lines(wb.plots.basis_functions(cubic, sinusoid).axes[0])["x^2"].get_data()
    assert_allclose(phi, x**2)
    curves = wb.plots.posterior_curves(cubic, sinusoid, curves=1000).axes[0].lines[:1000]
    starts = [line.get_ydata()[0] for line in curves]
    law = stats.t(18, PEER.params[0], PEER.bse[0] * np.sqrt(16 / 18))
    assert stats.kstest(starts, law.cdf).pvalue > 0.001


def test_the_contours_lie_at_their_levels(sinusoid):
    line, Phi = wb.Spec("t ~ x"), np.c_[X**0, X]
    surface = wb.plots.error_surface(line, sinusoid).axes[0].collections[0]
    errors = np.sum((T - surface.allsegs[1][0] @ Phi.T) ** 2, axis=1) / 2
    assert_allclose(errors, surface.levels[1], rtol=1e-3)
    w, (rss,) = np.linalg.lstsq(Phi, T)[:2]
    region = wb.plots.pair(line, sinusoid).axes[0].collections[0].allsegs[1][0]
    distances = np.sum(((region - w) @ Phi.T) ** 2, axis=1) / 2 / (rss / 20)
    assert_allclose(stats.f(2, 20).cdf(distances), 0.9, atol=0.01)


def test_the_noise_plot_marks_its_three_estimates_and_the_trace_shows_the_draws(result):
    marks = [line.get_xdata()[0] for line in wb.plots.noise_posterior(result).axes[0].lines[1:]]
    assert_allclose(marks, np.array([20, 16, 18]) / PEER.ssr)
    drawn_chain = lines(wb.plots.trace(result, ["x"]).axes[0])["chain 2"].get_ydata()
    assert_allclose(drawn_chain, result.idata.posterior["w"].sel(chain=2, term="x"))


def test_the_priors_shift_is_in_standard_errors(sinusoid):
    spec = wb.Spec(
        wb.basis.Polynomial(3), w_prior=wb.priors.Normal(0, 2), noise_prior=wb.priors.Known(4)
    )
    Phi = PEER.model.exog
    ridge = np.linalg.solve(Phi.T @ Phi + np.eye(4) / 16, Phi.T @ T)
    found = lines(wb.plots.prior_shift(spec, sinusoid).axes[0])["posterior mean"].get_xdata()
    assert_allclose(found, (ridge - PEER.params) / (PEER.bse / np.sqrt(4 * PEER.scale)))


def test_the_histogram_and_the_density_of_sigma_each_hold_all_the_mass(result):
    ax = wb.plots.marginal(result, "sigma").axes[0]
    heights, edges, _ = ax.patches[0].get_data()
    assert heights @ np.diff(edges) == pytest.approx(1, abs=0.02)
    sigma, density = lines(ax)["exact posterior"].get_data()
    assert_allclose(density, 2 * sigma * stats.invgamma(9, scale=PEER.ssr / 2).pdf(sigma**2))


def test_the_sweep_plots_each_models_error_in_its_place(sinusoid):
    figure = wb.sweep([wb.Spec(wb.basis.Polynomial(k)) for k in (1, 3)], sinusoid, seed=0).plot()
    expected = [np.sqrt(np.polyfit(X, T, k, full=True)[1][0] / 20) for k in (1, 3)]
    assert_allclose(lines(figure.axes[0])["training"].get_ydata(), expected)
