"""Find the parameters in which a model is Gaussian: those in which its gradient is affine."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from workbench import limits
from workbench.arrays import EPS, Array
from workbench.errors import WorkbenchError, quoted
from workbench.model.joint import Joint, Sloped

# The posterior's scale is not known yet, so the probes reach over every scale that it may have.
_REACHES = np.array([1e-2, 1.0, 1e2, 1e4, 1e7])
_DIRECTIONS = 3
# Three points of a line, set so that no symmetry hides a bend.
ALONG = np.array([0.0, 1.0, -0.63])
# A bend under this share of the gradient is rounding, such as a kernel matrix causes.
_STRAIGHT = 1e-7
# A variable with no more entries than this may be Gaussian in some of them.
_FEW = 50


class Chord(NamedTuple):
    """Two points of the posterior's own scale between which the density is no parabola."""

    start: Array
    step: Array


def gaussian_entries(joint: Joint, chords: Sequence[Chord] = ()) -> Array:
    """Which entries of x are jointly Gaussian given the others, or a refusal of too many others.

    The variables are taken by falling size, and each is kept if the gradient stays affine.
    """
    owners = np.array(joint.owners)
    sloped = joint.split(np.ones(len(owners), dtype=bool))
    is_gaussian = partial(_is_gaussian, joint, sloped, _ordinary_point(joint, sloped), chords)
    kept = np.zeros(len(owners), dtype=bool)
    sizes = Counter(name for name in joint.owners if name not in joint.mixtures).most_common()
    for name, _ in sizes:
        if is_gaussian(kept | (owners == name)):
            kept |= owners == name
    small = [name for name, size in sizes if 1 < size <= _FEW]
    for j in np.flatnonzero(~kept & np.isin(owners, small)):
        with_it = kept | (np.arange(len(kept)) == j)
        if np.sum(~kept) > limits.INTEGRATED and is_gaussian(with_it):
            kept = with_it
    if (others := int(np.sum(~kept))) > limits.INTEGRATED:
        raise WorkbenchError(
            f"The model is not Gaussian in {quoted(joint.named(~kept), most=12)}: {others:,} "
            f"parameters, over the limit of {limits.INTEGRATED} for an exact posterior. Fix some "
            "of them, or give weights normal priors."
        )
    return kept


def _ordinary_point(joint: Joint, sloped: Sloped) -> Array:
    """Near the initial point, whose zeros and ones could hide a product."""
    jitter = np.random.default_rng(0).uniform(-0.5, 0.5, (8, len(joint.start)))
    points = joint.start + np.vstack([jitter, jitter / 100, 0 * jitter[:1]])
    values, _ = sloped(np.empty((1, 0)), points[None])
    for point in points[np.isfinite(values.ravel())]:
        return np.asarray(point)
    raise WorkbenchError(
        "The model's density is not finite at its initial point. Look for missing values in its "
        "inputs, or see what `model.debug()` says."
    )


def _is_gaussian(
    joint: Joint, sloped: Sloped, centre: Array, chords: Sequence[Chord], entries: Array
) -> bool:
    shape = len(_REACHES), _DIRECTIONS, len(centre)
    steps = np.random.default_rng(1).standard_normal(shape) * _REACHES[:, None, None]
    steps *= entries * (1 + np.abs(centre))
    x = centre + ALONG[:, None, None, None] * steps
    value, gradient = _at(sloped, x)
    own = _own_outputs(joint, entries)
    with np.errstate(all="ignore"):
        if not (_is_straight(gradient[..., entries]) and _is_straight(joint.outputs(x)[..., own])):
            return False
        # A jump, or a bound, leaves the gradient as it is.
        allowed = _STRAIGHT * np.abs(value).sum(axis=0)
        if not np.all(_off_parabola(value, gradient, steps) < allowed + 1e-300):
            return False
        for start, step in chords:
            value, gradient = _at(sloped, start + ALONG[:2, None] * step * entries)
            allowed = _STRAIGHT + 1e3 * EPS * np.abs(value).sum()
            if not _off_parabola(value, gradient, step * entries) < allowed:
                return False
    return True


def _is_straight(values: Array) -> bool:
    """Whether the values along each line (point × reach × direction × …) are affine."""
    return bool(np.all(bend(values) <= _STRAIGHT * np.abs(values).max(axis=(0, 2))[:, None]))


def bend(values: Array) -> Array:
    """How far values at the three points `ALONG` a line are from being affine."""
    middle, ahead, behind = values
    return np.asarray(np.abs(behind - middle - ALONG[2] * (ahead - middle)))


def _off_parabola(value: Array, gradient: Array, step: Array) -> Array:
    """The trapezoid rule is exact for a parabola."""
    rise = np.sum(np.where(step, gradient[0] + gradient[1], 0.0) * step, axis=-1) / 2
    return np.asarray(np.abs(value[1] - value[0] - rise))


def _at(sloped: Sloped, x: Array) -> tuple[Array, Array]:
    value, gradient = sloped(np.empty((1, 0)), x.reshape(1, -1, x.shape[-1]))
    return value.reshape(x.shape[:-1]), gradient.reshape(x.shape)


def _own_outputs(joint: Joint, entries: Array) -> Array:
    """A log-normal variable is Gaussian in x, but not on the user's scale."""
    whole = set(joint.named(entries)) - set(joint.named(~entries))
    return joint.parameters.only(whole)[1]
