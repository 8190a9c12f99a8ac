"""The formulas of Bishop's chapter 3, as they stand on the page.

They are for reading, and lose digits where Φ is ill conditioned. The rest of `analytic/` computes
the same things by safer routes, and the tests hold it against these.
"""

import numpy as np
from numpy.linalg import inv, slogdet

from workbench.arrays import Array


def w_ml(Phi: Array, t: Array) -> Array:
    """w_ML = (ΦᵀΦ)⁻¹Φᵀt (3.15)."""
    return solve_normal_equations(Phi.T @ Phi, Phi.T @ t)


def solve_normal_equations(Phi_T_Phi: Array, Phi_T_t: Array) -> Array:
    """3.15 needs only these two sums over the rows."""
    return np.asarray(inv(Phi_T_Phi) @ Phi_T_t)


def beta_ml(Phi: Array, t: Array) -> float:
    """1/β_ML is the mean squared residual at w_ML (3.21)."""
    residuals = t - Phi @ w_ml(Phi, t)
    return float(1 / np.mean(residuals**2))


def posterior(Phi: Array, t: Array, beta: float, m_0: Array, S_0: Array) -> tuple[Array, Array]:
    """m_N and S_N of p(w | t) = N(w | m_N, S_N) (3.49), under the prior N(w | m_0, S_0)."""
    S_N = inv(inv(S_0) + beta * Phi.T @ Phi)  # 3.51
    m_N = S_N @ (inv(S_0) @ m_0 + beta * Phi.T @ t)  # 3.50
    return m_N, S_N


def predictive_variance(phi: Array, beta: float, S_N: Array) -> float:
    """σ_N²(x) = 1/β + φ(x)ᵀS_Nφ(x) (3.59): the noise, and the doubt about w."""
    return float(1 / beta + phi @ S_N @ phi)


def log_evidence(Phi: Array, t: Array, alpha: float, beta: float) -> float:
    """ln p(t | α, β) (3.86), under the prior N(w | 0, I/α)."""
    N, M = Phi.shape
    A = alpha * np.eye(M) + beta * Phi.T @ Phi  # 3.81
    m_N = beta * inv(A) @ Phi.T @ t  # 3.84
    E = beta / 2 * np.sum((t - Phi @ m_N) ** 2) + alpha / 2 * m_N @ m_N  # 3.82
    log_det_A = slogdet(A).logabsdet
    return float(M / 2 * np.log(alpha) + N / 2 * np.log(beta / (2 * np.pi)) - E - log_det_A / 2)
