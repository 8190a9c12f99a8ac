"""Fill the fast model from the rows, find its mode, and sample it."""

import math
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from scipy.linalg import solve_triangular
from scipy.optimize import minimize

from workbench.arrays import EPS, Array
from workbench.bayes import fast_model
from workbench.bayes.fast_model import FastData
from workbench.bayes.idata import labelled
from workbench.bayes.native import NativeDensity
from workbench.bayes.nuts import run_nuts
from workbench.bayes.run import Run
from workbench.data.design import Design
from workbench.linalg import sums
from workbench.linalg.coordinates import Coordinates, Peak
from workbench.model.kernel import Kernel
from workbench.model.priors import Known

# The coordinates are white already, so the warm-up has little more to find than the step size.
TUNE = 250
# With few spare rows ln β has a steep side, where nutpie's 0.8 diverges a few times a run.
TARGET_ACCEPT, CAREFUL_TARGET_ACCEPT = 0.9, 0.99
# A lighter mode than this cannot show in a run of usual length.
LEAST_PEAK_MASS = 0.005
# Where the weights can fit every row, c − 2bᵀd + dᵀGd is zero at best, and rounding may take it
# below: the density would then rise without end in β. These keep it positive, by far less than the
# audit can see. A direction with less precision than UNSEEN from the rows gets none.
UNSEEN, LEAST_MISFIT = 1e-26, 1e-12


@dataclass(frozen=True)
class FastEngine:
    """The fast model on one data set. Its point x = (z, s) stands for (w, ln β)."""

    terms: tuple[str, ...]
    w0: Array
    B: Array
    peaks: tuple[Peak, ...]
    sampled: FastData
    stated: FastData  # without Jacobians: the density whose mode is the MAP
    constant: float  # what the compiled density leaves out

    def parameters(self, x: Array) -> tuple[Array, Array]:
        """w and ln β at points x, whose last axis is (z, s)."""
        d = fast_model.displacement(x[..., :-1], x[..., -1:], self.sampled)[0]
        return self.w0 + d @ self.B.T, self.sampled.u0 + self.sampled.step * x[..., -1]

    def find_map(self) -> tuple[Array, float]:
        """w and β at the highest mode. Each search starts well away from w₀."""
        density, m = NativeDensity.of(self.stated), len(self.w0)
        grid = np.arange(-40.3, 40, 0.5) / self.sampled.step if self.sampled.step else np.ones(1)
        heights = np.array([density(np.append(np.zeros(m), s))[0] for s in grid])
        padded = np.pad(np.nan_to_num(heights, nan=-np.inf), 1, constant_values=-np.inf)
        (tops,) = np.nonzero((padded[1:-1] >= padded[:-2]) & (padded[1:-1] > padded[2:]))
        away = np.resize([2.0, -1.5, 1.0], m)
        starts = grid[tops[np.argsort(-heights[tops])[:3]]] if len(tops) else [0.0]
        found = [_climb(density, np.append(away, s)) for s in starts]
        w, u = self.parameters(max(found, key=lambda x: density(x)[0]))
        return w, float(np.exp(u))

    def sample(self, run: Run) -> xr.DataTree:
        """NUTS draws. Where β has several modes, chains start in each, so that R-hat can tell."""
        peaks = [peak for peak in self.peaks if peak.mass >= LEAST_PEAK_MASS][: run.chains]
        traces = [
            self._chains(peak, replace(run, chains=len(chains), seed=run.seed + i))
            for i, peak in enumerate(peaks)
            for chains in [range(i, run.chains, len(peaks))]
        ]
        joined = {name: np.concatenate([trace[name] for trace in traces]) for name in traces[0]}
        w, u = self.parameters(joined.pop("x"))
        return labelled(w, np.exp(u), joined, self.terms)

    def _chains(self, peak: Peak, run: Run) -> dict[str, Array]:
        step = self.sampled.step
        centre, width = ((peak.u - self.sampled.u0) / step, peak.width / step) if step else (0, 1)

        def start(seed: int) -> Array:
            x = np.random.default_rng(seed).uniform(-2, 2, len(self.w0) + 1)
            x[-1] = centre + width * x[-1] / 2
            return x

        accept = CAREFUL_TARGET_ACCEPT if run.careful else TARGET_ACCEPT
        compiled = NativeDensity.of(self.sampled).for_nutpie(start)
        return run_nuts(compiled, run, ["x"], tune=TUNE, target_accept=accept)


def fast_engine(design: Design, hint: Coordinates) -> FastEngine:
    """Sum the rows in the hinted coordinates, then turn those so that the sums are diagonal."""
    (mean, sd), prior, peak = (
        design.spec.normal_prior(design.terms),
        design.spec.noise_prior,
        hint.peaks[0],
    )
    known = isinstance(prior, Known)
    u0 = math.log(prior.beta) if isinstance(prior, Known) else peak.u
    found, beta0 = sums.sums_about(design, hint.w0, hint.B), math.exp(u0)
    G, root, misfit = beta0 * found.G, hint.B / sd[:, None], (mean - hint.w0) / sd
    P = root.T @ root
    V = solve_triangular(np.linalg.cholesky(G + P, upper=True), np.eye(len(G)))
    if P.any():
        V = V @ np.linalg.eigh(V.T @ P @ V)[1]
    g = np.sum(V * (G @ V), axis=0)
    root, proper = root @ V, sd[np.isfinite(sd)]
    stated = FastData(
        g=np.where(g > UNSEEN, g, 0.0),
        b=np.where(g > UNSEEN, beta0 * found.b @ V, 0.0),
        p=np.sum(root**2, axis=0),
        q=misfit @ root,
        c=beta0 * found.c * (1 + 16 * EPS) + LEAST_MISFIT,
        n=found.n,
        u0=u0,
        step=0.0 if known else peak.width,
        known=float(known),
        jacobian=0.0,
        kernel=Kernel() if isinstance(prior, Known) else prior.kernel(),
    )
    kernel = Kernel() if isinstance(prior, Known) else prior.kernel_in_log_beta()
    squares = stated.c + misfit @ misfit + (found.n + len(proper)) * math.log(2 * math.pi)
    constant = (found.n * u0 - squares) / 2 - float(np.sum(np.log(proper)))
    sampled = stated._replace(jacobian=1.0, kernel=kernel)
    return FastEngine(design.terms, hint.w0, hint.B @ V, hint.peaks, sampled, stated, constant)


def _climb(density: NativeDensity, start: Array) -> Array:
    """L-BFGS, then Newton steps on the gradient, which keeps its digits where the value cannot."""

    def loss(x: Array) -> tuple[float, Array]:
        value, gradient = density(x)
        return (-value, -gradient) if math.isfinite(value) else (1e300, np.zeros_like(x))

    x: Array = minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-12).x
    for _ in range(3):
        gradient = density(x)[1]
        # At the mode these coordinates make the Hessian diagonal, so one difference gives it all.
        curvature = (gradient - density(x + 1e-5)[1]) / 1e-5
        if (np.abs(gradient) < curvature).all():
            x = x + gradient / curvature
    return x
