"""The joint posterior of σ and τ, on a lattice over u = ln β and a = ln α."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import special

from workbench import limits
from workbench.analytic.joint import lattice as rules
from workbench.analytic.joint import moments
from workbench.analytic.joint.lattice import Lattice, Values
from workbench.analytic.joint.modes import LogDensity, Mode
from workbench.analytic.joint.sampling import by_rejection
from workbench.analytic.joint.scalars import tabulate
from workbench.analytic.joint.tables import Tabulated
from workbench.analytic.learnt.refusals import Tails
from workbench.analytic.learnt.surface import Surface, Top
from workbench.analytic.noise import KnownNoise, NoiseLaw, Rule
from workbench.analytic.quadrature import gauss_rule, too_diffuse
from workbench.arrays import Array
from workbench.errors import WorkbenchError
from workbench.linalg.coordinates import Peak
from workbench.model.kernel import Kernel

# These hold every CDF to about 1e-7.
_RIPPLE = 1e-7
_LEAST_SHARE = 2e-11
# A mode with less of the mass than e to this power changes no digit that is promised.
_NEGLIGIBLE = -25.0
# A moment whose integrand falls more slowly than this is not finished within the lattice.
_SLOWEST = 0.2
# The powers of β and α that β, σ and τ are.
_REPORTED = np.array([[1, 0], [-0.5, 0], [0, -0.5]])
# A width comes from differences over this step, and is at most this: a plateau has none.
_STEP = 1e-2
_WIDEST = 2.0


@dataclass(frozen=True, eq=False)
class Scales:
    """The lattice runs over those of u and a that are not known."""

    tails: Tails
    free: Array
    origin: Array
    log_p: LogDensity
    modes: list[Mode]
    lattice: Lattice

    @classmethod
    def of(cls, surface: Surface, tails: Tails, grid: Array) -> "Scales":
        """`grid` holds the values of ρ along which the modes are sought."""
        tops = surface.tops(grid)
        if not tops or tops[0].edge:
            raise too_diffuse()
        free = np.array([isinstance(each, Kernel) for each in (surface.noise, surface.spread)])
        origin = np.array([tops[0].u, tops[0].a])
        log_p = partial(_log_p, surface, origin, free)
        modes = sorted((_mode(log_p, top, free) for top in tops), key=lambda mode: -mode.log_mass)
        modes = [mode for mode in modes if mode.log_mass - modes[0].log_mass > _NEGLIGIBLE]
        # The lattice follows the tails as far as the highest moment that it can finish.
        halves = [1.0 if tails.rate(*2 * each) >= _SLOWEST else 0.5 for each in _REPORTED]
        powers = _REPORTED * np.array(halves)[:, None]
        powers = powers[[tails.rate(*2 * each) >= _SLOWEST for each in powers]][:, free]
        return cls(tails, free, origin, log_p, modes, integrate(log_p, modes, powers))

    def whole(self, theta: Array) -> tuple[Array, Array]:
        """u and a, at points of the lattice."""
        return _whole(self.origin, self.free, theta)

    @cached_property
    def nodes(self) -> Rule:
        u, a = self.whole(self.lattice.axes.theta(self.lattice.k))
        return Rule(u, self.lattice.weights, a)

    @cached_property
    def rule(self) -> Rule:
        """Every other node along u. A weight's CDF changes more quickly with a, as τ → 0."""
        return self._thinned(2, 1)

    def _thinned(self, *strides: int) -> Rule:
        nodes = self.nodes
        on_stride = np.all(self.lattice.k % np.array(strides)[self.free] == 0, axis=1)
        some = on_stride & (nodes.weights > 1e-30)
        return Rule(nodes.u[some], nodes.weights[some] / nodes.weights[some].sum(), nodes.a[some])

    def shorter_rules(self) -> Iterator[Rule]:
        """Ever longer ones: some values of a, each with a Gauss rule over u."""
        for stride, size in ((4, 3), (2, 3), (1, 3), (1, 6), (1, 10)):
            u, weights, a = self._thinned(2, stride)
            lines = []
            for each in np.unique(a[weights > 1e-12]):
                along = (a == each) & (weights > 1e-16)
                mass = weights[along].sum()
                line = Rule(u[along], weights[along] / mass)
                line = gauss_rule(line, size) if len(line.u) > size else line
                lines.append([line.u, mass * line.weights, np.full(len(line.u), each)])
            yield Rule(*np.hstack(lines))

    @cached_property
    def peaks(self) -> tuple[Peak, ...]:
        """The heaviest first."""
        masses = special.softmax([mode.log_mass for mode in self.modes])
        found = []
        for mode, mass in zip(self.modes, masses, strict=True):
            u, a = self.whole(mode.centre)
            width, a_width = _whole(np.zeros(2), self.free, mode.L.diagonal())
            found.append(Peak(float(u), float(width), float(mass), float(a), float(a_width)))
        return tuple(found)

    def law(self, axis: int, known: float) -> NoiseLaw:
        """The marginal of β for axis 0, and of α for axis 1, unless that is the `known` one."""
        return _Margin(self, axis) if self.free[axis] else KnownNoise(known)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Independent values of u and a."""
        found = np.empty((0, int(self.free.sum())))
        while len(found) < size:
            theta, needed = by_rejection(self.lattice, size - len(found), rng)
            found = np.vstack([found, theta[self.log_p(theta) > needed]])
        return self.whole(found[:size])


def integrate(log_p: LogDensity, modes: list[Mode], powers: Array) -> Lattice:
    """A lattice that also finishes the mean square of exp(powers·θ), for each row of those."""

    def evaluate(theta: Array) -> Values:
        with np.errstate(over="ignore"):
            values = np.exp((theta - modes[0].centre) @ powers.T)
        return Values(log_p(theta), np.zeros(len(theta)), values, np.zeros_like(values))

    effort = rules.Effort(limits.NODES, _RIPPLE, _LEAST_SHARE)
    lattice = rules.first_lattice(log_p, modes, evaluate, effort)
    while lattice:
        ripples = [lattice.ripple(axis) for axis in range(len(lattice.axes.steps))]
        coarse = np.greater(ripples, _RIPPLE) | moments.too_coarse(lattice)
        if not coarse.any():
            return lattice
        lattice = rules.finer(lattice, coarse, evaluate, effort)
    raise WorkbenchError(
        f"The integral over σ and τ does not converge within the limit of {limits.NODES:,} nodes: "
        "the rows hardly tell one from the other. State the noise with `errors` or "
        "`priors.Known(beta)`, or give tighter priors."
    )


def _whole(origin: Array, free: Array, theta: Array) -> tuple[Array, Array]:
    both = np.empty((*theta.shape[:-1], 2))
    both[...] = origin
    both[..., free] = theta
    return both[..., 0], both[..., 1]


def _log_p(surface: Surface, origin: Array, free: Array, theta: Array) -> Array:
    u, a = _whole(origin, free, theta)
    return surface.log_p(u.ravel(), a.ravel()).reshape(u.shape)


def _mode(log_p: LogDensity, top: Top, free: Array) -> Mode:
    """Its axes are u and a themselves, along which the tails run."""
    centre = np.array([top.u, top.a])[free]
    steps = _STEP * np.eye(len(centre))
    heights = log_p(np.vstack([centre, centre + steps, centre - steps]))
    ahead, behind = np.split(heights[1:] - heights[0], 2)
    widths = np.maximum(-(ahead + behind) / _STEP**2, _WIDEST**-2) ** -0.5
    return Mode(centre, np.diag(widths), top.height)


@dataclass(frozen=True)
class _Margin(NoiseLaw):
    """The marginal of one precision, β or α."""

    scales: Scales
    axis: int

    @property
    def _logs(self) -> Array:
        return np.asarray(self.scales.nodes.a if self.axis else self.scales.nodes.u)

    @cached_property
    def _table(self) -> Tabulated:
        column = -1 if self.axis else 0
        with np.errstate(all="ignore"):
            table = tabulate(self.scales.lattice, lambda theta: theta[..., column], self._logs)
        if table is None:
            raise too_diffuse()
        return table

    def pdf(self, beta: Any) -> Array:
        positive = np.maximum(beta, 1e-300)
        return np.asarray(self._table.pdf(np.log(positive)) / positive)

    def cdf(self, beta: Any) -> Array:
        """Beyond the table, the tails go on as exponentials in the logarithm."""
        table = self._table
        x = np.log(np.maximum(beta, 1e-300))
        inside = np.clip(x, table.x[0], table.x[-1])
        ends = np.array([0, -1])
        inner = np.array([3, -4])
        rates = (table.z[ends] ** 2 - table.z[inner] ** 2) / (table.x[ends] - table.x[inner]) / 2
        cdf = table.cdf(inside)
        below = cdf * np.exp(-np.abs(rates[0] * (x - inside)))
        above = 1 - (1 - cdf) * np.exp(-np.abs(rates[1] * (x - inside)))
        return np.asarray(np.where(x <= inside, below, above))

    def ppf(self, q: Any) -> Array:
        return np.asarray(np.exp(self._table.ppf(q)))

    def moment(self, k: float) -> float:
        """It is NaN where the lattice cannot finish it."""
        rate = self.scales.tails.rate(0, k) if self.axis else self.scales.tails.rate(k, 0)
        if rate < _SLOWEST:
            return math.inf if rate <= 0 else math.nan
        return float(np.exp(special.logsumexp(k * self._logs, b=self.scales.nodes.weights)))

    def spread(self, k: float) -> float:
        if not math.isfinite(second := self.moment(2 * k)):
            return second
        mean = self.moment(k)
        with np.errstate(over="ignore"):
            deviations = np.sqrt(self.scales.nodes.weights) * (np.exp(k * self._logs) / mean - 1)
        return mean * float(np.linalg.norm(np.nan_to_num(deviations)))

    def rule(self) -> Rule:
        return Rule(self._logs, self.scales.nodes.weights)

    def peaks(self) -> tuple[Peak, ...]:
        peaks = self.scales.peaks
        return tuple(Peak(p.a, p.a_width, p.mass) for p in peaks) if self.axis else peaks
