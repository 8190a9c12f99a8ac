"""The exact posterior: Gaussian in w given β, and one integral over β (Bishop 3.3)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from workbench import limits, progress
from workbench.analytic import modes, propriety
from workbench.analytic.conditional import Conditional, condition
from workbench.analytic.marginalise import noise_law
from workbench.analytic.marginals import Marginal, Mixture, Sigma, StudentT
from workbench.analytic.noise import GammaNoise, NoiseLaw
from workbench.analytic.quadrature import QuadratureNoise, gauss_rule
from workbench.arrays import Array
from workbench.data.design import bind, per_row
from workbench.data.fitted import Model, Point
from workbench.errors import WorkbenchError, nearest
from workbench.linalg import least_squares
from workbench.linalg.coordinates import Coordinates
from workbench.linalg.least_squares import LeastSquares
from workbench.model.priors import Flat, Known
from workbench.model.spec import Spec

# The central interval that is one sd to each side for a normal distribution.
_ONE_SD = (0.15865525393145707, 0.8413447460685429)
# Mixtures are evaluated for this many (row, β) pairs at a time.
_MIXTURE_VALUES = 1 << 16


@dataclass(frozen=True, repr=False, eq=False)
class ExactPosterior:
    """p(w, β | t), with no sampling."""

    model: Model
    given_beta: Conditional
    noise: NoiseLaw

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """`mean`, `sd` and the central interval of each weight, `beta` and `sigma`.

        A mean or sd that diverges is `inf`, and a mean that is undefined is NaN.
        """
        tail = (1 - limits.probability(prob)) / 2
        (mean, sd), (lower, upper) = self._moments, self._quantiles((tail, 1 - tail))
        columns = {"mean": mean, "sd": sd, "lower": lower, "upper": upper}
        return pd.DataFrame(columns, self.model.parameters)

    def marginal(self, name: str) -> Marginal:
        """The posterior of a term's weight, of `"beta"` or of `"sigma"`: `pdf`, `cdf`, `ppf`."""
        names = self.model.parameters
        if name not in names:
            raise WorkbenchError(f"There is no parameter `{name}`. {nearest(name, names)}")
        if name in ("beta", "sigma"):
            return self.noise if name == "beta" else Sigma(self.noise)
        return self._weights[names.index(name)]

    def predict(self, new: Any, prob: float = 0.95) -> pd.DataFrame:
        """The predictive distribution of t (Bishop 3.57): `mean`, `lower` and `upper`."""
        prob = limits.probability(prob)
        return per_row(self.model.encoder, new, lambda Phi: self.band(Phi, prob))

    def band(self, Phi: Array, prob: float) -> Array:
        """`predict`, on rows of a design matrix."""
        rule = self.short_rule if len(Phi) > 100 else self._rule
        size = max(
            _MIXTURE_VALUES // (1 if isinstance(self.noise, GammaNoise) else len(rule[0])), 1
        )
        parts = (Phi[start : start + size] for start in range(0, len(Phi), size))
        laws = (self.linear(part, noisy=True, rule=rule) for part in parts)
        bounds = [[law.ppf((1 - prob) / 2), law.ppf((1 + prob) / 2)] for law in laws]
        return np.vstack([Phi @ self.centre, np.hstack(bounds)]).T

    def draw(self, size: int, seed: int | None = None) -> tuple[Array, Array]:
        """Independent exact draws of w and of β. No verdict rests on these."""
        rng, m = np.random.default_rng(limits.seed(seed)), len(self.model.terms)
        beta = self.noise.ppf(
            rng.uniform(size=limits.whole("size", size, 1, limits.DRAWN_VALUES // m))
        )
        mean, precision = self.given_beta.moments(np.log(beta))
        d = mean + rng.standard_normal(mean.shape) / np.sqrt(precision)
        return self.given_beta.centre + d @ self.given_beta.B.T, beta

    @cached_property
    def mode(self) -> Point | None:
        """The MAP, in the coordinate that the noise prior is stated in. None if it is at σ = 0."""
        prior, given, fit = self.model.spec.noise_prior, self.given_beta, self.given_beta.fit
        if isinstance(prior, Known):
            beta = prior.beta
        elif not propriety.has_finite_mode(fit, prior):
            return None
        elif isinstance(self.noise, GammaNoise):
            beta = (fit.n / 2 + prior.kernel().slope) / self.noise.rate
        else:
            kernel = prior.kernel()
            found = modes.find_modes(lambda u: given.log_peak(u) + kernel.log_density(u), given.u0)
            if not found:  # it rises for as far as float64 can follow it
                return None
            beta = math.exp(found[0])
        return Point(self.model.by_term(given.mean(math.log(beta)), "w"), beta)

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
        return not (self._flat.any() or isinstance(self.model.spec.noise_prior, Flat))

    @cached_property
    def centre(self) -> Array:
        """The posterior mean of w, or its centre of symmetry where the tails allow no mean."""
        u, weights = self._rule
        return np.asarray(self.given_beta.centre + self._shifts(u).T @ weights)

    @cached_property
    def scale(self) -> Array:
        """The posterior sd of each parameter, or half its 68% interval where it has no sd."""
        sd = self._moments[1]
        if np.isfinite(sd).all():
            return sd
        lower, upper = self._quantiles(_ONE_SD)
        return np.where(np.isfinite(sd), sd, (upper - lower) / 2)

    @property
    def prior_shift(self) -> Array:
        """How far each weight's posterior mean is from w_ML, in standard errors."""
        fit, prior = self.given_beta.fit, self.model.spec.noise_prior
        # A prior that drags the weights away also inflates σ, so the rows' own σ is the yardstick.
        rows_know_sigma = fit.rss and not isinstance(prior, Known)
        variance = (
            fit.rss / (fit.n - fit.rank) if rows_know_sigma else math.exp(-self.given_beta.u0)
        )
        return np.asarray((self.centre - fit.w) / np.linalg.norm(fit.B, axis=1) / variance**0.5)

    @property
    def coordinates(self) -> Coordinates:
        return Coordinates(self.given_beta.centre, self.given_beta.B, self.noise.peaks())

    def linear(
        self, A: Array, noisy: bool = False, rule: tuple[Array, Array] | None = None
    ) -> StudentT | Mixture:
        """The posterior of each entry of A·w, with the noise added if `noisy`."""
        given, loc = self.given_beta, A @ self.given_beta.centre
        if isinstance(self.noise, GammaNoise):
            AB, a = A @ given.B, self.noise.a
            variance = np.einsum("ij,ij->i", AB, AB) * math.exp(given.u0) + noisy
            return StudentT(loc, np.sqrt(variance * self.noise.rate / a), 2 * a)
        u, weights = rule or self._rule
        shifts, variances = given.marginals(A, u)
        return Mixture(loc, shifts.T, np.sqrt(variances.T + noisy * np.exp(-u)), weights)

    @cached_property
    def _flat(self) -> Array:
        return np.isinf(self.model.spec.normal_prior(self.model.terms)[1])

    @cached_property
    def _weights(self) -> StudentT | Mixture:
        return self.linear(np.eye(len(self.model.terms)))

    @cached_property
    def _rule(self) -> tuple[Array, Array]:
        return self.noise.rule()

    @cached_property
    def short_rule(self) -> tuple[Array, Array]:
        """The shortest Gauss rule that gives the weights' and the noise's quantiles to 8 digits."""
        if not isinstance(self.noise, QuadratureNoise):
            return self._rule
        m = len(self.model.terms)
        probes = np.vstack([np.zeros(m), np.eye(m)[:50] / self.scale[:m] * self.scale[-1] * 100])
        full = self.linear(probes, noisy=True)
        x = np.array([full.ppf(q) for q in (0.001, 0.3, 0.999)])
        for size in (3, 4, 6, 8, 12, 16, 24, 32):
            rule = gauss_rule(*self._rule, size)
            short = self.linear(probes, noisy=True, rule=rule)
            if np.allclose(short.cdf(x), full.cdf(x), rtol=0, atol=1e-10):
                return rule
        return self._rule

    def _shifts(self, u: Array) -> Array:
        return np.asarray(self.given_beta.moments(u)[0] @ self.given_beta.B.T)

    def _quantiles(self, qs: tuple[float, float]) -> list[Array]:
        laws = (self._weights, self.noise, Sigma(self.noise))
        return [np.hstack([law.ppf(q) for law in laws]) for q in qs]

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        given, noise, (u, weights) = self.given_beta, self.noise, self._rule
        shifts, squares = self._shifts(u), given.B**2
        variance = weights @ (shifts - weights @ shifts) ** 2
        # The first directions are those that the prior leaves flat. Their variance is 1/β, which
        # has no mean where the tail of σ is heavy; only terms with a flat prior move along them.
        k = int(self._flat.sum())
        variance += squares[:, k:] @ (weights @ (1 / given.moments(u)[1][:, k:]))
        along_flat = squares[self._flat, :k].sum(axis=1)
        variance[self._flat] += along_flat * math.exp(given.u0) * noise.moment(-1)
        mean = np.where(self._flat & math.isinf(noise.moment(-0.5)), np.nan, self.centre)
        return (
            np.append(mean, [noise.moment(1), noise.moment(-0.5)]),
            np.append(np.sqrt(variance), [noise.spread(1), noise.spread(-0.5)]),
        )

    def __repr__(self) -> str:
        from workbench.views import summaries

        return summaries.of_posterior(self).text()

    def _repr_html_(self) -> str:
        from workbench.views import summaries

        return summaries.of_posterior(self).html()


def exact_posterior(spec: Spec, data: Any) -> ExactPosterior:
    """The posterior under the spec's priors, in closed form or by one-dimensional quadrature.

    >>> import workbench as wb
    >>> posterior = exact_posterior(wb.Spec("t ~ x"), ([0, 1, 2, 3], [1, 2, 4, 5]))
    >>> round(posterior.mode.beta, 6), float(posterior.summary().loc["beta", "mean"].round(6))
    (20.0, 20.0)
    """
    with progress.stage("Finding the exact posterior"):
        design = bind(spec, data)
        fit = least_squares.solve(design)
        return posterior_of(design.model, fit)


def posterior_of(model: Model, fit: LeastSquares) -> ExactPosterior:
    """The posterior from the rows' least-squares summary, or a refusal where there is none."""
    mean, sd = model.spec.normal_prior(model.terms)
    propriety.check_flat_terms(model, fit, np.isinf(sd))
    noise = noise_law(model, fit, mean, sd)
    given = condition(fit, mean, sd, noise.peaks()[0].u)
    propriety.check_resolved(given, noise)
    return ExactPosterior(model, given, noise)
