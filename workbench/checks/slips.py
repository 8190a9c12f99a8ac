"""Name a usual slip in an estimate, but only where making it reproduces the user's numbers.

No sentence here holds a right value, so a teacher can hand it on.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment

from workbench import limits
from workbench.analytic.learnt.fits import EmpiricalBayes, GroupMLE, ScaleFit
from workbench.analytic.learnt.given import Given
from workbench.analytic.mle import MLE
from workbench.analytic.posterior import ExactPosterior
from workbench.analytic.solve import maximum, regress
from workbench.arrays import Array
from workbench.checks.estimate import Estimate, GivenScale
from workbench.checks.goal import Goal
from workbench.checks.rounding import LEAST_DIGITS, rounds_to
from workbench.design.blocks import Design
from workbench.errors import WorkbenchError, quoted
from workbench.linalg.least_squares import LeastSquares
from workbench.priors import Normal
from workbench.spelling import INTERCEPT

NO_INTERCEPT = "The intercept is missing: these are the weights of a fit without one."
LEFT_OUT = "The intercept is missing: the other weights are right, so put it first."
_FEW_DIGITS = f"rounded to under {LEAST_DIGITS} significant digits"
_CLOSE_SHARE = 0.01
# Other powers of the right weighting, with errors and with weights.
_WEIGHTINGS = {
    0.0: ("leaves the errors out", "leaves the weights out"),
    0.5: ("weights each row by 1/error, and not 1/error²", "weights each row by its weight's root"),
    2.0: ("weights each row by 1/error⁴, and not 1/error²", "squares the weights"),
    -1.0: ("weights each row by error², and not 1/error²", "divides by the weights"),
}


@dataclass(frozen=True)
class Slips:
    """Each method gives a sentence, or nothing. A number must match to its last digit, or within
    what is `allowed`."""

    estimate: Estimate
    goal: Goal
    exact: ExactPosterior
    design: Design

    def in_weights(self, w: Array, allowed: Array) -> str:
        right = self.goal.w
        terms = self.exact.regression.terms[: len(right)]
        if terms[0] == INTERCEPT and len(terms) > 1:
            if _gives(np.append(0.0, right[1:]), w, allowed):
                return LEFT_OUT
            if self.is_plain and _gives(without_intercept(self.exact.fit), w, allowed):
                return NO_INTERCEPT
        order = best_order(w, right, allowed)
        if np.any(np.diff(order) < 0) and _gives(right, w[order], allowed):
            return another_order(order, terms)
        for text, made in self._other_weights():
            if _gives(made[: len(w)], w, allowed):
                return text
        to_decimals = (np.array_equal(right.round(decimals), w) for decimals in range(16))
        if w.any() and (any(to_decimals) or rounds_to(right, w, least_digits=1).all()):
            return f"They are the right weights, {_FEW_DIGITS}."
        return ""

    def in_noise(self, given: GivenScale, relative: float) -> str:
        betas = _misread(given, self.goal.beta, "β", "σ")
        betas |= {f"It is that of {text}.": fit.beta for text, fit in self._other_fits}
        if self.is_plain:
            betas |= _other_betas(given, self.estimate.w, MLE(self.exact.regression))
        return _in_scale(given, betas, self.goal.beta, relative * abs(given.power * given.value))

    def in_tau(self, given: GivenScale, allowed: float) -> str:
        alpha = self.goal.tau**-2 if self.goal.tau else math.inf
        alphas = _misread(given, alpha, "α", "τ")
        for text, fit in self._other_fits:
            if isinstance(fit, ScaleFit):
                alphas[f"It is that of {text}."] = fit.alpha
        alphas["It is the posterior mean, not the maximum."] = self.exact.moments.mean[-1] ** -2
        in_given = allowed if given.power != 1 else 2 * allowed * np.abs(given.value) ** 1.5
        # Every number near zero is within what is allowed of every other.
        return _in_scale(given, alphas, alpha, min(in_given, _CLOSE_SHARE * abs(given.value)))

    def in_errors(self, se: Array, allowed: Array) -> str:
        right = self.goal.se
        others = {"They are variances: take their square roots.": right**2}
        if self.is_plain:
            mle = MLE(self.exact.regression)
            unit = np.linalg.norm(mle.fit.B, axis=1)
            if mle.estimates_noise:
                others["They use σ_ML = √(RSS/N), where N−M belongs."] = unit * mle.sigma
                others["They take σ for 1, and the spec estimates it."] = unit
            elif mle.spare:
                rescaled = unit * math.sqrt(mle.rss / mle.spare)
                others["They are rescaled by the residuals, though the noise is known."] = rescaled
        for text, fit in self._other_fits:
            others[f"They are those of {text}."] = fit.se.to_numpy()
        others["They are the posterior sds."] = self.exact.moments.sd[: len(se)]
        found = next((text for text, made in others.items() if _gives(made, se, allowed)), "")
        is_coarse = rounds_to(right, se, least_digits=1).all()
        return found or (f"They are the right ones, {_FEW_DIGITS}." if is_coarse else "")

    @property
    def is_plain(self) -> bool:
        """Whether the goal is that of least squares."""
        return self.estimate.against == "mle" and not self.exact.regression.spec.group

    @cached_property
    def _other_fits(self) -> list[tuple[str, MLE | ScaleFit]]:
        regression = self.exact.regression
        spec = regression.spec
        fits: list[tuple[str, MLE | ScaleFit]] = []
        if self.estimate.against == "map":
            fits.append(("the MLE, not the MAP", self.exact.mle))
        if spec.has_tau:
            fits.append(("REML, the maximum of the evidence", EmpiricalBayes(regression)))
        if spec.has_tau and not spec.group:
            fits.append(("a fit that takes the intercept at its best", GroupMLE(regression)))
        for emphasis, texts in _WEIGHTINGS.items() if spec.row_column else ():
            with suppress(WorkbenchError):
                fit = maximum(regress(replace(self.design, emphasis=emphasis)))
                fits.append((f"a fit that {texts[1] if spec.errors is None else texts[0]}", fit))
        return [(text, fit) for text, fit in fits if fit.exists]

    def _other_weights(self) -> Iterator[tuple[str, Array]]:
        exact = self.exact
        regression = exact.regression
        for text, fit in self._other_fits:
            yield f"These weights are those of {text}.", fit.weights
        if regression.spec.group:
            pooled = Given(regression.arrowhead, 0.0, -math.inf)
            yield "These weights are those of a fit that leaves the groups out.", pooled.weights
        elif self.is_plain and regression.spec.w_prior and exact.mode:
            yield "These weights are the MAP under the prior, not the MLE.", exact.mode.w.to_numpy()
        if self.estimate.against == "map":
            yield "These weights are the posterior mean, not the mode.", exact.centre
            yield "These weights are the prior's mean.", regression.prior.mean
            yield from self._other_ridges()

    def _other_ridges(self) -> Iterator[tuple[str, Array]]:
        regression = self.exact.regression
        spec, terms = regression.spec, regression.terms
        if spec.normal is None:
            return
        beta = self.goal.beta
        n = regression.fit.n
        factors = {
            "is α, where λ = α/β belongs": beta,
            "is twice the spec's": 2.0,
            "is half the spec's": 0.5,
            "is N times the spec's, as when the squared errors are averaged": n,
        }
        for text, factor in factors.items():
            yield f"The penalty {text}.", self.exact.given_beta.mean(math.log(beta / factor))
        if spec.normal.cov or terms[0] != INTERCEPT or len(terms) < 2:
            return
        mean, sd = spec.normal.on(terms)
        if math.isinf(sd[0]):
            sd[0] = sd[1]
            text = "The intercept is penalised, and in the spec it is flat."
        else:
            sd[0] = math.inf
            text = "The intercept is not penalised, and in the spec it is."
        with suppress(WorkbenchError):
            stated = replace(spec, w_prior=Normal(mean, sd))
            other = ExactPosterior.of(replace(regression, spec=stated))
            yield text, other.given_beta.mean(math.log(beta))


def _gives(made: Array, given: Array, allowed: Array) -> bool:
    is_near = np.isfinite(given) & (np.abs(given - made) <= allowed)
    return bool(np.all(is_near | rounds_to(made, given)))


def _in_scale(given: GivenScale, others: dict[str, float], right: float, allowed: float) -> str:
    """`others` holds the precision that each slip leads to, the commonest first."""

    def made(precision: float) -> Array:
        return np.array([precision**given.power if precision > 0 else np.nan])

    value = np.array([given.value])
    found = [text for text, each in others.items() if _gives(made(each), value, np.array(allowed))]
    if len(found) > 1:
        return f"{len(found)} slips give that number. The likeliest: {found[0]}"
    if found:
        return found[0]
    is_coarse = rounds_to(made(right), value, least_digits=1).all()
    return f"It is the right value, {_FEW_DIGITS}." if is_coarse else ""


def _misread(given: GivenScale, right: float, precision: str, sd: str) -> dict[str, float]:
    """The precision that comes of giving the right scale in another form."""
    if math.isinf(right):
        return {}
    if given.power != 1:
        return {
            f"It is {precision} given as {sd}: {sd} = 1/√{precision}.": right**-2,
            f"It is the variance {sd}² given as {sd}.": right**2,
        }
    rule = f"{precision} = 1/{sd}²"
    return {
        f"It is {sd} given as {precision}: {rule}.": right**-0.5,
        f"It is the variance {sd}² given as {precision}: {rule}.": 1 / right,
        f"It is 1/{sd}, where {rule}.": right**0.5,
    }


def _other_betas(given: GivenScale, w: Array | None, mle: MLE) -> dict[str, float]:
    """The β that each usual slip in least squares leads to."""
    n = mle.n
    m = len(mle.fit.w)
    rss = mle.rss
    if not rss or n == m:
        return {}
    if not mle.estimates_noise:
        return {"It is N/RSS: you estimated a noise that is known.": n / rss}
    betas = {}
    unbiased = "N−M in place of N"
    if given.power == 1:
        betas[f"It is σ given as β, and with {unbiased}."] = (rss / (n - m)) ** 0.5
        betas[f"It is the variance σ² given as β, and with {unbiased}."] = rss / (n - m)
    betas |= {
        f"It is (N−M)/RSS: you divided by {unbiased}.": (n - m) / rss,
        "It is (N−1)/RSS: you divided by N−1 in place of N.": (n - 1) / rss,
        "It is N/E_D: RSS is twice E_D.": 2 * n / rss,
        "It is the posterior mean under a prior flat in β, not the mode.": (n - m + 2) / rss,
        "It is the posterior mean under a prior flat in σ, not the mode.": (n - m - 1) / rss,
        "It is (N+1)/RSS: the mode in σ of a prior flat in another coordinate.": (n + 1) / rss,
        "It is (N+2)/RSS: a mode in another coordinate, with its Jacobian.": (n + 2) / rss,
    }
    if w is not None and np.all(np.abs(w) < limits.MAGNITUDE):
        betas["It follows from your weights."] = n / mle.fit.rss_at(w)
    return betas


def without_intercept(fit: LeastSquares) -> Array:
    scale = np.maximum(fit.norms[1:], 1e-300)
    return np.append(0.0, np.linalg.lstsq(fit.R[:, 1:] / scale, fit.R @ fit.w)[0] / scale)


def best_order(given: Array, right: Array, sd: Array) -> Array:
    """For each term, the given weight that suits it best."""
    cost = np.log1p(np.abs(given - right[:, None]) / sd[:, None])
    return np.asarray(linear_sum_assignment(cost)[1])


def another_order(order: Array, terms: tuple[str, ...]) -> str:
    yours = quoted(terms[j] for j in np.argsort(order))
    return f"The weights are right, but in another order: yours run {yours}."
