"""What a user's estimate should be, and the sds in which its gaps are measured."""

import math
from dataclasses import dataclass

import numpy as np

from workbench.analytic.learnt.given import Given
from workbench.analytic.mle import MLE
from workbench.analytic.posterior import ExactPosterior
from workbench.arrays import Array
from workbench.checks.estimate import Against
from workbench.checks.map import why_no_mode
from workbench.checks.optimum import rounding_of
from workbench.checks.precision import MARGIN, grain
from workbench.errors import WorkbenchError
from workbench.priors import Flat


@dataclass(frozen=True)
class Goal:
    """The maximum `of` a density. A group term's own weights are no part of it."""

    of: str
    w: Array
    w_sd: Array
    # A root of the weights' precision, and what float64 may add to a distance.
    R: Array
    blur: float
    se: Array
    beta: float
    beta_sd: float
    tau: float
    tau_sd: float


def goal_of(exact: ExactPosterior, against: Against) -> Goal:
    """Or a refusal, where there is no such maximum."""
    if against == "map":
        return _mode(exact)
    mle = exact.mle
    if not mle.exists:
        raise WorkbenchError(
            "The likelihood has no single, finite maximum on these data, so there is nothing to "
            'judge `estimate` against. Use more rows or fewer terms, or pass `against="map"`.'
        )
    spec = exact.regression.spec
    k = len(mle.w)
    m = len(mle.weights)
    R = mle.fit.R / mle.sigma if isinstance(mle, MLE) else np.linalg.inv(mle.root)
    w_sd = exact.scale[:k]
    beta_sd = exact.scale[m]
    # A proper prior may narrow the posterior at will, which has no bearing on an MLE.
    if spec.w_prior or not all(isinstance(scale, Flat) for scale in spec.scales):
        root = mle.fit.B * mle.sigma if isinstance(mle, MLE) else mle.root
        w_sd = np.linalg.norm(root, axis=1)
        beta_sd = mle.beta * math.sqrt(2 / mle.n)
    tau, tau_sd = math.nan, math.nan
    if not isinstance(mle, MLE):
        tau, tau_sd = mle.tau, mle.given.tau_sd
    return Goal(
        of="the likelihood",
        w=mle.weights[:k],
        w_sd=w_sd,
        R=R,
        blur=rounding_of(mle),
        se=mle.se.to_numpy(),
        beta=mle.beta,
        beta_sd=beta_sd,
        tau=tau,
        tau_sd=tau_sd,
    )


def _mode(exact: ExactPosterior) -> Goal:
    mode, given = exact.mode, exact.given_beta
    if mode is None:
        raise WorkbenchError(f"There is no MAP to judge `estimate` against: {why_no_mode(exact)}.")
    regression = exact.regression
    k = len(regression.encoder.common.terms)
    m = len(regression.terms)
    w = mode.w.to_numpy()
    u = math.log(mode.beta)
    if mode.tau is None:
        root = given.B / np.sqrt(given.moments(u).precision)
    else:
        rho = u + 2 * math.log(mode.tau) if mode.tau else -math.inf
        root = Given(regression.arrowhead, u, rho).root
    return Goal(
        of="the posterior",
        w=w[:k],
        w_sd=exact.scale[:k],
        R=np.linalg.inv(np.linalg.qr(given.B[:k].T, mode="r").T),
        blur=MARGIN * grain(exact.fit, w + given.B.sum(axis=1), u, given.B),
        se=np.linalg.norm(root[:k], axis=1),
        beta=mode.beta,
        beta_sd=exact.scale[m] or mode.beta * math.sqrt(2 / exact.fit.n),
        tau=math.nan if mode.tau is None else mode.tau,
        tau_sd=exact.scale[-1] or mode.tau or math.nan,
    )
