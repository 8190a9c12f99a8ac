"""Draws from an integrated model: exact ones, and a large reference sample at the nodes."""

import numpy as np

from workbench import progress
from workbench.analytic.joint.integrate import Integral
from workbench.analytic.joint.lattice import Lattice
from workbench.arrays import Array

# How far the log density may bulge, within a cell, above what its neighbours show.
_BULGE = 0.2


def by_rejection(lattice: Lattice, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Values of θ under a ceiling over each cell, and the log density that each needs to be kept.

    A little more than `size` of them are.
    """
    heights = lattice.log_weights - lattice.log_total
    with np.errstate(invalid="ignore"):
        rises = np.where(lattice.edge, 0.0, heights[lattice.neighbours] - heights[:, None, None])
    steepest = np.clip(np.nan_to_num(rises).max(axis=1), 0, 10)
    ceiling = heights + steepest.sum(axis=1) / 2 + _BULGE
    chances = np.exp(ceiling)
    tries = int(size * chances.sum() * 1.05) + 10
    cells = rng.choice(len(chances), tries, p=chances / chances.sum())
    k = lattice.k[cells] + rng.uniform(-0.5, 0.5, lattice.k[cells].shape)
    needed = ceiling[cells] + np.log(rng.random(tries))
    return lattice.axes.theta(k), needed + lattice.log_total - lattice.axes.log_volume(k)


def exact_draws(integral: Integral, size: int, rng: np.random.Generator) -> Array:
    """As draw × parameter."""
    part = integral.part
    report = progress.reporter()
    found = []
    count = 0
    while count < size:
        theta, needed = by_rejection(integral.lattice, size - count, rng)
        for some, given in part.each(theta):
            kept = given.log_p > needed[some]
            noise = rng.standard_normal((int(kept.sum()), 1, len(part.base))) @ given.root[kept]
            found.append(part.x(theta[some][kept], given.mean[kept] + noise[:, 0]))
            count += len(noise)
            report(f"{min(count, size):,} of {size:,}")
    return part.joint.outputs(np.concatenate(found)[:size])


def thinned(lattice: Lattice) -> tuple[Array, Array]:
    """The nodes and weights of a rule good to three digits: every other node, where that does."""
    strides = [2 if lattice.lumpiness(j, stride=2) < 3e-4 else 1 for j in range(lattice.k.shape[1])]
    (nodes,) = np.nonzero(np.all(lattice.k % strides == 0, axis=1) & (lattice.weights > 2e-10))
    return nodes, lattice.weights[nodes] / lattice.weights[nodes].sum()


def reference_draws(integral: Integral, nodes: Array, weights: Array, size: int) -> Array:
    """As parameter × draw. Each node gets its share exactly, so θ adds next to no error."""
    part = integral.part
    rng = np.random.default_rng(0)
    counts = np.diff(np.rint(np.cumsum(weights) * size), prepend=0).astype(int)
    theta = integral.lattice.axes.theta(integral.lattice.k[nodes[counts > 0]])
    counts = counts[counts > 0]
    w = [
        mean + rng.standard_normal((count, len(mean))) @ root
        for some, given in part.each(theta)
        for count, mean, root in zip(counts[some], given.mean, given.root, strict=True)
    ]
    return part.joint.outputs(part.x(np.repeat(theta, counts, axis=0), np.concatenate(w))).T
