"""Plots that ask whether the model suits the data, which the verdict does not."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from workbench.arrays import Array
from workbench.plots import canvas
from workbench.plots.canvas import DATA, DRAWS, GUIDE, finish, panel
from workbench.plots.scene import Scene, Subject, scene_of


def residuals(subject: Subject, data: Any = None) -> Figure:
    """Residuals against the fit, which should show no pattern, and against normal quantiles."""
    scene = scene_of(subject, data)
    _, (left, right) = canvas.panels(2, size=(4.8, 3.2))
    against_the_fit(scene, left)
    return against_the_normal(scene, right)


def against_the_fit(scene: Scene, ax: Axes) -> Figure:
    y, r, called = _residuals(scene)
    ax.axhline(0, **GUIDE, label="zero")
    ax.plot(y, r, **scene.data_style())
    return finish(ax, f"predicted {scene.target}", called, "Look for a curve or a funnel")


def against_the_normal(scene: Scene, ax: Axes) -> Figure:
    _, r, called = _residuals(scene)
    z = ndtri((np.arange(len(r)) + 0.5) / len(r))
    ax.plot(z, r.mean() + r.std() * z, **GUIDE, label="Gaussian noise")
    ax.plot(z, np.sort(r), **scene.data_style())
    return finish(ax, "normal quantile", called, "Look for bent ends")


def _residuals(scene: Scene) -> tuple[Array, Array, str]:
    """The predictions, the residuals on one scale, and what to call those."""
    spec = scene.regression.spec
    if 2 * len(scene.regression.encoder.groups) > scene.fit.n:
        return _beside_groups(scene)
    y = scene.rows.Phi @ scene.weights
    called = "residual"
    if spec.row_column is not None:
        called += f" {'× √' if spec.errors is None else '/ '}{canvas.literal(spec.row_column, 16)}"
    return y, (scene.rows.t - y) / scene.rows.sd, called


def _beside_groups(scene: Scene) -> tuple[Array, Array, str]:
    """A row's own effect would be in its prediction and its residual, and so make a trend."""
    rows = scene.rows
    k = len(scene.regression.encoder.common.terms)
    y = rows.Phi[:, :k] @ scene.weights[:k]
    tau = np.exp(-scene.exact.given_beta.a0 / 2)
    sd = np.hypot(scene.sigma * rows.sd, tau * rows.Phi[:, k:].sum(axis=1))
    return y, (rows.t - y) / sd, "residual / its sd, with τ"


def predictive_check(
    subject: Subject, data: Any = None, *, seed: int = 0, ax: Axes | None = None
) -> Figure:
    """The distribution of the targets, against 40 data sets drawn from the posterior predictive."""
    scene = scene_of(subject, data)
    ax = panel(ax)
    w, beta, kind = scene.draws(40, seed)
    t = scene.rows.t
    noise = np.random.default_rng([seed, 1]).standard_normal((len(t), len(beta))) / np.sqrt(beta)
    noise *= scene.rows.sd[:, None]
    share = np.arange(1, len(t) + 1) / len(t)
    replicas = np.sort(scene.rows.Phi @ w.T + noise, axis=0)
    label = f"simulated from {kind}"
    canvas.bundle(ax, replicas, share, label, **DRAWS, linewidth=0.8, drawstyle="steps-post")
    ax.step(np.sort(t), share, where="post", color=DATA["color"], label=scene.data_style()["label"])
    return finish(ax, scene.target, "share of rows at or below", "Posterior predictive check")
