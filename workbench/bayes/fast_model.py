"""The fast PyMC model: the same posterior from M sums, in coordinates where it is nearly N(0, I).

With w = w₀ + B·d and the columns of ΦB orthogonal, ‖t − Φw‖² = rest + Σ (y − c·d)² exactly, and
the prior's exponent is Σ (g − s·d)² plus a constant. As a sum of squares the misfit cannot round
below zero, where the density would rise without end in β. Everything that depends on the job is
`pm.Data`, M included, so the model is compiled once for one scale, and once for two.
"""

from collections.abc import Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from workbench.model.kernel import Kernel


class ScaleData(NamedTuple):
    """The log precision, ln β or ln α, is origin + step·r."""

    origin: Any
    step: Any
    known: Any  # 1 where it is known: step is then 0, and r is an idle standard normal
    count: Any  # the rows, or the weights, that it is the precision of
    kernel: Kernel


class FastData(NamedTuple):
    """What the model holds. The sums are scaled by the precisions at r = 0."""

    c: Any
    y: Any
    s: Any
    g: Any
    rest: Any
    jacobian: Any  # 1 for a density of z; 0 for one of w
    scales: tuple[ScaleData, ...]

    def flat(self) -> list[Any]:
        """The vectors, then the scalars."""
        return [
            *self[:-1],
            *(each for scale in self.scales for each in (*scale[:-1], *scale.kernel)),
        ]

    @classmethod
    def of_flat(cls, values: Sequence[Any]) -> "FastData":
        own = len(cls._fields) - 1
        split = len(ScaleData._fields) - 1
        parts = batched(values[own:], _OF_A_SCALE)
        scales = (ScaleData._make([*part[:split], Kernel(*part[split:])]) for part in parts)
        return cls._make([*values[:own], tuple(scales)])


VECTORS = 4
_OF_A_SCALE = len(ScaleData._fields) - 1 + len(Kernel._fields)


class Displacement(NamedTuple):
    d: Any
    precision: Any  # given the scales
    of_rows: Any  # β/β₀
    of_prior: Any  # α/α₀


def displacement(z: Any, r: Sequence[Any], data: FastData, xp: Any = np) -> Displacement:
    """Measuring d from its conditional mean, in conditional sds, removes every funnel."""
    of_rows, *learnt = (xp.exp(scale.step * x) for scale, x in zip(data.scales, r, strict=True))
    of_prior = learnt[0] if learnt else 1.0
    precision = of_rows * data.c**2 + of_prior * data.s**2
    mean = (of_rows * data.c * data.y + of_prior * data.s * data.g) / precision
    return Displacement(mean + z / xp.sqrt(precision), precision, of_rows, of_prior)


def fast_model(scales: int) -> pm.Model:
    """The model, with its data still to be set. Its log density leaves out a constant."""
    size = len(FastData._fields) - 1 + scales * _OF_A_SCALE
    with pm.Model(model=None) as model:
        data = FastData.of_flat(
            [pm.Data(f"data_{i}", np.ones(2) if i < VECTORS else 1.0) for i in range(size)]
        )
        z = pm.Flat("z", shape=data.c.shape)
        r = [pm.Flat(f"r_{i}") for i in range(scales)]
        d, precision, of_rows, of_prior = displacement(z, r, data, pt)

        # The likelihood, the prior on w and the Jacobian of d each add one term a direction.
        # Under a single sum they compile to a single loop.
        likelihood = -of_rows * (data.y - data.c * d) ** 2 / 2
        if scales > 1:
            prior = -of_prior * (data.g - data.s * d) ** 2 / 2
        else:  # without g², which is huge where the rows conflict with the prior
            prior = data.s * d * (data.g - data.s * d / 2)
        pm.Potential("weights", pt.sum(likelihood + prior - data.jacobian * pt.log(precision) / 2))
        pm.Potential("rest", -data.rest * pt.expm1(data.scales[0].step * r[0]) / 2)
        for x, (origin, step, known, count, kernel) in zip(r, data.scales, strict=True):
            prior = kernel.log_density(origin + step * x, pt) - known * x**2 / 2
            pm.Potential(f"scale_{x.name}", count * step * x / 2 + prior)
    return model
