"""A panel of controls for Jupyter: change the data or the model, and watch the posterior."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import ipywidgets as widgets
import numpy as np

from workbench import basis, limits, plots, priors
from workbench.basis import Basis
from workbench.comparison.compare import compare
from workbench.datasets import sine, sinusoid
from workbench.errors import WorkbenchError, counted
from workbench.linalg.least_squares import LeastSquares
from workbench.model.spec import Spec
from workbench.plots import canvas
from workbench.plots.axis import curve_scene
from workbench.plots.scene import Scene
from workbench.views.layout import render

_BASES = ("Polynomial", "Gaussian", "Sigmoid", "Fourier")
# By name, since a dropdown takes a value of None for no choice.
_W_PRIORS = {"flat": None} | {
    f"Normal(0, {sd:g})": priors.Normal(0, sd) for sd in (100, 10, 1, 0.1)
}
_NOISE_PRIORS: dict[str, priors.Scale] = {
    str(prior): prior
    for prior in (
        *map(priors.Flat, priors.SYMBOLS),
        priors.Gamma(2, 0.2),
        priors.HalfNormal(1),
        priors.HalfCauchy(1),
    )
}


@dataclass(frozen=True)
class _Setting:
    n: int
    noise: float
    basis: str
    m: int
    w_prior: str
    noise_prior: str
    seed: int

    def __str__(self) -> str:
        return (
            f"N = {self.n}, noise σ = {self.noise:g}, {self.basis} basis, M = {self.m}, prior on w "
            f"{self.w_prior}, noise prior {self.noise_prior}, seed {self.seed}."
        )

    def job(self) -> tuple[Spec, Any]:
        w_prior = _W_PRIORS[self.w_prior]
        spec = Spec(self._basis(), w_prior=w_prior, noise_prior=_NOISE_PRIORS[self.noise_prior])
        return spec, sinusoid(self.n, self.seed, self.noise)

    def why_no_posterior(self, fit: LeastSquares) -> str:
        """The cause, and the way out by the panel's own controls."""
        if self.w_prior == "flat" and not fit.is_unique:
            cause = f"{counted(self.n, 'point')} cannot fix {self.m} weights"
            if self.n >= self.m:
                cause = "On these points, some of the basis functions cannot be told apart"
            return f"{cause}. Raise N, lower M, or choose a normal prior on w."
        if not fit.rss:
            return (
                "The curve can pass through every point, which leaves nothing to measure the noise "
                "by. Raise N or the noise, lower M, or choose the Gamma noise prior."
            )
        if fit.is_unique:
            return "This noise prior needs more points. Raise N, lower M, or choose another."
        return "The prior on w is too wide for basis functions so alike. Narrow it, or lower M."

    def _basis(self) -> Basis:
        count = self.m - 1
        if self.basis == "Polynomial" or not count:
            return basis.Polynomial(count)
        if self.basis == "Fourier":
            if count % 2:
                raise WorkbenchError(
                    "A Fourier basis has pairs of waves and an intercept. Make M odd."
                )
            return basis.Fourier(count // 2, period=1)
        centres = (np.arange(count) + 0.5) / count
        if self.basis == "Gaussian":
            return basis.Gaussian(centres, 1 / count)
        return basis.Sigmoid(centres, 0.4 / count)


class Explorer(widgets.VBox):  # type: ignore[misc]
    """The panel. `controls` holds its widgets by name."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        common = {"style": {"description_width": "6em"}, "layout": {"width": "20em"}}
        slider = common | {"continuous_update": False}
        menu = partial(widgets.Dropdown, **common)
        self.controls = {
            "n": widgets.IntSlider(25, 1, 200, description="N", **slider),
            "noise": widgets.FloatSlider(
                0.3, min=0, max=1, step=0.05, description="noise σ", **slider
            ),
            "basis": menu(options=_BASES, description="basis"),
            "m": widgets.IntSlider(4, 1, 15, description="M", **slider),
            "w_prior": menu(options=list(_W_PRIORS), description="prior on w"),
            "noise_prior": menu(options=list(_NOISE_PRIORS), description="noise prior"),
        }
        self.button = widgets.Button(description="Compare with PyMC", layout={"width": "14em"})
        self.message = widgets.HTML()
        self.report = widgets.HTML()
        self.picture = widgets.Image(format="png", layout={"max_width": "100%", "width": "810px"})
        for control in self.controls.values():
            control.observe(self._redraw, names="value")
        self.button.on_click(self._sample)
        controls = widgets.Box(list(self.controls.values()), layout={"flex_flow": "row wrap"})
        super().__init__([controls, self.message, self.picture, self.button, self.report])
        self._redraw()

    def _setting(self) -> _Setting:
        values = {name: control.value for name, control in self.controls.items()}
        return _Setting(**values, seed=self._seed)

    def _redraw(self, _: object = None) -> None:
        self.report.value = ""
        picture, refusal = _picture(self._setting())
        self.picture.value = picture or self.picture.value
        self.picture.layout.display = None if picture else "none"
        self.message.value = render("refusal.html", message=refusal) if refusal else ""
        self.button.disabled = bool(refusal)

    def _sample(self, _: object = None) -> None:
        setting = self._setting()
        self.report.value = "Sampling with PyMC…"
        self.button.disabled = True
        shown = render("refusal.html", message="The run stopped before it had a verdict.")
        try:
            result = compare(*setting.job(), seed=self._seed).layout()
            shown = replace(result, facts=[str(setting), result.facts[-1]]).html()
        finally:
            self.report.value = shown
            self.button.disabled = False


def explore(seed: int | None = 0) -> Explorer:
    """A panel with controls for N, the noise, the basis, M and the priors, on sin 2πx.

    The exact picture redraws as you change them, and a button runs `compare`.
    """
    seed = limits.seed(seed)
    return Explorer(int(np.random.default_rng().integers(2**31)) if seed is None else seed)


def _picture(setting: _Setting) -> tuple[bytes, str]:
    """What can be drawn, and why there is no posterior, if there is none."""
    try:
        scene = curve_scene(*setting.job(), x_range=(0, 1))
    except WorkbenchError as refusal:
        return b"", str(refusal)
    picture = b""
    try:
        picture = _draw(scene)
        scene.exact  # noqa: B018
    except WorkbenchError:
        return picture, setting.why_no_posterior(scene.fit)
    return picture, ""


def _draw(scene: Scene) -> bytes:
    # Margins and legends are placed by hand, because automatic layout would double the wait.
    figure = canvas.Picture((9, 4))
    margins = {"left": 0.07, "right": 0.98, "top": 0.93, "bottom": 0.26, "wspace": 0.08}
    left, right = figure.subplots(1, 2, sharey=True, gridspec_kw=margins)
    plots.fit(scene, truth=sine, ax=left)
    plots.posterior_curves(scene, curves=20, truth=sine, ax=right)
    for ax, title in ((left, "Predictive bands"), (right, "Curves from the posterior")):
        ax.legend(
            fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=3, frameon=False
        )
        ax.set_title(title, fontsize=10)
    left.set_ylim(-3, 3)
    right.set_ylabel("")
    return canvas.png(figure)
