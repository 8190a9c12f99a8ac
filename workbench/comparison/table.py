"""The numbers of a comparison, side by side."""

import numpy as np
import pandas as pd

from workbench import parallel
from workbench.analytic.exact import Exact
from workbench.analytic.learnt.posterior import LearntPosterior
from workbench.analytic.posterior import ExactPosterior
from workbench.analytic.regression import Point
from workbench.arrays import Array
from workbench.checks.convergence import Diagnostics
from workbench.checks.departures import departures
from workbench.checks.estimate import Estimate
from workbench.checks.mixing import ess_of_mean
from workbench.model.parameters import Draws


def build_table(
    exact: ExactPosterior,
    mode: Point | None,
    draws: Draws,
    diagnostics: Diagnostics,
    estimate: Estimate | None,
) -> pd.DataFrame:
    """A row for each weight and each scale. NaN marks what does not exist."""
    regression, mle = exact.regression, exact.mle
    absent = np.full(len(draws.values), np.nan)
    columns = {"estimate": estimate.values(regression)} if estimate else {}
    columns["mle"] = absent.copy()
    if mle.is_unique:
        columns["mle"][: len(mle.weights) + 2] = [*mle.weights, mle.beta, mle.sigma]
    if isinstance(exact, LearntPosterior) and exact.likeliest.is_unique:
        columns["mle"][-1] = exact.likeliest.tau
    columns["map"] = mode.values() if mode else absent
    columns |= against_exact(exact, draws, diagnostics)
    if regression.spec.w_prior and mle.is_unique:
        columns["prior_shift"] = np.append(exact.prior_shift, absent[len(mle.weights) :])
    return pd.DataFrame(columns, list(exact.parameters.names))


def against_exact(exact: Exact, draws: Draws, diagnostics: Diagnostics) -> dict[str, Array]:
    """The columns that set any draws beside their exact posterior."""
    values = draws.values
    parts = parallel.each_slice(
        lambda some: _sampled(values[some], not diagnostics.defect), len(values), values[0].size
    )
    mean, sd, errors = np.hstack(parts)
    mcse = np.full(len(values), np.nan)
    mcse[diagnostics.judged] = errors[diagnostics.judged]
    return {
        "exact_mean": exact.moments.mean,
        "exact_sd": exact.moments.sd,
        "sampled_mean": mean,
        "sampled_sd": sd,
        **departures(draws, exact)._asdict(),
        "mcse": mcse,
        "r_hat": diagnostics.r_hat,
        "ess_bulk": diagnostics.ess_bulk,
        "ess_tail": diagnostics.ess_tail,
    }


def _sampled(values: Array, is_sound: bool) -> Array:
    """The mean, the sd and the mean's Monte Carlo error."""
    with np.errstate(all="ignore"):
        mean = values.mean(axis=(1, 2))
        offsets = values - values[:, :1, :1]
        sd = offsets.std(axis=(1, 2))
        # Draws of a tiny scale would be taken for constants, so they are standardised first.
        standard = offsets / np.where(sd > 0, sd, 1)[:, None, None]
        return np.array([mean, sd, sd / np.sqrt(ess_of_mean(standard) if is_sound else np.nan)])
