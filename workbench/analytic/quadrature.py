"""The posterior of β by quadrature in u = ln β, for priors with no closed form."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from scipy.optimize.elementwise import find_root

from workbench.analytic import modes
from workbench.analytic.modes import LogDensity
from workbench.analytic.noise import NoiseLaw, Rule
from workbench.arrays import Array
from workbench.errors import WorkbenchError
from workbench.linalg.coordinates import Peak
from workbench.model.kernel import Slopes

# Twelve nodes give a panel's integral to rounding, and the CDF inside it to about 1e-9.
_NODES, _WEIGHTS = legendre.leggauss(12)
# From the density at the nodes to the Legendre series of its integral.
_TO_INTEGRAL = legendre.legint(np.linalg.inv(legendre.legvander(_NODES, 11)), lbnd=-1)
# Where the density is below e⁻⁴⁰ of its peak, nothing is left to integrate.
DEPTH = 40.0
# The powers of β whose means are reported.
_POWERS = (0.0, -1.0, -0.5, 1.0, 2.0)


class QuadratureNoise(NoiseLaw):
    """Gauss–Legendre panels, halved until the log density changes little across each.

    `slopes` are the log density's limiting slopes as u → −∞ and +∞. They say which moments exist.
    """

    def __init__(self, log_density: LogDensity, u0: float, slopes: Slopes) -> None:
        self.log_density, self.slopes = log_density, slopes
        self._modes = modes.find_modes(log_density, u0)
        grid = modes.scan(u0)
        if not self._modes:
            raise too_diffuse()
        self._ends = grid[[0, -1]]
        self._u0 = self._modes[0]
        top = float(log_density(self._u0))
        self._low, self._high = self._panels(np.unique([*grid, *self._modes]), top)
        half = (self._high - self._low)[:, None] / 2
        self._u = self._low[:, None] + half * (1 + _NODES)
        scaled = half * np.exp(self._evaluate(self._u) - top)
        total = float(np.sum(scaled @ _WEIGHTS))
        self.log_normaliser = top + math.log(total)
        self._weights = scaled * _WEIGHTS / total
        self._series = _TO_INTEGRAL @ scaled.T / total
        self._below = np.concatenate([[0.0], np.cumsum(self._weights.sum(axis=1))])
        if self._beyond(0) > 1e-9:
            raise too_diffuse()

    def pdf(self, beta: Any) -> Array:
        with np.errstate(all="ignore"):
            u = np.log(beta)
            density: Array = np.exp(self._evaluate(u) - self.log_normaliser - u)
        return np.nan_to_num(density)

    def cdf(self, beta: Any) -> Array:
        return self._cdf(np.log(np.maximum(beta, 1e-300)))

    def ppf(self, q: Any) -> Array:
        panel = np.clip(np.searchsorted(self._below, q) - 1, 0, len(self._low) - 1)
        bracket = self._low[panel] - 1e-9, self._high[panel] + 1e-9

        def excess(u: Array, *target: Array) -> Array:
            return np.asarray(self._cdf(u) - target[0])

        found = find_root(excess, bracket, args=(np.asarray(q),))
        return np.asarray(np.exp(found.x))

    def moment(self, k: float) -> float:
        if not self._exists(k):
            return math.inf
        inside = float(np.sum(self._weights * np.exp(k * (self._u - self._u0))))
        return (inside + self._beyond(k)) * math.exp(k * self._u0)

    def spread(self, k: float) -> float:
        if not self._exists(2 * k):
            return math.inf
        scale = math.exp(k * self._u0)
        deviation = np.exp(k * (self._u - self._u0)) - self.moment(k) / scale
        return scale * math.sqrt(np.sum(self._weights * deviation**2) + self._beyond(2 * k))

    def rule(self) -> Rule:
        return Rule(self._u.ravel(), self._weights.ravel())

    def peaks(self) -> tuple[Peak, ...]:
        return self._peaks

    @cached_property
    def _peaks(self) -> tuple[Peak, ...]:
        u, weights, _ = self.rule()
        found = sorted(self._modes)
        with np.errstate(all="ignore"):
            rising = modes.slope(self.log_density, u) > 0
        # Each node's mass goes to the mode that it would climb to.
        above = np.searchsorted(found, u)
        owner = np.clip(np.where(rising, above, above - 1), 0, len(found) - 1)
        masses = np.bincount(owner, weights, len(found))
        peaks = (Peak(m, self._width(m), mass) for m, mass in zip(found, masses, strict=True))
        return tuple(sorted(peaks, key=lambda peak: -peak.mass))

    def _width(self, mode: float, h: float = 1e-4) -> float:
        """From the curvature, but at most 2: a plateau has none."""
        before, after = modes.slope(self.log_density, mode + np.array([-h, h]))
        return float(max((before - after) / (2 * h), 0.25) ** -0.5)

    def _evaluate(self, u: Any) -> Array:
        with np.errstate(all="ignore"):
            values = self.log_density(u)
        return np.where(np.isnan(values), -np.inf, values)

    def _exists(self, k: float) -> bool:
        return self.slopes.low + k > 0 > self.slopes.high + k

    def _beyond(self, k: float) -> float:
        """E[(β/β₀)ᵏ] outside the scanned range, where the integrand is a plain exponential."""
        log_height = self._evaluate(self._ends) - self.log_normaliser + k * (self._ends - self._u0)
        return float(np.sum(np.exp(log_height) / np.abs(np.add(self.slopes, k))))

    def _panels(self, edges: Array, top: float) -> tuple[Array, Array]:
        """Every mode is an edge, so a panel's density is highest at one of its ends."""
        powers = np.array([k for k in _POWERS if self._exists(k)])[:, None]
        values = self._evaluate(edges) - top
        while True:
            tilted = values + powers * (edges - self._u0)
            height = (tilted - tilted.max(axis=1, keepdims=True)).max(axis=0)
            depth = -np.maximum(height[:-1], height[1:])
            with np.errstate(invalid="ignore"):
                steep = np.abs(np.diff(values)) > 2 + 0.3 * depth
            (split,) = np.nonzero((depth < DEPTH) & steep & (np.diff(edges) > 1e-10))
            if not len(split):
                return edges[:-1][depth < DEPTH], edges[1:][depth < DEPTH]
            middles = (edges[split] + edges[split + 1]) / 2
            edges = np.insert(edges, split + 1, middles)
            values = np.insert(values, split + 1, self._evaluate(middles) - top)

    def _cdf(self, u: Any) -> Array:
        panel = np.clip(np.searchsorted(self._low, u) - 1, 0, None)
        x = np.clip(2 * (u - self._low[panel]) / (self._high - self._low)[panel] - 1, -1, 1)
        inside = legendre.legval(x, self._series[:, panel], tensor=False)
        return np.asarray(np.clip(self._below[panel] + inside, 0, 1))


def too_diffuse() -> WorkbenchError:
    return WorkbenchError(
        "The posterior of σ spreads beyond 40 orders of magnitude from the scale of the data, "
        "which float64 cannot hold. Use a noise prior nearer that scale, or more rows."
    )


def gauss_rule(rule: Rule, size: int) -> Rule:
    """A rule of `size` nodes with the same low moments as a long one, by Lanczos iteration."""
    u, weights, _ = rule
    centre = weights @ u
    basis = np.sqrt(weights)[None, :]
    for _ in range(size - 1):
        vector = (u - centre) * basis[-1]
        for _ in range(2):  # twice, to stay orthogonal
            vector = vector - (basis @ vector) @ basis
        basis = np.vstack([basis, vector / np.linalg.norm(vector)])
    nodes, vectors = np.linalg.eigh((basis * (u - centre)) @ basis.T)
    return Rule(nodes + centre, vectors[0] ** 2)
