"""The audit: is the density that the fast engine samples the textbook model's?"""

import math
from typing import NamedTuple

import numpy as np

from workbench.arrays import EPS, IMAGINARY_STEP, Array
from workbench.bayes import fast_model
from workbench.bayes.fast_engine import FastEngine
from workbench.bayes.native import NativeDensity
from workbench.bayes.textbook_density import Evaluation
from workbench.comparison.verdict import Check
from workbench.linalg.least_squares import LeastSquares

# Sums in float32 leave gaps of 1e-7 or more even on a dozen rows.
TOLERANCE = 1e-10
# PyMC works out some of its priors' normalising constants in float32.
CONSTANT_TOLERANCE = 1e-7
# Past this, the allowance for rounding would hide a lost row.
BLIND = 0.1
# The allowance is this many times the rounding that is expected.
MARGIN = 10
# And up to this many times the allowance, rounding cannot be ruled out.
DOUBT = 3


class RowCounts(NamedTuple):
    """The rows that the data hold by their own count, and those that each pass saw.

    The passes share their way to the rows, so their densities cannot show a row that all lose.
    """

    held: int
    dropped: int
    solved: int
    sampled: int
    audited: int


def audit_points(m: int) -> Array:
    """Three points (z, s) in the bulk of the posterior, none of them special."""
    z = np.random.default_rng(0).standard_normal((3, m))
    return np.column_stack([z, [0.9, -1.2, 0.3]])


def grain(fit: LeastSquares, w: Array, u: float, B: Array, slope: float = 0.0) -> float:
    """How many posterior sds float64 blurs a point by: large where Φw has much to cancel.

    B is a root of the posterior covariance. Given the likelihood's slope there,
    it bounds the blur of the log density too.
    """
    rss = fit.rss_at(w)
    # Residuals beyond the noise that β claims, as under a wrong prior, magnify the blur.
    misfit = max(math.exp(u) * rss / fit.n, 1.0)
    in_residuals = fit.rounding(w) * math.exp(u / 2) * (math.sqrt(misfit) + slope)
    # Φᵀr is rounded too. Sorted or repeated inputs reach this bound, so it needs no margin.
    in_gradient = EPS * np.linalg.norm(fit.norms[:, None] * B) * math.exp(u) * rss**0.5
    return in_residuals + float(in_gradient) / MARGIN


def check_audit(
    engine: FastEngine, x: Array, textbook: Evaluation, fit: LeastSquares, rows: RowCounts
) -> Check:
    """Compare values, with and without Jacobians, and gradients at the points x."""
    if wrong := {rows.solved, rows.sampled, rows.audited} - {rows.held - rows.dropped}:
        reason = (
            f"The data hold {rows.held:,} rows, of which {rows.dropped:,} are incomplete, but a "
            f"pass over them saw {min(wrong):,}."
        )
        return Check("audit", "disagree", reason)
    (w, u), data = engine.parameters(x), engine.stated
    # The change of variables is differentiated numerically, and owes nothing to the model's own.
    z, s, i = x[:, :-1], x[:, -1:], 1j * IMAGINARY_STEP
    by_z = fast_model.displacement(z + i, s, data)[0].imag / IMAGINARY_STEP
    by_s = fast_model.displacement(z, s + i, data)[0].imag / IMAGINARY_STEP
    total, idle = textbook.likelihood + textbook.prior, data.known * s[:, 0]
    pull = total[:, 1:-1] @ engine.B
    expected = np.column_stack(
        [
            total[:, 0],
            total[:, 0] + textbook.log_jacobian + np.log(by_z).sum(axis=1),
            pull * by_z,
            np.sum(pull * by_s, axis=1) + total[:, -1] * data.step - idle,
        ]
    )
    stated, sampled = NativeDensity.of(data), NativeDensity.of(engine.sampled)
    found = np.array([[stated(p)[0], sampled(p)[0], *stated(p)[1]] for p in x])
    found[:, :2] += engine.constant + idle[:, None] ** 2 / 2

    gaps = found - expected
    offset = np.clip(gaps[:, 0].mean(), -CONSTANT_TOLERANCE, CONSTANT_TOLERANCE)
    gaps[:, :2] -= offset * bool(textbook.prior[:, 0].any())
    gap = float(np.abs(gaps).max())

    slopes = np.linalg.norm(textbook.likelihood[:, 1:-1] @ engine.B, axis=1) + 2
    blur = max(grain(fit, w[k], u[k], engine.B, slopes[k]) for k in range(len(x)))
    size = fit.n * (np.abs(u).max() + 2) + np.abs([*textbook.prior[:, 0], *total[:, 0]]).max()
    size += abs(data.kernel.constant)
    allowed = TOLERANCE + MARGIN * (blur + 10 * EPS * size)
    if not gap <= max(allowed, DOUBT * MARGIN * blur):
        return Check(
            "audit",
            "disagree",
            f"The sampled log density is not the textbook model's: they differ by {gap:.1g}, "
            f"where rounding explains {allowed:.1g}.",
        )
    if allowed > BLIND or gap > allowed:
        return Check(
            "audit",
            "inconclusive",
            f"float64 rounds the textbook log density by up to {max(allowed, gap):.1g} here, "
            "too much to audit. Centre the target and the inputs.",
        )
    return Check(
        "audit",
        "agree",
        f"The fast and the textbook log density match to {gap:.1g}, over every row ({fit.n:,}).",
    )
