import io

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose
from scipy import stats

import workbench as wb
from benchmarks.peers import problem

OF_A_RESULT = sorted(set(wb.plots.__all__) - {"marginal", "sweep", "estimates", "intervals"})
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
