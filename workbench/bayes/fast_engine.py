"""Fill the fast model from the rows, find its mode, and sample it."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from workbench.arrays import Array
from workbench.bayes import fast_model
from workbench.bayes.fast_model import FastData
from workbench.bayes.native import NativeDensity
from workbench.bayes.nuts import run_nuts
from workbench.bayes.run import Run
from workbench.design.blocks import Design
from workbench.linalg import sums
from workbench.linalg.coordinates import Coordinates, Peak, diagonalise
from workbench.model.parameters import Draws, Parameters, regression_draws

# The coordinates are white already, so the warm-up has little more to find than the step size.
TUNE = 250
# With few spare rows ln β has a steep side, where nutpie's 0.8 diverges a few times a run.
TARGET_ACCEPT = 0.9
CAREFUL_TARGET_ACCEPT = 0.99
# A lighter mode than this cannot show in a run of usual length.
LEAST_PEAK_MASS = 0.005
# The search for the MAP scans these offsets of ln β, none of them zero, and climbs from the best.
_SCAN = np.arange(-40.3, 40, 0.5)
_CLIMBS = 3
_AWAY = (2.0, -1.5, 1.0)


@dataclass(frozen=True)
class FastEngine:
    """The fast model on one data set. Its point x = (z, s) stands for (w, ln β)."""

    parameters: Parameters
    w0: Array
    B: Array
    peaks: tuple[Peak, ...]
    sampled: FastData
    stated: FastData  # without Jacobians: the density whose mode is the MAP
    constant: float  # what the compiled density leaves out

    def displacement(self, z: Array, s: Array) -> Array:
        """d, where w = w0 + B·d."""
        return np.asarray(fast_model.displacement(z, s, self.sampled).d)

    def located(self, x: Array) -> tuple[Array, Array]:
        """w and ln β at points x, whose last axis is (z, s)."""
        d = self.displacement(x[..., :-1], x[..., -1:])
        return self.w0 + d @ self.B.T, self.sampled.u0 + self.sampled.step * x[..., -1]

    def density(self, jacobian: bool) -> NativeDensity:
        return NativeDensity.of(self.sampled if jacobian else self.stated)

    def find_map(self) -> tuple[Array, float]:
        """w and β at the highest mode. Each search starts well away from w₀."""
        density = self.density(jacobian=False)
        m = len(self.w0)
        grid = _SCAN / self.sampled.step if self.sampled.step else np.ones(1)
        heights = np.array([density(np.append(np.zeros(m), s)).value for s in grid])
        padded = np.pad(np.nan_to_num(heights, nan=-np.inf), 1, constant_values=-np.inf)
        (tops,) = np.nonzero((padded[1:-1] >= padded[:-2]) & (padded[1:-1] > padded[2:]))
        starts = grid[tops[np.argsort(-heights[tops])[:_CLIMBS]]] if len(tops) else [0.0]
        found = [_climb(density, np.append(np.resize(_AWAY, m), s)) for s in starts]
        w, u = self.located(max(found, key=lambda x: density(x).value))
        return w, float(np.exp(u))

    def sample(self, run: Run) -> Draws:
        """NUTS draws. Where β has several modes, chains start in each, so that R-hat can tell."""
        peaks = [peak for peak in self.peaks if peak.mass >= LEAST_PEAK_MASS][: run.chains]
        traces = [
            self._chains(peak, replace(run, chains=len(chains), seed=run.seed + i))
            for i, peak in enumerate(peaks)
            for chains in [range(i, run.chains, len(peaks))]
        ]
        joined = {name: np.concatenate([trace[name] for trace in traces]) for name in traces[0]}
        w, u = self.located(joined.pop("x"))
        return regression_draws(self.parameters, w, np.exp(u), joined)

    def _chains(self, peak: Peak, run: Run) -> dict[str, Array]:
        step = self.sampled.step
        centre, width = ((peak.u - self.sampled.u0) / step, peak.width / step) if step else (0, 1)

        def start(seed: int) -> Array:
            x = np.random.default_rng(seed).uniform(-2, 2, len(self.w0) + 1)
            x[-1] = centre + width * x[-1] / 2
            return x

        accept = CAREFUL_TARGET_ACCEPT if run.careful else TARGET_ACCEPT
        compiled = self.density(jacobian=True).for_nutpie(start)
        return run_nuts(compiled, run, ["x"], tune=TUNE, target_accept=accept)


def fast_engine(design: Design, hint: Coordinates) -> FastEngine:
    """Sum the rows in the hinted coordinates, then turn those so that the sums are diagonal."""
    prior = design.spec.weight_prior(design.terms)
    noise = design.spec.noise_prior
    hinted = hint.peaks[0]
    u0 = math.log(noise.beta_given(math.exp(hinted.u)))
    found = sums.sums_about(design, hint.w0, hint.B)
    root = math.exp(u0 / 2) * found.root()
    axes = diagonalise(root[:-1, :-1], prior.root @ hint.B)
    misfit = prior.root @ (prior.mean - hint.w0)
    stated = FastData(
        c=axes.c,
        y=root[:-1, -1] @ axes.U,
        p=axes.s**2,
        q=misfit @ axes.W,
        rest=root[-1, -1] ** 2,
        n=found.n,
        u0=u0,
        step=hinted.width if noise.is_free else 0.0,
        known=0.0 if noise.is_free else 1.0,
        jacobian=0.0,
        kernel=noise.kernel(),
    )
    sampled = stated._replace(jacobian=1.0, kernel=noise.kernel_in_log_beta())
    squares = stated.rest + misfit @ misfit + found.n * math.log(2 * math.pi)
    constant = (found.n * u0 - squares) / 2 + prior.log_constant
    parameters = design.spec.parameters(design.terms)
    return FastEngine(parameters, hint.w0, hint.B @ axes.B, hint.peaks, sampled, stated, constant)


def _climb(density: NativeDensity, start: Array) -> Array:
    """L-BFGS, then Newton steps on the gradient, which keeps its digits where the value cannot."""

    def loss(x: Array) -> tuple[float, Array]:
        value, gradient = density(x)
        return (-value, -gradient) if math.isfinite(value) else (1e300, np.zeros_like(x))

    x: Array = minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-12).x
    for _ in range(3):
        gradient = density(x).gradient
        # At the mode these coordinates make the Hessian diagonal, so one difference gives it all.
        curvature = (gradient - density(x + 1e-5).gradient) / 1e-5
        if (np.abs(gradient) < curvature).all():
            x = x + gradient / curvature
    return x
