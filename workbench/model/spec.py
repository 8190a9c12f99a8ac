"""The model, stated once and free of data."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from workbench import limits, runtime
from workbench.arrays import Array
from workbench.basis import Basis
from workbench.console import legible
from workbench.errors import WorkbenchError
from workbench.model.parameters import Parameters, Variable
from workbench.priors import Flat, Known, Learnt, Normal, Scale
from workbench.spelling import unique

# The defaults are known by their identity, so `dataclasses.replace` does not make them choices.
_USUAL_NOISE = Flat("beta")
_BY_THE_ERRORS = Known(1)
USUAL_TAU = Flat("sigma")
_RICHER = "write the model in PyMC and give it to `check`"


@dataclass(frozen=True)
class Spec:
    """t = wᵀφ(x) + ε, with ε ~ N(0, 1/β), and the priors on w and on the noise.

    Args:
        model: A basis, or a formula such as `"log(earn) ~ height * male"`. One group term,
            `(1 | g)` or `(0 + x | g)`, adds a weight for each level, each N(0, τ²).
        target: The column of targets, unless the formula names it.
        w_prior: `priors.Normal`, `priors.Learnt`, or None for a flat prior.
        noise_prior: One of the noise priors in `priors`.
        tau_prior: Any noise prior, put on the τ of a group term or of `priors.Learnt`.
        errors: The column of each row's standard deviation. The noise is then known, unless you
            give a `noise_prior` too, which makes σ a common factor on the errors.
        weights: The column that multiplies each row's precision, as in weighted least squares.
        missing: `"drop"` leaves out incomplete rows, and every report then says how many.

    >>> print(Spec("t ~ x"))
    t ~ x; prior on w: flat; prior on the noise: flat in β
    """

    model: Basis | str
    _: KW_ONLY
    target: str = "t"
    w_prior: Normal | Learnt | None = None
    noise_prior: Scale = _USUAL_NOISE
    tau_prior: Scale = USUAL_TAU
    errors: str | None = None
    weights: str | None = None
    missing: Literal["refuse", "drop"] = "refuse"

    def __post_init__(self) -> None:
        self._check_kinds()
        limits.one_of("missing", self.missing, ("refuse", "drop"))
        if self.errors is not None and self.weights is not None:
            raise WorkbenchError("Give `errors` or `weights`, not both. A weight is 1/error².")
        if self.noise_prior is _USUAL_NOISE or self.noise_prior is _BY_THE_ERRORS:
            usual = _USUAL_NOISE if self.errors is None else _BY_THE_ERRORS
            object.__setattr__(self, "noise_prior", usual)
        if self.group and self.w_prior:
            raise WorkbenchError(
                f"A spec has one learnt scale at most, here that of `{self.group}`, and its other "
                f"weights are flat. Leave out `w_prior`, or {_RICHER}."
            )
        if not self.has_tau and self.tau_prior != USUAL_TAU:
            raise WorkbenchError(
                "`tau_prior` is for a learnt scale, and this spec has none. Add a group term such "
                "as `(1 | g)`, or `w_prior=priors.Learnt()`."
            )

    def _check_kinds(self) -> None:
        column = "the name of a column of the table"
        for name, kinds, wanted in (
            ("model", (Basis, str), 'a basis such as `basis.Polynomial(3)` or a formula "t ~ x"'),
            ("target", str, "the name of a column"),
            ("errors", str | None, column),
            ("weights", str | None, column),
            (
                "w_prior",
                Normal | Learnt | None,
                "`priors.Normal(mean, sd)`, `priors.Learnt()`, or None for a flat prior",
            ),
            ("noise_prior", Scale, "a prior such as `priors.HalfNormal(1)`"),
            ("tau_prior", Scale, "a prior such as `priors.HalfNormal(1)`"),
        ):
            if not isinstance(value := getattr(self, name), kinds):
                given = f"a {type(value).__name__}" if np.ndim(value) else repr(value)
                richer = f" For any other prior, {_RICHER}." if name.endswith("prior") else ""
                raise WorkbenchError(f"`{name}` must be {wanted}, not {given}.{richer}")

    @cached_property
    def group(self) -> str:
        """The formula's group term, such as `1|g`, or nothing."""
        if not isinstance(self.model, str):
            return ""
        runtime.load("formulaic")  # only now, for it is slow to import
        from workbench.model.formula import parse_formula

        group = parse_formula(self.model, ()).group
        return group.name if group else ""

    @property
    def has_tau(self) -> bool:
        return bool(self.group) or isinstance(self.w_prior, Learnt)

    @property
    def scales(self) -> tuple[Scale, ...]:
        """What is stated of σ, and then of τ if there is one."""
        return (self.noise_prior, self.tau_prior) if self.has_tau else (self.noise_prior,)

    @property
    def normal(self) -> Normal | None:
        """The prior on w, where it is fixed in advance."""
        return self.w_prior if isinstance(self.w_prior, Normal) else None

    @property
    def row_column(self) -> str | None:
        """The column that sets each row's noise."""
        return self.weights if self.errors is None else self.errors

    @property
    def row_power(self) -> float:
        """A row times that column to this power has the noise σ."""
        return 0.5 if self.errors is None else -1.0

    def normal_prior(self, terms: tuple[str, ...]) -> tuple[Array, Array]:
        """The stated mean and sd of each term's weight. Without one, the sd is infinite."""
        if self.normal is None:
            return np.zeros(len(terms)), np.full(len(terms), np.inf)
        return self.normal.on(terms)

    def parameters(self, terms: tuple[str, ...]) -> Parameters:
        """The weights, `beta`, `sigma` and any `tau`. A term so named is shown as `w[beta]`."""
        scales = [Variable(name, is_free=self.noise_prior.is_free) for name in ("beta", "sigma")]
        if self.has_tau:
            scales.append(Variable("tau", is_free=self.tau_prior.is_free))
        taken = [scale.name for scale in scales]
        names = unique([*(f"w[{term}]" if term in taken else term for term in terms), *taken])
        return Parameters((Variable("w", {"term": terms}), *scales), names)

    def statements(self) -> dict[str, str]:
        """In words, all but the model."""
        found = {"errors": self.errors, "weights": self.weights}
        found["prior on the other weights" if self.group else "prior on w"] = str(
            self.w_prior or "flat"
        )
        if self.errors is None or self.noise_prior != _BY_THE_ERRORS:
            found["prior on the noise"] = str(self.noise_prior)
        if self.has_tau:
            found["prior on τ"] = self.tau_prior.on_tau()
        return {name: text for name, text in found.items() if text is not None}

    def __str__(self) -> str:
        stated = (f"{name}: {text}" for name, text in self.statements().items())
        return legible("; ".join([str(self.model), *stated]))
