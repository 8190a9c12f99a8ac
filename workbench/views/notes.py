"""The sentences above and under a result's table."""

import math
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from scipy.special import chdtrc

from workbench.analytic.regression import Regression
from workbench.errors import counted
from workbench.priors import Flat
from workbench.views.numbers import ABSENT, number, resolved

if TYPE_CHECKING:
    from workbench.analytic.classical import Criteria
    from workbench.analytic.learnt.fits import EmpiricalBayes, ScaleFit
    from workbench.analytic.mle import MLE
    from workbench.analytic.posterior import ExactPosterior

# A prior that moves a weight by more standard errors than this is not a wide one.
NOTABLE_SHIFT = 1.0
CHECK_TITLE = "Your draws against the exact posterior"
NO_MOMENT = (
    f"∞ or {ABSENT} stands for a moment that does not exist, because the tails are too heavy."
)
_AT_ZERO = (
    "A peak at τ = 0 is no fault: it says that noise alone could explain the differences. It does "
    "not say that there are none. The posterior averages over every τ that the rows allow."
)


def title(regression: Regression) -> str:
    """The model in a line."""
    stated = str(regression.spec.model)
    if isinstance(regression.spec.model, str) and "~" in stated.lstrip()[1:]:
        return stated
    return f"{regression.encoder.target} ~ {stated.lstrip('~ ')}"


def size(regression: Regression) -> list[str]:
    dropped = (
        f" ({counted(regression.dropped, 'incomplete row')} dropped)" if regression.dropped else ""
    )
    spec = regression.spec
    weights = counted(len(regression.terms), "weight")
    text = f"N = {counted(regression.fit.n, 'row')}{dropped}, M = {weights}"
    if spec.group:
        text += f", {len(regression.encoder.groups):,} of them for `{spec.group}`"
    if spec.row_column is not None:
        text += f". {'Weights' if spec.errors is None else 'Errors'}: `{spec.row_column}`"
    return [regression.reading.text, f"{text}."] if regression.reading.text else [f"{text}."]


def priors(regression: Regression) -> str:
    stated = regression.spec.statements().items()
    return " ".join(f"P{name[1:]}: {text}." for name, text in stated if name.startswith("prior"))


def glossary(has_points: bool) -> str:
    points = (
        "MLE: the maximum-likelihood estimate. MAP: the maximum a posteriori, or the peak of the "
        "posterior. "
    )
    return (points if has_points else "") + (
        "MCSE: the Monte Carlo standard error of the sampled mean. R-hat compares the chains, and "
        "is 1 when they agree. ESS: the effective sample size, or how many independent draws "
        "these are worth."
    )


def on_mle(mle: "MLE") -> list[str]:
    scores = f"E_D = {number(mle.error, 6)}, log-likelihood = {number(mle.log_likelihood, 6)}."
    if not mle.estimates_noise:
        known = f"The noise is known: β = {number(mle.beta, 6)}, σ = {number(mle.sigma, 6)}."
        notes = [f"{known} RMSE = {number(mle.rmse, 6)}, {scores}"]
        if mle.regression.spec.errors is not None and mle.beta == 1:
            notes = [f"The errors are taken as they are stated. {scores}"]
    elif mle.rss:
        notes = [f"β_ML = {number(mle.beta, 6)}, σ_ML = RMSE = {number(mle.sigma, 6)}, {scores}"]
    else:
        notes = ["An exact fit: RSS is zero to rounding, so β_ML is not finite."]
    if not mle.is_unique:
        notes.append(f"Φ has rank {mle.fit.rank}, so this is the shortest of many equally good w.")
    if mle.exists:
        notes += [*_chi2(mle), f"R² = {number(mle.r2)}. {_criteria(mle)}"]
    return notes


def _chi2(mle: "MLE") -> list[str]:
    if not mle.is_unique or math.isnan(mle.chi2) or mle.spare <= 0:
        return []
    chance = number(float(chdtrc(mle.spare, mle.chi2)), 2)
    return [
        f"χ² = {number(mle.chi2)} on {counted(mle.spare, 'degree')} of freedom. If the model and "
        f"the stated noise are right, the chance of one so large is {chance}."
    ]


def _criteria(fit: "Criteria") -> str:
    counting = f"counting {counted(fit.counted, 'parameter')} and not σ"
    return f"AIC = {number(fit.aic, 6)} and BIC = {number(fit.bic, 6)}, {counting}."


