"""Normal priors on the weights, as the user states them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench import labels, limits
from workbench.arrays import Array
from workbench.errors import WorkbenchError, counted, quoted

# A covariance that was printed or inverted is symmetric to this share of its sds' product.
_SYMMETRIC = 1e-6

# How many values a prior lists when it is printed.
_SHOWN = 6


@dataclass(frozen=True)
class ByTerm:
    """Values that came with the names of their terms."""

    names: tuple[str | int, ...]
    values: tuple[float, ...]


@dataclass(frozen=True)
class Covariance:
    """root·rootᵀ. The root keeps digits that the product would lose. `names` may be empty."""

    names: tuple[str | int, ...]
    root: tuple[tuple[float, ...], ...]

    @classmethod
    def of(cls, names: Any, root: Array) -> "Covariance":
        return cls(_plain(names), tuple(map(tuple, root.tolist())))


type PerTerm = float | tuple[float, ...] | ByTerm


@dataclass(frozen=True, init=False, repr=False)
class Normal:
    """A normal prior on the weights. Bishop's α is 1/sd².

    Args:
        mean, sd: A scalar, a list in the terms' order, or a dict or Series by term. `sd=inf`
            leaves a term flat.
        cov: A full covariance in place of `sd`: an array, or a DataFrame by term.
        centred: Put the intercept's prior at the mean of the inputs, as Bambi and brms do.

    >>> print(Normal(0, [math.inf, 2]), Normal(0, {"x": 2, "Intercept": 10}))
    Normal(0, [inf, 2]) Normal(0, {x: 2, Intercept: 10})
    """

    mean: PerTerm
    sd: PerTerm | None
    cov: Covariance | None
    centred: bool

    def __init__(
        self, mean: Any = 0.0, sd: Any = None, *, cov: Any = None, centred: bool = False
    ) -> None:
        if sd is not None and cov is not None:
            raise WorkbenchError("`Normal` takes `sd` or `cov`, and not both.")
        sds = _per_term("sd", 1.0 if sd is None else sd)
        object.__setattr__(self, "mean", _per_term("mean", mean))
        object.__setattr__(self, "sd", sds if cov is None else None)
        object.__setattr__(self, "cov", None if cov is None else _covariance(cov))
        object.__setattr__(self, "centred", limits.flag("centred", centred))
        if not np.all(np.abs(_numbers(self.mean)) <= limits.MAGNITUDE**2):
            raise WorkbenchError(f"`Normal(mean)` must be finite, not {mean!r}.")
        for value in _numbers(sds):
            if value != math.inf:
                limits.positive("Normal(sd)", value)

    @property
    def ties_weights(self) -> bool:
        return self.centred or self.cov is not None

    def on(self, terms: tuple[str, ...]) -> tuple[Array, Array]:
        """The mean and the sd of each term's weight."""
        mean = _on("mean", self.mean, terms)
        if self.sd is None:
            return mean, np.linalg.norm(self.cholesky(terms), axis=1)
        return mean, _on("sd", self.sd, terms)

    def cholesky(self, terms: tuple[str, ...]) -> Array:
        """L, where `cov` is LLᵀ in the terms' order."""
        assert self.cov is not None
        names = self.cov.names or None
        order = labels.term_order(names, len(self.cov.root), terms, "the prior's `cov`")
        # Beside labels that are out of order, a plain list could follow them, or the terms.
        beside = None
        if isinstance(self.mean, ByTerm) and not names:
            beside = labels.match(self.mean.names, terms, "the prior's mean")
        elif isinstance(self.mean, tuple):
            beside = order
        if beside is not None and np.any(np.diff(beside) < 0):
            raise WorkbenchError(
                "Of the prior's `mean` and `cov`, one has labels and the other has none, and the "
                f"labels are not in the terms' order, {quoted(terms)}. Label both."
            )
        L = np.linalg.qr(np.array(self.cov.root)[order].T, mode="r").T
        return np.asarray(L * np.sign(L.diagonal()))

    def __str__(self) -> str:
        spread = "a full covariance" if self.sd is None else _brief(self.sd)
        return f"Normal({_brief(self.mean)}, {spread}{', centred' if self.centred else ''})"

    def __repr__(self) -> str:
        spread = f"sd={self.sd!r}" if self.cov is None else f"cov={self.cov!r}"
        return f"Normal(mean={self.mean!r}, {spread}{', centred=True' if self.centred else ''})"


