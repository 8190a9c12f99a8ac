"""A user's model as plain functions of one vector x of unconstrained parameters."""

from collections.abc import Callable
from dataclasses import dataclass

from workbench.arrays import Array
from workbench.model.parameters import Parameters

# From θ (node × d) and w (node × probe × M): the log density, and its gradient in w.
type Sloped = Callable[[Array, Array], tuple[Array, Array]]


@dataclass(frozen=True)
class Joint:
    """The log density includes the Jacobians of the transforms, so its integral is the evidence."""

    # The variable that each entry of x belongs to, and a point with a finite density.
    owners: tuple[str, ...]
    start: Array
    # The density, once it is told which entries of x are w.
    split: Callable[[Array], Sloped]
    # What the user sees: free variables on their own scale, and quantities derived from them.
    parameters: Parameters
    outputs: Callable[[Array], Array]
    # From one draw of the parameters back to x, with NaN where either is not known.
    unconstrained: Callable[[Array], Array]
    flat_priors: tuple[str, ...]
    # Any prior may hide a narrow spike if it is a mixture or the user's own, as may a potential.
    # These are the variables with a mixture for a prior, and the sum of all such log densities.
    mixtures: tuple[str, ...]
    irregular: Callable[[Array], Array] | None
    has_potentials: bool
    observed: dict[str, Array]

    def named(self, entries: Array) -> list[str]:
        """The variables that own the marked entries of x."""
        return list(
            dict.fromkeys(o for o, is_in in zip(self.owners, entries, strict=True) if is_in)
        )
