"""The exact posterior: Gaussian in w given β, and one integral over β (Bishop 3.3)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from workbench import limits
from workbench.analytic import modes, propriety, scores
from workbench.analytic.conditional import Conditional, condition
from workbench.analytic.exact import Exact, Moments, Scores
from workbench.analytic.marginalise import noise_law
from workbench.analytic.marginals import Marginal, Mixture, Sigma, StudentT
from workbench.analytic.mle import MLE
from workbench.analytic.noise import GammaNoise, NoiseLaw, Rule
from workbench.analytic.quadrature import QuadratureNoise, gauss_rule
from workbench.analytic.regression import Point, Regression
from workbench.arrays import Array
from workbench.design.blocks import per_row
from workbench.design.matrix import Matrix
from workbench.errors import WorkbenchError
from workbench.linalg.coordinates import Coordinates
from workbench.linalg.least_squares import LeastSquares
from workbench.model.parameters import Parameters
from workbench.priors import Flat

if TYPE_CHECKING:
    from workbench.views.layout import Layout

# Mixtures are evaluated for this many (row, β) pairs at a time.
_MIXTURE_VALUES = 1 << 17
# For more rows than this, finding a shorter rule over β pays.
_MANY_ROWS = 100
# It is tried on this many weights, each magnified until it outweighs the noise.
_PROBES = 50
_MAGNIFIED = 100


@dataclass(frozen=True, repr=False, eq=False)
class ExactPosterior(Exact):
    """p(w, β | t), with no sampling."""

    regression: Regression
    given_beta: Conditional
    noise: NoiseLaw

    @classmethod
    def of(cls, regression: Regression) -> "ExactPosterior":
        """The posterior, or a refusal where there is none."""
        propriety.check_flat_terms(regression)
        noise = noise_law(regression)
        given = condition(regression.fit, regression.prior, noise.peaks()[0].u)
        propriety.check_resolved(given, noise)
        return cls(regression, given, noise)

    @property
    def fit(self) -> LeastSquares:
        return self.regression.fit

    @property
    def mle(self) -> MLE:
        return MLE(self.regression)

    @property
    def parameters(self) -> Parameters:
        return self.regression.parameters

    def marginal(self, name: str) -> Marginal:
        """The posterior of a term's weight, of `"beta"` or of `"sigma"`: `pdf`, `cdf`, `ppf`."""
        if name in ("beta", "sigma"):
            return self.noise if name == "beta" else Sigma(self.noise)
        return self._weights[self.parameters.index(name)]

    def quantiles(self, q: float) -> Array:
        return np.hstack([law.ppf(q) for law in (self._weights, self.noise, Sigma(self.noise))])

    def scores(self, values: Array, steps: Array) -> Scores:
        m = len(self.centre)
        found = scores.of_weights(self.given_beta, values[:m].T, np.log(values[m]), steps[:m])
        if self.parameters.free[m]:
            return scores.with_noise(found, self.noise, values[m], steps[m])
        return found

    def predict(self, new: Any, prob: float = 0.95) -> pd.DataFrame:
        """The predictive distribution of t (Bishop 3.57): `mean`, `lower` and `upper`."""
        prob = limits.probability(prob)
        return per_row(self.regression.encoder, new, lambda Phi: self.band(Phi, prob))

    def band(self, Phi: Matrix, prob: float) -> Array:
        """`predict`, on rows of a design matrix."""
        rule = self.short_rule if len(Phi) > _MANY_ROWS else self._rule
        nodes = 1 if isinstance(self.noise, GammaNoise) else len(rule.u)
        size = max(_MIXTURE_VALUES // nodes, 1)
        parts = (Phi[start : start + size] for start in range(0, len(Phi), size))
        laws = (self.linear(part, noisy=True, rule=rule) for part in parts)
        bounds = [[law.ppf((1 - prob) / 2), law.ppf((1 + prob) / 2)] for law in laws]
        return np.vstack([Phi @ self.centre, np.hstack(bounds)]).T

    def draw(self, size: int, seed: int | None = None) -> tuple[Array, Array]:
        """Independent exact draws of w and of β. No verdict rests on these."""
        rng = np.random.default_rng(limits.seed(seed))
        m = len(self.regression.terms)
        beta = self.noise.ppf(
            rng.uniform(size=limits.whole("size", size, 1, limits.DRAWN_VALUES // m))
        )
        mean, precision = self.given_beta.moments(np.log(beta))
        d = mean + rng.standard_normal(mean.shape) / np.sqrt(precision)
        return self.given_beta.centre + d @ self.given_beta.B.T, beta

    @cached_property
    def mode(self) -> Point | None:
        """The MAP, in the coordinate that the noise prior is stated in. None if it is at σ = 0."""
        prior = self.regression.spec.noise_prior
        given = self.given_beta
        kernel = prior.kernel()
        if not prior.is_free:
            beta = self.mle.beta
        elif not propriety.has_finite_mode(self.fit, prior):
            return None
        elif isinstance(self.noise, GammaNoise):
            beta = (self.fit.n / 2 + kernel.slope) / self.noise.rate
        else:
            found = modes.find_modes(lambda u: given.log_peak(u) + kernel.log_density(u), given.u0)
            if not found:  # it rises for as far as float64 can follow it
                return None
            beta = math.exp(found[0])
        return Point(self.regression.by_term(given.mean(math.log(beta)), "w"), beta)

    @property
    def log_evidence(self) -> float:
        """ln p(t) (Bishop 3.68). It exists only where every prior is proper."""
        if not self.has_evidence:
            raise WorkbenchError(
                "A flat prior has no normalising constant, so the evidence is undefined. Give "
                "every weight a finite sd with `priors.Normal`, and the noise a proper prior."
            )
        if isinstance(self.noise, QuadratureNoise):
            return self.noise.log_normaliser
        return float(self.given_beta.log_evidence(self.given_beta.u0))

    @property
    def has_evidence(self) -> bool:
        return not (
            self.regression.prior.flat.any() or isinstance(self.regression.spec.noise_prior, Flat)
        )

    @cached_property
    def centre(self) -> Array:
        """The posterior mean of w, or its centre of symmetry where the tails allow no mean."""
        u, weights = self._rule
        return np.asarray(self.given_beta.centre + self._shifts(u).T @ weights)

    @property
    def prior_shift(self) -> Array:
        """How far each weight's posterior mean is from w_ML, in standard errors."""
        # A prior that drags the weights away also inflates σ, so the rows' own σ is the yardstick.
        sigma = self.mle.classical_sigma
        if not sigma > 0:
            sigma = math.exp(-self.given_beta.u0 / 2)
        return np.asarray((self.centre - self.fit.w) / np.linalg.norm(self.fit.B, axis=1) / sigma)

    @property
    def coordinates(self) -> Coordinates:
        return Coordinates(self.given_beta.centre, self.given_beta.B, self.noise.peaks())

    def linear(
        self, A: Matrix, noisy: bool = False, rule: Rule | None = None
    ) -> StudentT | Mixture:
        """The posterior of each entry of A·w, with the noise added if `noisy`."""
        given = self.given_beta
        loc = A @ self.given_beta.centre
        noise_share = 1.0 if noisy else 0.0
        if isinstance(self.noise, GammaNoise):
            a = self.noise.a
            variance = given.marginals(A, np.zeros(1))[1][0] + noise_share  # at β = 1
            return StudentT(loc, np.sqrt(variance * self.noise.rate / a), 2 * a)
        u, weights = rule or self._rule
        shifts, variances = given.marginals(A, u)
        return Mixture(loc, shifts.T, np.sqrt(variances.T + noise_share * np.exp(-u)), weights)

    @cached_property
    def _weights(self) -> StudentT | Mixture:
        return self.linear(np.eye(len(self.regression.terms)))

    @cached_property
    def _rule(self) -> Rule:
        return self.noise.rule()

    @cached_property
    def short_rule(self) -> Rule:
        """The shortest Gauss rule that gives the weights' and the noise's quantiles to 8 digits."""
        if not isinstance(self.noise, QuadratureNoise):
            return self._rule
        m = len(self.regression.terms)
        sigma_sd = self.scale[-1]
        magnified = np.eye(m)[:_PROBES] / self.scale[:m] * sigma_sd * _MAGNIFIED
        probes = np.vstack([np.zeros(m), magnified])
        full = self.linear(probes, noisy=True)
        x = np.array([full.ppf(q) for q in (0.001, 0.3, 0.999)])
        for size in (3, 4, 6, 8, 12, 16, 24, 32):
            rule = gauss_rule(*self._rule, size)
            short = self.linear(probes, noisy=True, rule=rule)
            if np.allclose(short.cdf(x), full.cdf(x), rtol=0, atol=1e-10):
                return rule
        return self._rule

    def _shifts(self, u: Array) -> Array:
        return np.asarray(self.given_beta.moments(u).mean @ self.given_beta.B.T)

    @cached_property
    def moments(self) -> Moments:
        given, noise = self.given_beta, self.noise
        u, weights = self._rule
        flat = self.regression.prior.flat
        shifts = self._shifts(u)
        variance = weights @ (shifts - weights @ shifts) ** 2
        # The first directions are those that the prior leaves flat. Their variance is 1/β, which
        # has no mean where the tail of σ is heavy; only terms with a flat prior move along them.
        k = int(flat.sum())
        variance += given.B[:, k:] ** 2 @ (weights @ (1 / given.moments(u).precision[:, k:]))
        along_flat = np.sum(given.B[flat, :k] ** 2, axis=1)
        variance[flat] += along_flat * math.exp(given.u0) * noise.moment(-1)
        mean = np.where(flat & math.isinf(noise.moment(-0.5)), np.nan, self.centre)
        return Moments(
            np.append(mean, [noise.moment(1), noise.moment(-0.5)]),
            np.append(np.sqrt(variance), [noise.spread(1), noise.spread(-0.5)]),
        )

    def layout(self) -> "Layout":
        from workbench.views import layouts

        return layouts.of_posterior(self)
