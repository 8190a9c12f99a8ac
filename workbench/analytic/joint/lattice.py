"""A trapezoid rule over θ, which spreads from the modes for as long as it finds mass.

Its axes are those of the main mode, and its steps grow into the tails. For a smooth density such a
rule converges faster than any power of the step, and the ripple of its weights tells its error.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from workbench.analytic.joint.modes import LogDensity, Mode, known
from workbench.arrays import Array

# The steps start to grow this many sds from the mode.
_KNEE = 3.0
# The first nodes reach this many sds from the mode.
_FIRST_RADIUS = 4.5
# A moment is not followed to nodes lighter than this.
_LIGHTEST = 1e-60
_NEAR_NYQUIST = 0.95 * np.pi
# The step along a single axis, and the range of those along several.
_FINEST_FIRST_STEP = 0.2
_FIRST_STEPS = 0.3, 0.7
# The base in which a point k is written as one number.
_CODE = 1 << 20


class Effort(NamedTuple):
    most: int  # nodes
    # What the weights may hold near the highest frequency that the steps can carry.
    ripple: float
    # The rule spreads from a node with more than this share of the mass, or of a second moment.
    least_share: float


class Values(NamedTuple):
    """At each node: ln p(θ, data), its doubt, and each parameter's mean and sd given θ."""

    log_p: Array
    doubt: Array
    means: Array
    sds: Array


@dataclass(frozen=True)
class Axes:
    """Where each point k of the lattice lies."""

    mode: Mode
    steps: Array

    def stretched(self, k: Array, axis: int | slice = slice(None)) -> Array:
        return np.asarray(_KNEE * np.sinh(k * self.steps[axis] / _KNEE))

    def index(self, stretched: Array, axis: int | slice = slice(None)) -> Array:
        return np.asarray(_KNEE * np.arcsinh(stretched / _KNEE) / self.steps[axis])

    def theta(self, k: Array) -> Array:
        return np.asarray(self.mode.centre + self.stretched(k) @ self.mode.L.T)

    def spacing(self, k: Array) -> Array:
        """Between neighbours along each axis, in the mode's sds."""
        return np.asarray(self.steps * np.cosh(k * self.steps / _KNEE))

    def log_volume(self, k: Array) -> Array:
        return np.asarray(np.log(self.spacing(k) * self.mode.L.diagonal()).sum(axis=-1))

    def nearest(self, theta: Array) -> Array:
        whitened = np.linalg.solve(self.mode.L, theta - self.mode.centre)
        return np.asarray(np.rint(self.index(whitened)), dtype=int)


@dataclass(frozen=True)
class Lattice:
    """The nodes k that have been evaluated."""

    axes: Axes
    k: Array
    values: Values

    @cached_property
    def log_weights(self) -> Array:
        """They add up to the evidence. A node that is not known has none."""
        return np.asarray(known(self.values.log_p) + self.axes.log_volume(self.k))

    @cached_property
    def log_total(self) -> float:
        return float(logsumexp(self.log_weights))

    @cached_property
    def weights(self) -> Array:
        return np.asarray(np.exp(self.log_weights - self.log_total))

    @cached_property
    def _order(self) -> tuple[Array, Array]:
        codes = _codes(self.k)
        order = np.argsort(codes)
        return order, codes[order]

    def find(self, k: Array) -> Array:
        """Each point's node, or −1."""
        order, codes = self._order
        wanted = _codes(k)
        place = np.minimum(np.searchsorted(codes, wanted), len(codes) - 1)
        return np.where(codes[place] == wanted, order[place], -1)

    @cached_property
    def neighbours(self) -> Array:
        """As node × (forwards, backwards) × axis."""
        return self.find(self.k[:, None, None] + _around(self.k.shape[1]))

    @cached_property
    def edge(self) -> Array:
        """Likewise: whether what lies that way is not known."""
        return np.asarray((self.neighbours < 0) | np.isnan(self.values.log_p)[self.neighbours])

    def lines(self, axis: int) -> Array:
        """A number for each node, which those on one line along the axis share."""
        return np.asarray(np.unique(_codes(np.delete(self.k, axis, 1)), return_inverse=True)[1])

    def ripple(self, axis: int) -> float:
        """How much of the density varies too quickly along an axis for its steps."""
        waves = self.weights * np.exp(1j * _NEAR_NYQUIST * self.k[:, axis])
        lines = self.lines(axis)
        return float(np.hypot(np.bincount(lines, waves.real), np.bincount(lines, waves.imag)).sum())

    def lumpiness(self, axis: int, stride: int = 1) -> float:
        """The error in a mixture's CDF where its normals lie too far apart for their widths."""
        following = self.neighbours[:, 0, axis]
        (some,) = np.nonzero((following >= 0) & (self.weights > 1e-7))
        means, sds = self.values.means, self.values.sds
        with np.errstate(all="ignore"):
            apart = stride * np.abs(means[following[some]] - means[some])
            width = np.maximum(sds[some], sds[following[some]])
            lumps = np.where(width > 0, np.exp(-2 * (np.pi * width / apart) ** 2), 0.0)
        return float(np.max(self.weights[some] @ np.nan_to_num(lumps), initial=0.0)) / 10

    def adding(self, k: Array, values: Values) -> "Lattice":
        if len(self.k):
            values = Values(*map(np.concatenate, zip(self.values, values, strict=True)))
        return Lattice(self.axes, np.vstack([self.k, k]), values)

    def halved(self, axes: Array) -> "Lattice":
        factor = np.where(axes, 2, 1)
        return Lattice(
            replace(self.axes, steps=self.axes.steps / factor), self.k * factor, self.values
        )


