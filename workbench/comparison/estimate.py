"""A user's own maximum-likelihood estimate, read and put in our order."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.analytic.likelihood import as_weights, wrong_count
from workbench.arrays import Array
from workbench.errors import WorkbenchError, quoted
from workbench.model.basis.base import INTERCEPT


@dataclass(frozen=True)
class Estimate:
    """Either part may be absent. Where the intercept was left out, `w` holds 0 for it."""

    w: Array | None = None
    beta: float | None = None
    lacks_intercept: bool = False

    def values(self, m: int) -> Array:
        """In the order of `Model.parameters`, with NaN for what is absent."""
        beta = math.nan if self.beta is None else self.beta
        w = np.full(m, np.nan) if self.w is None else self.w
        return np.append(w, [beta, beta**-0.5 if beta > 0 else math.nan])


def read_estimate(estimate: Any, terms: tuple[str, ...]) -> Estimate:
    """`{"w": ..., "beta": ...}`, or `"sigma"` in place of `"beta"`."""
    usage = '`estimate` must be a dict with "w", with "beta" or "sigma", or with both'
    if not isinstance(estimate, Mapping):
        raise WorkbenchError(f"{usage}, not a {type(estimate).__name__}.")
    given = {key: value for key, value in estimate.items() if value is not None}
    if not given or not (set(given) <= {"w", "beta"} or set(given) <= {"w", "sigma"}):
        raise WorkbenchError(f"{usage}. It has {quoted(given) or 'nothing'}.")
    beta = _number("beta", given["beta"]) if "beta" in given else None
    if "sigma" in given:
        sigma = _number("sigma", given["sigma"])
        beta = 1 / sigma / sigma if sigma > 0 else math.nan
    if "w" not in given:
        return Estimate(None, beta)
    w, lacks_intercept = with_intercept(as_weights(given["w"], terms), terms)
    return Estimate(w, beta, lacks_intercept)


def with_intercept(w: Array, terms: tuple[str, ...]) -> tuple[Array, bool]:
    """Weights along the last axis, with a zero put first if only the intercept can be missing."""
    if w.shape[-1] == len(terms):
        return w, False
    if w.shape[-1] == len(terms) - 1 > 0 and terms[0] == INTERCEPT:
        return np.insert(w, 0, 0.0, axis=-1), True
    raise wrong_count(w.shape[-1], terms)


def _number(name: str, value: Any) -> float:
    try:
        return float(np.asarray(value, dtype=float).item())
    except (TypeError, ValueError):
        raise WorkbenchError(f'`estimate["{name}"]` must be one number, not {value!r}.') from None
