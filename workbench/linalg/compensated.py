"""Arithmetic with about twice the digits of float64, on any platform.

A value is a pair (hi, lo) that stands for hi + lo.
"""

from collections.abc import Iterable

import numpy as np

from workbench.arrays import Array

type Pair = tuple[Array, Array]


def two_sum(a: Array, b: Array) -> Pair:
    """a + b and its rounding error (Knuth)."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def two_product(a: Array, b: Array) -> Pair:
    """a·b and its rounding error (Dekker)."""
    a1, a2 = _halves(a)
    b1, b2 = _halves(b)
    product = a * b
    return product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2


def _halves(a: Array) -> Pair:
    scaled = a * (2.0**27 + 1)
    hi = scaled - (scaled - a)
    return hi, a - hi


def add(a: Pair, b: Pair) -> Pair:
    """The sum of two pairs."""
    hi, lo = two_sum(a[0], b[0])
    return two_sum(hi, lo + a[1] + b[1])


def power_of_two_above(x: Array) -> Array:
    return np.asarray(np.ldexp(1.0, np.frexp(x)[1]))


def sums_by_level(codes: Array, u: Array, v: Array, size: int) -> Array:
    """Σ u·v for each code, as two rows: hi and lo. v may be two such rows too."""
    product, error = two_product(u, v if v.ndim == 1 else v[0])
    if v.ndim > 1:
        error += u * v[1]
    # Adding this rounds each product so coarsely that its level's sum is exact.
    shift = 6 * power_of_two_above(np.bincount(codes, np.abs(product), size)).take(codes)
    coarse = (product + shift) - shift
    rest = (product - coarse) + error
    return np.array([np.bincount(codes, coarse, size), np.bincount(codes, rest, size)])


def rounding_of(Phi: Array, products: Iterable[tuple[int, tuple[Array, ...]]]) -> Array | None:
    """What float64 dropped from the columns that are products, such as powers of x."""
    lost: Array | None = None
    # Keyed by identity, so that x⁵ starts from x⁴. Holding the factors keeps their ids taken.
    known: dict[tuple[int, ...], Pair] = {}
    held = []
    for j, factors in products:
        if len(factors) < 2:
            continue
        key = tuple(map(id, factors))
        done = len(key) - 1 if key[:-1] in known else 1
        hi, lo = known[key[:-1]] if done > 1 else (factors[0], np.zeros(()))
        for factor in factors[done:]:
            hi, error = two_product(hi, factor)
            lo = error + lo * factor
        known[key] = hi, lo
        held.append(factors)
        lost = np.zeros_like(Phi) if lost is None else lost
        lost[:, j] = (hi - Phi[:, j]) + lo
    return lost


class SlicedMatrix:
    """A matrix cut into slices of so few bits that BLAS multiplies them without rounding.

    This is the error-free splitting of Ozaki, Ogita, Oishi and Rump. It costs a few ordinary
    products, where double-double arithmetic would cost dozens of passes over the matrix.
    """

    def __init__(self, A: Array, lo: Array | None = None) -> None:
        self._bits = (53 - max(A.shape).bit_length()) // 2
        self._scale, self._slices = self._cut(A, lo)

    def times(self, V: Array, lo: Array | None = None) -> Pair:
        """A·(V + lo), for a vector or a matrix V."""
        scale = self._scale if V.ndim == 1 else self._scale[:, None]
        return self._multiply(self._slices, V * scale, None if lo is None else lo * scale)

    def transposed_times(self, v: Array, lo: Array) -> Pair:
        """Aᵀ(v + lo), for a vector or a matrix v."""
        scale = self._scale if v.ndim == 1 else self._scale[:, None]
        hi, lo = self._multiply([part.T for part in self._slices], v, lo)
        return hi * scale, lo * scale

    def _cut(self, A: Array, lo: Array | None) -> tuple[Array, list[Array]]:
        scale = power_of_two_above(np.abs(A).max(axis=0))
        rest = A / scale
        slices = []
        for bits in (self._bits, 2 * self._bits):
            shift = 1.5 * 2.0 ** (52 - bits)  # adding this rounds to a multiple of 2^-bits
            part = rest + shift
            part -= shift
            rest -= part
            slices.append(part)
        if lo is not None:
            rest += lo / scale
        return scale, [*slices, rest]

    def _multiply(self, slices: list[Array], V: Array, lo: Array | None) -> Pair:
        A1, A2, A3 = slices
        scale, (V1, V2, V3) = self._cut(V, lo)
        # The three leading products are exact, and the two of second order add exactly.
        hi, error = two_sum(A1 @ V1, A1 @ V2 + A2 @ V1)
        small = A1 @ V3 + A2 @ (V2 + V3) + A3 @ (V / scale)
        return hi * scale, (error + small) * scale
