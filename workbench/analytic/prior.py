"""Draws from the prior."""

from typing import Any

import numpy as np
import pandas as pd

from workbench import limits
from workbench.analytic.quadrature import QuadratureNoise
from workbench.arrays import Array
from workbench.design.binding import bind_either
from workbench.errors import WorkbenchError, quoted
from workbench.model.spec import Spec
from workbench.priors import Flat, Known, Scale


def prior_draws(spec: Spec, data: Any, size: int = 1000, seed: int | None = None) -> pd.DataFrame:
    """Weights drawn from their prior, with a column for each term. The data only name the terms."""
    design = bind_either(spec, data)
    terms = design.terms
    prior = design.weights.prior
    if prior.flat.any():
        raise WorkbenchError(
            f"The prior on {quoted(np.array(terms)[prior.flat])} is flat, and an improper prior "
            "cannot be drawn from. Give a proper one with `w_prior=priors.Normal(mean, sd)`."
        )
    shape = limits.whole("size", size, 1, limits.DRAWN_VALUES // len(terms)), len(terms)
    rng = np.random.default_rng(limits.seed(seed))
    z = rng.standard_normal(shape)
    if spec.has_tau:
        z /= np.sqrt(_alphas(spec.tau_prior, rng.uniform(size=(len(z), 1))))
    w = prior.mean + np.linalg.solve(prior.root, z.T).T
    return pd.DataFrame(w, columns=list(terms))


def _alphas(prior: Scale, levels: Array) -> Array:
    if isinstance(prior, Known):
        return np.full_like(levels, prior.beta)
    if isinstance(prior, Flat):
        raise WorkbenchError(
            "The prior on τ is flat, and an improper prior cannot be drawn from. Give a proper "
            "one, such as `tau_prior=priors.HalfNormal(1)`."
        )
    kernel = prior.kernel_in_log_beta()
    return QuadratureNoise(kernel.log_density, 0.0, kernel.limiting_slopes).ppf(levels)
