"""Search widely for every mode of p(θ | data) that holds some of the mass."""

from itertools import permutations, product

import numpy as np

from workbench.analytic.joint.modes import OFFSETS, LogDensity, Mode, climb, known
from workbench.arrays import Array

# A mode with less of the mass than e to this power changes no digit that is promised.
_NEGLIGIBLE = -20.0
# Two climbs that end within this many sds have found one mode.
_SAME = 2.0
_MOST_ROUNDS = 6
# How many climbs start from the coarse scan, and from the fine one.
_SUSPECTS = 4
_PEAKS = 24


def all_modes(
    log_p: LogDensity, first: Mode, hints: Array, blind_starts: int, fine_points: int
) -> list[Mode]:
    """The heaviest first. The first of the `hints` is the model's initial point.

    A coarse scan around one mode usually shows that there is no other. Once a second turns up there
    may be many, as with a frequency, and a fine scan goes out from each heavy one.
    """
    modes = _joined([first], log_p, _coarse_starts(log_p, first, hints, blind_starts), first)
    scanned: list[Mode] = []
    for _ in range(_MOST_ROUNDS if len(modes) > 1 else 0):
        waiting = [mode for mode in _heavy(modes) if not any(mode is each for each in scanned)]
        if not waiting:
            break
        scanned.append(mode := waiting[0])
        starts = [
            _coarse_starts(log_p, mode, hints, blind_starts),
            _fine_starts(log_p, mode, hints[0], fine_points),
        ]
        modes = _joined(modes, log_p, np.vstack(starts), mode)
    return _heavy(modes)


def _heavy(modes: list[Mode]) -> list[Mode]:
    ordered = sorted(modes, key=lambda mode: -mode.log_mass)
    return [mode for mode in ordered if mode.log_mass - ordered[0].log_mass > _NEGLIGIBLE]


def _joined(modes: list[Mode], log_p: LogDensity, starts: Array, origin: Mode) -> list[Mode]:
    for mode in climb(log_p, starts, origin.L, origin) if len(starts) else []:
        if all(max(m.distance(mode.centre), mode.distance(m.centre)) > _SAME for m in modes):
            modes = [*modes, mode]
    return modes


def _coarse_starts(log_p: LogDensity, mode: Mode, hints: Array, blind_starts: int) -> Array:
    """Points at which the density does not rise towards the mode, and some at random."""
    d = len(mode.centre)
    rng = np.random.default_rng(0)
    along = np.concatenate(OFFSETS[:12, None, None] * np.vstack([np.eye(d), -np.eye(d)]))
    shape = 20 * (d - 1), d
    scattered = rng.standard_normal(shape) * np.exp(rng.uniform(0.5, 4, shape))
    around = mode.centre + np.vstack([along, scattered]) @ mode.L.T
    # A model may be symmetric in a sign, or in the labels of two parameters.
    mirrored = mode.centre * np.array(list(product([1, -1], repeat=d)))
    points = np.vstack([around, hints, mirrored, *permutations(mode.centre)])
    here, nearer = known(log_p(np.array([points, points + (mode.centre - points) / 8])))
    order = np.argsort(-here)
    order = order[np.isfinite(here[order]) & (mode.distance(points[order]) > 3)]
    suspects = order[here[order] > nearer[order]][:_SUSPECTS]
    return np.asarray(points[np.union1d(suspects, rng.permutation(order)[:blind_starts])])


def _fine_starts(log_p: LogDensity, mode: Mode, start: Array, points: int) -> Array:
    """The highest peaks along each entry of θ, around the mode and around the initial point."""
    offsets = np.sinh(np.linspace(-1, 1, points // 2) * np.arcsinh(20))
    sds = np.linalg.norm(mode.L, axis=1)
    found = []
    heights = []
    for j in range(len(start)):
        line = np.tile(mode.centre, (2 * len(offsets), 1))
        near = mode.centre[j] + 50 * sds[j] * offsets
        wide = start[j] + offsets
        line[:, j] = np.sort(np.append(near, wide))
        values = known(log_p(line))
        (peaks,) = np.nonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:]))
        found.append(line[peaks + 1])
        heights.append(values[peaks + 1])
    return np.asarray(np.concatenate(found)[np.argsort(-np.concatenate(heights))[:_PEAKS]])
