"""The marginal of a quantity that depends on θ alone, from the lattice's own weights.

The weights are interpolated along each line of one axis and summed up to where the quantity crosses
a value. Across the lines that sum is smooth, so the trapezoid rule does the rest. It takes their
square roots, which vary more slowly than the weights, and do not plunge as their logs do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special, stats
from scipy.integrate import cumulative_simpson
from scipy.interpolate import BarycentricInterpolator
from scipy.optimize.elementwise import find_root

from workbench.analytic.joint.lattice import Lattice
from workbench.analytic.joint.tables import Tabulated, refined
from workbench.arrays import Array

# Each step is cut into this many, by a polynomial through so many nodes to each side.
_CUTS = 8
_REACH = 12
_NEAR = np.arange(1 - _REACH, 1 + _REACH)
_TO_CUTS = BarycentricInterpolator(_NEAR, np.eye(len(_NEAR)), rng=0)(np.arange(_CUTS) / _CUTS)
# A table starts from the quantiles at these normal scores.
_SCORES = np.linspace(-5.8, 5.8, 80)


@dataclass(frozen=True)
class _Lines:
    """The lattice's lines along one axis: a point k of each, and its mass from the start on."""

    axis: int
    k: Array
    start: int
    density: Array
    below: Array

    def mass_below(self, crossings: Array) -> Array:
        """Over all lines, up to these places along them (value × line), by Hermite's cubic."""
        place = np.clip((crossings - self.start) * _CUTS, 0, self.below.shape[1] - 1 - 1e-9)
        i = place.astype(int)
        lines = np.arange(len(self.k))
        t = place - i
        low, high = self.below[lines, i], self.below[lines, i + 1]
        slopes = self.density[lines, i] * (1 - t) - self.density[lines, i + 1] * t
        inside = low + (high - low) * t * t * (3 - 2 * t) + t * (1 - t) * slopes
        return np.asarray(inside.sum(axis=1))


def tabulate(
    lattice: Lattice, quantity: Callable[[Array], Array], at_nodes: Array
) -> Tabulated | None:
    """None if the quantity rises or falls along no axis throughout."""
    theta = lattice.axes.theta(lattice.k)
    centre = lattice.axes.mode.centre
    tries = theta[np.random.default_rng(0).choice(len(theta), 16, p=lattice.weights)]
    values = quantity(tries)
    for own in np.eye(len(centre)):
        if np.allclose(quantity(np.where(own, tries, centre)), values, rtol=1e-12, atol=0):
            return _of_direction(
                lattice, own, lambda y, own=own: quantity(centre + y[:, None] * own)
            )
    A = np.column_stack([np.ones(len(tries)), tries - centre])
    fitted = np.linalg.lstsq(A, values)[0]
    if np.allclose(A @ fitted, values, rtol=0, atol=1e-9 * np.ptp(values)):
        return _of_direction(lattice, fitted[1:], lambda y: fitted[0] + y)
    return _curved(lattice, quantity, np.where(lattice.weights > 1e-12, at_nodes, np.nan))


def _first_points(values: Array, weights: Array) -> Array:
    """Rough quantiles, from the nodes alone."""
    distinct, which = np.unique(values, return_inverse=True)
    masses = np.bincount(which, weights)
    return np.unique(np.interp(special.ndtr(_SCORES), np.cumsum(masses) - masses / 2, distinct))


def _of_direction(lattice: Lattice, a: Array, quantity: Callable[..., Array]) -> Tabulated | None:
    """Of a monotone function of y = aᵀ(θ − the mode), along the axis on which y changes most."""
    axes = lattice.axes
    slopes = a @ axes.mode.L
    lines = _lines(lattice, int(np.argmax(np.abs(slopes * axes.steps))))
    across = np.delete(axes.stretched(lines.k) * slopes, lines.axis, axis=1).sum(axis=1)
    points = _first_points(axes.stretched(lattice.k) @ slopes, lattice.weights)
    first, last = quantity(points[[0, -1]])
    rises = (last > first) == (slopes[lines.axis] > 0)

    def read(y: Array) -> tuple[Array, Array]:
        below = lines.mass_below(axes.index((y[:, None] - across) / slopes[lines.axis], lines.axis))
        return quantity(y), below if rises else 1 - below

    return refined(points, read)


def _curved(
    lattice: Lattice, quantity: Callable[[Array], Array], at_nodes: Array
) -> Tabulated | None:
    """Of a quantity such as τ²/(τ² + σ²). None unless the table confirms the lattice's moments."""
    following = lattice.neighbours[:, 0]
    rises = np.where(following >= 0, at_nodes[following], np.nan) - at_nodes[:, None]
    steady = np.all(~(rises < 0), axis=0) | np.all(~(rises > 0), axis=0)
    change = lattice.weights @ np.nan_to_num(rises)
    axis = int(np.argmax(np.abs(change) * steady))
    if not steady[axis]:
        return None
    lines = _lines(lattice, axis)
    sign = np.sign(change[axis])
    ends = float(lines.start), lines.start + (lines.below.shape[1] - 1) / _CUTS

    def excess(place: Array, line: Array, value: Array) -> Array:
        k = np.where(np.arange(lines.k.shape[1]) == axis, place[..., None], lines.k[line])
        return np.asarray(sign * (quantity(lattice.axes.theta(k)) - value))

    def read(x: Array) -> tuple[Array, Array]:
        args: Any = (np.arange(len(lines.k)), x[:, None])
        close: Any = {"xatol": 1e-7}
        found = find_root(excess, ends, args=args, tolerances=close)
        beyond = np.where(found.f_bracket[0] > 0, *ends)
        below = lines.mass_below(np.where(found.success, found.x, beyond))
        return x, below if sign > 0 else 1 - below

    known = ~np.isnan(at_nodes)
    values = at_nodes[known]
    weights = lattice.weights[known]
    table = refined(_first_points(values, weights), read)
    return table if table and _has_moments(table, values, weights) else None


def _has_moments(table: Tabulated, values: Array, weights: Array) -> bool:
    z = np.linspace(-7, 7, 1401)
    x = table.ppf(special.ndtr(z))
    chances = stats.norm.pdf(z) * (z[1] - z[0])
    mean = weights @ values
    sd = np.sqrt(weights @ (values - mean) ** 2)
    # The table has no far tails, on which the sd depends more than the mean.
    its_sd = np.sqrt(chances @ (x - mean) ** 2)
    return bool(abs(chances @ x - mean) < 1e-5 * sd and abs(its_sd / sd - 1) < 1e-3)


def _lines(lattice: Lattice, axis: int) -> _Lines:
    numbers = lattice.lines(axis)
    along = lattice.k[:, axis]
    roots = np.zeros((numbers.max() + 1, np.ptp(along) + 2 * _REACH + 1))
    roots[numbers, along - along.min() + _REACH] = np.sqrt(lattice.weights)
    k = np.zeros((len(roots), lattice.k.shape[1]))
    k[numbers] = lattice.k
    heavy = np.bincount(numbers, lattice.weights) > 1e-13
    fine = sliding_window_view(roots[heavy], 2 * _REACH, axis=1) @ _TO_CUTS.T
    density = fine.reshape(len(fine), -1) ** 2
    below = cumulative_simpson(density, initial=0)
    total = below[:, -1].sum()
    return _Lines(axis, k[heavy], int(along.min()) - 1, density / total, below / total)
