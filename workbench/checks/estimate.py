"""A user's own maximum-likelihood estimate, read and put in our order."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench import labels
from workbench.arrays import Array
from workbench.errors import WorkbenchError, quoted


@dataclass(frozen=True)
class Estimate:
    """Either part may be absent. Where the intercept was left out, `w` holds 0 for it."""

    w: Array | None
    lacks_intercept: bool
    # The number that was given for the noise, which is β to this power.
    noise: float | None
    power: float
    # How far it may be from the maximum, in posterior sd.
    tolerance: float

    @property
    def beta(self) -> float | None:
        if self.noise is None or self.power == 1:
            return self.noise
        return 1 / self.noise / self.noise if self.noise > 0 else math.nan

    def values(self, m: int) -> Array:
        """In the order of `Regression.parameters`, with NaN for what is absent."""
        beta = math.nan if self.beta is None else self.beta
        w = np.full(m, np.nan) if self.w is None else self.w
        return np.append(w, [beta, beta**-0.5 if beta > 0 else math.nan])


def read_estimate(estimate: Any, terms: tuple[str, ...], tolerance: float) -> Estimate:
    """`{"w": ..., "beta": ...}`, or `"sigma"` in place of `"beta"`."""
    usage = '`estimate` must be a dict with "w", with "beta" or "sigma", or with both'
    if not isinstance(estimate, Mapping):
        raise WorkbenchError(f"{usage}, not a {type(estimate).__name__}.")
    given = {key: value for key, value in estimate.items() if value is not None}
    if not given or not (set(given) <= {"w", "beta"} or set(given) <= {"w", "sigma"}):
        raise WorkbenchError(f"{usage}. It has {quoted(given) or 'nothing'}.")
    key = "sigma" if "sigma" in given else "beta"
    noise = _number(key, given[key]) if key in given else None
    power = -0.5 if key == "sigma" else 1.0
    if "w" not in given:
        return Estimate(None, False, noise, power, tolerance)
    names, values = labels.unpack(given["w"], "`w`")
    order = labels.term_order(names, values.size, terms, "`w`", optional=True)
    return Estimate(
        in_order(values.reshape(-1), order), labels.ABSENT in order, noise, power, tolerance
    )


def in_order(w: Array, order: Array) -> Array:
    """Weights along the last axis, in the terms' order, with zero for one that is absent."""
    return np.where(order == labels.ABSENT, 0.0, w[..., order])


def _number(name: str, value: Any) -> float:
    try:
        return float(np.asarray(value, dtype=float).item())
    except (TypeError, ValueError):
        raise WorkbenchError(f'`estimate["{name}"]` must be one number, not {value!r}.') from None
