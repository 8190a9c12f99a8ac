import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.preprocessing import PolynomialFeatures

import workbench as wb
from workbench.basis import Custom, Fourier, Gaussian, Linear, Polynomial, Sigmoid

X = np.random.default_rng(0).normal(size=(9, 2))


def Phi(basis, x=X):
    return wb.design_matrix(wb.Spec(basis), (x, np.zeros(len(x))))


def test_polynomial_matches_scikit_learn():
    assert_allclose(Phi(Polynomial(3)), PolynomialFeatures(3).fit_transform(X))


def test_gaussian_is_a_normal_density_of_height_one():
    centres = [[0, 1], [2, -1]]
    laws = [stats.multivariate_normal(centre, [0.25, 4]) for centre in centres]
    expected = np.transpose([law.pdf(X) / law.pdf(law.mean) for law in laws])
    assert_allclose(Phi(Gaussian(centres, [0.5, 2], intercept=False)), expected)


def test_sigmoid_runs_along_each_input():
    expected = special.expit((X[:, [0, 0, 1, 1]] - [0, 1, 0, 1]) / 0.001)
    assert_allclose(Phi(Sigmoid([0, 1], 0.001)).iloc[:, 1:], expected, atol=1e-300)


def test_fourier_rises_in_order():
    angle = 2 * np.pi * X[:, 0] / 3
    expected = [np.ones(9), np.sin(angle), np.cos(angle), np.sin(2 * angle), np.cos(2 * angle)]
    assert_allclose(Phi(Fourier(2, 3), X[:, 0]), np.transpose(expected))


def test_a_wave_that_is_zero_at_every_row_is_refused():
    with pytest.raises(wb.WorkbenchError, match=r"`sin2\(x\)` is zero in every row"):
        wb.mle(wb.Spec(Fourier(2, 4)), (np.arange(1000, 1040), np.arange(40) % 7))


def test_joined_bases_share_one_intercept():
    sine = Custom({"sin": lambda x: np.sin(x**2)})
    assert list(Phi(Linear() + sine)) == ["Intercept", "x1", "x2", "sin[0]", "sin[1]"]
    bare = Linear(intercept=False) + Custom({"sin": lambda x: np.sin(x**2)}, intercept=False)
    assert_allclose(Phi(bare), np.c_[X, np.sin(X**2)])


def test_a_custom_function_cannot_change_the_data():
    def doubled(x):
        x *= 2
        return x

    x = X.copy()
    assert_allclose(Phi(Custom({"d": doubled}) + Linear(), x).iloc[:, 1:], np.c_[2 * X, X])
    assert_allclose(x, X)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Polynomial(-1), "whole number"),
        (lambda: Polynomial(2.5), "whole number"),
        (lambda: Polynomial(10**9), "limit"),
        (lambda: Phi(Polynomial(500)), "limit of 2,000"),
        (lambda: Gaussian([0, 1], 0), "positive"),
        (lambda: Gaussian([], 1), "finite numbers"),
        (lambda: Phi(Gaussian([0, 1, 2], 1)), "K×2"),
        (lambda: Phi(Fourier(1, [1, 2, 3])), "one for each"),
        (lambda: Custom({"a": 3}), "dict of functions"),
        (lambda: Phi(Custom({"a": lambda x: x.T})), "shape"),
        (lambda: Phi(Custom({"a": lambda x: x[:, 5]})), "`a` failed"),
        (lambda: Phi(Custom({"a": lambda x: x / x.max()})), "other rows"),
        (lambda: Phi(Polynomial(0, intercept=False)), "no terms"),
    ],
)
def test_bad_basis_is_refused(make, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        make()
