"""The exact posterior: Gaussian in w given β, and one integral over β (Bishop 3.3)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from workbench import limits
from workbench.analytic import modes, propriety, scores
from workbench.analytic.conditional import Conditional, condition
from workbench.analytic.contrasts import read_contrasts
from workbench.analytic.exact import Exact, Moments, Scores
from workbench.analytic.marginalise import noise_law
from workbench.analytic.marginals import Marginal, Mixture, Sigma, StudentT
from workbench.analytic.mle import MLE
from workbench.analytic.noise import GammaNoise, NoiseLaw, Rule
from workbench.analytic.quadrature import QuadratureNoise, gauss_rule
from workbench.analytic.regression import Point, Regression
from workbench.analytic.solve import maximum
from workbench.analytic.spread import Spread
from workbench.arrays import Array
from workbench.design.predicting import NewRows
from workbench.errors import WorkbenchError
from workbench.linalg.coordinates import Coordinates
from workbench.linalg.least_squares import LeastSquares
from workbench.model.normal import Covariance, Normal
from workbench.model.parameters import Parameters
from workbench.priors import Flat

if TYPE_CHECKING:
    from workbench.analytic.learnt.fits import GroupMLE
    from workbench.views.layout import Layout

# Mixtures are evaluated for this many (row, node) pairs at a time.
_MIXTURE_VALUES = 1 << 17
# For more rows than this, finding a shorter rule pays.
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

    # How far a short rule's CDFs may be from the whole rule's.
    _close_enough = 1e-10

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

    @cached_property
    def mle(self) -> "MLE | GroupMLE":
        return maximum(self.regression)

    @property
    def parameters(self) -> Parameters:
        return self.regression.parameters

    @property
    def _precisions(self) -> dict[str, NoiseLaw]:
        """The marginal of each scale's precision, under the name of its sd."""
        return {"sigma": self.noise}

    @property
    def _scales(self) -> dict[str, Marginal]:
        """The marginals of the parameters after the weights."""
        return {"beta": self.noise, **{name: Sigma(law) for name, law in self._precisions.items()}}

    def marginal(self, name: str) -> Marginal:
        """The posterior of a weight, or of a scale such as `"sigma"`: `pdf`, `cdf`, `ppf`."""
        if name in self._scales:
            return self._scales[name]
        picked = np.arange(len(self.centre)) == self.parameters.index(name)
        return self.linear(NewRows.of(picked[None].astype(float)))[0]

    def quantiles(self, q: float) -> Array:
        return np.hstack([law.ppf(q) for law in (self._weights, *self._scales.values())])

    def scores(self, values: Array, steps: Array) -> Scores:
        m = len(self.centre)
        u = np.log(values[m])
        a = -2 * np.log(values[-1]) if self.regression.spec.has_tau else np.zeros_like(u)
        found = scores.of_weights(self.given_beta, values[:m], u, a, steps[:m])
        if not self.regression.spec.noise_prior.is_free:
            return found
        step = steps[m] / math.exp(self.given_beta.u0)
        return scores.with_scale(found, m, self.noise, ndtri(self.noise.cdf(values[m])), step)

    def predict(
        self,
        new: Any,
        prob: float = 0.95,
        kind: Literal["prediction", "mean"] = "prediction",
        *,
        sd: bool = False,
    ) -> pd.DataFrame:
        """`mean`, `lower` and `upper` for each row of new inputs.

        Args:
            kind: `"prediction"` is the predictive distribution of t (Bishop 3.57), and `"mean"`
                the posterior of the curve.
            sd: Add its standard deviation as a last column (Bishop 3.59).
        """
        prob = limits.probability(prob)
        limits.one_of("kind", kind, ("prediction", "mean"))
        names = ["mean", "lower", "upper", *(["sd"] if limits.flag("sd", sd) else [])]

        def columns(rows: NewRows) -> Array:
            band = self.band(rows, prob)
            return np.column_stack([band, np.sqrt(self._variance(rows))]) if sd else band

        return self.regression.predictor(noisy=kind == "prediction").of(new, columns, *names)

    def band(self, rows: NewRows, prob: float) -> Array:
        """`predict`, on rows of a design matrix."""
        rule = self.short_rule if len(rows) > _MANY_ROWS else self.rule
        nodes = 1 if isinstance(self.noise, GammaNoise) else len(rule.u)
        size = max(_MIXTURE_VALUES // nodes, 1)
        parts = (rows[start : start + size] for start in range(0, len(rows), size))
        laws = (self.linear(part, rule) for part in parts)
        bounds = [[law.ppf((1 - prob) / 2), law.ppf((1 + prob) / 2)] for law in laws]
        return np.vstack([rows.Phi @ self.centre, np.hstack(bounds)]).T

    def _variance(self, rows: NewRows) -> Array:
        variance = self.spread.variances(rows.Phi)
        for shares, law in zip((rows.noise, rows.unseen), self._precisions.values(), strict=False):
            # A share of zero adds nothing, even of an infinite variance.
            variance += shares * np.where(shares > 0, law.moment(-1), 0.0)
        return variance

    @cached_property
    def cov(self) -> pd.DataFrame:
        """The covariance of w, which is S_N (Bishop 3.51) where the noise is known."""
        return self.regression.by_pair(self.spread.covariance())

    def contrast(self, contrasts: Any, value: float = 0.0, prob: float = 0.95) -> pd.DataFrame:
        """`summary` for linear combinations of the weights, and `p_above`, their mass over `value`.

        Args:
            contrasts: As for `MLE.contrast`.
        """
        names, C = read_contrasts(contrasts, self.regression.terms)
        rows = NewRows.of(C)
        mean, lower, upper = self.band(rows, limits.probability(prob)).T
        sd = np.sqrt(self._variance(rows))
        mean = np.where(self.spread.has_mean(C), mean, np.nan)
        above = 1 - self.linear(rows).cdf(limits.finite("value", value))
        columns = {"mean": mean, "sd": sd, "lower": lower, "upper": upper, "p_above": above}
        return pd.DataFrame(columns, names)

    def as_prior(self) -> Normal:
        """This posterior as the `w_prior` for further rows. It must be normal."""
        spec = self.regression.spec
        if spec.group or any(scale.is_free for scale in spec.scales):
            raise WorkbenchError(
                "The posterior of w is normal, and so a prior for further rows, only where the "
                "noise is known and there is no learnt scale or group term. State the noise with "
                "`noise_prior=priors.Known(beta)` or `errors`, or fit all the rows at once."
            )
        self.regression.encoder.check_repeatable()
        cov = Covariance.of(self.regression.terms, self.given_beta.B)
        return Normal(self.regression.by_term(self.centre, "mean"), cov=cov)

    def draw(self, size: int, seed: int | None = None) -> tuple[Array, ...]:
        """Independent exact draws of w, of β, and of any τ. No verdict rests on these."""
        rng = np.random.default_rng(limits.seed(seed))
        size = limits.whole("size", size, 1, limits.DRAWN_VALUES // len(self.centre))
        u, a = self._draw_scales(size, rng)
        mean, precision = self.given_beta.moments(u, a)
        d = mean + rng.standard_normal(mean.shape) / np.sqrt(precision)
        w = self.given_beta.centre + d @ self.given_beta.B.T
        return (w, np.exp(u), np.exp(-a / 2)) if self.regression.spec.has_tau else (w, np.exp(u))

    def _draw_scales(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        return np.log(self.noise.ppf(rng.uniform(size=size))), np.zeros(size)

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
                "every weight a prior with `priors.Normal` or `priors.Learnt(intercept=True)`, "
                "and each scale a proper one."
            )
        return self._log_normaliser() + self.regression.log_factor

    def _log_normaliser(self) -> float:
        if isinstance(self.noise, QuadratureNoise):
            return self.noise.log_normaliser
        return float(self.given_beta.log_evidence(self.given_beta.u0))

    @property
    def has_profile(self) -> bool:
        """Whether there is a τ with a profile likelihood."""
        return False

    @property
    def has_evidence(self) -> bool:
        is_flat = any(isinstance(scale, Flat) for scale in self.regression.spec.scales)
        return not (is_flat or self.regression.prior.flat.any())

    @cached_property
    def centre(self) -> Array:
        """The posterior mean of w, or its centre of symmetry where the tails allow no mean."""
        return np.asarray(self.given_beta.centre + self.given_beta.B @ self.spread.mean)

    @cached_property
    def spread(self) -> Spread:
        # The first directions are those that the prior leaves flat. Their variance is 1/β.
        flat = np.arange(len(self.given_beta.B)) < self.regression.prior.flat.sum()
        return Spread.of(self.given_beta, self.rule).following(flat, self.noise, self.given_beta.u0)

    @property
    def prior_shift(self) -> Array:
        """How far each weight's posterior mean is from w_ML, in standard errors."""
        # A prior that drags the weights away also inflates σ, so the rows' own σ is the yardstick.
        sigma = MLE(self.regression).classical_sigma
        if not sigma > 0:
            sigma = math.exp(-self.given_beta.u0 / 2)
        return np.asarray((self.centre - self.fit.w) / np.linalg.norm(self.fit.B, axis=1) / sigma)

    @property
    def coordinates(self) -> Coordinates:
        return Coordinates(self.given_beta.centre, self.given_beta.B, self.noise.peaks())

    def linear(self, rows: NewRows, rule: Rule | None = None) -> StudentT | Mixture:
        """The posterior of what each row stands for."""
        given = self.given_beta
        loc = rows.Phi @ given.centre
        if isinstance(self.noise, GammaNoise):
            shape = self.noise.a
            variance = given.marginals(rows.Phi, np.zeros(1))[1][0] + rows.noise  # at β = 1
            return StudentT(loc, np.sqrt(variance * self.noise.rate / shape), 2 * shape)
        u, weights, a = rule or self.rule
        shifts, variances = given.marginals(rows.Phi, u, a)
        variances = variances.T + np.outer(rows.noise, np.exp(-u))
        if rows.unseen.any():
            variances += np.outer(rows.unseen, np.exp(-a))
        # A row of zeros, as at the origin of a line without an intercept, is certain.
        return Mixture(loc, shifts.T, np.sqrt(variances) + 1e-300, weights)

    @cached_property
    def _weights(self) -> StudentT | Mixture:
        return self.linear(NewRows.of(np.eye(len(self.regression.terms))))

    @cached_property
    def rule(self) -> Rule:
        return self.noise.rule()

    def _shorter_rules(self) -> Iterator[Rule]:
        return (gauss_rule(self.rule, size) for size in (3, 4, 6, 8, 12, 16, 24, 32))

    @cached_property
    def short_rule(self) -> Rule:
        """The shortest that gives the quantiles of some weights, the noise and a new group."""
        if len(self.rule.u) == 1 or isinstance(self.noise, GammaNoise):
            return self.rule
        m = len(self.regression.terms)
        some = np.unique(np.linspace(0, m - 1, _PROBES).astype(int))
        sigma = math.exp(-self.given_beta.u0 / 2)
        sds = np.linalg.norm(self.given_beta.B[some], axis=1, keepdims=True)
        magnified = (np.arange(m) == some[:, None]) / sds * sigma * _MAGNIFIED
        Phi = np.vstack([np.zeros((2, m)), magnified])
        is_unseen = (np.arange(len(Phi)) == 0) & self.regression.spec.has_tau
        probes = NewRows.of(Phi, np.where(is_unseen, 0.0, 1.0), np.where(is_unseen, 1.0, 0.0))
        full = self.linear(probes)
        x = np.array([full.ppf(q) for q in (0.001, 0.3, 0.999)])
        right = full.cdf(x)
        for rule in self._shorter_rules():
            if np.abs(self.linear(probes, rule).cdf(x) - right).max() <= self._close_enough:
                return rule
        return self.rule

    @cached_property
    def moments(self) -> Moments:
        every = np.eye(len(self.centre))
        mean = np.where(self.spread.has_mean(every), self.centre, np.nan)
        sd = np.sqrt(self.spread.variances())
        # β is its precision to the power 1, and each sd is its own to the power −½.
        powers = [(self.noise, 1.0), *((law, -0.5) for law in self._precisions.values())]
        return Moments(
            np.append(mean, [law.moment(k) for law, k in powers]),
            np.append(sd, [law.spread(k) for law, k in powers]),
        )

    def layout(self) -> "Layout":
        from workbench.views import layouts

        return layouts.of_posterior(self)
