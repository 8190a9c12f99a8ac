"""The square G of a banded Φ with t beside it, from one pass, and what stands in for ΦB."""

from functools import partial
from itertools import chain

import numpy as np

from workbench.arrays import Array
from workbench.design.blocks import Block, Design
from workbench.design.matrix import Banded
from workbench.linalg import banded, compensated
from workbench.linalg.compensated import Pair

# BᵀGB magnifies the rounding of G by the squared condition number. These keep it under 1e-10,
# for G in float64 and for G with twice the digits.
_PLAIN_MAGNIFICATION = 1e5
_EXACT_MAGNIFICATION = 1e14


def plain(design: Design, label: str) -> Array:
    """The square of [Φ t]."""
    found = design.reduce(label, _plain, partial(banded.merge, exact=False))
    return banded.assemble(found, len(design.terms) + 1, exact=False)


def exact(design: Design, label: str, w: Pair, exact_powers: bool = False) -> Array:
    """The square of [Φ t r], where r = t − Φw, with twice the digits: G[0] + G[1]."""
    task = partial(_exact, w=w, exact_powers=exact_powers)
    found = design.reduce(label, task, partial(banded.merge, exact=True))
    return banded.assemble(found, len(design.terms) + 2, exact=True)


def _plain(block: Block) -> list[banded.Entries]:
    Phi = block.matrix
    assert isinstance(Phi, Banded)
    return banded.entries(Phi, np.vstack([Phi.dense.T, block.t]).T, exact=False)


def _exact(block: Block, w: Pair, exact_powers: bool) -> list[banded.Entries]:
    Phi = block.matrix
    assert isinstance(Phi, Banded)
    place = {j: k for k, j in enumerate(Phi.dense_at.tolist())}
    products = ((place[j], factors) for j, factors in block.products()) if exact_powers else ()
    lost = compensated.rounding_of(Phi.dense, products)
    lost = np.zeros_like(Phi.dense) if lost is None else lost
    r, r_lo = _residuals(Phi, lost, block.t, w)
    D = np.array([[*Phi.dense.T, block.t, r], [*lost.T, np.zeros_like(r), r_lo]])
    return banded.entries(Phi, D.transpose(0, 2, 1), exact=True)


def _residuals(Phi: Banded, lost: Array, t: Array, w: Pair) -> Pair:
    """`lost` is what float64 dropped from the dense columns."""
    w_hi, w_lo = w
    dense = zip(Phi.dense.T, w_hi[Phi.dense_at], w_lo[Phi.dense_at], strict=True)
    bands = (
        (u, hi, lo) for (u, hi), (_, lo) in zip(Phi.beside(w_hi), Phi.beside(w_lo), strict=True)
    )
    r = t, -lost @ w_hi[Phi.dense_at]
    for u, hi, lo in chain(dense, bands):
        product, error = compensated.two_product(-u, hi)
        r = compensated.add(r, (product, error - u * lo))
    return r


def in_coordinates(G: Array, B: Array, floor: Array) -> tuple[Array, Array] | None:
    """AᵀA and Aᵀr, for A = ΦB. None where A has a column that even an `exact` G cannot resolve."""
    rounded = G.sum(axis=0)
    terms = rounded.diagonal()[:-2] @ B**2

    def is_resolved(square: Array, magnification: float) -> bool:
        lengths = square.diagonal() + floor
        return bool(np.all(lengths > 0) and np.sum(terms / lengths) <= magnification)

    square = B.T @ (rounded[:-2, :-2] @ B)
    if is_resolved(square, _PLAIN_MAGNIFICATION):
        return square, rounded[-1, :-2] @ B
    square, crossed = projected(G, B)
    return (square, crossed[:, -1]) if is_resolved(square, _EXACT_MAGNIFICATION) else None


def projected(G: Array, B: Array) -> tuple[Array, Array]:
    """AᵀA and AᵀC, for A = ΦB, from the exact square G of C = [Φ …]."""
    m = len(B)
    # Slicing keeps digits beside a column's largest value, so the rows must be of one size.
    scale = compensated.power_of_two_above(np.sqrt(np.abs(G[0].diagonal())))
    level = G[:, :, :m] / scale[:, None] / scale[:m]
    B = B * scale[:m, None]
    hi, lo = compensated.SlicedMatrix(*level).times(B)
    square = np.add(*compensated.SlicedMatrix(B).transposed_times(hi[:m], lo[:m]))
    return square, (hi + lo).T * scale
