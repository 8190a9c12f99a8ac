"""What each kind of result shows, and the sentences under its table."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from workbench.analytic.mle import MLE
from workbench.data.fitted import Model
from workbench.errors import counted, quoted
from workbench.model.priors import Flat
from workbench.views.numbers import ABSENT, fixed, number, resolved
from workbench.views.summary import Summary

if TYPE_CHECKING:
    from workbench.analytic.posterior import ExactPosterior
    from workbench.comparison.compare import Comparison
    from workbench.comparison.sweep import Sweep

# A prior that moves a weight by more standard errors than this is not a wide one.
NOTABLE_SHIFT = 1.0
_NO_MOMENT = (
    f"∞ or {ABSENT} stands for a moment that does not exist, because the tails are too heavy."
)
_SAMPLERS = {"fast": "NUTS, fast engine", "textbook": "NUTS, textbook engine", "yours": "yours"}


def of_mle(mle: MLE) -> Summary:
    rows = [
        [term, resolved(w, se / 1e3 if se else math.inf), number(se)]
        for term, w, se in zip(mle.model.terms, mle.w, mle.se, strict=True)
    ]
    scores = f"E_D = {number(mle.error, 6)}, log-likelihood = {number(mle.log_likelihood, 6)}."
    if mle.noise_is_known:
        notes = [
            f"The noise is known: β = {number(mle.beta, 6)}, σ = {number(mle.sigma, 6)}. "
            f"RMSE = {number(mle.rmse, 6)}, {scores}"
        ]
    elif mle.rss:
        notes = [f"β_ML = {number(mle.beta, 6)}, σ_ML = RMSE = {number(mle.sigma, 6)}, {scores}"]
    else:
        notes = ["An exact fit: RSS is zero to rounding, so β_ML is not finite."]
    if not mle.fit.is_unique:
        notes.append(f"Φ has rank {mle.fit.rank}, so this is the shortest of many equally good w.")
    columns = [("w_ML", ""), ("std. error", "")]
    return Summary(
        f"Maximum likelihood: {title(mle.model)}", _size(mle.model), columns, rows, notes
    )


def of_posterior(exact: "ExactPosterior") -> Summary:
    table = exact.summary()
    rows = [
        [name, resolved(mean, scale), number(sd, 3), resolved(low, scale), resolved(high, scale)]
        for (name, mean, sd, low, high), scale in zip(table.itertuples(), exact.scale, strict=True)
    ]
    columns = [(heading, "") for heading in ("mean", "sd", "2.5%", "97.5%")]
    facts = [*_size(exact.model), _priors(exact.model)]
    return Summary(f"Exact posterior: {title(exact.model)}", facts, columns, rows, _notes(exact))


def of_comparison(result: "Comparison") -> Summary:
    exact, (chains, draws) = result.exact, result.idata["posterior"]["beta"].shape
    shown = [key for key in _COMPARISON if key in result.table]
    rows = [
        [str(name), *(_COMPARISON[key][2](row[key], scale) for key in shown)]
        for (name, row), scale in zip(
            result.table.to_dict("index").items(), exact.scale, strict=True
        )
    ]
    seed = "" if result.sampler == "yours" else f", seed {result.seed}"
    facts = [
        *_size(exact.model),
        _priors(exact.model),
        f"Draws: {chains} × {draws:,} ({_SAMPLERS[result.sampler]}{seed}).",
    ]
    notes = _notes(exact)
    if result.verdict:
        notes.append("Agreement validates the computation. It does not say that the model fits.")
    columns = [_COMPARISON[key][:2] for key in shown]
    return Summary(title(exact.model), facts, columns, rows, notes, result.verdict)


_COMPARISON: dict[str, tuple[str, str, Callable[[float, float], str]]] = {
    "estimate": ("your", "estimate", resolved),
    "mle": ("", "MLE", resolved),
    "map": ("", "MAP", resolved),
    "exact_mean": ("exact", "mean", resolved),
    "exact_sd": ("exact", "sd", lambda value, _: number(value, 3)),
    "sampled_mean": ("sampled", "mean", resolved),
    "mcse": ("", "± MCSE", lambda value, _: number(value, 2)),
    "sampled_sd": ("sampled", "sd", lambda value, _: number(value, 3)),
    "r_hat": ("", "R-hat", lambda value, _: fixed(value, 3)),
    "ess_bulk": ("ESS", "bulk", lambda value, _: fixed(value, 0)),
    "ess_tail": ("ESS", "tail", lambda value, _: fixed(value, 0)),
    "prior_shift": (
        "prior's",
        "shift/se",
        lambda value, _: "! " * (abs(value) > NOTABLE_SHIFT) + fixed(value, 2),
    ),
}


def of_sweep(sweep: "Sweep") -> Summary:
    table = sweep.table
    shown = [key for key in _SWEEP if table[key].notna().any()] or ["M"]
    rows = [[str(name), *(_SWEEP[k][2](row[k]) for k in shown)] for name, row in table.iterrows()]
    models: dict[str, list[object]] = {}
    for name, note in table["note"].items():
        models.setdefault(note, []).append(name)
    notes = [f"{quoted(names)}: {note}" for note, names in models.items() if note]
    if "log_evidence" not in shown:
        notes.append("There is no evidence to show: it exists only where every prior is proper.")
    facts = ["Lower is better for the RMSEs, and higher for the rest."]
    return Summary(counted(len(table), "model"), facts, [_SWEEP[k][:2] for k in shown], rows, notes)


_SWEEP: dict[str, tuple[str, str, Callable[[float], str]]] = {
    "M": ("", "M", lambda value: fixed(value, 0)),
    "train_rmse": ("training", "RMSE", number),
    "test_rmse": ("test", "RMSE", number),
    "loo_rmse": ("exact LOO", "RMSE", number),
    "log_likelihood": ("max log", "likelihood", lambda value: fixed(value, 2)),
    "elpd_loo": ("PSIS-LOO", "elpd", lambda value: fixed(value, 2)),
    "elpd_se": ("", "± se", lambda value: fixed(value, 1)),
    "pareto_k": ("worst", "Pareto k", lambda value: fixed(value, 2)),
    "log_evidence": ("log", "evidence", lambda value: fixed(value, 2)),
}


def title(model: Model) -> str:
    """The model in a line."""
    stated = str(model.spec.model)
    if isinstance(model.spec.model, str) and "~" in stated.lstrip()[1:]:
        return stated
    return f"{model.encoder.target} ~ {stated.lstrip('~ ')}"


def _size(model: Model) -> list[str]:
    dropped = f" ({counted(model.dropped, 'incomplete row')} dropped)" if model.dropped else ""
    size = f"N = {counted(model.n, 'row')}{dropped}, M = {counted(len(model.terms), 'weight')}."
    return [model.reading.text, size] if model.reading.text else [size]


def _priors(model: Model) -> str:
    spec = model.spec
    return f"Prior on w: {spec.w_prior or 'flat'}. Prior on the noise: {spec.noise_prior}."


def _notes(exact: "ExactPosterior") -> list[str]:
    spec, fit, notes = exact.model.spec, exact.given_beta.fit, []
    if not fit.is_unique:
        notes.append("The MLE is not unique here. The prior on w makes the posterior proper.")
    elif spec.w_prior:
        notes.append(_prior_note(exact))
    if math.isinf(MLE(exact.model, fit).beta):
        notes.append("The weights can fit every row exactly, so β_ML is not finite.")
    elif spec.w_prior is None and isinstance(spec.noise_prior, Flat):
        notes.append(_beta_note(exact))
    if not np.isfinite(exact.summary()[["mean", "sd"]].to_numpy()).all():
        notes.append(_NO_MOMENT)
    return notes


def beta_estimates(exact: "ExactPosterior") -> dict[str, tuple[str, float]]:
    """Under flat priors: β's joint mode, marginal mode and mean, each as a formula and a value."""
    fit = exact.given_beta.fit
    spare = fit.n - len(fit.w)
    extra = round(exact.noise.moment(1) * fit.rss - spare)

    def over_rss(offset: int) -> tuple[str, float]:
        if spare + offset <= 0:
            return "zero", 0.0
        shown = f"{offset:+d}".replace("-", "−") if offset else ""
        return f"(N−M{shown})/RSS", (spare + offset) / fit.rss

    return {
        "joint mode": ("N/RSS", fit.n / fit.rss),
        "marginal mode": over_rss(extra - 2),
        "mean": over_rss(extra),
    }


