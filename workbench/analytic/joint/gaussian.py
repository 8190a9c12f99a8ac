"""The Gaussian part w given θ, and what integrating it out leaves: p(θ, data)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from workbench.analytic.joint.probes import Dense, Probes, Sparse
from workbench.arrays import EPS, LOG_2PI, Array
from workbench.errors import WorkbenchError, quoted
from workbench.model.joint import Joint, Sloped

# A node whose log density may be off by more than this counts as not known.
UNRELIABLE = 0.05
# The factors of this many entries are held at a time.
_FACTOR_VALUES = 1 << 20
# With no more Gaussian parameters than this, sharing probes saves nothing.
_FEW = 12


class Given(NamedTuple):
    """For each θ: ln p(θ, data) and its doubt, and w = mean + zᵀ·root for standard normal z."""

    log_p: Array
    doubt: Array
    peak: Array  # the joint log density at the mean
    mean: Array
    root: Array


@dataclass(frozen=True)
class GaussianPart:
    joint: Joint
    in_w: Array
    sloped: Sloped
    base: Array
    probes: Probes

    @classmethod
    def of(cls, joint: Joint, in_w: Array) -> "GaussianPart":
        base = joint.start[in_w]
        part = cls(joint, in_w, joint.split(in_w), base, Dense.along(np.eye(len(base)), base))
        return part.fitted_at(joint.start[~in_w])

    def x(self, theta: Array, w: Array) -> Array:
        """Whole points, from θ and w along the last axes."""
        x = np.empty((*np.broadcast_shapes(theta.shape[:-1], w.shape[:-1]), len(self.in_w)))
        x[..., self.in_w] = w
        x[..., ~self.in_w] = theta
        return x

    def fitted_at(self, theta: Array) -> "GaussianPart":
        """With the probes, and the point that they start from, suited to this θ."""
        m = len(self.base)
        if m == 0:
            return self
        if isinstance(self.probes, Sparse):
            found = self.given(theta[None])
            return replace(self, base=found.mean[0]) if found.doubt[0] < UNRELIABLE else self
        if m > _FEW:
            nearby = theta + np.random.default_rng(0).uniform(-0.3, 0.3, (2, len(theta)))
            H = np.abs(self._plain_precision(nearby)).max(axis=0)
            root = np.sqrt(H.diagonal())
            pattern = np.maximum(H, H.T) > 10 * EPS * np.outer(root, root)
            if np.all(root > 0) and pattern.mean() < 0.6:
                sparse = Sparse.of(pattern, 1 / root + np.abs(self.base))
                if len(sparse.steps) < m / 2 + 3:
                    return replace(self, probes=sparse).fitted_at(theta)
        return self._whitened(theta)

    def log_p(self, theta: Array) -> Array:
        """For θ along the last axis. It is NaN where it is not known."""
        found = [given.log_p for _, given in self.each(theta.reshape(-1, theta.shape[-1]))]
        return np.concatenate(found).reshape(theta.shape[:-1])

    def each(self, theta: Array) -> Iterator[tuple[slice, Given]]:
        """`given`, a few nodes at a time, and which they are."""
        size = max(_FACTOR_VALUES // (len(self.base) + 4) ** 2, 1)
        for k in range(0, len(theta), size):
            yield slice(k, k + size), self.given(theta[k : k + size])

    def given(self, theta: Array) -> Given:
        m = len(self.base)
        with np.errstate(all="ignore"):
            H, gradient = self._precision(theta)
            root, log_det, inflation = _inverse_roots(H)
            mean = self.base + self._newton(root, gradient)[0]
            # At the mean itself, or the density and its Gaussian integral would have to cancel.
            value, gradient = (part[:, 0] for part in self.sloped(theta, mean[:, None]))
            step, gain = self._newton(root, gradient)
            peak = value + gain
            log_p = peak + m * LOG_2PI / 2 + log_det + self.probes.log_det
            doubt = EPS * (inflation + np.abs(value)) + np.minimum(gain, gain * EPS * inflation)
        is_outside = np.isneginf(value)
        log_p = np.where(doubt < UNRELIABLE + EPS * np.abs(value), log_p, np.nan)
        log_p = np.where(is_outside, -np.inf, log_p)
        return Given(
            log_p, np.where(is_outside, 0.0, doubt), peak, mean + step, self.probes.push(root)
        )

    def why_singular(self, theta: Array) -> WorkbenchError:
        """A refusal that names the variables along which the density does not fall."""
        (H,) = np.nan_to_num(self._plain_precision(theta[None]))
        scale = np.sqrt(np.abs(H.diagonal())) + 1e-150
        loosest = np.abs(np.linalg.eigh(H / np.outer(scale, scale)).eigenvectors[:, 0])
        entries = self.x(np.zeros(len(theta)), loosest) > 0.01 * loosest.max()
        return WorkbenchError(
            f"The posterior is improper in {quoted(self.joint.named(entries))}, or float64 cannot "
            "tell it from that: the density does not fall along some mix of them. Give them proper "
            "priors, drop a term, or centre and scale the inputs."
        )

    def _precision(self, theta: Array) -> tuple[Array, Array]:
        """H, and the gradient at the base."""
        m = len(self.base)
        if m == 0:
            return np.empty((len(theta), 0, 0)), np.empty((len(theta), 0))
        w = np.vstack([self.base, self.base + self.probes.steps])
        _, gradients = self.sloped(theta, np.broadcast_to(w, (len(theta), *w.shape)))
        return self.probes.precision(gradients[:, 1:] - gradients[:, :1]), gradients[:, 0]

    def _plain_precision(self, theta: Array) -> Array:
        """H in the model's own coordinates."""
        probes = Dense.along(np.eye(len(self.base)), self.base)
        return replace(self, probes=probes)._precision(theta)[0]

    def _newton(self, root: Array, gradient: Array) -> tuple[Array, Array]:
        """The step to the peak, and what it gains."""
        z = root @ self.probes.pull(gradient)[..., None]
        step = self.probes.push(np.squeeze(z.mT @ root, axis=1))
        return step, np.sum(z**2, axis=(1, 2)) / 2

    def _whitened(self, theta: Array) -> "GaussianPart":
        """Each round gains the digits that float64 has, however correlated the weights are."""
        part = self
        for _ in range(3):
            (H,), (gradient,) = part._precision(theta[None])
            if not np.isfinite(H).all() or not np.all(H.diagonal() > 0):
                raise self.why_singular(theta)
            scale = np.sqrt(H.diagonal())
            values, vectors = np.linalg.eigh(H / np.outer(scale, scale))
            widths = np.maximum(values, 1e3 * EPS) ** -0.5
            B = part.probes.push(widths[:, None] * vectors.T / scale).T
            base = part.base + B @ (gradient @ B)
            part = replace(part, base=base, probes=Dense.along(B, base))
            if values[0] > 1e-4:
                break
        # Whitening must not make information out of rounding.
        (H,) = part._plain_precision(theta[None])
        if not EPS * np.sqrt(np.abs(H.diagonal()) @ np.sum(B**2, axis=1)) < 1e-6:
            raise self.why_singular(theta)
        return part


def _inverse_roots(H: Array) -> tuple[Array, Array, Array]:
    """L⁻¹ for each H = LLᵀ; its log determinant; and the summed variance inflation factors."""
    diagonal = H.diagonal(axis1=1, axis2=2).copy()
    if H.shape[1]:
        for one in H:  # in place: the transpose is in Fortran's order
            _, failed = lapack.dpotrf(one.T, overwrite_a=True)
            lapack.dtrtri(one.T, overwrite_c=True)
            if failed:
                one[:] = np.nan
    log_det = np.log(H.diagonal(axis1=1, axis2=2)).sum(axis=1)
    return H, log_det, np.einsum("bij,bij,bj->b", H, H, diagonal, optimize=False)
