"""The fast PyMC model: the same posterior from M sums, in coordinates where it is nearly N(0, I).

With w = w₀ + B·d and the columns of ΦB orthogonal, ‖t − Φw‖² = rest + Σ (y − c·d)² exactly, and
the prior's exponent is Σ p·d² − 2qᵀd plus a constant. As a sum of squares the misfit cannot round
below zero, where the density would rise without end in β. Everything that depends on the job is
`pm.Data`, M included, so the model is compiled once.
"""

from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from workbench.model.kernel import Kernel


class FastData(NamedTuple):
    """What the model holds. The sums are scaled by β₀ = exp(u0), the precision at s = 0."""

    c: Any
    y: Any
    p: Any
    q: Any
    rest: Any
    n: Any
    u0: Any
    step: Any  # ln β = u0 + step·s
    known: Any  # 1 where β is known: step is then 0, and s is an idle standard normal
    jacobian: Any  # 1 to sample; 0 to find the mode in the coordinates of the prior
    kernel: Kernel

    def flat(self) -> list[Any]:
        """The vectors, then the scalars."""
        return [*self[:-1], *self.kernel]


VECTORS = 4


class Displacement(NamedTuple):
    d: Any
    precision: Any  # given β
    ratio: Any  # β/β₀


def displacement(z: Any, s: Any, data: FastData, xp: Any = np) -> Displacement:
    """Measuring d from its conditional mean, in conditional sds, removes the funnel with β."""
    ratio = xp.exp(data.step * s)
    precision = ratio * data.c**2 + data.p
    mean = (ratio * data.c * data.y + data.q) / precision
    return Displacement(mean + z / xp.sqrt(precision), precision, ratio)


def fast_model() -> pm.Model:
    """The model, with its data still to be set. Its log density leaves out a constant."""
    names = [*FastData._fields[:-1], *Kernel._fields]
    with pm.Model(model=None) as model:
        held = [pm.Data(name, np.ones(2) if i < VECTORS else 1.0) for i, name in enumerate(names)]
        split = len(FastData._fields) - 1
        data = FastData._make([*held[:split], Kernel(*held[split:])])
        z = pm.Flat("z", shape=data.c.shape)
        s = pm.Flat("s")
        d, precision, ratio = displacement(z, s, data, pt)
        u = data.u0 + data.step * s

        # The likelihood, the prior on w and the Jacobian of d each add one term a direction.
        # Under a single sum they compile to a single loop.
        likelihood = -ratio * (data.y - data.c * d) ** 2 / 2
        prior = d * (data.q - data.p * d / 2)
        pm.Potential("weights", pt.sum(likelihood + prior - data.jacobian * pt.log(precision) / 2))
        pm.Potential("noise", (data.n * data.step * s - data.rest * pt.expm1(data.step * s)) / 2)
        pm.Potential("noise_prior", data.kernel.log_density(u, pt) - data.known * s**2 / 2)
    return model
