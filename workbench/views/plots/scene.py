"""What a plot draws from: a finished comparison, or a spec and its data."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from workbench.analytic.mle import MLE, unique_mle
from workbench.analytic.posterior import ExactPosterior, posterior_of
from workbench.arrays import Array
from workbench.bayes.idata import unlabelled
from workbench.comparison.compare import Comparison
from workbench.data.design import bind
from workbench.data.fitted import Model
from workbench.data.preview import Preview, preview
from workbench.errors import WorkbenchError, nearest, quoted
from workbench.linalg import least_squares
from workbench.linalg.least_squares import LeastSquares
from workbench.model.spec import Spec
from workbench.views.plots.canvas import DATA, Style, literal

type Subject = Comparison | Spec | Scene


@dataclass(frozen=True)
class Scene:
    model: Model
    fit: LeastSquares
    rows: Preview
    result: Comparison | None = None

    @cached_property
    def exact(self) -> ExactPosterior:
        return posterior_of(self.model, self.fit) if self.result is None else self.result.exact

    @property
    def mle(self) -> MLE:
        return unique_mle(self.model, self.fit)

    @property
    def target(self) -> str:
        return literal(self.model.encoder.target)

    def input(self) -> str:
        """The label of the one input, for plots that need a curve."""
        if not self.rows.has_curve:
            raise WorkbenchError(
                "This plot needs a model of one numeric input, and this one has "
                f"{quoted(self.model.encoder.inputs) or 'none'}. Try `plots.fit`."
            )
        return literal(self.model.encoder.inputs[0])

    def data_style(self) -> Style:
        """How to draw the rows, with a label that says so where they are a sample."""
        shown, n = len(self.rows.t), self.model.n
        label = "data" if shown == n else f"data: {shown:,} random rows of {n:,}"
        crowded = {"markersize": 2.5, "alpha": 0.5, "markeredgewidth": 0} if shown > 150 else {}
        return DATA | crowded | {"label": label}

    def draws(self, count: int, seed: int) -> tuple[Array, Array, str]:
        """w and β from the comparison's chains if there are any, or else exact; and which."""
        if self.result is None:
            return *self.exact.draw(count, seed), "exact draws"
        w, beta = unlabelled(self.result.idata)
        chosen = np.random.default_rng(seed).permutation(beta.size)[:count]
        return w.reshape(beta.size, -1)[chosen], beta.ravel()[chosen], "draws"


def scene_of(subject: Subject, data: Any = None) -> Scene:
    if isinstance(subject, Scene):
        return subject
    if isinstance(subject, Comparison):
        return Scene(subject.exact.model, subject.exact.given_beta.fit, subject.preview, subject)
    if not isinstance(subject, Spec):
        raise WorkbenchError("Give a plot the result of `compare`, or a `Spec` and its data.")
    design = bind(subject, data)
    fit = least_squares.solve(design)
    return Scene(design.model, fit, preview(design))


def positions(names: Sequence[str], among: Sequence[str]) -> list[int]:
    """Where each name is, or a refusal."""
    names = [names] if isinstance(names, str) else names
    for name in names:
        if name not in among:
            raise WorkbenchError(f"There is no `{name}` to plot. {nearest(str(name), among)}")
    return [among.index(name) for name in names]


def chosen(result: Comparison, names: Sequence[str] | None, most: int) -> tuple[list[str], str]:
    """The parameters to show, and a caption where that leaves some out."""
    every, m = result.exact.model.parameters, len(result.exact.model.terms)
    if names:
        return [every[j] for j in positions(names, every)], ""
    noise = every[m:] if result.exact.scale[-1] else []
    shown = min(m, most - len(noise))
    return every[:shown] + noise, f"the first {shown} of {m} weights" if shown < m else ""


def symbol(name: str) -> str:
    """A parameter's label."""
    return {"beta": "β", "sigma": "σ"}.get(name) or literal(name)
