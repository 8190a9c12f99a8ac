"""The pieces of Bishop 3.1.1, one by one."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from workbench import limits
from workbench.analytic.regression import LEARNT
from workbench.arrays import Array
from workbench.design.binding import bind, bind_either, bind_inputs
from workbench.design.blocks import Design
from workbench.design.predicting import NewRows, Predictor
from workbench.errors import WorkbenchError
from workbench.labels import by_term
from workbench.linalg import sums
from workbench.model.spec import Spec


def design_matrix(spec: Spec, data: Any) -> pd.DataFrame:
    """Φ (Bishop 3.16): a row for each observation, and a column for each term.

    >>> import workbench as wb
    >>> design_matrix(wb.Spec(wb.basis.Polynomial(2)), [2, 3])
       Intercept    x  x^2
    0        1.0  2.0  4.0
    1        1.0  3.0  9.0
    """
    design = bind_either(spec, data)
    encoder = design.encoder
    parts = design.rows.reduce(lambda frame: [(encoder.Phi(frame), frame.index())], list.__add__)
    matrices, indexes = zip(*parts, strict=True)
    index = indexes[0].append(list(indexes[1:])) if design.rows.source.indexed else None
    return pd.DataFrame(np.concatenate(matrices), index, list(design.terms))


def log_likelihood(spec: Spec, data: Any, w: Any, beta: float) -> float:
    """ln p(t | w, β) = (N/2) ln β − (N/2) ln 2π − βE_D(w) (Bishop 3.11)."""
    beta = limits.positive("beta", beta)
    design, weights = _with_weights(bind(spec, data), w)
    rss, n = sums.squared_error(design, weights)
    return float(gaussian_log_likelihood(rss, n, beta) + design.log_factor)


def gaussian_log_likelihood(rss: Any, n: int, beta: Any) -> Any:
    """Bishop 3.11, from the sum of squared residuals, which is 2E_D."""
    return n / 2 * np.log(beta / (2 * math.pi)) - beta * rss / 2


def simulate(spec: Spec, x: Any, w: Any, beta: float, seed: int | None = None) -> Array:
    """Targets t = wᵀφ(x) + ε with ε ~ N(0, 1/β) (Bishop 3.7), one for each row of inputs.

    >>> import workbench as wb
    >>> simulate(wb.Spec(wb.basis.Linear()), [0, 1, 2], w=[1, 2], beta=math.inf)
    array([1., 3., 5.])
    """
    sigma = 0.0 if beta == math.inf else limits.positive("beta", beta) ** -0.5
    design, weights = _with_weights(bind_inputs(spec, x), w)
    noisy = bool(sigma)
    if noisy and spec.row_column and not design.rows.source.has(spec.row_column):
        raise WorkbenchError(f"Each row's noise depends on its `{spec.row_column}`. Give that too.")

    def mean_and_sd(rows: NewRows) -> Array:
        return np.column_stack([rows.Phi @ weights, sigma * np.sqrt(rows.noise)])

    predictor = Predictor(spec, design.encoder, noisy)
    y, sd = predictor.tabulate(design.rows.source, mean_and_sd, "y", "sd").to_numpy().T
    return np.asarray(y + sd * np.random.default_rng(limits.seed(seed)).standard_normal(len(y)))


def _with_weights(design: Design, w: Any) -> tuple[Design, Array]:
    """A fit's weights keep its means, knots and baselines, whatever these rows would give."""
    if learnt := getattr(w, "attrs", {}).get(LEARNT):
        design = replace(design, encoder=design.encoder.repeating(learnt))
    weights = by_term(w, design.terms, "`w`")
    if not np.isfinite(weights).all():
        raise WorkbenchError(f"`w` must be finite, not {weights.tolist()}.")
    return design, weights
