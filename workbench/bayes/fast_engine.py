"""Fill the fast model from the rows, find its mode, and sample it."""

import math
from dataclasses import dataclass, replace
from itertools import starmap
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from workbench import parallel
from workbench.arrays import Array
from workbench.bayes import fast_model
from workbench.bayes.fast_model import FastData, ScaleData
from workbench.bayes.native import NativeDensity
from workbench.bayes.nuts import run_nuts
from workbench.bayes.run import Run
from workbench.design.blocks import Design
from workbench.linalg import sums
from workbench.linalg.coordinates import Coordinates, Peak, diagonalise
from workbench.model.density import Points
from workbench.model.parameters import Draws, Parameters, regression_draws
from workbench.priors import Scale

# The coordinates are white already, so the warm-up has little more to find than the step size.
TUNE = 250
# With few spare rows ln β has a steep side, where nutpie's 0.8 diverges a few times a run.
TARGET_ACCEPT = 0.9
CAREFUL_TARGET_ACCEPT = 0.99
# A lighter mode than this cannot show in a run of usual length.
LEAST_PEAK_MASS = 0.005
# The search for the MAP scans these offsets of each log precision, none of them zero, and climbs
# from the best.
_SCAN = np.arange(-40.3, 40, 0.5)
_CLIMBS = 3
# Heights in the scan that are this close are level.
_LEVEL = 1e-9
_AWAY = (2.0, -1.5, 1.0)


@dataclass(frozen=True)
class FastEngine:
    """The fast model on one data set. Its point x = (z, r) stands for w and the log precisions."""

    parameters: Parameters
    w0: Array
    B: Array
    peaks: tuple[Peak, ...]
    sampled: FastData
    # The density whose mode is the MAP. With a learnt scale it is that of z, so that its mode in
    # the scales is that of their marginal.
    stated: FastData
    constant: float  # what the compiled density leaves out

    @property
    def scales(self) -> tuple[ScaleData, ...]:
        return self.sampled.scales

    def displacement(self, z: Array, r: Array) -> Array:
        """d, where w = w0 + B·d."""
        return np.asarray(fast_model.displacement(z, np.split(r, r.shape[-1], -1), self.sampled).d)

    def located(self, x: Array) -> Points:
        """Points x, whose last axis is (z, r)."""
        z, r = np.split(x, [len(self.w0)], axis=-1)
        u, *learnt = (scale.origin + scale.step * r[..., j] for j, scale in enumerate(self.scales))
        w = self.w0 + self.displacement(z, r) @ self.B.T
        return Points(w, u, learnt[0] if learnt else np.zeros_like(u))

    def density(self, sampled: bool) -> NativeDensity:
        return NativeDensity.of(self.sampled if sampled else self.stated)

    def find_map(self) -> Points:
        """The highest mode. Each search starts well away from w₀."""
        density = self.density(sampled=False)
        starts = [r for j in range(len(self.scales)) for r in self._high_points(density, j)]
        away = np.resize(_AWAY, len(self.w0))
        found = [_climb(density, np.append(away, r)) for r in starts or [np.ones(len(self.scales))]]
        best = max(found, key=lambda x: density(x).value)
        if len(self.scales) > 1 and (step := self.scales[1].step):
            # A climb can only approach τ = 0, so it is taken to be there if that is as high.
            edge = np.append(best[:-1], 2 * _SCAN[-1] / step)
            if density(edge).value >= density(best).value - _LEVEL:
                return self.located(edge)._replace(a=np.array(np.inf))
        return self.located(best)

    def _high_points(self, density: NativeDensity, j: int) -> list[Array]:
        """Values of r at which a scan along one scale peaks."""
        if not (step := self.scales[j].step):
            return []
        grid = np.outer(_SCAN / step, np.arange(len(self.scales)) == j)
        points = np.pad(grid, [(0, 0), (len(self.w0), 0)])
        heights = np.nan_to_num([density(x).value for x in points], nan=-np.inf)
        padded = np.pad(heights, 1, constant_values=-np.inf)
        # On a plateau, as where τ → 0, the climb starts where rounding is not yet all that is left.
        is_top = (heights > padded[:-2] + _LEVEL) & (heights + _LEVEL >= padded[2:])
        (tops,) = np.nonzero(is_top)
        return list(grid[tops[np.argsort(-heights[tops])[:_CLIMBS]]])

    def sample(self, run: Run) -> Draws:
        """NUTS draws. With several modes, chains start in each, so that R-hat can tell."""
        peaks = [peak for peak in self.peaks if peak.mass >= LEAST_PEAK_MASS][: run.chains]
        traces = []
        for i, peak in enumerate(peaks):
            chains = len(range(i, run.chains, len(peaks)))
            traces.append(self._chains(peak, replace(run, chains=chains, seed=run.seed + i)))
        joined = {name: np.concatenate([trace[name] for trace in traces]) for name in traces[0]}
        x = joined.pop("x")
        parts = parallel.each_slice(lambda some: self.located(x[some]), len(x), x[0].size)
        w, u, a = map(np.concatenate, zip(*parts, strict=True))
        return regression_draws(self.parameters, w, np.exp(u), np.exp(-a / 2), joined)

    def _chains(self, peak: Peak, run: Run) -> dict[str, Array]:
        centres, widths = np.transpose(
            [
                ((place - scale.origin) / scale.step, width / scale.step) if scale.step else (0, 1)
                for scale, (place, width) in zip(self.scales, _places(peak), strict=False)
            ]
        )

        def start(seed: int) -> Array:
            m = len(self.w0)
            x = np.random.default_rng(seed).uniform(-2, 2, m + len(centres))
            x[m:] = centres + widths * x[m:] / 2
            return x

        accept = CAREFUL_TARGET_ACCEPT if run.careful else TARGET_ACCEPT
        compiled = self.density(sampled=True).for_nutpie(start)
        return run_nuts(compiled, run, ["x"], tune=TUNE, target_accept=accept)


