"""What each kind of result shows, and the sentences under its table."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from workbench.analytic.regression import Regression
from workbench.errors import counted, listing, quoted
from workbench.priors import Flat
from workbench.views.layout import Layout
from workbench.views.numbers import ABSENT, fixed, number, resolved

if TYPE_CHECKING:
    from workbench.analytic.exact import Exact
    from workbench.analytic.joint.posterior import ModelPosterior
    from workbench.analytic.mle import MLE
    from workbench.analytic.posterior import ExactPosterior
    from workbench.comparison.results import Comparison, Judged, ModelCheck, Sweep

# A prior that moves a weight by more standard errors than this is not a wide one.
NOTABLE_SHIFT = 1.0
_NO_MOMENT = (
    f"∞ or {ABSENT} stands for a moment that does not exist, because the tails are too heavy."
)
_SAMPLERS = {"fast": "NUTS, fast engine", "textbook": "NUTS, textbook engine"}


class _Column(NamedTuple):
    heading: tuple[str, str]
    show: Callable[..., str]


def of_mle(mle: "MLE") -> Layout:
    rows = [
        [term, resolved(w, se / 1e3 if se else math.inf), number(se)]
        for term, w, se in zip(mle.regression.terms, mle.w, mle.se, strict=True)
    ]
    scores = f"E_D = {number(mle.error, 6)}, log-likelihood = {number(mle.log_likelihood, 6)}."
    if not mle.estimates_noise:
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
    return Layout(
        f"Maximum likelihood: {title(mle.regression)}", _size(mle.regression), columns, rows, notes
    )


def of_posterior(exact: "ExactPosterior") -> Layout:
    facts = [*_size(exact.regression), _priors(exact.regression)]
    return _summary(exact, f"Exact posterior: {title(exact.regression)}", facts, _notes(exact))


def of_model_posterior(exact: "ModelPosterior") -> Layout:
    return _summary(exact, "Exact posterior of your model", [_how(exact)], _model_notes(exact))


def _summary(exact: "Exact", title: str, facts: list[str], notes: list[str]) -> Layout:
    rows = [
        [name, resolved(mean, scale), number(sd, 3), resolved(low, scale), resolved(high, scale)]
        for (name, mean, sd, low, high), scale in zip(
            exact.summary().itertuples(), exact.scale, strict=True
        )
    ]
    columns = [(heading, "") for heading in ("mean", "sd", "2.5%", "97.5%")]
    return Layout(title, facts, columns, rows, notes)


def of_comparison(result: "Comparison") -> Layout:
    exact = result.exact
    is_ours = result.sampler != "yours"
    source = f"{_SAMPLERS[result.sampler]}, seed {result.seed}" if is_ours else "yours"
    facts = [*_size(exact.regression), _priors(exact.regression), _draws(result, source)]
    hidden = ("shift", "sd_ratio") if is_ours else ()
    return _judged(result, title(exact.regression), facts, _notes(exact), hidden)


def of_check(result: "ModelCheck") -> Layout:
    facts = [_how(result.exact), _draws(result, "yours")]
    return _judged(
        result, "Your draws against the exact posterior", facts, _model_notes(result.exact), ()
    )


def _judged(
    result: "Judged", title: str, facts: list[str], notes: list[str], hidden: tuple[str, ...]
) -> Layout:
    shown = [key for key in _COMPARISON if key in result.table and key not in hidden]
    scales = dict(zip(result.exact.parameters.names, result.exact.scale, strict=True))
    rows = [
        [str(name), *(_COMPARISON[key].show(row[key], scales[str(name)]) for key in shown)]
        for name, row in result.table.to_dict("index").items()
    ]
    if result.verdict:
        notes.append("Agreement validates the computation. It does not say that the model fits.")
    return Layout(
        title, facts, [_COMPARISON[key].heading for key in shown], rows, notes, result.verdict
    )


def _draws(result: "Judged", source: str) -> str:
    chains, draws = result.draws.values.shape[1:]
    return f"Draws: {chains} × {draws:,} ({source})."


def _how(exact: "ModelPosterior") -> str:
    if not exact.integrated:
        return "The model is Gaussian in all its parameters."
    nodes = counted(len(exact.nodes.weights), "node")
    rest = (
        " Given that, the rest is Gaussian."
        if len(exact.tables) < len(exact.parameters.names)
        else ""
    )
    return f"Integrated over {listing(exact.integrated)}, on {nodes}.{rest}"


def _model_notes(exact: "ModelPosterior") -> list[str]:
    notes = [] if np.isfinite(exact.moments).all() else [_NO_MOMENT]
    if exact.left_out:
        notes.append(f"There is no exact marginal for {quoted(exact.left_out)}, which is left out.")
    return notes


_COMPARISON = {
    "estimate": _Column(("your", "estimate"), resolved),
    "mle": _Column(("", "MLE"), resolved),
    "map": _Column(("", "MAP"), resolved),
    "exact_mean": _Column(("exact", "mean"), resolved),
    "exact_sd": _Column(("exact", "sd"), lambda value, _: number(value, 3)),
    "sampled_mean": _Column(("sampled", "mean"), resolved),
    "mcse": _Column(("", "± MCSE"), lambda value, _: number(value, 2)),
    "sampled_sd": _Column(("sampled", "sd"), lambda value, _: number(value, 3)),
    "shift": _Column(("shift", "in sd"), lambda value, _: fixed(value, 2)),
    "sd_ratio": _Column(("ratio", "of sds"), lambda value, _: fixed(value, 2)),
    "r_hat": _Column(("", "R-hat"), lambda value, _: fixed(value, 3)),
    "ess_bulk": _Column(("ESS", "bulk"), lambda value, _: fixed(value, 0)),
    "ess_tail": _Column(("ESS", "tail"), lambda value, _: fixed(value, 0)),
    "prior_shift": _Column(
        ("prior's", "shift/se"),
        lambda value, _: ("! " if abs(value) > NOTABLE_SHIFT else "") + fixed(value, 2),
    ),
}


def of_sweep(sweep: "Sweep") -> Layout:
    table = sweep.table
    shown = [key for key in _SWEEP if table[key].notna().any()] or ["M"]
    rows = [[str(name), *(_SWEEP[k].show(row[k]) for k in shown)] for name, row in table.iterrows()]
    models: dict[str, list[object]] = {}
    for name, note in table["note"].items():
        models.setdefault(note, []).append(name)
    notes = [f"{quoted(names)}: {note}" for note, names in models.items() if note]
    if "log_evidence" not in shown:
        notes.append("There is no evidence to show: it exists only where every prior is proper.")
    facts = ["Lower is better for the RMSEs, and higher for the rest."]
    return Layout(
        counted(len(table), "model"), facts, [_SWEEP[k].heading for k in shown], rows, notes
    )


_SWEEP = {
    "M": _Column(("", "M"), lambda value: fixed(value, 0)),
    "train_rmse": _Column(("training", "RMSE"), number),
    "test_rmse": _Column(("test", "RMSE"), number),
    "loo_rmse": _Column(("exact LOO", "RMSE"), number),
    "log_likelihood": _Column(("max log", "likelihood"), lambda value: fixed(value, 2)),
    "elpd_loo": _Column(("PSIS-LOO", "elpd"), lambda value: fixed(value, 2)),
    "elpd_se": _Column(("", "± se"), lambda value: fixed(value, 1)),
    "pareto_k": _Column(("worst", "Pareto k"), lambda value: fixed(value, 2)),
    "log_evidence": _Column(("log", "evidence"), lambda value: fixed(value, 2)),
}


def title(regression: Regression) -> str:
    """The model in a line."""
    stated = str(regression.spec.model)
    if isinstance(regression.spec.model, str) and "~" in stated.lstrip()[1:]:
        return stated
    return f"{regression.encoder.target} ~ {stated.lstrip('~ ')}"


def _size(regression: Regression) -> list[str]:
    dropped = (
        f" ({counted(regression.dropped, 'incomplete row')} dropped)" if regression.dropped else ""
    )
    weights = counted(len(regression.terms), "weight")
    size = f"N = {counted(regression.fit.n, 'row')}{dropped}, M = {weights}."
    return [regression.reading.text, size] if regression.reading.text else [size]


def _priors(regression: Regression) -> str:
    spec = regression.spec
    return f"Prior on w: {spec.w_prior or 'flat'}. Prior on the noise: {spec.noise_prior}."


def _notes(exact: "ExactPosterior") -> list[str]:
    spec = exact.regression.spec
    fit = exact.fit
    notes = []
    if not fit.is_unique:
        notes.append("The MLE is not unique here. The prior on w makes the posterior proper.")
    elif spec.w_prior:
        notes.append(_prior_note(exact))
    if math.isinf(exact.mle.beta):
        notes.append("The weights can fit every row exactly, so β_ML is not finite.")
    elif spec.w_prior is None and isinstance(spec.noise_prior, Flat):
        notes.append(_beta_note(exact))
    if not np.isfinite(exact.moments).all():
        notes.append(_NO_MOMENT)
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
