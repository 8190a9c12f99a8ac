"""PyMC models, each beside its posterior from the covariance of the data and a plain product rule.

The reference shares nothing with the package: no gradient, no transform, and no lattice.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import linalg, special, stats

rng = np.random.default_rng(3)
N = 24
X = np.sort(rng.uniform(0, 4, N))
G, H = np.arange(N) % 6, np.arange(N) // 4
ERRORS = rng.uniform(0.2, 0.8, N)
Y = 1 + 0.7 * X + rng.normal(0, 0.9, 6)[G] + rng.normal(0, 0.7, 6)[H] + rng.normal(0, 0.5, N)
LINE = np.c_[X**0, X]
BY_G, BY_H, EYE = np.eye(6)[G], np.eye(6)[H], np.eye(N)
LAGS = np.abs(np.subtract.outer(np.arange(N), np.arange(N)))


@dataclass(frozen=True)
class Case:
    """`pieces` gives Φ, the prior covariance of w and the noise's, at one θ."""

    build: Callable[[], None]
    # The name, prior and range of each entry of θ.
    theta: dict[str, tuple]
    weights: list[str]
    pieces: Callable | None = None
    log_likelihood: Callable | None = None
    y: np.ndarray = field(default_factory=lambda: Y)
    points: int = 90

    def model(self):
        with pm.Model(coords={"term": ["level", "slope"], "g": list("abcdef")}) as model:
            self.build()
        return model

    def rule(self, **upper):
        """θ, the log weights, and each weight's mean and sd, at Gauss-Legendre nodes."""
        x, w = special.roots_legendre(self.points)
        axes, logs = [], []
        for name, (prior, low, high) in self.theta.items():
            high = upper.get(name, high)
            # Even in arsinh, to put the nodes where a scale's mass is.
            first, last = np.arcsinh([3 * low, 3 * high])
            s = first + (last - first) * (x + 1) / 2
            axes.append(np.sinh(s) / 3)
            logs.append(np.log(w * (last - first) * np.cosh(s) / 6) + prior.logpdf(axes[-1]))
        theta = np.array(list(product(*axes)))
        log_w = np.array(list(product(*logs))).sum(axis=1)
        if self.pieces is None:
            none = np.empty((len(theta), 0))
            return theta, log_w + self.log_likelihood(*theta.T[..., None]).sum(axis=1), none, none
        log_p, means, sds = map(np.array, zip(*map(self._given, theta), strict=True))
        return theta, log_w + log_p, means, sds

    def _given(self, theta):
        Phi, S, noise = self.pieces(*theta)
        L = np.linalg.cholesky(Phi @ S @ Phi.T + noise)
        solved = linalg.solve_triangular(L, np.c_[self.y, Phi @ S], lower=True, check_finite=False)
        z, A = solved[:, 0], solved[:, 1 : 1 + len(self.weights)]
        log_p = -(z @ z + len(z) * np.log(2 * np.pi)) / 2 - np.log(L.diagonal()).sum()
        return log_p, z @ A, np.sqrt(S.diagonal()[: A.shape[1]] - np.sum(A**2, axis=0))


def line():
    return pt.dot(LINE, pm.Normal("w", 0, 3, dims="term"))


def effects(name, tau, centred):
    if centred:
        return pm.Normal(name, 0, tau, dims="g")
    return pm.Deterministic(name, tau * pm.Normal(f"z_{name}", dims="g"), dims="g")


def observe(mean, sd):
    pm.Normal("y", mean, sd, observed=Y)


def groups(centred):
    u = effects("u", pm.HalfNormal("tau", 1), centred)
    observe(line() + u[G], pm.Exponential("sigma", 1))


def crossed(centred):
    u = effects("u", pm.HalfNormal("tau", 1), centred)
    v = effects("v", pm.HalfNormal("omega", 1), centred)
    observe(line() + u[G] + v[H], pm.Exponential("sigma", 1))


def ar_noise():
    rho, sigma = pm.Uniform("rho", -1, 1), pm.Exponential("sigma", 1)
    residuals = Y - line()
    first = pm.Normal.dist(0, sigma / pt.sqrt(1 - rho**2))
    noise = pm.AR.dist(pt.stack([rho]), sigma, init_dist=first, shape=N)
    pm.Potential("y", pm.logp(noise, residuals))