class _Place(NamedTuple):
    """Where a log precision lies, and how widely."""

    log: float
    width: float


def _places(peak: Peak) -> list[_Place]:
    return [_Place(peak.u, peak.width), _Place(peak.a, peak.a_width)]


def fast_engine(design: Design, hint: Coordinates) -> FastEngine:
    """Sum the rows in the hinted coordinates, then turn those so that the sums are diagonal."""
    spec = design.spec
    prior = design.weights.prior
    noise, learnt = _places(hint.peaks[0])
    u0 = _origin(spec.noise_prior, noise)
    a0 = _origin(spec.tau_prior, learnt)
    prior_root = math.exp(a0 / 2) * prior.root @ hint.B
    misfit = math.exp(a0 / 2) * prior.root @ (prior.mean - hint.w0)
    floor = np.sum(prior_root**2, axis=0) * math.exp(-u0)
    found = sums.sums_about(design, hint.w0, hint.B, floor)
    root = math.exp(u0 / 2) * found.root(floor)
    axes = diagonalise(root[:-1, :-1], prior_root)
    each = zip(spec.scales, (noise, learnt), (found.n, len(prior.root)), strict=False)
    stated = FastData(
        c=axes.c,
        y=root[:-1, -1] @ axes.U,
        s=axes.s,
        g=misfit @ axes.W / np.where(axes.s > 0, axes.s, 1),
        rest=root[-1, -1] ** 2,
        jacobian=1.0 if spec.has_tau else 0.0,
        scales=tuple(starmap(_scale_data, each)),
    )
    pairs = zip(stated.scales, spec.scales, strict=True)
    in_logs = tuple(data._replace(kernel=scale.kernel_in_log_beta()) for data, scale in pairs)
    sampled = stated._replace(jacobian=1.0, scales=in_logs)
    squares = stated.rest + (0.0 if spec.has_tau else misfit @ misfit)
    normalisers = found.n * (u0 - math.log(2 * math.pi)) + len(prior.root) * a0
    constant = (normalisers - squares) / 2 + prior.log_constant + design.log_factor
    parameters = spec.parameters(design.terms)
    return FastEngine(parameters, hint.w0, hint.B @ axes.B, hint.peaks, sampled, stated, constant)


def _origin(scale: Scale, hinted: _Place) -> float:
    """A known precision comes from the spec, and not from the hint."""
    return math.log(scale.beta_given(math.exp(hinted.log)))


def _scale_data(scale: Scale, hinted: _Place, count: int) -> ScaleData:
    step, known = (hinted.width, 0.0) if scale.is_free else (0.0, 1.0)
    return ScaleData(_origin(scale, hinted), step, known, count, scale.kernel())


def _climb(density: NativeDensity, start: Array) -> Array:
    """L-BFGS, then Newton steps on the gradient, which keeps its digits where the value cannot."""

    def loss(x: Array) -> tuple[float, Array]:
        value, gradient = density(x)
        return (-value, -gradient) if math.isfinite(value) else (1e300, np.zeros_like(x))

    x: Array = minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-12).x
    for _ in range(3):
        gradient = density(x).gradient
        # At the mode the Hessian is diagonal, but for two scales, so one difference gives it all.
        curvature = (gradient - density(x + 1e-5).gradient) / 1e-5
        if (np.abs(gradient) < curvature).all():
            further = x + gradient / curvature
            x = min(x, further, key=lambda each: float(np.linalg.norm(density(each).gradient)))
    return x
