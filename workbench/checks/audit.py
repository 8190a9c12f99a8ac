"""The audit: is the density that the fast engine samples the textbook model's?"""

from typing import TYPE_CHECKING

import numpy as np

from workbench.arrays import EPS, IMAGINARY_STEP, Array
from workbench.checks.precision import MARGIN, grain
from workbench.checks.verdict import Check
from workbench.linalg.least_squares import LeastSquares
from workbench.model.density import Evaluation

if TYPE_CHECKING:
    from workbench.bayes.fast_engine import FastEngine

# Sums in float32 leave gaps of 1e-7 or more even on a dozen rows.
TOLERANCE = 1e-10
# PyMC works out some of its priors' normalising constants in float32.
CONSTANT_TOLERANCE = 1e-7
# Past this, the allowance for rounding would hide a lost row.
BLIND = 0.1
# Up to this many times the allowance, rounding cannot be ruled out.
DOUBT = 3
_SCALES = [0.9, -1.2, 0.3], [-0.4, 0.7, 1.1]


def audit_points(engine: "FastEngine") -> Array:
    """Three points (z, r) in the bulk of the posterior, none of them special."""
    z = np.random.default_rng(0).standard_normal((3, len(engine.w0)))
    return np.column_stack([z, *_SCALES[: len(engine.scales)]])


def check_audit(
    engine: "FastEngine", x: Array, textbook: Evaluation, fit: LeastSquares, complete_rows: int
) -> Check:
    """Compare values, with and without Jacobians, and gradients at the points x.

    The passes share their way to the rows, so their densities cannot show a row that all lose.
    `complete_rows` is therefore the data's own count.
    """
    if wrong := {fit.n, engine.scales[0].count, textbook.rows} - {complete_rows}:
        reason = f"The data hold {complete_rows:,} rows to fit, but a pass saw {min(wrong):,}."
        return Check("audit", "disagree", reason)
    gap = _gap(engine, x, textbook)
    w, u, _ = engine.located(x)
    slopes = np.linalg.norm(textbook.likelihood.by_w @ engine.B, axis=1) + 2
    blur = max(grain(fit, w[k], u[k], engine.B, slopes[k]) for k in range(len(x)))
    # The largest terms that either side adds up.
    prior = textbook.prior.value
    size = fit.n * (np.abs(u).max() + 2) + np.abs([prior, prior + textbook.likelihood.value]).max()
    size += sum(abs(scale.kernel.constant) for scale in engine.scales)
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
        f"PyMC's fast model is the same as one written row by row: over every row ({fit.n:,}), "
        f"their log densities differ by {gap:.1g}.",
    )


def _gap(engine: "FastEngine", x: Array, textbook: Evaluation) -> float:
    z, r = np.split(x, [len(engine.w0)], axis=1)
    # The change of variables is differentiated numerically, and owes nothing to the model's own.
    by_z = engine.displacement(z + 1j * IMAGINARY_STEP, r).imag / IMAGINARY_STEP
    value, by_w, *by_logs = map(np.add, textbook.likelihood, textbook.prior)
    idle = r * [scale.known for scale in engine.scales]
    pull = by_w @ engine.B
    volume = np.log(by_z).sum(axis=1)
    has_volume = engine.stated.jacobian
    values = np.array([value + has_volume * volume, value + volume + textbook.log_jacobian])
    slopes = []
    for j, scale in enumerate(engine.scales):
        stepped = r + 1j * IMAGINARY_STEP * (np.arange(r.shape[1]) == j)
        d = engine.displacement(z, stepped)
        moved = pull * d + has_volume * np.log(engine.displacement(z + 1, stepped) - d)
        slopes.append(
            moved.sum(axis=1).imag / IMAGINARY_STEP + by_logs[j] * scale.step - idle[:, j]
        )

    stated, sampled = (engine.density(sampled) for sampled in (False, True))
    found = np.array([[density(point).value for point in x] for density in (stated, sampled)])
    in_values = found + (engine.constant + np.sum(idle**2, axis=1) / 2) - values
    if textbook.prior.value.any():
        in_values -= np.clip(in_values[0].mean(), -CONSTANT_TOLERANCE, CONSTANT_TOLERANCE)
    in_gradients = [stated(point).gradient for point in x] - np.column_stack([pull * by_z, *slopes])
    return float(np.abs(np.append(in_values, in_gradients)).max())
