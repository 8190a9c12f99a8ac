"""The model, stated once and free of data."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

import numpy as np

from workbench import limits, runtime
from workbench.arrays import Array
from workbench.basis import Basis
from workbench.console import legible
from workbench.errors import WorkbenchError
from workbench.model.parameters import Parameters, Variable
from workbench.model.weight_prior import WeightPrior
from workbench.priors import Flat, Normal, Scale
from workbench.spelling import unique


@dataclass(frozen=True)
class Spec:
    """t = wᵀφ(x) + ε, with ε ~ N(0, 1/β), and the priors on w and on the noise.

    Args:
        model: A basis, or a formula such as `"log(earn) ~ height * male"`.
        target: The column of targets, unless the formula names it.
        w_prior: `priors.Normal`, or None for a flat prior.
        noise_prior: One of the noise priors in `priors`.
        missing: `"drop"` leaves out incomplete rows, and every report then says how many.

    >>> print(Spec("t ~ x"))
    t ~ x; prior on w: flat; prior on the noise: flat in β
    """

    model: Basis | str
    _: KW_ONLY
    target: str = "t"
    w_prior: Normal | None = None
    noise_prior: Scale = field(default_factory=Flat)
    missing: Literal["refuse", "drop"] = "refuse"

    def __post_init__(self) -> None:
        for name, kinds, wanted in (
            ("model", (Basis, str), 'a basis such as `basis.Polynomial(3)` or a formula "t ~ x"'),
            ("target", str, "the name of a column"),
            ("w_prior", Normal | None, "`priors.Normal(mean, sd)`, or None for a flat prior"),
            ("noise_prior", Scale, "a prior such as `priors.HalfNormal(1)`"),
        ):
            if not isinstance(getattr(self, name), kinds):
                richer = " For any other prior, write the model in PyMC and give it to `check`."
                raise WorkbenchError(
                    f"`{name}` must be {wanted}, not {getattr(self, name)!r}."
                    + (richer if name.endswith("prior") else "")
                )
        limits.one_of("missing", self.missing, ("refuse", "drop"))
        if isinstance(self.model, str):
            runtime.load("formulaic")  # only now, for it is slow to import
            from workbench.model.formula import check_formula

            check_formula(self.model)

    def normal_prior(self, terms: tuple[str, ...]) -> tuple[Array, Array]:
        """The prior mean and sd of each term's weight. A flat prior has an infinite sd."""
        if self.w_prior is None:
            return np.zeros(len(terms)), np.full(len(terms), np.inf)
        return self.w_prior.on(terms)

    def weight_prior(self, terms: tuple[str, ...]) -> WeightPrior:
        mean, sd = self.normal_prior(terms)
        return WeightPrior(mean, np.diag(1 / sd)[np.isfinite(sd)])

    def parameters(self, terms: tuple[str, ...]) -> Parameters:
        """The weights, then `beta` and `sigma`. A term with either name is shown as `w[beta]`."""
        noise = ("beta", "sigma")
        names = unique([*(f"w[{term}]" if term in noise else term for term in terms), *noise])
        scales = (Variable(name, is_free=self.noise_prior.is_free) for name in noise)
        return Parameters((Variable("w", {"term": terms}), *scales), names)

    def __str__(self) -> str:
        return legible(
            f"{self.model}; prior on w: {self.w_prior or 'flat'}; "
            f"prior on the noise: {self.noise_prior}"
        )
