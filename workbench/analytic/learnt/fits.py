"""Point estimates of σ and τ, and the weights given those."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd

from workbench.analytic.classical import Criteria, Fit
from workbench.analytic.learnt import refusals
from workbench.analytic.learnt.given import Given
from workbench.analytic.learnt.misfit import grid_for, misfit_of
from workbench.analytic.learnt.surface import Stated, Surface, Top, stated
from workbench.analytic.regression import Regression
from workbench.arrays import Array
from workbench.design.predicting import NewRows
from workbench.errors import WorkbenchError
from workbench.linalg.arrowhead import Arrowhead
from workbench.linalg.leverage import Leverage
from workbench.model.kernel import Kernel

if TYPE_CHECKING:
    from workbench.views.layout import Layout

# Where τ is fixed, the best ln β is sought at these offsets from that of τ = 0.
_OFFSETS = np.array([-2, -0.5, 0.2, 0.7, 1.3, 2, 3, 4, 6, 8, 11, 15, 20, 30, 50, 80])
# A likelihood that changes by less than this with τ/σ says nothing of that ratio.
_FLAT = 1e-7


@dataclass(frozen=True)
class Likelihood:
    """The likelihood of σ and τ, or if `restricted` their evidence. A known one is given.

    One that is not known has a flat kernel, so that its prior plays no part.
    """

    arrow: Arrowhead
    restricted: bool
    u: Stated
    a: Stated

    @classmethod
    def of(cls, regression: Regression, restricted: bool) -> "Likelihood":
        u, a = (stated(prior, Kernel()) for prior in regression.spec.scales)
        return cls(regression.arrowhead, restricted, u, a)

    @property
    def surface(self) -> Surface:
        arrow = self.arrow
        rows = arrow.n - arrow.k if self.restricted else arrow.n
        return Surface(partial(misfit_of, arrow, self.restricted), rows, self.u, self.a)

    def top(self) -> Top:
        if isinstance(self.a, Kernel):
            return self.surface.tops(grid_for(self.arrow))[0]
        (squares,) = self.surface.misfit(np.array([-np.inf])).squares
        return self.surface.tops(math.log(self.arrow.n / (squares or 1)) + _OFFSETS - self.a)[0]


@dataclass(frozen=True, repr=False, eq=False)
class ScaleFit(Fit):
    """The standard errors and the intervals take σ and τ for known, as lme4's do."""

    restricted: ClassVar[bool]

    @cached_property
    def likelihood(self) -> Likelihood:
        refusals.check_terms(self.regression)
        return Likelihood.of(self.regression, self.restricted)

    @cached_property
    def top(self) -> Top:
        return self.likelihood.top()

    @cached_property
    def is_unique(self) -> bool:
        """Whether the rows can tell τ from σ."""
        likelihood = self.likelihood
        if likelihood.arrow.rest or not all(scale.is_free for scale in self.regression.spec.scales):
            return True
        return bool(np.ptp(likelihood.surface.ridge(grid_for(likelihood.arrow)).height) > _FLAT)

    def unique(self) -> Self:
        """Itself, or a refusal."""
        if not self.is_unique:
            raise WorkbenchError(
                f"The rows cannot tell τ from σ: {refusals.why_confounded(self.regression)}."
            )
        return self

    @property
    def exists(self) -> bool:
        """Whether there is one finite maximum."""
        return self.is_unique and math.isfinite(self.beta)

    @property
    def beta(self) -> float:
        """1/σ², which is infinite where the weights are best left to fit every row."""
        is_exact = self.top.edge == 1 and self.estimates_noise
        return self.regression.spec.noise_prior.beta_given(
            math.inf if is_exact else math.exp(self.top.u)
        )

    @property
    def alpha(self) -> float:
        """1/τ²."""
        estimate = math.inf if self.top.edge == -1 else math.exp(self.top.a)
        return self.regression.spec.tau_prior.beta_given(estimate)

    @property
    def tau(self) -> float:
        """The sd of the weights that share the learnt scale. Zero is a right answer."""
        return float(self.alpha**-0.5)

    @property
    def height(self) -> float:
        is_endless = math.isinf(self.beta) and self.n > self.regression.arrowhead.rank
        return math.inf if is_endless else self.top.height + self.regression.log_factor

    @cached_property
    def given(self) -> Given:
        return Given(self.regression.arrowhead, self.top.u, self.top.rho if self.tau else -math.inf)

    @property
    def weights(self) -> Array:
        return self.given.weights

    @cached_property
    def effects(self) -> pd.Series:
        """A group term's weights, by level: their means given the other estimates."""
        levels = pd.Index(self.regression.encoder.groups, name="level")
        return pd.Series(self.weights[len(self.w) :], levels, name="effects", copy=True)

    @property
    def root(self) -> Array:
        return self.given.flat_root if self.regression.spec.group else self.given.root

    @cached_property
    def _leverage(self) -> Leverage:
        return Leverage(self.given.root)

    def variance(self, rows: NewRows) -> Array:
        beside = rows.noise * self.sigma**2 + rows.unseen * self.tau**2
        return np.asarray(self._leverage(rows.Phi) + beside)

    def layout(self) -> "Layout":
        from workbench.views import layouts

        return layouts.of_scale_fit(self)


@dataclass(frozen=True, repr=False, eq=False)
class GroupMLE(ScaleFit, Criteria):
    """Maximum likelihood, with the weights that share the learnt scale integrated out."""

    restricted = False

    @property
    def log_likelihood(self) -> float:
        return self.height

    @property
    def counted(self) -> int:
        """The other weights, and τ."""
        return self.regression.arrowhead.k + int(self.regression.spec.tau_prior.is_free)


@dataclass(frozen=True, repr=False, eq=False)
class EmpiricalBayes(ScaleFit):
    """The σ and τ of highest evidence (Bishop 3.5), and the weights' posterior given those."""

    restricted = True

    @property
    def log_evidence(self) -> float:
        """ln p(t | α, β) at its maximum (Bishop 3.86). A flat weight counts as a density of 1."""
        return self.height

    @property
    def gamma(self) -> float:
        """The effective number of parameters (Bishop 3.91). A flat weight counts 1."""
        (learnt,) = self.given.generalised.misfit(restricted=True).log_det_slope
        return self.regression.arrowhead.k + float(learnt)