def _beta_note(exact: "ExactPosterior") -> str:
    (joint, mode, mean), scale = beta_estimates(exact).values(), exact.scale[-2]
    joint_text, mode_text, mean_text = (
        f"{formula} = {resolved(value, scale)}" if value else formula
        for formula, value in (joint, mode, mean)
    )
    relation = "happens to equal β_ML" if joint[1] == mean[1] else "is not β_ML, and should not be"
    return (
        f"The posterior mean of β {relation}. β_ML = {joint_text} is the joint mode: it holds w at "
        "its best fit, where the residuals are smallest. The posterior averages over w, which "
        f"costs M rows' worth of information, so β's marginal mode is {mode_text}; its density "
        f"leans to the right, so its mean is {mean_text}."
    )


def _prior_note(exact: "ExactPosterior") -> str:
    shift, model = exact.prior_shift, exact.model
    j = int(np.argmax(np.abs(shift)))
    if abs(shift[j]) <= NOTABLE_SHIFT:
        return f"The prior moves no weight more than {abs(shift[j]):.2g} standard errors from w_ML."
    moved = int(np.sum(np.abs(shift) > NOTABLE_SHIFT))
    ends = (resolved(w[j], exact.scale[j]) for w in (exact.given_beta.fit.w, exact.centre))
    return (
        f"The prior on w is not wide for these data: it moves {moved} of "
        f"{counted(len(shift), 'weight')} over a standard error from w_ML. `{model.parameters[j]}` "
        f"moves {abs(shift[j]):.3g} standard errors, from {' to '.join(ends)}. If you meant the "
        "prior to be vague, centre and scale the inputs, or leave it flat."
    )
