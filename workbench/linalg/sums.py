"""What a block of rows reduces to. Every result is M×M at most, and merges with the next."""

import operator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from workbench.arrays import EPS, Array
from workbench.design.blocks import Block, Design, column_sums
from workbench.design.matrix import Banded
from workbench.linalg import compensated, dependent, squares
from workbench.linalg.compensated import Pair

# With fewer rows than this for each column, QR costs no more than the products of M×M matrices.
_ROWS_A_COLUMN = 20
# What a long sum may lose.
_ROUNDINGS = 1e3


class Sums(NamedTuple):
    """G = AᵀA, b = Aᵀr and c = rᵀr over n rows, so that ‖r − Ad‖² = c − 2bᵀd + dᵀGd."""

    G: Array
    b: Array
    c: float
    n: int

    def at_zero(self) -> "Residuals":
        """The residuals' sums at d = 0."""
        return Residuals((self.b, np.zeros_like(self.b)), self.c)

    def root(self, floor: Array) -> Array:
        """R of the QR decomposition of [A r]. It is accurate where A is nearly orthogonal.

        `floor` is what a prior adds to the diagonal of G, and so to the size that rounding has.
        """
        joined = np.block([[self.G, self.b[:, None]], [self.b, np.float64(self.c)]]).astype(float)
        scale = np.sqrt(np.abs(joined.diagonal()) + np.append(floor, 0)) + 1e-150
        # Pivoted Cholesky, which takes a matrix that rounding has left short of definite.
        factor, order, rank, _ = lapack.dpstrf(joined / scale / scale[:, None])
        rows = np.triu(factor) * (np.arange(len(joined)) < rank)[:, None]
        return np.asarray(triangle_of(rows[:, np.argsort(order)]) * scale)


def add_fields[T: tuple[Any, ...]](a: T, b: T) -> T:
    """Merge two named tuples of sums."""
    return type(a)(*(x + y for x, y in zip(a, b, strict=True)))


def gram(design: Design) -> Sums:
    """ΦᵀΦ, Φᵀt and tᵀt."""
    if not design.encoder.is_banded:
        return design.reduce("Summing ΦᵀΦ", gram_of, add_fields)
    G = squares.plain(design, "Summing ΦᵀΦ")
    return Sums(G[:-1, :-1], G[-1, :-1], float(G[-1, -1]), design.rows.counts().n)


def sums_about(design: Design, w0: Array, B: Array, floor: Array) -> Sums:
    """The sums of A = ΦB and r = t − Φw₀. `floor` is as for `Sums.root`."""
    n = design.rows.counts().n
    if design.encoder.is_banded and n > len(w0):
        G = squares.exact(design, "Summing the rows", (w0, np.zeros_like(w0)))
        if found := squares.in_coordinates(G, B, floor):
            return Sums(*found, float(G[:, -1, -1].sum()), n)
    return design.reduce("Summing the rows", partial(_about, w0=w0, B=B), add_fields, dense=True)


def constant_in(design: Design, B: Array, norms: Array) -> Array:
    """The weights whose curve is 1 at every row, or zeros if there are none. BBᵀ = (ΦᵀΦ)⁻¹."""
    found = design.reduce("Looking for a constant", _with_ones, operator.add)
    along = found[:-1] @ B
    rounding = _ROUNDINGS * EPS * np.linalg.norm(norms[:, None] * B)
    return np.asarray(B @ along) if along @ along >= (1 - rounding) * found[-1] else 0 * along


def _with_ones(block: Block) -> Array:
    count = len(block.checked) if block.factor is None else block.factor @ block.factor
    return np.append(column_sums(block), count)


def squared_error(design: Design, w: Array) -> tuple[float, int]:
    """‖t − Φw‖², and the number of rows."""
    total = design.reduce("Summing the rows", partial(_squared_error, w=w), operator.add)
    return total, design.rows.counts().n


