"""Coordinates in which the likelihood and a normal prior are both diagonal."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from workbench.arrays import Array


class Peak(NamedTuple):
    """A mode of the density of u = ln β: where it is, its width, and its share of the mass.

    With a learnt scale, it has a place and a width in a = ln α too. What is known has no width.
    """

    u: float
    width: float
    mass: float
    a: float = 0.0
    a_width: float = 0.0


class Coordinates(NamedTuple):
    """w = w0 + B·d, and where ln β lies. A hint for the sampler: any choice gives one posterior."""

    w0: Array
    B: Array
    peaks: tuple[Peak, ...]


class JointDiagonal(NamedTuple):
    """X·B = U·diag(c) with orthonormal U, and Y·B = W with orthogonal columns of length s."""

    B: Array
    U: Array
    c: Array
    W: Array
    s: Array
    log_det: float


def diagonalise(X: Array, Y: Array) -> JointDiagonal:
    """The generalised SVD of two roots of precision, Y of full row rank, with c² + s² = 1.

    No product XᵀX is formed, so an ill-conditioned design keeps its digits.
    """
    m = X.shape[1]
    Q, T = np.linalg.qr(np.vstack([X, Y]))
    log_det = -float(np.sum(np.log(np.abs(T.diagonal()))))
    if not len(Y):
        return JointDiagonal(solve_triangular(T, np.eye(m)), Q, np.ones(m), Y, np.zeros(m), log_det)
    U, c, Vt = np.linalg.svd(Q[: len(X)])
    U = np.pad(U, [(0, 0), (0, m - len(c))])
    c = np.pad(c, (0, m - len(c)))
    V = Vt.T
    # Where c is near 1 it cannot tell the directions apart, but s can.
    k = int(np.sum(c > math.sqrt(0.5)))
    turn = np.linalg.svd(Q[len(X) :] @ V[:, :k]).Vh.T[:, ::-1]
    U[:, :k] = U[:, :k] @ turn
    V[:, :k] = V[:, :k] @ turn
    W = Q[len(X) :] @ V
    W[:, : m - len(Y)] = 0.0  # the directions that Y leaves flat
    s = np.linalg.norm(W, axis=0)
    c[:k] = np.sqrt(1 - s[:k] ** 2)
    return JointDiagonal(solve_triangular(T, V), U, c, W, s, log_det)
