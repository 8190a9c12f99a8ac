"""The exact posterior with a learnt scale: Gaussian in w given σ and τ."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from workbench import limits
from workbench.analytic import modes, scores
from workbench.analytic.exact import Scores
from workbench.analytic.learnt import refusals
from workbench.analytic.learnt.fits import GroupMLE
from workbench.analytic.learnt.misfit import grid_for
from workbench.analytic.learnt.scales import Scales
from workbench.analytic.learnt.spectrum import Spectrum
from workbench.analytic.learnt.surface import Surface, stated
from workbench.analytic.marginals import Marginal
from workbench.analytic.noise import NoiseLaw, Rule
from workbench.analytic.posterior import ExactPosterior
from workbench.analytic.profile import fit_for, profile_of
from workbench.analytic.regression import Point, Regression
from workbench.analytic.spread import Spread
from workbench.arrays import Array
from workbench.linalg.coordinates import Coordinates

# The scores of β and τ are cut off here to find their correlation.
_FARTHEST = 8.0


@dataclass(frozen=True, repr=False, eq=False)
class LearntPosterior(ExactPosterior):
    """p(w, β, τ | t), with no sampling. `alpha` is the marginal of 1/τ²."""

    alpha: NoiseLaw
    scales: Scales
    # The density of the scales, in the coordinates in which their priors are stated.
    surface: Surface

    _close_enough = 2e-8

    @classmethod
    def of(cls, regression: Regression) -> "LearntPosterior":
        refusals.check_terms(regression)
        tails = refusals.Tails.of(regression)
        refusals.check_proper(regression, tails)
        arrow = regression.arrowhead
        priors = regression.spec.scales
        spectrum = Spectrum.of(arrow)
        noise, spread = (stated(prior, prior.kernel()) for prior in priors)
        surface = Surface(spectrum.misfit, arrow.n - arrow.k, noise, spread)
        noise, spread = (stated(prior, prior.kernel_in_log_beta()) for prior in priors)
        scales = Scales.of(replace(surface, noise=noise, spread=spread), tails, _grid(regression))
        peak = scales.peaks[0]
        beta, alpha = (scales.law(j, prior.beta_given(math.nan)) for j, prior in enumerate(priors))
        given = spectrum.conditional(regression.fit, peak.u, peak.a)
        return cls(regression, given, beta, alpha, scales, surface)

    @cached_property
    def likeliest(self) -> GroupMLE:
        """The maximum of the scales' likelihood, with the weights that share τ integrated out."""
        return self.mle if isinstance(self.mle, GroupMLE) else GroupMLE(self.regression)

    @property
    def has_profile(self) -> bool:
        return self.regression.spec.tau_prior.is_free and self.likeliest.exists

    def profile(self, prob: float = 0.95) -> pd.DataFrame:
        """τ's `peak`, `lower` and `upper`: by its profile `likelihood`, and by its `posterior`."""
        tail = (1 - limits.probability(prob)) / 2
        profile = profile_of(fit_for(self.regression, "tau"), "tau")
        peak = math.nan if self.mode is None else self.mode.tau
        rows = {
            "likelihood": [profile.estimate, *profile.interval(prob)],
            "posterior": [peak, *self.marginal("tau").ppf(np.array([tail, 1 - tail]))],
        }
        return pd.DataFrame(list(rows.values()), list(rows), ["peak", "lower", "upper"])

    @property
    def _precisions(self) -> dict[str, NoiseLaw]:
        return {"sigma": self.noise, "tau": self.alpha}

    def marginal(self, name: str) -> Marginal:
        """The posterior of a term's weight, or of `"beta"`, `"sigma"`, `"alpha"` or `"tau"`."""
        is_alpha = name == "alpha" and name not in self.parameters.names
        return self.alpha if is_alpha else super().marginal(name)

    def scores(self, values: Array, steps: Array) -> Scores:
        found = super().scores(values, steps)
        if not self.regression.spec.tau_prior.is_free:
            return found
        step = 2 * steps[-1] * math.exp(self.given_beta.a0 / 2)
        z = -ndtri(self.alpha.cdf(values[-1] ** -2))
        found = scores.with_scale(found, len(values) - 1, self.alpha, z, step)
        if self.regression.spec.noise_prior.is_free:
            found.rho[0, 1] = found.rho[1, 0] = self._correlation
        return found

    @cached_property
    def _correlation(self) -> float:
        """That of the scores of τ and β."""
        u, weights, a = self.rule
        z = ndtri([self.noise.cdf(np.exp(u)), self.alpha.cdf(np.exp(a))])
        return -float(weights @ np.clip(z, -_FARTHEST, _FARTHEST).prod(axis=0))

    @cached_property
    def mode(self) -> Point | None:
        """The mode of the scales' own posterior, and the mean of w there. None if it is at σ = 0.

        The joint density has no peak, since it rises without end as τ → 0.
        """
        spec = self.regression.spec
        top = next(iter(self.surface.tops(_grid(self.regression))), None)
        if top is None or top.edge == 1 or (top.edge and not spec.tau_prior.is_free):
            return None
        w = self.given_beta.centre if top.edge else self.given_beta.mean(top.u, top.a)
        tau = 0.0 if top.edge else spec.tau_prior.beta_given(math.exp(top.a)) ** -0.5
        return Point(
            self.regression.by_term(w, "w"), spec.noise_prior.beta_given(math.exp(top.u)), tau
        )

    @cached_property
    def rule(self) -> Rule:
        return self.scales.rule

    def _shorter_rules(self) -> Iterator[Rule]:
        return self.scales.shorter_rules()

    def _draw_scales(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        return self.scales.draw(size, rng)

    def _log_normaliser(self) -> float:
        return self.scales.lattice.log_total

    @cached_property
    def spread(self) -> Spread:
        given = self.given_beta
        found = Spread.of(given, self.rule).following(given.axes.s == 0, self.noise, given.u0)
        found = found.following(given.axes.c == 0, self.alpha, given.a0)
        # The other directions are narrow unless σ and τ are both large.
        if self.scales.tails.both_large > 1:
            return found
        between = (given.axes.s > 0) & (given.axes.c > 0)
        meanless = found.meanless | (between & (self.scales.tails.both_large <= 0.5))
        return replace(found, own=np.where(between, np.inf, found.own), meanless=meanless)

    @property
    def coordinates(self) -> Coordinates:
        given = self.given_beta
        return Coordinates(given.mean(given.u0, given.a0), given.B, self.scales.peaks)


def _grid(regression: Regression) -> Array:
    """A prior may put a mode of ρ anywhere."""
    return modes.scan(float(np.median(grid_for(regression.arrowhead))))


def posterior_of(regression: Regression) -> ExactPosterior:
    """That of any spec, or a refusal where there is none."""
    return (LearntPosterior if regression.spec.has_tau else ExactPosterior).of(regression)
