"""The table that each kind of result shows."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from workbench.errors import counted, listing, quoted
from workbench.views import notes as say
from workbench.views.layout import Layout, Table
from workbench.views.notes import NOTABLE_SHIFT, title
from workbench.views.numbers import fixed, number, resolved

if TYPE_CHECKING:
    from workbench.analytic.classical import Fit
    from workbench.analytic.exact import Exact
    from workbench.analytic.joint.posterior import ModelPosterior
    from workbench.analytic.learnt.fits import ScaleFit
    from workbench.analytic.learnt.posterior import LearntPosterior
    from workbench.analytic.mle import MLE
    from workbench.analytic.posterior import ExactPosterior
    from workbench.comparison.results import Comparison, Intervals, Judged, ModelCheck, Sweep

# Of a group term with more levels than this, half as many are shown.
_FEW_LEVELS = 10
INTERVALS = {
    "wald": "Wald",
    "likelihood_ratio": "likelihood ratio",
    "exact": "exact",
    "bootstrap": "bootstrap",
    "credible": "credible",
}


class _Column(NamedTuple):
    heading: tuple[str, str]
    show: Callable[..., str]


def _headings(*names: str) -> list[tuple[str, str]]:
    return [(name, "") for name in names]


def of_mle(mle: "MLE") -> Layout:
    heading = f"Maximum likelihood: {title(mle.regression)}"
    return Layout(heading, say.size(mle.regression), [_classical(mle, "w_ML")], say.on_mle(mle))


def of_scale_fit(fit: "ScaleFit") -> Layout:
    heading = (
        f"{'Empirical Bayes' if fit.restricted else 'Maximum likelihood'}: {title(fit.regression)}"
    )
    table = _classical(fit, "w" if fit.restricted else "w_ML")
    return Layout(heading, say.size(fit.regression), [table], say.on_scale_fit(fit))


def _classical(fit: "Fit", called: str) -> Table:
    rows = [
        [
            str(term),
            resolved(w, se / 1e3 if se else math.inf),
            number(se),
            *(resolved(bound, se) for bound in bounds),
            fixed(t, 2),
            number(p, 2) if not p < 1e-300 else "< 1e-300",
        ]
        for term, w, se, *bounds, t, p in fit.summary().itertuples()
    ]
    statistic = "z" if math.isinf(fit.freedom) else "t"
    return Table(_headings(called, "std. error", "2.5%", "97.5%", statistic, "p"), rows)


def of_posterior(exact: "ExactPosterior") -> Layout:
    facts = [*say.size(exact.regression), say.priors(exact.regression)]
    heading = f"Exact posterior: {title(exact.regression)}"
    return _of_spec(exact, Layout(heading, facts, [_summary(exact)], say.on_posterior(exact)))


def of_model_posterior(exact: "ModelPosterior") -> Layout:
    heading = "Exact posterior of your model"
    return Layout(heading, [_how(exact)], [_summary(exact)], _model_notes(exact))


def _summary(exact: "Exact") -> Table:
    rows = [
        [name, resolved(mean, scale), number(sd, 3), resolved(low, scale), resolved(high, scale)]
        for (name, mean, sd, low, high), scale in zip(
            exact.summary().itertuples(), exact.scale, strict=True
        )
    ]
    return Table(_headings("mean", "sd", "2.5%", "97.5%"), rows)


def _of_spec(exact: "ExactPosterior", layout: Layout) -> Layout:
    """Without the rows that say nothing or are too many, and with τ's likelihood."""
    regression = exact.regression
    ((columns, rows),) = layout.tables
    m = len(regression.terms)
    weights, scales = rows[:m], rows[m:]
    if "prior on the noise" not in regression.spec.statements():
        scales = scales[2:]
    if (levels := len(regression.encoder.groups)) > _FEW_LEVELS:
        hidden = levels - _FEW_LEVELS // 2
        weights[-hidden:] = [[f"… {hidden:,} more", *[""] * len(columns)]]
    tables = [Table(columns, weights + scales)]
    if exact.has_profile:
        names = ("τ, by its profile likelihood", "τ, by its posterior")
        found = zip(names, cast("LearntPosterior", exact).profile().to_numpy(), strict=True)
        rows = [[name, *(resolved(x, exact.scale[-1]) for x in values)] for name, values in found]
        tables.append(Table(_headings("peak", "2.5%", "97.5%"), rows))
    return replace(layout, tables=tables)


def of_comparison(result: "Comparison") -> Layout:
    exact = result.exact
    is_ours = result.sampler != "yours"
    source = (
        f"No-U-Turn Sampler, {result.sampler} engine, seed {result.seed}" if is_ours else "yours"
    )
    facts = [*say.size(exact.regression), say.priors(exact.regression), _draws(result, source)]
    hidden = ("shift", "sd_ratio") if is_ours else ()
    return _of_spec(
        exact, _judged(result, title(exact.regression), facts, say.on_posterior(exact), hidden)
    )


def of_intervals(result: "Intervals") -> Layout:
    table = result.table.rename(index=INTERVALS)
    scale = result.profile.se / 10
    rows = [
        [str(kind), *(resolved(x, scale) for x in (estimate, lower, upper)), number(upper - lower)]
        for kind, estimate, lower, upper, _ in table.itertuples()
    ]
    return Layout(
        f"{100 * result.prob:g}% intervals for `{result.name}`: {title(result.regression)}",
        [*say.size(result.regression), say.priors(result.regression)],
        [Table(_headings("estimate", "lower", "upper", "width"), rows)],
        [f"{str(kind).capitalize()}: {note}" for kind, note in table["note"].items()],
    )


def of_check(result: "ModelCheck") -> Layout:
    facts = [_how(result.exact), _draws(result, "yours")]
    return _judged(result, say.CHECK_TITLE, facts, _model_notes(result.exact), ())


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
    notes.append(say.glossary(has_points="mle" in result.table))
    table = Table([_COMPARISON[key].heading for key in shown], rows)
    return Layout(title, facts, [table], notes, result.verdict)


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
    notes = [] if np.isfinite(exact.moments).all() else [say.NO_MOMENT]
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
    facts = ["Lower is better for the RMSEs, AIC and BIC, and higher for the rest."]
    scores = Table([_SWEEP[k].heading for k in shown], rows)
    return Layout(counted(len(table), "model"), facts, [scores], notes)


_SWEEP = {
    "M": _Column(("", "M"), lambda value: fixed(value, 0)),
    "train_rmse": _Column(("training", "RMSE"), number),
    "test_rmse": _Column(("test", "RMSE"), number),
    "loo_rmse": _Column(("exact LOO", "RMSE"), number),
    "log_likelihood": _Column(("max log", "likelihood"), lambda value: fixed(value, 2)),
    "aic": _Column(("", "AIC"), lambda value: fixed(value, 1)),
    "bic": _Column(("", "BIC"), lambda value: fixed(value, 1)),
    "elpd_exact": _Column(("exact LOO", "elpd"), lambda value: fixed(value, 2)),
    "elpd_loo": _Column(("PSIS-LOO", "elpd"), lambda value: fixed(value, 2)),
    "elpd_se": _Column(("", "± se"), lambda value: fixed(value, 1)),
    "pareto_k": _Column(("worst", "Pareto k"), lambda value: fixed(value, 2)),
    "log_evidence": _Column(("log", "evidence"), lambda value: fixed(value, 2)),
}
