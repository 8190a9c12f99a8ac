"""A panel of controls for Jupyter: change the data or the model, and watch the posterior."""

import math
from dataclasses import dataclass
from typing import Any

import ipywidgets as widgets
import numpy as np

from workbench import basis, limits, plots, priors
from workbench.basis import Basis
from workbench.comparison.compare import compare
from workbench.datasets import sinusoid
from workbench.errors import WorkbenchError
from workbench.model.spec import Spec
from workbench.plots import canvas
from workbench.plots.scene import scene_of
from workbench.views.layout import render

_BASES = ("Polynomial", "Gaussian", "Sigmoid", "Fourier")
_W_PRIORS = {"flat": None} | {
    f"Normal(0, {sd:g})": priors.Normal(0, sd) for sd in (100, 10, 1, 0.1)
}
_NOISE_PRIORS: list[priors.Scale] = [
    *(priors.Flat(on) for on in priors.SYMBOLS),
    priors.Gamma(2, 0.2),
    priors.HalfNormal(1),
    priors.HalfCauchy(1),
]


@dataclass(frozen=True)
class _Setting:
    n: int
    noise: float
    basis: str
    m: int
    w_prior: priors.Normal | None
    noise_prior: priors.Scale

    def spec(self) -> Spec:
        return Spec(self._basis(), w_prior=self.w_prior, noise_prior=self.noise_prior)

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

    def __init__(self, seed: int | None) -> None:
        self._seed = seed
        common = {"style": {"description_width": "6em"}, "layout": {"width": "20em"}}
        slider = common | {"continuous_update": False}
        self.controls = {
            "n": widgets.IntSlider(25, 1, 200, description="N", **slider),
            "noise": widgets.FloatSlider(
                0.3, min=0, max=1, step=0.05, description="noise σ", **slider
            ),
            "basis": widgets.Dropdown(options=_BASES, description="basis", **common),
            "m": widgets.IntSlider(4, 1, 15, description="M", **slider),
            "w_prior": widgets.Dropdown(
                options=list(_W_PRIORS.items()), description="prior on w", **common
            ),
            "noise_prior": widgets.Dropdown(
                options=[(str(prior), prior) for prior in _NOISE_PRIORS],
                description="noise prior",
                **common,
            ),
        }
        self.button = widgets.Button(description="Compare with PyMC", layout={"width": "14em"})
        self.message, self.report = widgets.HTML(), widgets.HTML()
        self.picture = widgets.Image(format="png", layout={"max_width": "100%", "width": "810px"})
        for control in self.controls.values():
            control.observe(self._redraw, names="value")
        self.button.on_click(self._sample)
        controls = widgets.Box(list(self.controls.values()), layout={"flex_flow": "row wrap"})
        super().__init__([controls, self.message, self.picture, self.button, self.report])
        self._redraw()

    def _job(self) -> tuple[Spec, Any]:
        setting = _Setting(**{name: control.value for name, control in self.controls.items()})
        return setting.spec(), sinusoid(setting.n, self._seed, setting.noise)

    def _redraw(self, _: object = None) -> None:
        self.report.value = ""
        try:
            self.picture.value = _draw(*self._job())
            refusal = ""
        except WorkbenchError as error:
            refusal = str(error)
        self.message.value = render("refusal.html", message=refusal) if refusal else ""
        self.picture.layout.display = "none" if refusal else None
        self.button.disabled = bool(refusal)

    def _sample(self, _: object = None) -> None:
        self.report.value = "Sampling with PyMC…"
        self.button.disabled = True
        try:
            self.report.value = compare(*self._job(), seed=self._seed)._repr_html_()
        except WorkbenchError as error:
            self.report.value = render("refusal.html", message=str(error))
        finally:
            self.button.disabled = False


def explore(seed: int | None = 0) -> Explorer:
    """A panel with controls for N, the noise, the basis, M and the priors, on sin 2πx.

    The exact picture redraws as you change them, and a button runs `compare`.
    """
    seed = limits.seed(seed)
    return Explorer(int(np.random.default_rng().integers(2**31)) if seed is None else seed)


def _draw(spec: Spec, data: Any) -> bytes:
    # Margins and legends are placed by hand, because automatic layout would double the wait.
    scene = scene_of(spec, data)
    figure = canvas.Picture((9, 4))
    margins = {"left": 0.07, "right": 0.98, "top": 0.93, "bottom": 0.26, "wspace": 0.08}
    left, right = figure.subplots(1, 2, sharey=True, gridspec_kw=margins)
    plots.fit(scene, ax=left)
    plots.posterior_curves(scene, curves=20, ax=right)
    x = scene.rows.grid
    for ax, title in ((left, "Predictive bands"), (right, "Curves from the posterior")):
        ax.plot(x, np.sin(2 * math.pi * x), **canvas.PRIOR, label="truth: sin 2πx")
        ax.legend(
            fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=3, frameon=False
        )
        ax.set_title(title, fontsize=10)
    left.set_ylim(-3, 3)
    right.set_ylabel("")
    return canvas.png(figure)
