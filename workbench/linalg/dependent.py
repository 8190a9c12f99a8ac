"""Find the dependent columns of a banded Φ, such as counties within states, without its zeros."""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from workbench import limits
from workbench.arrays import Array
from workbench.linalg import compensated, squares

# A column is set aside once less than this share of its square is left. Those kept then have a
# Cholesky factor that one correction makes right.
_PIVOT = 1e-8
# G has some 27 digits, so residuals with less than this share of tᵀt would have under ten.
_LEAST_RESIDUAL = 1e-16


def factor(G: Array, singular: float) -> Array | None:
    """F with FᵀF = G, the exact square of [Φ t].

    None unless some columns are surely dependent, to 1/`singular`, and the others surely are not.
    """
    m = G.shape[-1] - 1
    lengths = np.sqrt(G[0].diagonal())
    scale = compensated.power_of_two_above(lengths)
    unit = G / scale / scale[:, None]
    if np.any((lengths > 0) & (lengths < 1 / limits.MAGNITUDE)):
        return None
    root, pivots, rank, _ = lapack.dpstrf(unit[0, :m, :m], tol=_PIVOT)
    if not 0 < rank < m:
        return None
    order = np.append(pivots - 1, m)
    unit = unit[:, order[:, None], order]
    # U⁻¹ makes the kept columns orthonormal, and takes from the others their part along those.
    U = np.eye(m + 1)
    U[:rank, :rank] = np.triu(root[:rank, :rank])
    U[:rank, rank:] = solve_triangular(U[:rank, :rank], unit[0, :rank, rank:], trans="T")
    B = solve_triangular(U, np.eye(m + 1))
    square, _ = squares.projected(unit, B)
    kept = np.linalg.cholesky(square[:rank, :rank]).T
    along = solve_triangular(kept, square[:rank, rank:], trans="T")
    left = square.diagonal()[rank:] - np.sum(along**2, axis=0)
    terms = unit[0].diagonal() @ B[:, rank:] ** 2
    if np.any(left[:-1] > terms[:-1] / singular**2) or left[-1] <= _LEAST_RESIDUAL * terms[-1]:
        return None
    F = np.zeros_like(U)
    F[:rank] = np.hstack([kept, along]) @ U
    F[-1, -1] = np.sqrt(left[-1])
    return np.asarray(F[:, np.argsort(order)] * scale)
