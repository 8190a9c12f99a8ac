"""Compare several models on one data set."""

import math
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from workbench import progress
from workbench.analytic.learnt.posterior import posterior_of
from workbench.analytic.leave_one_out import leave_one_out
from workbench.analytic.posterior import ExactPosterior
from workbench.analytic.solve import maximum, regress
from workbench.arrays import Array
from workbench.bayes.run import Run
from workbench.comparison.engines import plan, start
from workbench.comparison.results import Sweep
from workbench.design.binding import bind, rebind
from workbench.design.blocks import Design
from workbench.errors import WorkbenchError, counted
from workbench.linalg import sums
from workbench.model.spec import USUAL_TAU, Spec
from workbench.spelling import unique

# PSIS holds a log-likelihood for every row and draw. At this size the exact error serves better.
PSIS_ROWS = 5_000
_COLUMNS = [
    *("M", "n", "train_rmse", "test_rmse", "loo_rmse", "log_likelihood", "aic", "bic"),
    *("elpd_exact", "elpd_loo", "elpd_se", "pareto_k", "log_evidence", "note"),
]


def sweep(
    specs: Iterable[Spec] | Mapping[Any, Spec],
    data: Any,
    test: Any = None,
    *,
    seed: int | None = None,
) -> Sweep:
    """Score each model. A dict of specs names the rows.

    The three RMSEs are those of the posterior mean, which is w_ML under a flat prior on w.
    `log_likelihood` is the maximum, and `elpd_exact` the exact leave-one-out log density.
    `elpd_loo` is ArviZ's PSIS estimate of that from NUTS draws, unless its worst diagnostic,
    `pareto_k`, is too high to trust it. A model that is refused keeps its row, with the reason in
    `note`.
    """
    given = specs.values() if isinstance(specs, Mapping) else specs
    listed = list(given) if isinstance(given, Iterable) else []
    if not listed or not all(isinstance(spec, Spec) for spec in listed):
        raise WorkbenchError("`specs` must be a list or a dict of one `Spec` or more.")
    run = plan(1000, 4, seed)
    rows = []
    for number, spec in enumerate(listed, start=1):
        row: dict[str, Any] = {"notes": []}
        rows.append(row)
        with progress.stage(f"Scoring model {number} of {len(listed)}"):
            try:
                _score(spec, data, test, run, row)
            except WorkbenchError as refusal:
                row["notes"].append(str(refusal))
    fitted = [row for row in rows if "rows" in row]
    for row in fitted:
        if row["rows"] != fitted[0]["rows"]:
            row["notes"].append(
                "Its target or rows differ from the first model's, so the scores do not compare."
            )
        elif row["scaling"] != fitted[0]["scaling"]:
            row["notes"].append(
                "Its errors or weights differ from the first model's, so the RMSEs do not compare."
            )
    for row in rows:
        row["note"] = " ".join(row["notes"])
    names = list(specs) if isinstance(specs, Mapping) else _names(listed)
    return Sweep(pd.DataFrame(rows, pd.Index(names, name="model", tupleize_cols=False), _COLUMNS))


def _names(specs: list[Spec]) -> list[str]:
    """Name each model by what differs between them."""
    aspects = list(map(_aspects, specs))
    varying = [k for k, column in enumerate(zip(*aspects, strict=True)) if len(set(column)) > 1]
    parts = ([names[k] for k in varying if names[k]] or names[:1] for names in aspects)
    return list(unique(map(", ".join, parts)))


def _aspects(spec: Spec) -> list[str]:
    rows = [f"{kind} {column}" for kind in ("errors", "weights") if (column := getattr(spec, kind))]
    on_tau = "" if spec.tau_prior == USUAL_TAU else spec.tau_prior.on_tau()
    return [
        str(spec.model),
        "".join(rows),
        str(spec.w_prior or "flat w"),
        str(spec.noise_prior),
        on_tau,
    ]


def _score(spec: Spec, data: Any, test: Any, run: Run, row: dict[str, Any]) -> None:
    """Fill in `row` as far as the model allows."""
    design = bind(spec, data)
    row["M"] = len(design.terms)
    regression = regress(design)
    fit = regression.fit
    row |= {"n": fit.n, "rows": (design.encoder.target, fit.n)}
    row["scaling"] = spec.errors, spec.weights
    mle = maximum(regression)
    row |= {"log_likelihood": mle.log_likelihood, "aic": mle.aic, "bic": mle.bic}
    if regression.dropped:
        row["notes"].append(f"{counted(regression.dropped, 'incomplete row')} dropped.")
    if regression.reading.skipped:
        row["notes"].append(regression.reading.text)

    def errors(w: Array) -> None:
        row["train_rmse"] = math.sqrt(fit.rss_at(w) / fit.n)
        if test is not None:
            _test_rmse(design, test, w, row)

    is_flat = not (spec.w_prior or spec.group)
    if is_flat and fit.is_unique:
        errors(fit.w)  # these stand even where the posterior is refused
    exact = posterior_of(regression)
    if not is_flat:
        errors(exact.centre)
    row["loo_rmse"], row["elpd_exact"] = leave_one_out(design, exact)
    if math.isnan(row["loo_rmse"]):
        row["notes"].append("A row fixes a weight alone, so the others cannot predict it.")
    elif math.isnan(row["elpd_exact"]):
        row["notes"].append("Without one of its rows, the posterior is improper.")
    if exact.has_evidence:
        row["log_evidence"] = exact.log_evidence
    if fit.n > PSIS_ROWS:
        row["notes"].append(f"PSIS-LOO is left out above {PSIS_ROWS:,} rows.")
    else:
        _psis(design, exact, run, row)


def _test_rmse(design: Design, test: Any, w: Array, row: dict[str, Any]) -> None:
    try:
        held_out = rebind(design.spec, design.encoder, test)
        rss, n = sums.squared_error(held_out, w)
    except WorkbenchError as refusal:
        row["notes"].append(f"In the test data: {refusal}")
        return
    row["test_rmse"] = math.sqrt(rss / n)
    if dropped := held_out.rows.counts().dropped:
        row["notes"].append(f"{counted(dropped, 'incomplete test row')} dropped.")


def _psis(design: Design, exact: ExactPosterior, run: Run, row: dict[str, Any]) -> None:
    engine = start(design, exact, "fast")  # which loads these
    import arviz as az
    import xarray as xr

    from workbench.bayes.idata import to_arviz
    from workbench.comparison.judge import sample_enough
    from workbench.comparison.pointwise import Observed, log_likelihoods

    draws, diagnostics = sample_enough(engine, run)
    if not diagnostics.has_converged:
        row["notes"].append("NUTS did not converge, so PSIS-LOO is left out.")
        return
    idata = to_arviz(draws)
    pointwise = log_likelihoods(draws, Observed.of(design))
    idata["log_likelihood"] = xr.Dataset({"t": (("chain", "draw", "row"), pointwise)})
    efficiency = min(1.0, diagnostics.least_ess / diagnostics.size)
    with warnings.catch_warnings(action="ignore"):  # the one on Pareto k goes into the note
        found = az.loo(idata, pointwise=True, reff=efficiency)
    k = found.pareto_k.values
    row["pareto_k"] = float(k.max())
    if not np.all(k <= found.good_k):
        row["notes"].append(
            f"Pareto k > {found.good_k:.2g}: PSIS-LOO is unreliable, and is left out."
        )
    else:
        row |= {"elpd_loo": float(found.elpd), "elpd_se": float(found.se)}
