"""Draws from the prior."""

from typing import Any

import numpy as np
import pandas as pd

from workbench import limits
from workbench.design.binding import bind_either
from workbench.errors import WorkbenchError, quoted
from workbench.model.spec import Spec


def prior_draws(spec: Spec, data: Any, size: int = 1000, seed: int | None = None) -> pd.DataFrame:
    """Weights drawn from their prior, with a column for each term. The data only name the terms."""
    terms = bind_either(spec, data).terms
    prior = spec.weight_prior(terms)
    if prior.flat.any():
        raise WorkbenchError(
            f"The prior on {quoted(np.array(terms)[prior.flat])} is flat, and an improper prior "
            "cannot be drawn from. Give a proper one with `w_prior=priors.Normal(mean, sd)`."
        )
    shape = limits.whole("size", size, 1, limits.DRAWN_VALUES // len(terms)), len(terms)
    z = np.random.default_rng(limits.seed(seed)).standard_normal(shape)
    w = prior.mean + np.linalg.solve(prior.root, z.T).T
    return pd.DataFrame(w, columns=list(terms))
