"""What every basis offers, and the sum of two."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

from workbench.arrays import Array


@dataclass(frozen=True)
class Basis(ABC):
    """Functions of an N×D array of inputs. `a + b` joins two bases, with one intercept."""

    _: KW_ONLY
    intercept: bool = True

    @abstractmethod
    def names(self, inputs: tuple[str, ...], x: Array) -> list[str]:
        """A name for each function but the intercept. `x` holds some rows, to try them on."""

    @abstractmethod
    def columns(self, x: Array) -> list[Array]:
        """The values of those functions, as groups of columns."""

    def products(self, inputs: int) -> Iterator[tuple[int, ...]] | None:
        """If the functions are products of inputs, which ones. The solver redoes them exactly."""
        return None

    @property
    def parts(self) -> tuple["Basis", ...]:
        """The bases that were joined into this one."""
        return (self,)

    def __add__(self, other: object) -> "Basis":
        if not isinstance(other, Basis):
            return NotImplemented
        return Joined((*self.parts, *other.parts), intercept=self.intercept or other.intercept)

    def __str__(self) -> str:
        joined = " + ".join(f"{type(part).__name__}({part._summary()})" for part in self.parts)
        return joined + ("" if self.intercept else " without intercept")

    def _summary(self) -> str:
        return ""


@dataclass(frozen=True)
class Joined(Basis):
    """The sum of bases."""

    bases: tuple[Basis, ...]

    @property
    def parts(self) -> tuple[Basis, ...]:
        return self.bases

    def names(self, inputs: tuple[str, ...], x: Array) -> list[str]:
        return [name for part in self.bases for name in part.names(inputs, x)]

    def columns(self, x: Array) -> list[Array]:
        return [group for part in self.bases for group in part.columns(x)]
