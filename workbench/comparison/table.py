"""The numbers of a comparison, side by side."""

import numpy as np
import pandas as pd

from workbench.analytic.exact import Exact
from workbench.analytic.learnt.posterior import LearntPosterior
from workbench.analytic.posterior import ExactPosterior
from workbench.analytic.regression import Point
from workbench.arrays import Array
from workbench.checks.convergence import Diagnostics, ess_of_mean
from workbench.checks.departures import departures
from workbench.checks.estimate import Estimate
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
    judged = diagnostics.judged
    mcse = np.full(len(values), np.nan)
    with np.errstate(all="ignore"):
        mean = values.mean(axis=(1, 2))
        sd = (values - values[:, :1, :1]).std(axis=(1, 2))
        # ArviZ takes draws of a tiny scale for constants, so they are standardised first.
        standard = (values - mean[:, None, None]) / sd[:, None, None]
        if not diagnostics.defect:
            mcse[judged] = sd[judged] / np.sqrt(ess_of_mean(standard[judged]))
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
