"""A polynomial in Chebyshev's terms, in which it is well conditioned: Ψ = ΦT, so that w = Tv."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial

import numpy as np
from numpy.polynomial.chebyshev import chebmulx

from workbench import limits
from workbench.arrays import EPS, Array
from workbench.data.checked import CheckedColumns, Schema
from workbench.design.blocks import Design
from workbench.design.encoder import Encoder, Powers, Product
from workbench.design.matrix import Banded, Matrix

# More powers than this are collinear to rounding on any range.
MOST_COLUMNS = 40


@dataclass(frozen=True)
class Chebyshev(Encoder):
    """Another encoder, with its powers of x replaced by Tₖ((x − centre)/radius)."""

    original: Encoder
    polynomial: Powers
    centre: float
    radius: float

    @property
    def terms(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.original.terms

    @property
    def target(self) -> str:  # type: ignore[override]
        return self.original.target

    @property
    def schema(self) -> Schema:
        return self.original.schema

    @property
    def is_banded(self) -> bool:
        return self.original.is_banded

    @property
    def row_size(self) -> int:
        return self.original.row_size

    @property
    def runs_user_code(self) -> bool:
        return self.original.runs_user_code

    def t(self, checked: CheckedColumns) -> Array:
        return self.original.t(checked)

    def products(self, checked: CheckedColumns) -> Iterator[Product]:
        return iter(())

    def Phi(self, checked: CheckedColumns) -> Array:
        if len(self._at) == len(self.terms):
            return self._series(checked)
        Psi = self.original.Phi(checked)
        Psi[:, self._at] = self._series(checked)
        return Psi

    def matrix(self, checked: CheckedColumns) -> Matrix:
        if not self.is_banded:
            return self.Phi(checked)
        Psi = self.original.matrix(checked)
        assert isinstance(Psi, Banded)
        Psi.dense[:, np.searchsorted(Psi.dense_at, self._at)] = self._series(checked)
        return Psi

    def weights(self, v: Array, v_lo: Array) -> Array:
        """T(v + v_lo), rounded only once."""
        exact = [Fraction(v[j]) + Fraction(v_lo[j]) for j in self._at]
        w = v.copy()
        w[self._at] = self._T @ np.array(exact)
        return w

    def on_the_left(self, B: Array) -> Array:
        """TB."""
        B = B.copy()
        B[self._at] = self._T.astype(float) @ B[self._at]
        return B

    def undone(self, R: Array) -> Array:
        """RT⁻¹. Column k of T⁻¹ is xᵏ as a Chebyshev series."""
        inverse = np.eye(len(self._at))
        for k in range(1, len(inverse)):
            before = inverse[:k, k - 1]
            inverse[: k + 1, k] = self.radius * chebmulx(before)
            inverse[:k, k] += self.centre * before
        R = R.copy()
        R[:, self._at] = R[:, self._at] @ inverse
        return R

    @cached_property
    def _at(self) -> list[int]:
        return list(self.polynomial.columns)

    @cached_property
    def _T(self) -> Array:
        """Column k holds the coefficients of Tₖ in powers of x, as fractions."""
        centre = Fraction(self.centre)
        radius = Fraction(self.radius)
        T = np.full((len(self._at),) * 2, Fraction(0))
        T[0, 0] = Fraction(1)
        for k in range(1, len(T)):
            times_u = (np.roll(T[:, k - 1], 1) - centre * T[:, k - 1]) / radius
            T[:, k] = times_u if k == 1 else 2 * times_u - T[:, k - 2]
        return T

    def _series(self, checked: CheckedColumns) -> Array:
        rows = np.empty((len(self._at), len(checked)))
        rows[0] = 1.0
        rows[1] = (self.polynomial.x(checked) - self.centre) / self.radius
        twice = 2 * rows[1]
        for k in range(2, len(rows)):
            np.multiply(twice, rows[k - 1], out=rows[k])
            rows[k] -= rows[k - 2]
        return rows.T


def degree_in(design: Design) -> int:
    polynomial = design.encoder.powers()
    return len(polynomial.columns) - 1 if polynomial else 0


def in_series(design: Design) -> tuple[Design, Chebyshev] | None:
    """The design in Chebyshev's terms, if it holds a polynomial."""
    polynomial = design.encoder.powers()
    if polynomial is None or not 2 <= len(polynomial.columns) <= MOST_COLUMNS:
        return None
    least, most = design.rows.reduce(partial(_range, polynomial=polynomial), _join_ranges)
    degree = len(polynomial.columns) - 1
    radius = (most - least) / 2
    reach = max(-least, most, 1e-300)
    # Powers that float64 cannot tell apart, or near the limits of size, are left to Φ's own checks.
    is_collinear = (radius / reach) ** degree <= EPS
    if is_collinear or abs(degree * math.log10(reach)) > math.log10(limits.MAGNITUDE) - 1:
        return None
    series = Chebyshev(design.encoder, polynomial, (most + least) / 2, radius)
    return replace(design, encoder=series), series


def _range(checked: CheckedColumns, polynomial: Powers) -> tuple[float, float]:
    x = polynomial.x(checked)
    return float(x.min()), float(x.max())


def _join_ranges(a: tuple[float, float], b: tuple[float, float]) -> tuple[float, float]:
    return min(a[0], b[0]), max(a[1], b[1])
