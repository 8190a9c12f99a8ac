"""A spec's weights, once its terms are known: which share the learnt scale, and their prior."""

from dataclasses import dataclass
from functools import cached_property

from workbench.arrays import Array
from workbench.design.encoder import Encoder
from workbench.errors import WorkbenchError
from workbench.model.spec import Spec
from workbench.model.weight_prior import WeightPrior
from workbench.priors import Learnt
from workbench.spelling import INTERCEPT


@dataclass(frozen=True, eq=False)
class Weights:
    spec: Spec
    terms: tuple[str, ...]
    # The weights from here on are N(0, τ²).
    first_learnt: int
    # Those of Φ's columns, where the prior is centred.
    means: Array | None

    @classmethod
    def of(cls, spec: Spec, encoder: Encoder, means: Array | None) -> "Weights":
        terms = encoder.terms
        first_learnt = len(encoder.common.terms)
        if isinstance(spec.w_prior, Learnt):
            first_learnt = 1 if terms[0] == INTERCEPT and not spec.w_prior.intercept else 0
        return cls(spec, terms, first_learnt, means)

    @cached_property
    def prior(self) -> WeightPrior:
        """With a learnt scale, it is that of τ = 1."""
        normal = self.spec.normal
        mean, sd = self.spec.normal_prior(self.terms)
        sd[self.first_learnt :] = 1.0
        if normal and normal.cov:
            prior = WeightPrior.correlated(mean, normal.cholesky(self.terms))
        else:
            prior = WeightPrior.independent(mean, sd)
        if self.means is None:
            return prior
        if self.terms[0] != INTERCEPT:
            raise WorkbenchError(
                "`centred=True` moves the intercept's prior, and this model has no intercept. "
                "Keep the intercept, or leave `centred` out."
            )
        return prior.centred(self.means)
