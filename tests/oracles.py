"""Expected values from sources that share no code with the package."""

import arviz as az
import mpmath as mp
import numpy as np
from scipy import stats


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