def _squared_error(block: Block, w: Array) -> float:
    r = block.t - block.matrix @ w
    return float(r @ r)


def _sums(A: Array, r: Array) -> Sums:
    # Where the result is small, `@` holds the GIL, and `dot` does not.
    return Sums(np.dot(A.T, A), np.dot(r, A), float(r @ r), len(r))


def gram_of(block: Block) -> Sums:
    return _sums(block.Phi, block.t)


def _about(block: Block, w0: Array, B: Array) -> Sums:
    return _sums(block.matrix @ B, block.t - block.matrix @ w0)


def triangle(design: Design) -> Array:
    """R of the QR decomposition of [Φ t], padded with zeros to be square."""
    R = design.reduce("Factoring Φ", _block_triangle, _merge_triangles, dense=True)
    return np.pad(R, [(0, R.shape[1] - len(R)), (0, 0)])


def singular_triangle(design: Design, singular: float) -> Array | None:
    """`triangle` in O(N), where Φ has bands and is plainly singular."""
    m = len(design.terms)
    if not design.encoder.is_banded or design.rows.counts().n < _ROWS_A_COLUMN * m:
        return None
    G = squares.exact(design, "Factoring Φ", (np.zeros(m), np.zeros(m)))
    found = dependent.factor(G[:, :-1, :-1], singular)
    return None if found is None else triangle_of(found)


def _block_triangle(block: Block) -> Array:
    return triangle_of(np.vstack([block.Phi.T, block.t]).T)


def _merge_triangles(a: Array, b: Array) -> Array:
    return triangle_of(np.vstack([a, b]))


def triangle_of(A: Array) -> Array:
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


def gram_and_residuals(design: Design, w: Array) -> tuple[Sums, Residuals]:
    """`gram` and `residuals` in one pass."""
    if not w.any():
        found = gram(design)
        return found, found.at_zero()
    return design.reduce("Summing ΦᵀΦ", partial(_with_residuals, w=w), _merge_with_residuals)


def _with_residuals(block: Block, w: Array) -> tuple[Sums, Residuals]:
    return gram_of(block), _residuals(block, w)


def _merge_with_residuals(
    a: tuple[Sums, Residuals], b: tuple[Sums, Residuals]
) -> tuple[Sums, Residuals]:
    return add_fields(a[0], b[0]), _merge_residuals(a[1], b[1])


def exact_residuals(design: Design, w: Pair, B: Array | None, by_levels: bool) -> Residuals:
    """The residuals' sums with twice the digits, and with powers of the inputs taken exactly.

    Bands are summed `by_levels` unless Φ is too ill-conditioned for even an exact ΦᵀΦ.
    """
    if design.encoder.is_banded and by_levels:
        return _banded_residuals(design, w, B)
    task = partial(_exact_residuals, w=w, B=B)
    return design.reduce("Refining w", task, _merge_residuals, dense=True)


def _residuals(block: Block, w: Array) -> Residuals:
    Phi = block.matrix
    r = block.t - Phi @ w
    gradient = Phi.transposed_times(r) if isinstance(Phi, Banded) else np.dot(r, Phi)
    return Residuals((gradient, np.zeros_like(w)), float(r @ r))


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
        gradient, float(r @ r), np.column_stack([np.dot(A.T, C) for C in (A, block.Phi, block.t)])
    )


def _merge_residuals(a: Residuals, b: Residuals) -> Residuals:
    return Residuals(
        compensated.add(a.gradient, b.gradient),
        a.squares + b.squares,
        a.projections + b.projections,
    )


def _banded_residuals(design: Design, w: Pair, B: Array | None) -> Residuals:
    G = squares.exact(design, "Refining w", w, exact_powers=True)
    found = Residuals((G[0, -1, :-2], G[1, -1, :-2]), float(G[:, -1, -1].sum()))
    if B is None:
        return found
    return found._replace(projections=np.hstack(squares.projected(G[:, :-1, :-1], B)))
