"""A user's own estimate, read and put in our order."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from workbench import labels, limits
from workbench.analytic.regression import Regression
from workbench.arrays import Array
from workbench.errors import WorkbenchError, quoted

type Against = Literal["mle", "map"]

# Each scale may come as a precision or as an sd, which is the precision to the power −½.
_SCALES = {"beta": "sigma", "alpha": "tau"}


@dataclass(frozen=True)
class GivenScale:
    """The number that was given, which is the precision to this power."""

    value: float
    power: float

    @property
    def precision(self) -> float:
        if self.power == 1:
            return self.value
        return 1 / self.value / self.value if self.value > 0 else math.nan

    @property
    def sd(self) -> float:
        if self.power != 1:
            return self.value
        return float(self.value**-0.5) if self.value > 0 else math.nan


@dataclass(frozen=True)
class Estimate:
    """Any part may be absent. Where the intercept was left out, `w` holds 0 for it."""

    w: Array | None
    lacks_intercept: bool
    noise: GivenScale | None
    tau: GivenScale | None
    se: Array | None
    against: Against
    # How far it may be from the maximum, in posterior sd.
    tolerance: float

    def values(self, regression: Regression) -> Array:
        """In the order of the regression's parameters, with NaN for what is absent."""
        found = np.full(len(regression.parameters.names), np.nan)
        m = len(regression.terms)
        if self.w is not None:
            found[: len(self.w)] = self.w
        if self.noise:
            found[m : m + 2] = self.noise.precision, self.noise.sd
        if self.tau:
            found[-1] = self.tau.sd
        return found


def read_estimate(
    estimate: Any, regression: Regression, against: Against, tolerance: float
) -> Estimate:
    """`{"w": ..., "se": ..., "beta": ..., "tau": ...}`, or with `"sigma"` and `"alpha"`."""
    limits.one_of("against", against, ("mle", "map"))
    spec = regression.spec
    usage = '`estimate` must be a dict with any of "w", "se", and "beta" or "sigma"'
    usage += ', and "tau" or "alpha"' if spec.has_tau else ""
    if not isinstance(estimate, Mapping):
        raise WorkbenchError(f"{usage}, not a {type(estimate).__name__}.")
    given = {key: value for key, value in estimate.items() if value is not None}
    pairs = list(_SCALES.items())[: len(spec.scales)]
    is_doubled = any(set(pair) <= set(given) for pair in pairs)
    if not given or is_doubled or set(given).difference(("w", "se"), *pairs):
        raise WorkbenchError(f"{usage}. It has {quoted(given) or 'nothing'}.")
    noise, tau = (_scale(given, *pair) for pair in _SCALES.items())
    if tau and against == "mle" and not spec.group:
        raise WorkbenchError(
            "The MLE leaves the prior out, and so has no τ. To judge the maximum of the evidence, "
            'pass `against="map"`.'
        )
    terms = regression.encoder.common.terms
    w, order = _by_term(given, "w", terms)
    se, _ = _by_term(given, "se", terms)
    return Estimate(w, labels.ABSENT in order, noise, tau, se, against, tolerance)


def _by_term(
    given: Mapping[str, Any], key: str, terms: tuple[str, ...]
) -> tuple[Array | None, Array]:
    if key not in given:
        return None, np.empty(0)
    names, values = labels.unpack(given[key], f"`{key}`")
    order = labels.term_order(names, values.size, terms, f"`{key}`", optional=True)
    return in_order(values.reshape(-1), order), order


def in_order(w: Array, order: Array) -> Array:
    """Weights along the last axis, in the terms' order, with zero for one that is absent."""
    return np.where(order == labels.ABSENT, 0.0, w[..., order])


def _scale(given: Mapping[str, Any], precision: str, sd: str) -> GivenScale | None:
    for key, power in ((precision, 1.0), (sd, -0.5)):
        if key in given:
            return GivenScale(_number(key, given[key]), power)
    return None


def _number(name: str, value: Any) -> float:
    try:
        return float(np.asarray(value, dtype=float).item())
    except (TypeError, ValueError):
        raise WorkbenchError(f'`estimate["{name}"]` must be one number, not {value!r}.') from None
