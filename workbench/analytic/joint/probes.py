"""Directions along which a few gradients give the whole precision matrix H of w."""

from dataclasses import dataclass

import numpy as np

from workbench.arrays import Array

# The gradient is affine, so a long step costs nothing, and drowns the rounding of where it starts.
LONG = 2.0**26


# H is in coordinates d, where w = B·d. The `steps` are probe × M.
type Probes = Dense | Sparse


@dataclass(frozen=True)
class Dense:
    """A probe for each column. With B a root of the covariance, correlation costs no digits."""

    B: Array
    length: float

    @classmethod
    def along(cls, B: Array, base: Array) -> "Dense":
        farthest = np.max(np.abs(base) / np.linalg.norm(B, axis=1), initial=1.0)
        return cls(B, LONG * float(farthest))

    @property
    def steps(self) -> Array:
        return np.asarray(self.length * self.B.T)

    @property
    def log_det(self) -> float:
        return float(np.linalg.slogdet(self.B).logabsdet)

    def precision(self, changes: Array) -> Array:
        """From the gradient's change along each step (node × probe × M)."""
        return np.asarray(changes @ (self.B / -self.length))

    def pull(self, gradient: Array) -> Array:
        """A gradient in w as one in d."""
        return np.asarray(gradient @ self.B)

    def push(self, d: Array) -> Array:
        """B·d, along the last axis."""
        return np.asarray(d @ self.B.T)


@dataclass(frozen=True)
class Sparse:
    """Columns of H that share no row share a probe, as the effects of different groups do."""

    steps: Array
    # For each entry of H that is not zero: its place, the place of the change that gives it, and
    # the length of that step.
    entries: Array
    changes: Array
    lengths: Array
    log_det: float = 0.0

    @classmethod
    def of(cls, pattern: Array, scale: Array) -> "Sparse":
        m = len(pattern)
        full = _full_columns(pattern)
        colours = colour(pattern, full)
        lengths = LONG * scale
        i, j = np.nonzero(pattern)
        # By symmetry, a full row is read from the probe of its own column.
        row, column = np.where(full[i] & ~full[j], [j, i], [i, j])
        steps = (colours == np.arange(colours.max() + 1)[:, None]) * lengths
        return cls(steps, i * m + j, colours[column] * m + row, lengths[column])

    def precision(self, changes: Array) -> Array:
        nodes, _, m = changes.shape
        H = np.zeros((nodes, m * m))
        H[:, self.entries] = changes.reshape(nodes, -1)[:, self.changes] / -self.lengths
        return H.reshape(nodes, m, m)

    def pull(self, gradient: Array) -> Array:
        return gradient

    def push(self, d: Array) -> Array:
        return d


def _full_columns(pattern: Array) -> Array:
    """The fullest columns get a probe each, as many of them as makes for the fewest probes."""
    order = np.argsort(-pattern.sum(axis=0), kind="stable")
    ordered = pattern[np.ix_(order, order)]
    # With the first k columns apart, the fullest other row needs a probe for each of its entries.
    left = np.cumsum(ordered[:, ::-1], axis=1, dtype=np.int32)[:, ::-1]
    needed = np.arange(len(order)) + np.tril(left).max(axis=0)
    return np.isin(np.arange(len(order)), order[: np.argmin(needed)])


def colour(columns: Array, full: Array | None = None) -> Array:
    """Each column's probe: the first in which none of its rows is taken.

    `columns` marks the rows of each. The `full` ones, in a square matrix, get probes of their own.
    """
    counted = np.ones(columns.shape[1], dtype=bool) if full is None else ~full
    full = np.zeros(len(columns), dtype=bool) if full is None else full
    colours = np.cumsum(full) - 1
    taken = np.zeros((1, len(counted)), dtype=bool)
    for j in np.flatnonzero(~full):
        rows = columns[j] & counted
        first = int(np.argmin(taken[:, rows].any(axis=1))) if rows.any() else 0
        taken[first] |= rows
        colours[j] = full.sum() + first
        if taken[-1].any():
            taken = np.vstack([taken, np.zeros_like(rows)])
    return np.asarray(colours)
