"""How each quantity that the user sees depends on w and θ, and its mean and sd given θ."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.analytic.joint.gaussian import GaussianPart, Given
from workbench.analytic.joint.lattice import Values
from workbench.analytic.joint.modes import Mode
from workbench.analytic.joint.probes import colour
from workbench.analytic.joint.split import ALONG, bend
from workbench.arrays import EPS, Array

# They are tried this many sds from the mode: very far too, since a bound may be.
_REACHES = np.array([1, 2, 4, 4, 8, 30, 1e3, 1e3, 1e6, 1e6])


@dataclass(frozen=True)
class Outputs:
    """A mask over the parameters for each kind. One of neither kind has no exact marginal."""

    part: GaussianPart
    of_theta: Array  # it depends on θ alone
    affine: Array  # it is Gaussian given θ
    # For an affine one that is an entry of w itself: which. Otherwise −1.
    entry: Array
    # For the other affine ones: which entries of w each depends on, and the scale of those.
    depends: Array
    scale: Array

    @classmethod
    def of(cls, part: GaussianPart, mode: Mode) -> "Outputs":
        rng = np.random.default_rng(0)
        theta = mode.centre + rng.uniform(-1, 1, (len(_REACHES), len(mode.centre))) @ mode.L.T
        theta = theta[np.isfinite(part.given(theta).log_p)]
        if len(theta) < 2:
            raise part.why_singular(mode.centre)
        given = part.given(theta)
        z = _REACHES[: len(theta), None, None] * rng.standard_normal(
            (len(theta), 1, len(part.base))
        )
        w = given.mean + ALONG[:, None, None] * (z @ given.root)[:, 0]
        found = part.joint.outputs(part.x(theta, w))
        middle, ahead, _ = found
        rounding = 100 * EPS * np.abs(middle).max(axis=0)
        changes = np.abs(ahead - middle)
        change = changes.max(axis=0)
        of_theta = (change <= rounding) & (np.ptp(middle, axis=0) > rounding)
        affine = (change > rounding) & np.all(bend(found) <= 1e-6 * changes + rounding, axis=0)

        places = {column.tobytes(): j for j, column in enumerate(w[1].T)}
        entry = np.array([places.get(column.tobytes(), -1) for column in ahead.T])
        scale = _lengths(given.root)[0] + np.abs(given.mean[0])
        depends = np.zeros((len(scale), 0), dtype=bool)
        if (derived := affine & (entry < 0)).any():
            moved = part.joint.outputs(part.x(theta[0], w[1, 0] + np.diag(scale)))
            depends = (np.abs(moved - ahead[0]) > rounding)[:, derived]
        return cls(part, of_theta, affine, entry, depends, scale)

    @cached_property
    def _colours(self) -> Array:
        return colour(self.depends)

    def at(self, theta: Array) -> Values:
        parts = [self._at(theta[some], given) for some, given in self.part.each(theta)]
        return Values(*map(np.concatenate, zip(*parts, strict=True)))

    def _at(self, theta: Array, given: Given) -> Values:
        part = self.part
        is_entry = self.entry >= 0
        derived = self.affine & ~is_entry
        probes = np.arange(-1, self._colours.max() + 1 if derived.any() else 0)
        steps = (self._colours == probes[:, None]) * self.scale
        found = part.joint.outputs(part.x(theta[:, None], given.mean[:, None] + steps))
        means = np.where(self.of_theta | self.affine, found[:, 0], 0.0)
        sds = np.zeros_like(means)
        sds[:, is_entry] = _lengths(given.root)[:, self.entry[is_entry]]
        if derived.any():
            changes = found[:, 1:, derived] - found[:, :1, derived]
            jacobian = np.ascontiguousarray(changes).take(self._colours, axis=1)
            jacobian *= self.depends / self.scale[:, None]
            sds[:, derived] = _lengths(given.root @ jacobian)
        return Values(given.log_p, given.doubt, means, sds)


def _lengths(roots: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("bij,bij->bj", roots, roots)))
