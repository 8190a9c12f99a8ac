"""Compare several models on one data set."""

import math
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from workbench import progress
from workbench.analytic.leave_one_out import loo_rmse
from workbench.analytic.likelihood import gaussian_log_likelihood
from workbench.analytic.mle import MLE
from workbench.analytic.posterior import posterior_of
from workbench.arrays import Array
from workbench.bayes.run import Run
from workbench.comparison.engines import Job, plan
from workbench.data.design import Design, bind, rebind
from workbench.data.encoder import unique
from workbench.errors import WorkbenchError, counted
from workbench.linalg import least_squares, sums
from workbench.model.spec import Spec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# PSIS holds a log-likelihood for every row and draw. At this size the exact error serves better.
PSIS_ROWS = 5_000
_COLUMNS = [
    *("M", "n", "train_rmse", "test_rmse", "loo_rmse", "log_likelihood"),
    *("elpd_loo", "elpd_se", "pareto_k", "log_evidence", "note"),
]


@dataclass(frozen=True, repr=False, eq=False)
class Sweep:
    """`table` has a row for each model. NaN marks what does not exist, and `note` says why."""

    table: pd.DataFrame

    def plot(self) -> "Figure":
        """The errors, and the Bayesian scores, model by model."""
        from workbench.views import plots

        return plots.sweep(self)

    def __repr__(self) -> str:
        from workbench.views import summaries

        return summaries.of_sweep(self).text()

    def _repr_html_(self) -> str:
        from workbench.views import summaries

        return summaries.of_sweep(self).html()


def sweep(
    specs: Iterable[Spec] | Mapping[Any, Spec],
    data: Any,
    test: Any = None,
    *,
    seed: int | None = None,
) -> Sweep:
    """Score each model. A dict of specs names the rows.

    The three RMSEs are those of the posterior mean, which is w_ML under a flat prior on w.
    `log_likelihood` is the maximum, `elpd_loo` is ArviZ's PSIS-LOO on NUTS draws, and `pareto_k`
    is its worst diagnostic. A model that is refused keeps its row, with the reason in `note`.
    """
    listed = (
        list(specs.values() if isinstance(specs, Mapping) else specs)
        if isinstance(specs, Iterable)
        else []
    )
    if not listed or not all(isinstance(spec, Spec) for spec in listed):
        raise WorkbenchError("`specs` must be a list or a dict of one `Spec` or more.")
    run, rows = plan(1000, 4, seed), []
    for number, spec in enumerate(listed, start=1):
        rows.append(row := dict[str, Any](notes=[]))
        with progress.stage(f"Scoring model {number} of {len(listed)}"):
            try:
                _score(spec, data, test, run, row)
            except WorkbenchError as refusal:
                row["notes"].append(str(refusal))
    fitted = [row for row in rows if "rows" in row]
    for row in rows:
        if "rows" in row and row["rows"] != fitted[0]["rows"]:
            row["notes"].append(
                "Its target or rows differ from the first model's, so the scores do not compare."
            )
        row["note"] = " ".join(row["notes"])
    names = list(specs) if isinstance(specs, Mapping) else _names(listed)
    return Sweep(pd.DataFrame(rows, pd.Index(names, name="model", tupleize_cols=False), _COLUMNS))


def _names(specs: list[Spec]) -> list[str]:
    """Name each model by what differs between them."""
    aspects = [[str(s.model), str(s.w_prior or "flat w"), str(s.noise_prior)] for s in specs]
    varying = [k for k in range(3) if len({names[k] for names in aspects}) > 1] or [0]
    return list(unique(", ".join(names[k] for k in varying) for names in aspects))


def _score(spec: Spec, data: Any, test: Any, run: Run, row: dict[str, Any]) -> None:
    """Fill in `row` as far as the model allows."""
    design = bind(spec, data)
    row["M"] = len(design.terms)
    fit = least_squares.solve(design)
    row |= {"n": fit.n, "rows": (design.encoder.target, fit.n)}
    row["log_likelihood"] = MLE(design.model, fit).log_likelihood
    if design.rows.dropped:
        row["notes"].append(f"{counted(design.rows.dropped, 'incomplete row')} dropped.")
    if design.model.reading.skipped:
        row["notes"].append(design.model.reading.text)

    def errors(w: Array) -> None:
        row["train_rmse"] = math.sqrt(fit.rss_at(w) / fit.n)
        if test is not None:
            _test_rmse(design, test, w, row)

    if spec.w_prior is None and fit.is_unique:
        errors(fit.w)  # these stand even where the posterior is refused
    exact = posterior_of(design.model, fit)
    if spec.w_prior:
        errors(exact.centre)
    row["loo_rmse"] = loo_rmse(design, exact)
    if math.isnan(row["loo_rmse"]):
        row["notes"].append("A row fixes a weight alone, so the others cannot predict it.")
    if exact.has_evidence:
        row["log_evidence"] = exact.log_evidence
    if fit.n > PSIS_ROWS:
        row["notes"].append(f"PSIS-LOO is left out above {PSIS_ROWS:,} rows.")
    else:
        _psis(Job(design, exact, "fast"), run, row)


def _test_rmse(design: Design, test: Any, w: Array, row: dict[str, Any]) -> None:
    try:
        held_out = rebind(design.spec, design.encoder, test)
        rss, n = sums.squared_error(held_out, w)
    except WorkbenchError as refusal:
        row["notes"].append(f"In the test data: {refusal}")
        return
    row["test_rmse"] = math.sqrt(rss / n)
    if held_out.rows.dropped:
        row["notes"].append(f"{counted(held_out.rows.dropped, 'incomplete test row')} dropped.")


def _psis(job: Job, run: Run, row: dict[str, Any]) -> None:
    idata, diagnostics = job.sample_enough(run)  # which loads these
    import arviz as az
    import xarray as xr

    from workbench.bayes.idata import unlabelled

    if not diagnostics.converged:
        row["notes"].append("NUTS did not converge, so PSIS-LOO is left out.")
        return
    (Phi, t), (w, beta) = job.design.arrays(), unlabelled(idata)
    squares = (t - w @ Phi.T) ** 2
    pointwise = gaussian_log_likelihood(squares, 1, beta[..., None])
    idata["log_likelihood"] = xr.Dataset({"t": (("chain", "draw", "row"), pointwise)})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the warning on Pareto k goes into the note instead
        found = az.loo(idata, pointwise=True, reff=min(1.0, diagnostics.least_ess / beta.size))
    k = found.pareto_k.values
    row |= {"elpd_loo": float(found.elpd), "elpd_se": float(found.se), "pareto_k": float(k.max())}
    if high := int(np.sum(~(k <= found.good_k))):
        row["notes"].append(
            f"Pareto k > {found.good_k:.2g} in {counted(high, 'row')}: PSIS-LOO is unreliable."
        )
