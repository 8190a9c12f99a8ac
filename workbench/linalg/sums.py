"""What a block of rows reduces to. Every result is M×M at most, and merges with the next."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from workbench.arrays import Array
from workbench.design.blocks import Block, Design
from workbench.linalg import compensated
from workbench.linalg.compensated import Pair


class Sums(NamedTuple):
    """G = AᵀA, b = Aᵀr and c = rᵀr over n rows, so that ‖r − Ad‖² = c − 2bᵀd + dᵀGd."""

    G: Array
    b: Array
    c: float
    n: int

    def root(self) -> Array:
        """R of the QR decomposition of [A r]. It is accurate where A is nearly orthogonal."""
        joined = np.block([[self.G, self.b[:, None]], [self.b, np.float64(self.c)]]).astype(float)
        scale = np.sqrt(joined.diagonal()) + 1e-150
        # Pivoted Cholesky, which takes a matrix that rounding has left short of definite.
        factor, order, rank, _ = lapack.dpstrf(joined / scale / scale[:, None])
        rows = np.triu(factor) * (np.arange(len(joined)) < rank)[:, None]
        return _triangle(rows[:, np.argsort(order)]) * scale


def add_fields[T: tuple[Any, ...]](a: T, b: T) -> T:
    """Merge two named tuples of sums."""
    return type(a)(*(x + y for x, y in zip(a, b, strict=True)))


def gram(design: Design) -> Sums:
    """ΦᵀΦ, Φᵀt and tᵀt."""
    return design.reduce("Summing ΦᵀΦ", _gram, add_fields)


def sums_about(design: Design, w0: Array, B: Array) -> Sums:
    """The sums of A = ΦB and r = t − Φw₀."""
    return design.reduce("Summing the rows", partial(_about, w0=w0, B=B), add_fields)


def squared_error(design: Design, w: Array) -> tuple[float, int]:
    """‖t − Φw‖², and the number of rows."""
    found = sums_about(design, w, np.empty((len(w), 0)))
    return found.c, found.n


def _sums(A: Array, r: Array) -> Sums:
    return Sums(A.T @ A, r @ A, float(r @ r), len(r))


def _gram(block: Block) -> Sums:
    return _sums(block.Phi, block.t)


def _about(block: Block, w0: Array, B: Array) -> Sums:
    return _sums(block.Phi @ B, block.t - block.Phi @ w0)


def triangle(design: Design) -> Array:
    """R of the QR decomposition of [Φ t], padded with zeros to be square."""
    R = design.reduce("Factoring Φ", _block_triangle, _merge_triangles)
    return np.pad(R, [(0, R.shape[1] - len(R)), (0, 0)])


def _block_triangle(block: Block) -> Array:
    return _triangle(np.vstack([block.Phi.T, block.t]).T)


def _merge_triangles(a: Array, b: Array) -> Array:
    return _triangle(np.vstack([a, b]))


def _triangle(A: Array) -> Array:
    # The recursive routine: on tall, thin blocks it is several times quicker than `dgeqrf`.
    return np.triu(lapack.dgeqrt(min(*A.shape, 32), A, overwrite_a=True)[0][: A.shape[1]])


class Residuals(NamedTuple):
    """Φᵀr and rᵀr at some w. Where a B was given, also Aᵀ[A Φ t] for A = ΦB."""

    gradient: Pair
    squares: float
    projections: Array | float = 0.0


def residuals(design: Design, w: Array) -> Residuals:
    """The residuals' sums in float64."""
    return design.reduce("Refining w", partial(_residuals, w=w), _merge_residuals)


def exact_residuals(design: Design, w: Pair, B: Array | None) -> Residuals:
    """The residuals' sums with twice the digits, and with powers of the inputs taken exactly."""
    return design.reduce("Refining w", partial(_exact_residuals, w=w, B=B), _merge_residuals)


def _residuals(block: Block, w: Array) -> Residuals:
    r = block.t - block.Phi @ w
    return Residuals((r @ block.Phi, np.zeros_like(w)), float(r @ r))


def _exact_residuals(block: Block, w: Pair, B: Array | None) -> Residuals:
    Phi = compensated.SlicedMatrix(block.Phi, compensated.rounding_of(block.Phi, block.products()))
    y, y_lo = Phi.times(*w)
    r, error = compensated.two_sum(block.t, -y)
    r, r_lo = compensated.two_sum(r, error - y_lo)
    gradient = Phi.transposed_times(r, r_lo)
    if B is None:
        return Residuals(gradient, float(r @ r))
    A = np.add(*Phi.times(B))
    return Residuals(
        gradient, float(r @ r), np.column_stack([A.T @ A, A.T @ block.Phi, block.t @ A])
    )


def _merge_residuals(a: Residuals, b: Residuals) -> Residuals:
    return Residuals(
        compensated.add(a.gradient, b.gradient),
        a.squares + b.squares,
        a.projections + b.projections,
    )
