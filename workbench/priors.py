"""Priors on a scale, the noise's or the weights'; and the names of those on the weights."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import ClassVar

from workbench import limits
from workbench.console import legible
from workbench.errors import WorkbenchError, quoted
from workbench.model.kernel import Kernel
from workbench.model.normal import Learnt, Normal

__all__ = [
    "Exponential",
    "Flat",
    "Gamma",
    "HalfCauchy",
    "HalfNormal",
    "HalfStudentT",
    "Known",
    "Learnt",
    "NoisePrior",
    "Normal",
]

SYMBOLS = {"beta": "β", "sigma": "σ", "log_sigma": "log σ"}
# |d coordinate / d ln β| = factor·β^exponent, as (ln factor, exponent).
JACOBIANS = {"beta": (0.0, 1.0), "sigma": (-math.log(2), -0.5), "log_sigma": (-math.log(2), 0.0)}


@dataclass(frozen=True)
class Scale(ABC):
    """What is stated of a scale σ = β^-½: its value, or a prior on it.

    The exact posterior and the fast engine read the kernel; the textbook model uses PyMC's own
    distribution. The audit compares the two, so a slip in either shows.
    """

    # Whether the rows have a say in it.
    is_free: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for field in fields(self):
            name = f"{type(self).__name__}({field.name})"
            object.__setattr__(self, field.name, limits.positive(name, getattr(self, field.name)))

    @property
    def coordinate(self) -> str:
        """What the density is stated in, and so what the MAP is the mode in."""
        return "sigma"

    @abstractmethod
    def kernel(self) -> Kernel:
        """The density in that coordinate."""

    @abstractmethod
    def distribution(self) -> tuple[str, dict[str, float]]:
        """The name and the parameters of the PyMC distribution."""

    def kernel_in_log_beta(self) -> Kernel:
        """The density of ln β."""
        return self.kernel().times_power(*JACOBIANS[self.coordinate])

    def beta_given(self, estimate: float) -> float:
        """β, where the rows alone would make it `estimate`."""
        return estimate

    def _text(self) -> str:
        values = ", ".join(f"{getattr(self, field.name):g}" for field in fields(self))
        return f"{type(self).__name__}({values}) on {SYMBOLS[self.coordinate]}"

    def __str__(self) -> str:
        return legible(self._text())

    def on_tau(self) -> str:
        """In words, where it is put on the weights' scale τ = α^-½."""
        return legible(self._text().replace("σ", "τ").replace("β", "α"))


@dataclass(frozen=True)
class NoisePrior(Scale):
    """A prior on the noise. A new one names its coordinate, its kernel and its PyMC twin."""


@dataclass(frozen=True)
class Flat(NoisePrior):
    """An improper prior, flat in `"beta"`, `"sigma"` or `"log_sigma"`."""

    on: str = "beta"

    def __post_init__(self) -> None:
        if not isinstance(self.on, str) or self.on not in SYMBOLS:
            raise WorkbenchError(
                f"A prior can be flat in {quoted(SYMBOLS, last='or')}, not in {self.on!r}."
            )

    @property
    def coordinate(self) -> str:
        return self.on

    def kernel(self) -> Kernel:
        return Kernel()

    def distribution(self) -> tuple[str, dict[str, float]]:
        return ("Flat" if self.on == "log_sigma" else "HalfFlat"), {}

    def _text(self) -> str:
        return f"flat in {SYMBOLS[self.on]}"


@dataclass(frozen=True)
class Gamma(NoisePrior):
    """The conjugate prior on β (Bishop 2.146)."""

    shape: float
    rate: float
    coordinate = "beta"

    def kernel(self) -> Kernel:
        constant = self.shape * math.log(self.rate) - math.lgamma(self.shape)
        return Kernel(constant, slope=self.shape - 1, rate=self.rate, power=1.0)

    def distribution(self) -> tuple[str, dict[str, float]]:
        return "Gamma", {"alpha": self.shape, "beta": self.rate}


@dataclass(frozen=True)
class HalfNormal(NoisePrior):
    """A half-normal prior on σ."""

    sd: float

    def kernel(self) -> Kernel:
        return Kernel(math.log(math.sqrt(2 / math.pi) / self.sd), rate=0.5 / self.sd**2, power=-1.0)

    def distribution(self) -> tuple[str, dict[str, float]]:
        return "HalfNormal", {"sigma": self.sd}


@dataclass(frozen=True)
class HalfStudentT(NoisePrior):
    """A half-Student-t prior on σ."""

    nu: float
    scale: float

    def kernel(self) -> Kernel:
        gammas = math.lgamma((self.nu + 1) / 2) - math.lgamma(self.nu / 2)
        constant = gammas + math.log(2 / (self.scale * math.sqrt(self.nu * math.pi)))
        return Kernel(constant, tail=(self.nu + 1) / 2, knee=1 / (self.nu * self.scale**2))

    def distribution(self) -> tuple[str, dict[str, float]]:
        return "HalfStudentT", {"nu": self.nu, "sigma": self.scale}


@dataclass(frozen=True)
class HalfCauchy(NoisePrior):
    """A half-Cauchy prior on σ."""

    scale: float

    def kernel(self) -> Kernel:
        return HalfStudentT(1, self.scale).kernel()

    def distribution(self) -> tuple[str, dict[str, float]]:
        return "HalfCauchy", {"beta": self.scale}


@dataclass(frozen=True)
class Exponential(NoisePrior):
    """An exponential prior on σ, with mean 1/rate."""

    rate: float

    def kernel(self) -> Kernel:
        return Kernel(math.log(self.rate), rate=self.rate, power=-0.5)

    def distribution(self) -> tuple[str, dict[str, float]]:
        return "Exponential", {"lam": self.rate}


@dataclass(frozen=True)
class Known(Scale):
    """A noise precision that is known, as in Bishop 3.3.1."""

    beta: float
    is_free = False
    coordinate = "beta"

    def kernel(self) -> Kernel:
        return Kernel()

    def kernel_in_log_beta(self) -> Kernel:
        return Kernel()

    def distribution(self) -> tuple[str, dict[str, float]]:
        return "Known", {"beta": self.beta}

    def beta_given(self, estimate: float) -> float:
        return self.beta

    def _text(self) -> str:
        return f"known, β = {self.beta:g}"
