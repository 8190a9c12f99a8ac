"""The parameters' means and sds, as far as the lattice follows their tails."""

import numpy as np

from workbench.analytic.exact import Moments
from workbench.analytic.joint.lattice import Lattice
from workbench.arrays import Array

# A moment is known if no more than this share of it lies beyond the lattice.
_BEYOND = 1e-5
# What lies beyond is taken to fall from node to node as it did before, and at least so quickly.
_SLOWEST = 0.8
# The rule's error is about the square of that of its every other node.
_HALF_RULE = 1e-3


def moments(lattice: Lattice, of_theta: Array) -> Moments:
    """One that still gathers at the lattice's edge is infinite, or else not known."""
    (some,) = np.nonzero(lattice.weights > 0)
    weights = lattice.weights[some]
    means = lattice.values.means[some]
    sds = lattice.values.sds[some]
    with np.errstate(all="ignore"):
        mean = weights @ means
        sd = np.sqrt(weights @ ((means - mean) ** 2 + sds**2))
        first, second = _shares(lattice, 1), _shares(lattice, 2)
        for j in np.flatnonzero(~_is_followed(lattice, second)):
            sd[j] = np.inf if _diverges(lattice, second[:, j]) else np.nan
        for j in np.flatnonzero(~_is_followed(lattice, first)):
            is_endless = of_theta[j] and _diverges(lattice, first[:, j])
            mean[j] = np.copysign(np.inf, mean[j]) if is_endless else np.nan
    return Moments(mean, sd)


def too_coarse(lattice: Lattice) -> Array:
    """The axes whose steps do for the mass, but not for a second moment that lies far out."""
    with np.errstate(all="ignore"):
        shares = _shares(lattice, 2)
        half_rule = np.where(lattice.k % 2, -1.0, 1.0).T @ shares
        return np.any(np.abs(half_rule[:, _is_followed(lattice, shares)]) > _HALF_RULE, axis=1)


def _shares(lattice: Lattice, power: int) -> Array:
    """Each node's part in each parameter's absolute moment about its middle."""
    values = lattice.values
    weights = lattice.weights[:, None]
    squares = (values.means - values.means[np.argmax(weights)]) ** 2 + values.sds**2
    parts = np.where(weights > 0, weights * squares ** (power / 2), 0.0)
    return np.asarray(parts / parts.sum(axis=0))


def _is_followed(lattice: Lattice, shares: Array) -> Array:
    last, side, axis = np.nonzero(lattice.edge)
    inner = lattice.neighbours[last, 1 - side, axis]
    beyond = _SLOWEST / (1 - _SLOWEST) * (np.bincount(last, minlength=len(shares)) @ shares)
    (near,) = np.nonzero(~(beyond < _BEYOND))
    at_edge = shares[:, near][last]
    ratio = np.fmin(at_edge / (shares[:, near][inner] * (inner >= 0)[:, None]), _SLOWEST)
    beyond[near] = np.sum(at_edge * ratio / (1 - ratio), axis=0)
    return np.asarray(beyond < _BEYOND)


def _diverges(lattice: Lattice, shares: Array) -> bool:
    """Whether the moment's integrand, where it leaves the lattice, is not falling."""
    last = int(np.argmax(np.nan_to_num(shares, nan=np.inf) * lattice.edge.any(axis=(1, 2))))
    inwards = lattice.neighbours[last, ::-1][lattice.edge[last]]
    nodes = np.append(last, inwards[inwards >= 0])
    outer, *inner = np.log(shares[nodes]) - lattice.axes.log_volume(lattice.k[nodes])
    return not outer < min(inner, default=np.inf) - 0.01