@dataclass(frozen=True)
class Learnt:
    """The weights are N(0, τ²), and the rows have a say in τ (Bishop 3.5, with α = 1/τ²).

    The intercept stays flat unless `intercept=True`. The spec's `tau_prior` is the prior on τ.
    """

    intercept: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "intercept", limits.flag("intercept", self.intercept))

    def __str__(self) -> str:
        return "Learnt(intercept=True)" if self.intercept else "Learnt()"


def _plain(names: Any) -> tuple[str | int, ...]:
    return tuple(name if isinstance(name, int) else str(name) for name in names)


def _per_term(name: str, value: Any) -> PerTerm:
    if isinstance(value, ByTerm):
        return value
    if name == "sd" and np.ndim(labels.as_pandas(value)) == 2 and min(np.shape(value)) > 1:
        raise WorkbenchError(
            "`Normal(sd)` is a matrix. Give a covariance as `Normal(mean, cov=...)`."
        )
    names, numbers = labels.unpack(value, f"`Normal({name})`")
    if names is not None:
        return ByTerm(_plain(names), tuple(numbers.tolist()))
    return tuple(numbers.tolist()) if numbers.ndim else float(numbers)


def _covariance(cov: Any) -> Covariance:
    if isinstance(cov, Covariance):
        return cov
    names, matrix = _square(cov)
    if not (np.all(np.abs(matrix) <= limits.MAGNITUDE**4) and np.all(matrix.diagonal() > 0)):
        raise WorkbenchError("`Normal(cov)` must be finite, with a positive diagonal.")
    sd = np.sqrt(matrix.diagonal())
    if np.any(np.abs(matrix - matrix.T) > _SYMMETRIC * np.outer(sd, sd)):
        raise WorkbenchError("`Normal(cov)` is not symmetric. For a Cholesky factor L, give LLᵀ.")
    try:
        return Covariance.of(names, np.linalg.cholesky((matrix + matrix.T) / 2))
    except np.linalg.LinAlgError:
        raise WorkbenchError(
            "`Normal(cov)` is not positive definite: some mix of the weights has no variance. "
            "Keep more digits, or weaken its correlations."
        ) from None


def _square(cov: Any) -> tuple[list[Any], Array]:
    """The labels, if it has any, and the matrix with its columns in the order of its rows."""
    cov = labels.as_pandas(cov)
    try:
        cov = pd.DataFrame(dict(cov)) if isinstance(cov, Mapping) else cov
        matrix = np.asarray(cov, dtype=float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1] <= limits.TERMS:
        raise WorkbenchError("`Normal(cov)` must be a square matrix, with a row for each term.")
    if not isinstance(cov, pd.DataFrame):
        return [], matrix
    rows, columns = cov.index.tolist(), cov.columns.tolist()
    if labels.are_positions(rows) or labels.are_positions(columns):
        return columns if labels.are_positions(rows) else rows, matrix
    order = labels.match(columns, [str(row) for row in rows], "the columns of `cov`")
    return rows, matrix[:, order]


def _numbers(value: PerTerm) -> tuple[float, ...]:
    if isinstance(value, ByTerm):
        return value.values
    return value if isinstance(value, tuple) else (value,)


def _on(name: str, value: PerTerm, terms: tuple[str, ...]) -> Array:
    if isinstance(value, ByTerm):
        return np.take(value.values, labels.match(value.names, terms, f"the prior's {name}"))
    if isinstance(value, tuple) and len(value) != len(terms):
        raise WorkbenchError(
            f"The prior on w has {counted(len(value), name)}, but the model has "
            f"{counted(len(terms), 'term')}: {quoted(terms)}. Give one value, or one for each term."
        )
    return np.full(len(terms), value)


def _brief(value: PerTerm) -> str:
    shown = [f"{number:g}" for number in _numbers(value)]
    if isinstance(value, float):
        return shown[0]
    if isinstance(value, ByTerm):
        shown = [f"{name}: {text}" for name, text in zip(value.names, shown, strict=True)]
    inside = ", ".join(shown if len(shown) <= _SHOWN else [*shown[:_SHOWN], "…"])
    return f"{{{inside}}}" if isinstance(value, ByTerm) else f"[{inside}]"