type Evaluate = Callable[[Array], Values]


def first_lattice(
    log_p: LogDensity, modes: Sequence[Mode], evaluate: Evaluate, effort: Effort
) -> Lattice | None:
    """None, here and below, where it would take more than the most nodes."""
    with np.errstate(all="ignore"):
        axes = _first_axes(log_p, modes, effort.ripple)
    if not np.prod(2 * _FIRST_RADIUS / axes.steps) < 3 * effort.most:
        return None
    empty = Lattice(axes, np.empty((0, len(axes.steps)), int), Values(*np.empty((4, 0))))
    others = [axes.nearest(mode.centre) for mode in modes[1:]]
    return _spread(empty, np.vstack([_ball(axes, _FIRST_RADIUS), *others]), evaluate, effort)


def finer(lattice: Lattice, coarse: Array, evaluate: Evaluate, effort: Effort) -> Lattice | None:
    """With half the steps along the `coarse` axes."""
    heavy = lattice.weights > 1e-13
    halved = lattice.halved(coarse)
    between = np.array(list(np.ndindex(*np.where(coarse, 2, 1))))
    wanted = (halved.k[heavy, None] + between).reshape(-1, len(coarse))
    return _spread(halved, wanted, evaluate, effort)


def _first_axes(log_p: LogDensity, modes: Sequence[Mode], ripple: float) -> Axes:
    """Steps that suit the density along each axis through the main mode, and reach every mode."""
    d = len(modes[0].centre)
    fine = Axes(modes[0], np.full(d, _FINEST_FIRST_STEP))
    steps = fine.steps.copy()
    if d > 1:
        k = np.arange(-36, 37)[:, None, None] * np.eye(d)
        density = np.nan_to_num(np.exp(log_p(fine.theta(k)) - modes[0].log_p))
        weights = density * fine.spacing(k).prod(axis=-1)
        spectrum = np.abs(np.fft.rfft(weights / weights.sum(axis=0), 512, axis=0))
        frequencies = np.linspace(0, np.pi, len(spectrum))[:, None]
        highest = np.max(frequencies * (spectrum > ripple), axis=0)
        # Lines away from the mode need somewhat finer steps than the one through it.
        steps = np.clip(0.92 * steps * _NEAR_NYQUIST / highest, *_FIRST_STEPS)
    for other in modes[1:]:
        axes = Axes(modes[0], steps)
        ratios = np.linalg.norm(np.linalg.solve(other.L, modes[0].L), axis=0)
        in_its_sds = axes.spacing(axes.nearest(other.centre)) * ratios
        steps = steps / np.maximum(in_its_sds, 1)
    return Axes(modes[0], steps)


def _spread(lattice: Lattice, wanted: Array, evaluate: Evaluate, effort: Effort) -> Lattice | None:
    """Evaluate the wanted points, and go on from each that matters."""
    d = len(lattice.axes.steps)
    moves = _around(d).reshape(2 * d, d)
    if d == 1 and effort.most > 10_000:  # a call then costs more than a few nodes too many
        moves = np.vstack([stride * moves for stride in range(1, 9)])
    moments = None
    while len(new := _fresh(lattice, wanted)):
        if len(lattice.k) + len(new) > effort.most:
            return None
        values = evaluate(lattice.axes.theta(new))
        lattice = lattice.adding(new, values)
        mean, variance = moments = moments or _rough_moments(lattice)
        weights = lattice.weights[-len(new) :]
        with np.errstate(all="ignore"):
            squares = ((values.means - mean) ** 2 + values.sds**2) / variance
            matters = (
                weights * (1 + np.fmax.reduce(squares, axis=1, initial=0)) > effort.least_share
            )
        growing = new[matters & (weights > _LIGHTEST)]
        wanted = (growing[:, None] + moves).reshape(len(growing) * len(moves), d)
    return lattice


def _ball(axes: Axes, radius: float) -> Array:
    """The points within so many sds of the main mode."""
    reach = np.ceil(axes.index(np.array(radius))).astype(int)
    sides = 2 * reach + 1
    k = np.indices(sides).reshape(len(sides), sides.prod()).T - reach
    return np.asarray(k[np.linalg.norm(axes.stretched(k), axis=1) <= radius])


def _rough_moments(lattice: Lattice) -> tuple[Array, Array]:
    (some,) = np.nonzero(lattice.weights > 1e-6)
    weights = lattice.weights[some]
    means = lattice.values.means[some]
    mean = weights @ means / weights.sum()
    return mean, weights @ ((means - mean) ** 2 + lattice.values.sds[some] ** 2)


def _fresh(lattice: Lattice, k: Array) -> Array:
    k = k[np.unique(_codes(k), return_index=True)[1]]
    return k[lattice.find(k) < 0] if len(lattice.k) else k


def _around(d: int) -> Array:
    return np.array([np.eye(d, dtype=int), -np.eye(d, dtype=int)])


def _codes(k: Array) -> Array:
    return np.asarray(k @ _CODE ** np.arange(k.shape[-1]))
