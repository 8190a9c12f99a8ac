"""Refuse a learnt scale that the rows cannot fix, in the user's own terms."""

import math
from typing import NamedTuple

import numpy as np

from workbench.analytic.degeneracy import why_not_unique
from workbench.analytic.regression import Regression
from workbench.errors import WorkbenchError, counted
from workbench.linalg.least_squares import span
from workbench.model.kernel import Slopes
from workbench.priors import Scale

_PROPER = (
    "give τ a proper prior on the scale of the targets, as in `tau_prior=priors.HalfNormal(1)`"
)
# The weights that are left to fit are zero to within this many roundings.
_ROUNDINGS = 100


def check_terms(regression: Regression) -> None:
    """The rows must fix the flat weights, and leave the others something to do."""
    arrow, spec = regression.arrowhead, regression.spec
    k = arrow.k
    triangle = np.linalg.qr(np.vstack([arrow.within, arrow.between]), mode="r")
    R = triangle[:k, :k]
    if k and (rank := len(span(R))) < k:
        reason = why_not_unique(R, arrow.n, rank, regression.terms[:k])
        raise WorkbenchError(f"There is no unique w_ML. {reason}.")
    if arrow.rank <= k:
        why = "The intercept already does all that the other terms could. Add a term that varies"
        if spec.group:
            why = (
                f"The other terms already do all that `{spec.group}` could, with its "
                f"{counted(len(arrow.lengths), 'level')}. Leave out those terms, or the group term"
            )
        raise WorkbenchError(f"The rows say nothing about τ. {why}.")
    is_exact = abs(triangle[k, k]) <= _ROUNDINGS * regression.fit.rounding(0 * regression.fit.w)
    if is_exact and not arrow.rest and spec.noise_prior.is_free:
        raise WorkbenchError(
            f"The flat weights alone fit `{regression.encoder.target}` exactly, so σ and τ would "
            "both be zero. State the noise with `errors` or `priors.Known(beta)`."
        )


def why_confounded(regression: Regression) -> str:
    stating = "state the noise with `errors` and no `noise_prior`, or with `priors.Known(beta)`"
    if regression.spec.group:
        return (
            f"`{regression.spec.group}` can fit every row exactly. Use larger groups, or {stating}"
        )
    return f"the weights can fit every row exactly. Use more rows or fewer terms, or {stating}"


class Tails(NamedTuple):
    """How fast the log posterior of u = ln β and a = ln α falls, along each way out.

    It is linear between these ways, or falls faster, so they decide which integrals exist.
    """

    small_tau: float
    large_tau: float
    small_sigma: float
    large_sigma: float
    both_large: float

    @classmethod
    def of(cls, regression: Regression) -> "Tails":
        arrow = regression.arrowhead
        noise, spread = map(_slopes, regression.spec.scales)
        spare = (arrow.n - arrow.k) / 2
        return cls(
            small_tau=-spread.high,
            large_tau=spread.low + (arrow.rank - arrow.k) / 2,
            small_sigma=math.inf if arrow.rest else -noise.high - (arrow.n - arrow.rank) / 2,
            large_sigma=noise.low + spare,
            both_large=noise.low + spread.low + spare,
        )

    def rate(self, i: float, j: float) -> float:
        """The slowest fall of βⁱαʲ times the posterior. Its mean exists where that is positive."""
        return min(
            self.small_tau - j,
            self.large_tau + j,
            self.small_sigma - i,
            self.large_sigma + i,
            self.both_large + i + j,
        )


def _slopes(prior: Scale) -> Slopes:
    if prior.is_free:
        return prior.kernel_in_log_beta().limiting_slopes
    return Slopes(math.inf, -math.inf)


def check_proper(regression: Regression, tails: Tails) -> None:
    spec = regression.spec
    on_tau = f"With the prior on τ {spec.tau_prior.on_tau()}, the posterior is improper"
    on_sigma = f"With the noise prior {spec.noise_prior}, the posterior is improper"
    if tails.small_tau <= 0:
        raise WorkbenchError(
            f"{on_tau} on any data: the likelihood stays above zero as τ → 0, where that prior has "
            f'endless mass. Use `tau_prior=priors.Flat("sigma")`, or {_PROPER}.'
        )
    if tails.large_tau <= 0:
        what = f"levels of `{spec.group}`" if spec.group else "terms"
        have = len(regression.arrowhead.lengths)
        needed = have + math.floor(-2 * tails.large_tau) + 1
        raise WorkbenchError(
            f"{on_tau}: too few {what}. It takes {needed} or more, and there are {have}. "
            f"Add more, or {_PROPER}."
        )
    if tails.small_sigma <= 0:
        raise WorkbenchError(f"{on_sigma} as σ → 0: {why_confounded(regression)}.")
    if tails.rate(0, 0) <= 0:
        raise WorkbenchError(
            f"{on_sigma} on only {counted(regression.fit.n, 'row')}. Use more rows, or {_PROPER}."
        )
