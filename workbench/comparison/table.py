"""The numbers of a comparison, side by side."""

import numpy as np
import pandas as pd
import xarray as xr

from workbench.analytic.mle import MLE
from workbench.analytic.posterior import ExactPosterior
from workbench.bayes.idata import stacked
from workbench.comparison.convergence import Diagnostics, ess_of_mean
from workbench.comparison.estimate import Estimate
from workbench.data.fitted import Point


def build_table(
    exact: ExactPosterior,
    found: Point | None,
    idata: xr.DataTree,
    diagnostics: Diagnostics,
    estimate: Estimate | None,
) -> pd.DataFrame:
    """A row for each weight, `beta` and `sigma`. NaN marks what does not exist."""
    model, fit, draws = exact.model, exact.given_beta.fit, stacked(idata)
    mle, summary, absent = MLE(model, fit), exact.summary(), np.full(len(draws), np.nan)
    with np.errstate(all="ignore"):
        # ArviZ takes draws of a tiny scale for constants, so they are standardised first.
        mean, sd = draws.mean(axis=(1, 2)), (draws - draws[:, :1, :1]).std(axis=(1, 2))
        standard = (draws - mean[:, None, None]) / sd[:, None, None]
        mcse, judged = absent.copy(), diagnostics.judged
        if not diagnostics.defect:
            mcse[judged] = sd[judged] / np.sqrt(ess_of_mean(standard[judged]))
    columns = {"estimate": estimate.values(len(fit.w))} if estimate else {}
    columns |= {
        "mle": np.append(fit.w, [mle.beta, mle.sigma]) if fit.is_unique else absent,
        "map": found.values() if found else absent,
        "exact_mean": summary["mean"].to_numpy(),
        "exact_sd": summary["sd"].to_numpy(),
        "sampled_mean": mean,
        "sampled_sd": sd,
        "mcse": mcse,
        "r_hat": diagnostics.r_hat,
        "ess_bulk": diagnostics.ess_bulk,
        "ess_tail": diagnostics.ess_tail,
    }
    if model.spec.w_prior and fit.is_unique:
        columns["prior_shift"] = np.append(exact.prior_shift, [np.nan, np.nan])
    return pd.DataFrame(columns, model.parameters)
