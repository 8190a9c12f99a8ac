"""Expected values from sources that share no code with the package."""

import arviz as az
import mpmath as mp
import numpy as np
from scipy import special, stats


def digits(found, certified):
    """The fewest correct significant digits, as NIST counts them."""
    pairs = zip(np.atleast_1d(found), np.atleast_1d(certified), strict=True)
    with mp.workdps(40):
        worst = max(abs(mp.mpf(float(a)) / mp.mpf(b) - 1) for a, b in pairs)
        return float(-mp.log10(worst + mp.mpf("1e-17")))


def least_squares(rows, t):
    """w and RSS in 120-digit arithmetic."""
    with mp.workdps(120):
        Phi, t = mp.matrix(rows), mp.matrix(list(t))
        w = mp.lu_solve(Phi.T * Phi, Phi.T * t)
        return list(w), mp.fsum(r**2 for r in t - Phi * w)


def powers(x, degree):
    with mp.workdps(120):
        return [[mp.mpf(float(value)) ** k for k in range(degree + 1)] for value in x]


def flat_draws(Phi, t, extra=2, shape=(4, 1000), seed=0):
    """Independent draws of w and β. β·RSS is χ² with N − M + `extra` degrees of freedom."""
    rng, (n, m) = np.random.default_rng(seed), Phi.shape
    w, rss = np.linalg.lstsq(Phi, t)[:2]
    beta = stats.chi2(n - m + extra).rvs(shape, random_state=rng) / rss[0]
    unit = rng.multivariate_normal(np.zeros(m), np.linalg.inv(Phi.T @ Phi), shape)
    return w + unit / np.sqrt(beta)[..., None], beta


def as_idata(**variables):
    return az.from_dict({"posterior": variables})


class Posterior:
    """The posterior under a normal prior on w, by mpmath's quadrature over ln β.

    `noise_density` is the prior density of β. An infinite sd stands for a flat prior.
    """

    def __init__(self, rows, t, mean, sd, noise_density, breaks):
        self.noise_density, self.breaks, self._cache = noise_density, breaks, {}
        with mp.workdps(80):
            Phi, t = mp.matrix(rows), mp.matrix(list(t))
            self.n, self.m = Phi.rows, Phi.cols
            self.G, self.b, self.c = Phi.T * Phi, Phi.T * t, (t.T * t)[0]
        self.mean = mp.matrix(np.broadcast_to(mean, self.m).tolist())
        self.sd = np.broadcast_to(sd, self.m).tolist()

    def given(self, u):
        """Bishop 3.50, 3.51 and 3.86: m_N, S_N and the log of p(t | β)·p(ln β)."""
        if u not in self._cache:
            with mp.workdps(80):
                beta, P = mp.exp(u), mp.diag([1 / mp.mpf(s) ** 2 for s in self.sd])
                A = P + beta * self.G
                S = A**-1
                m = S * (P * self.mean + beta * self.b)
                rss = self.c - 2 * (self.b.T * m)[0] + (m.T * self.G * m)[0]
                energy = (beta * rss + ((m - self.mean).T * P * (m - self.mean))[0]) / 2
                log = self.n * (u - mp.log(2 * mp.pi)) / 2 - energy - mp.log(mp.det(A)) / 2
                log -= mp.fsum(mp.log(s) for s in self.sd if s < np.inf)
                self._cache[u] = m, S, log + mp.log(self.noise_density(beta)) + u
        return self._cache[u]

    def integral(self, f, upto=np.inf):
        top = max(self.given(mp.mpf(u))[2] for u in self.breaks)

        def integrand(u):
            m, S, log = self.given(u)
            return f(m, S, mp.exp(u)) * mp.exp(log - top)

        breaks = [u for u in self.breaks if u < upto] + ([upto] if upto < np.inf else [])
        with mp.workdps(10):
            return mp.quad(integrand, breaks, method="gauss-legendre", maxdegree=4), top

    def log_evidence(self):
        value, top = self.integral(lambda *_: 1)
        return float(mp.log(value) + top)

    def expect(self, f, upto=np.inf):
        return float(self.integral(f, upto)[0] / self.integral(lambda *_: 1)[0])


