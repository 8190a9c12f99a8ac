"""Climb to a mode of p(θ | data), and see whether the density falls away from it."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from workbench.arrays import EPS, Array

type LogDensity = Callable[[Array], Array]

_MOST_STEPS = 60
# Each Newton step is tried at these lengths at once.
_LENGTHS = np.array([0.004, 0.03, 0.15, 0.5, 1.0, 2.0, 5.0, 20.0, 200.0])
# One step changes a width by no more than this factor, and goes no more widths than this.
_RESCALING = 8.0
_FARTHEST = 30.0
# The wide scan, in sds.
OFFSETS = 1.7 ** np.arange(2, 28)


class Mode(NamedTuple):
    """θ = centre + L·z is about standard normal there."""

    centre: Array
    L: Array
    log_p: float

    @property
    def log_mass(self) -> float:
        return self.log_p + float(np.linalg.slogdet(self.L).logabsdet)

    def distance(self, theta: Array) -> Array:
        return np.asarray(np.linalg.norm(np.linalg.solve(self.L, (theta - self.centre).T), axis=0))


def climb(log_p: LogDensity, starts: Array, L: Array, near: Mode | None = None) -> list[Mode]:
    """Newton's method from all the starts at once, with differences over one sd.

    A start that comes to the mode `near` is given up.
    """
    d = starts.shape[1]
    stencil = _stencil(d)
    centres, roots = starts.copy(), np.tile(L, (len(starts), 1, 1))
    found = []
    for count in range(_MOST_STEPS):
        values = known(log_p(centres[:, None] + stencil @ roots.mT))
        heights = values[:, 0]
        # A neighbour far down a cliff says only that the width is too large.
        rises = np.maximum(values - heights[:, None], -(_RESCALING**2))
        gradient, curvature = _differences(rises, d)
        # So large a fall may be off a narrow peak onto a plain, and says nothing of directions.
        is_steep = curvature.diagonal(axis1=1, axis2=2).max(axis=1) > _RESCALING**2 / 2
        curvature[is_steep] *= np.eye(d)
        bends, axes = np.linalg.eigh(np.nan_to_num(curvature))
        widths = np.clip(np.abs(bends), _RESCALING**-2, _RESCALING**2) ** -0.5
        step = axes @ (widths[..., None] ** 2 * (axes.mT @ np.nan_to_num(gradient)[..., None]))
        step /= np.maximum(np.linalg.norm(step, axis=1, keepdims=True) / _FARTHEST, 1)
        tried = centres[:, None] + _LENGTHS[:, None] * (roots @ step).mT
        reached = known(log_p(tried))
        gain = reached.max(axis=1) - heights
        best = tried[np.arange(len(tried)), reached.argmax(axis=1)]
        centres = np.where((gain > 0)[:, None], best, centres)
        # With no gain and a slope left, the differences were too wide.
        roots = roots @ (axes * widths[:, None])
        settled = ~(gain > 0.01) & np.all(np.abs(np.log(widths)) < 0.4, axis=1)
        done = settled | (count == _MOST_STEPS - 1)
        found += [
            _mode(centres[k], roots[k], max(heights[k], reached[k].max()))
            for k in np.flatnonzero(done & np.isfinite(heights))
        ]
        going = ~done & np.isfinite(heights) & np.all(np.abs(roots) < 1e100, axis=(1, 2))
        if near is not None:
            going &= near.distance(centres) > 2
        centres, roots = centres[going], roots[going]
        if not len(centres):
            break
    return found


def unbounded(log_p: LogDensity, mode: Mode) -> Array:
    """The entries of θ along which, however low the density gets, its mass does not die away."""
    d = len(mode.centre)
    sds = np.minimum(np.linalg.norm(mode.L, axis=1), 1.0)
    offsets = np.outer(sds, np.append(OFFSETS, OFFSETS[-1] * 1e3 ** np.arange(1, 5)))
    steps = np.array([1, -1])[:, None, None, None] * offsets[..., None] * np.eye(d)[:, None]
    masses = log_p(mode.centre + steps) + np.log(offsets)
    found = np.zeros(d, dtype=bool)
    for side, j in np.ndindex(2, d):
        tail = masses[side, j][np.logical_and.accumulate(np.isfinite(masses[side, j]))]
        found[j] |= len(tail) > 2 and tail[-1] > tail[-2] - 0.01
    return found


def _mode(centre: Array, root: Array, log_p: float) -> Mode:
    """With L triangular, so that the first entry of θ follows one axis alone."""
    L = np.linalg.qr(root.T, mode="r").T
    L *= np.copysign(1, L.diagonal())
    # At a jump, the width shrinks to nothing.
    np.fill_diagonal(L, np.maximum(L.diagonal(), EPS * np.abs(centre) + 1e-150))
    return Mode(centre, L, float(log_p))


def known(log_p: Array) -> Array:
    """With −∞ where it is not."""
    return np.where(np.isnan(log_p), -np.inf, log_p)


def _stencil(d: int) -> Array:
    """The centre; each axis, forwards and backwards; and each pair of axes likewise."""
    axes = np.eye(d)
    ahead = np.vstack([axes, *((axes[i] + axes[j]) / 2 for i, j in combinations(range(d), 2))])
    return np.vstack([np.zeros(d), ahead, -ahead])


def _differences(rises: Array, d: int) -> tuple[Array, Array]:
    """The gradient, and minus the Hessian."""
    ahead, behind = np.split(rises[:, 1:], 2, axis=1)
    falls = -(ahead + behind)
    curvature = falls[:, :d, None] * np.eye(d)
    for k, (i, j) in enumerate(combinations(range(d), 2), start=d):
        curvature[:, i, j] = curvature[:, j, i] = 2 * falls[:, k] - (falls[:, i] + falls[:, j]) / 2
    return (ahead - behind)[:, :d] / 2, curvature
