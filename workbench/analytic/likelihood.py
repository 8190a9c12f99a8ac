"""The pieces of Bishop 3.1.1, one by one."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from workbench import limits
from workbench.arrays import Array
from workbench.data.design import bind, bind_either, bind_inputs, tabulate
from workbench.errors import WorkbenchError, counted, quoted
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
    encoder, source = design.encoder, design.rows.source
    parts = design.rows.reduce(lambda frame: [(encoder.Phi(frame), frame.rows)], list.__add__)
    Phi, rows = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    if not source.in_memory:
        return pd.DataFrame(Phi, columns=list(design.terms))
    index = source.index()
    return pd.DataFrame(Phi, rows if index is None else index[rows], list(design.terms))


def log_likelihood(spec: Spec, data: Any, w: Any, beta: float) -> float:
    """ln p(t | w, β) = (N/2) ln β − (N/2) ln 2π − βE_D(w) (Bishop 3.11)."""
    beta, design = limits.positive("beta", beta), bind(spec, data)
    weights = _finite(align_weights(w, design.terms))
    rss, n = sums.squared_error(design, weights)
    return float(gaussian_log_likelihood(rss, n, beta))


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
    design = bind_inputs(spec, x)
    weights = _finite(align_weights(w, design.terms))
    y = tabulate(design.encoder, design.rows.source, lambda Phi: Phi @ weights[:, None], ("y",))
    noise = np.random.default_rng(limits.seed(seed)).normal(0, sigma, len(y))
    return np.asarray(y["y"].to_numpy() + noise)


def as_weights(w: Any, terms: tuple[str, ...]) -> Array:
    """A user's weights as a vector: by term name where they carry ours, else by position."""
    if isinstance(w, Mapping):
        w = pd.Series(w)
    try:
        values = np.asarray(w, dtype=float)
    except (TypeError, ValueError):
        raise WorkbenchError(f"`w` must hold numbers, one for each of {quoted(terms)}.") from None
    if values.ndim > 1 and values.size != max(values.shape):
        raise WorkbenchError(f"`w` has shape {values.shape}. Give a vector, with one value a term.")
    names = w.index if isinstance(w, pd.Series) else range(values.size)
    return np.asarray(values.reshape(-1)[term_order(list(names), terms)])


def term_order(names: list[Any], terms: tuple[str, ...]) -> list[int]:
    """Which of `names` is each term: by name if they are ours, and otherwise by position.

    One name may be foreign, such as statsmodels' `const`. `x0` is not: it shifts all the others.
    """
    foreign = [i for i, name in enumerate(names) if name not in terms]
    spare = int(len(names) == len(terms) and "x0" not in (names[i] for i in foreign))
    if len(foreign) > spare or len(set(names)) != len(names):
        return list(range(len(names)))
    wanted = terms if foreign else [term for term in terms if term in names]
    return [names.index(term) if term in names else foreign[0] for term in wanted]


def align_weights(w: Any, terms: tuple[str, ...]) -> Array:
    """`as_weights`, with one for every term."""
    values = as_weights(w, terms)
    if len(values) != len(terms):
        raise wrong_count(len(values), terms)
    return values


def wrong_count(count: int, terms: tuple[str, ...]) -> WorkbenchError:
    return WorkbenchError(
        f"`w` has {counted(count, 'weight')}, but the model has {counted(len(terms), 'term')}: "
        f"{quoted(terms)}. Give one weight a term."
    )


def _finite(w: Array) -> Array:
    if not np.isfinite(w).all():
        raise WorkbenchError(f"`w` must be finite, not {w.tolist()}.")
    return w
