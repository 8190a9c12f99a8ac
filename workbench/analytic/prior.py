"""Draws from the prior."""

from typing import Any

import numpy as np
import pandas as pd

from workbench import limits
from workbench.data.design import bind_either
from workbench.errors import WorkbenchError, quoted
from workbench.model.spec import Spec


def prior_draws(spec: Spec, data: Any, size: int = 1000, seed: int | None = None) -> pd.DataFrame:
    """Weights drawn from their prior, with a column for each term. The data only name the terms."""
    terms = bind_either(spec, data).terms
    mean, sd = spec.normal_prior(terms)
    if np.isinf(sd).any():
        raise WorkbenchError(
            f"The prior on {quoted(np.array(terms)[np.isinf(sd)])} is flat, and an improper prior "
            "cannot be drawn from. Give a proper one with `w_prior=priors.Normal(mean, sd)`."
        )
    shape = limits.whole("size", size, 1, limits.DRAWN_VALUES // len(terms)), len(terms)
    w = np.random.default_rng(limits.seed(seed)).normal(mean, sd, shape)
    return pd.DataFrame(w, columns=list(terms))