def on_scale_fit(fit: "ScaleFit") -> list[str]:
    scales = f"τ = {number(fit.tau, 6)}, σ = {number(fit.sigma, 6)}"
    if fit.restricted:
        gamma = cast("EmpiricalBayes", fit).gamma
        notes = [
            f"{scales}; α = {number(fit.alpha, 6)}, β = {number(fit.beta, 6)}. Log evidence = "
            f"{number(fit.height, 6)}. The effective number of parameters is γ = {number(gamma)}."
        ]
    else:
        criteria = _criteria(cast("Criteria", fit))
        notes = [f"{scales}, log-likelihood = {number(fit.height, 6)}. {criteria}"]
    if fit.tau == 0:
        notes.append(_AT_ZERO)
    elif fit.regression.spec.group:
        span = " to ".join(map(number, (fit.effects.min(), fit.effects.max())))
        notes.append(f"The groups' weights, in `.effects`, run from {span}.")
    return [*notes, "The standard errors take σ and τ for known."]


def on_posterior(exact: "ExactPosterior") -> list[str]:
    spec, mle = exact.regression.spec, exact.mle
    notes = []
    if not mle.is_unique:
        notes.append("The MLE is not unique here. The priors make the posterior proper.")
    elif spec.normal:
        notes.append(_prior_note(exact))
    if mle.is_unique and mle.tau == 0:
        notes.append(_AT_ZERO)
    if math.isinf(mle.beta):
        notes.append("The weights can fit every row exactly, so β_ML is not finite.")
    elif not (spec.w_prior or spec.has_tau) and isinstance(spec.noise_prior, Flat):
        notes.append(_beta_note(exact))
    if spec.errors is not None and not spec.group:
        notes += _chi2(cast("MLE", mle))
    if not np.isfinite(exact.moments).all():
        notes.append(NO_MOMENT)
    return notes


class BetaEstimate(NamedTuple):
    formula: str
    value: float


def beta_estimates(exact: "ExactPosterior") -> dict[str, BetaEstimate]:
    """Under flat priors: β's joint mode, marginal mode and mean, each as a formula and a value."""
    fit = exact.fit
    spare = fit.n - len(fit.w)
    extra = round(exact.noise.moment(1) * fit.rss - spare)

    def over_rss(offset: int) -> BetaEstimate:
        if spare + offset <= 0:
            return BetaEstimate("zero", 0.0)
        shown = f"{offset:+d}".replace("-", "−") if offset else ""
        return BetaEstimate(f"(N−M{shown})/RSS", (spare + offset) / fit.rss)

    return {
        "joint mode": BetaEstimate("N/RSS", fit.n / fit.rss),
        "marginal mode": over_rss(extra - 2),
        "mean": over_rss(extra),
    }


def _beta_note(exact: "ExactPosterior") -> str:
    joint, mode, mean = beta_estimates(exact).values()
    scale = exact.scale[-2]
    joint_text, mode_text, mean_text = (
        f"{formula} = {resolved(value, scale)}" if value else formula
        for formula, value in (joint, mode, mean)
    )
    relation = (
        "happens to equal β_ML" if joint.value == mean.value else "is not β_ML, and should not be"
    )
    return (
        f"The posterior mean of β {relation}. β_ML = {joint_text} is the joint mode: it holds w at "
        "its best fit, where the residuals are smallest. The posterior averages over w, which "
        f"costs M rows' worth of information, so β's marginal mode is {mode_text}; its density "
        f"leans to the right, so its mean is {mean_text}."
    )


def _prior_note(exact: "ExactPosterior") -> str:
    shift = exact.prior_shift
    j = int(np.argmax(np.abs(shift)))
    if abs(shift[j]) <= NOTABLE_SHIFT:
        return f"The prior moves no weight more than {abs(shift[j]):.2g} standard errors from w_ML."
    moved = int(np.sum(np.abs(shift) > NOTABLE_SHIFT))
    ends = (resolved(w[j], exact.scale[j]) for w in (exact.fit.w, exact.centre))
    return (
        f"The prior on w is not wide for these data: it moves {moved} of "
        f"{counted(len(shift), 'weight')} over a standard error from w_ML. "
        f"`{exact.parameters.names[j]}` moves {abs(shift[j]):.3g} standard errors, from "
        f"{' to '.join(ends)}. If you meant the prior to be vague, centre and scale the inputs, "
        "or leave it flat."
    )