class Learnt:
    """t ~ N(Xb, σ²·diag(sd²) + τ²·ZZᵀ) with b flat, by a product rule over ln σ and ln τ.

    Each prior is a density of σ or of τ, or else the known value.
    """

    def __init__(self, X, Z, t, sd, sigma_prior, tau_prior, ranges):
        X, Z, t = (np.asarray(each, dtype=float).T / sd for each in (X, Z, t))
        self.eigenvalues, turn = np.linalg.eigh(Z.T @ Z)
        self.eigenvalues[self.eigenvalues < 1e-12 * self.eigenvalues.max()] = 0
        self.X, self.Z, self.t = X @ turn, Z @ turn * (self.eigenvalues > 0), t @ turn
        self.priors, self.ranges, self.log_sd = (sigma_prior, tau_prior), ranges, np.log(sd).sum()

    def nodes(self, upto=(np.inf, np.inf)):
        """σ, τ, and the weight of each pair, with the prior in it."""
        x, weights = np.polynomial.legendre.leggauss(10)
        axes = []
        for prior, (low, high), end in zip(self.priors, self.ranges, upto, strict=True):
            if not callable(prior):
                axes.append((np.array([prior]), np.ones(1)))
                continue
            middle = np.log(low * high) / 2
            # Panels widen from the middle of the range.
            edges = middle + np.sinh(np.linspace(-3, 3, 25)) / np.sinh(3) * np.log(high / low) / 2
            edges = np.unique(np.minimum(edges, np.log(end)))
            half = np.diff(edges)[:, None] / 2
            scale = np.exp(edges[:-1, None] + half * (1 + x)).ravel()
            axes.append((scale, (half * weights).ravel() * scale * prior(scale)))
        (sigma, a), (tau, b) = axes
        return np.repeat(sigma, len(tau)), np.tile(tau, len(sigma)), np.outer(a, b).ravel()

    def given(self, sigma, tau, x=None, z=None):
        """ln p(t | σ, τ), and the mean and the variance of xᵀb + zᵀv."""
        k, n = self.X.shape
        inverse = 1 / (sigma[:, None] ** 2 + tau[:, None] ** 2 * self.eigenvalues)
        A = np.einsum("an,in,jn->aij", inverse, self.X, self.X, optimize=True)
        b = np.linalg.solve(A, ((inverse * self.t) @ self.X.T)[..., None])[..., 0]
        r = self.t - b @ self.X
        log_det = np.linalg.slogdet(A).logabsdet - np.log(inverse).sum(axis=1)
        log_p = -((n - k) * np.log(2 * np.pi) + log_det + (inverse * r * r).sum(axis=1)) / 2
        if x is None:
            return log_p - self.log_sd
        gain = tau[:, None] ** 2 * inverse * (z @ self.Z)
        left = x - gain @ self.X.T
        variance = tau**2 * (z @ z - gain @ (z @ self.Z))
        variance += np.vecdot(left, np.linalg.solve(A, left[..., None])[..., 0])
        return b @ x + np.vecdot(gain, r), variance

    def log_evidence(self, upto=(np.inf, np.inf)):
        sigma, tau, weights = self.nodes(upto)
        return special.logsumexp(self.given(sigma, tau), b=weights)

    def expect(self, f):
        sigma, tau, weights = self.nodes()
        return (weights * np.exp(self.given(sigma, tau) - self.log_evidence())) @ f(sigma, tau)

    def linear(self, x, z, noise=0, unseen=0):
        """The mean, the sd and the CDF of xᵀb + zᵀv, with noise·σ² + unseen·τ² about it."""
        sigma, tau, _ = self.nodes()
        mean, variance = self.given(sigma, tau, np.array(x, float), np.array(z, float))
        variance = np.maximum(variance, 1e-300) + noise * sigma**2 + unseen * tau**2
        centre = self.expect(lambda *_: mean)
        sd = np.sqrt(self.expect(lambda *_: variance + (mean - centre) ** 2))
        return centre, sd, lambda y: self.expect(lambda *_: stats.norm.cdf(y, mean, variance**0.5))