def kernel():
    ell, eta = pm.InverseGamma("ell", 5, 5), pm.HalfNormal("eta", 2)
    return eta**2 * pm.gp.cov.Matern32(1, ell)


def marginal_gp():
    gp = pm.gp.Marginal(cov_func=kernel())
    gp.marginal_likelihood("y", X[:, None], Y, sigma=pm.Exponential("sigma", 1), jitter=0)


def latent_gp():
    observe(pm.gp.Latent(cov_func=kernel()).prior("f", X[:, None], jitter=1e-6), ERRORS)


def matern(ell, eta):
    r = 3**0.5 * np.abs(X[:, None] - X) / ell
    return eta**2 * (1 + r) * np.exp(-r)


def student_line():
    mean = pm.Normal("a", 0, 3) + pm.Normal("b", 0, 3) * (X - 2)
    pm.StudentT("y", 4, mu=mean, sigma=pm.Exponential("sigma", 1), observed=Y)


def wide(*variances):
    return np.diag(np.concatenate([[9.0, 9.0], *(np.full(6, v) for v in variances)]))


W = ["w[level]", "w[slope]"]
U = [f"u[{g}]" for g in "abcdef"]
SIGMA = {"sigma": (stats.expon(), 0.05, 5)}
TAU = {"tau": (stats.halfnorm(), 0, 6)}
KERNEL = {"ell": (stats.invgamma(5, scale=5), 0.05, 500), "eta": (stats.halfnorm(0, 2), 0, 13)}
CASES = {
    "uniform σ": Case(
        lambda: observe(line(), pm.Uniform("sigma", 0.5, 1.3)),
        {"sigma": (stats.uniform(0.5, 0.8), 0.5, 1.3)},
        W,
        lambda sigma: (LINE, wide(), sigma**2 * EYE),
    ),
    "error bars with scatter": Case(
        lambda: observe(line(), pt.sqrt(ERRORS**2 + pm.HalfCauchy("s", 1) ** 2)),
        {"s": (stats.halfcauchy(), 0, 9)},
        W,
        lambda s: (LINE, wide(), np.diag(ERRORS**2 + s**2)),
    ),
    "noise that grows with x": Case(
        lambda: observe(line(), pm.Exponential("sigma", 1) * pt.exp(pm.Normal("k", 0, 0.5) * X)),
        {"sigma": (stats.expon(), 0.02, 16), "k": (stats.norm(0, 0.5), -1.2, 1.5)},
        W,
        lambda sigma, k: (LINE, wide(), np.diag(sigma * np.exp(k * X)) ** 2),
    ),
    "AR noise": Case(
        ar_noise,
        {"rho": (stats.uniform(-1, 2), -1, 1), **SIGMA},
        W,
        lambda rho, sigma: (LINE, wide(), sigma**2 * rho**LAGS / (1 - rho**2)),
    ),
    "a Student-t line": Case(
        student_line,
        {"a": (stats.norm(0, 3), -0.5, 5), "b": (stats.norm(0, 3), -1.5, 3), **SIGMA},
        [],
        log_likelihood=lambda a, b, sigma: stats.t.logpdf(Y, 4, a + b * (X - 2), sigma),
        points=60,
    ),
    "a marginal GP": Case(
        marginal_gp,
        KERNEL | SIGMA,
        [],
        lambda ell, eta, sigma: (EYE, matern(ell, eta), sigma**2 * EYE),
        points=40,
    ),
    "a latent GP": Case(
        latent_gp,
        KERNEL,
        ["f[0]", "f[1]"],
        lambda ell, eta: (EYE, matern(ell, eta) + 1e-6 * EYE, np.diag(ERRORS**2)),
    ),
}
for form, centred in (("centred", True), ("non-centred", False)):
    CASES[f"{form} groups"] = Case(
        lambda centred=centred: groups(centred),
        TAU | SIGMA,
        W + U,
        lambda tau, sigma: (np.c_[LINE, BY_G], wide(tau**2), sigma**2 * EYE),
    )
    CASES[f"two {form} group terms"] = Case(
        lambda centred=centred: crossed(centred),
        TAU | {"omega": TAU["tau"]} | SIGMA,
        W + U,
        lambda tau, omega, sigma: (np.c_[LINE, BY_G, BY_H], wide(tau**2, omega**2), sigma**2 * EYE),
        points=36,
    )
