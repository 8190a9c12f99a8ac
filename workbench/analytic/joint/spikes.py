"""Find a feature of the prior, such as a spike beside a slab, that falls between the nodes."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import make_interp_spline

from workbench.analytic.joint.lattice import Lattice
from workbench.arrays import Array

# The prior alone is cheap, so it is scanned at this many points along each entry of θ.
_POINTS = 20_000
_DEGREE = 7
# The share of the mass that may go unseen.
_ALLOWED = 5e-6


def too_coarse(lattice: Lattice, log_prior: Callable[[Array], Array]) -> Array:
    """The lattice's axes whose steps pass over some of the prior's mass."""
    axes = lattice.axes
    coarse = np.zeros(len(axes.steps), dtype=bool)
    for j, row in enumerate(axes.mode.L):
        axis = int(np.argmax(np.abs(row * axes.steps)))
        coarse[axis] |= abs(_unseen_mass(lattice, log_prior, j, axis)) > _ALLOWED
    return coarse


def _unseen_mass(lattice: Lattice, log_prior: Callable[[Array], Array], j: int, axis: int) -> float:
    """What a smooth curve through the prior of θⱼ, at the steps of one axis, leaves out."""
    axes = lattice.axes
    centre = axes.mode.centre
    slope = axes.mode.L[j, axis]

    def place(theta_j: Array) -> Array:
        return axes.index((theta_j - centre[j]) / slope, axis)

    def height(k: Array) -> Array:
        theta = np.tile(centre, (len(k), 1))
        theta[:, j] += slope * axes.stretched(k, axis)
        return log_prior(theta)

    heavy = lattice.weights > 1e-13
    nearest = np.rint(place(axes.theta(lattice.k[heavy])[:, j])).astype(int)
    steps = np.arange(nearest.min(), nearest.max() + 1)
    heights = height(steps)
    if len(steps) <= _DEGREE or not np.isfinite(heights).all():
        return 0.0  # a jump shows in the lattice's own ripple
    fine, width = np.linspace(steps[0], steps[-1], _POINTS, endpoint=False, retstep=True)
    # Spikes are mostly at zero, so one point falls there.
    fine += (place(np.array(0.0)) - steps[0]) % width
    excess = height(fine) - make_interp_spline(steps, heights, _DEGREE)(fine)
    mass = np.bincount(nearest - steps[0], lattice.weights[heavy])
    with np.errstate(over="ignore"):
        return float(np.interp(fine, steps, mass) @ np.nan_to_num(np.expm1(excess)) * width)
