import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import workbench as wb
from workbench import priors

BETA = np.array([0.01, 0.7, 30.0])


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        (priors.Gamma(2.5, 3), stats.gamma(2.5, scale=1 / 3).logpdf(BETA)),
        (priors.HalfNormal(2), stats.halfnorm(scale=2).logpdf(BETA**-0.5)),
        (priors.HalfCauchy(2), stats.halfcauchy(scale=2).logpdf(BETA**-0.5)),
        (priors.HalfStudentT(3, 2), stats.t(3, scale=2).logpdf(BETA**-0.5) + np.log(2)),
        (priors.Exponential(2), stats.expon(scale=0.5).logpdf(BETA**-0.5)),
    ],
    ids=str,
)
def test_kernel_is_scipys_density(prior, expected):
    assert_allclose(prior.kernel().log_density(np.log(BETA)), expected)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: priors.HalfNormal(-1), r"HalfNormal\(sd\)` must be a positive"),
        (lambda: priors.Gamma(1, 0), "rate"),
        (lambda: priors.Known(np.inf), "finite"),
        (lambda: priors.HalfStudentT(np.nan, 1), "nu"),
        (lambda: priors.Flat("variance"), "`log_sigma`"),
        (lambda: priors.Normal(0, [1, -1]), "positive"),
        (lambda: priors.Normal(np.nan, 1), "finite"),
        (lambda: priors.Normal("a", 1), "a number"),
        (lambda: priors.Normal([0, 0, 0], 1).on(("a", "b")), "3 means.*2 terms"),
        (lambda: wb.Spec("t ~ x", w_prior=priors.HalfNormal(1)), "`w_prior` must be"),
        (lambda: wb.Spec("t ~ x", noise_prior=priors.Normal(0, 1)), "`noise_prior` must be"),
        (lambda: wb.Spec("t ~ x", missing="impute"), "refuse"),
    ],
)
def test_bad_prior_is_refused(make, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        make()


def test_spec_is_frozen_and_hashable():
    def make():
        return wb.Spec(wb.basis.Gaussian(np.arange(3), 1), w_prior=priors.Normal(0, np.ones(4)))

    assert len({make(), make()}) == 1
    with pytest.raises(AttributeError):
        make().target = "y"
