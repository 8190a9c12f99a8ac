"""What a plot draws from: a finished comparison, or a spec and its data."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from workbench.analytic.learnt.fits import GroupMLE
from workbench.analytic.learnt.posterior import posterior_of
from workbench.analytic.mle import MLE
from workbench.analytic.posterior import ExactPosterior
from workbench.analytic.regression import Regression
from workbench.analytic.solve import maximum, regress
from workbench.arrays import Array
from workbench.design.binding import bind
from workbench.design.preview import Preview, curve_inputs, preview
from workbench.errors import WorkbenchError, nearest, quoted
from workbench.linalg.least_squares import LeastSquares
from workbench.model.spec import Spec
from workbench.plots.canvas import DATA, Style, literal

if TYPE_CHECKING:
    from workbench.comparison.results import Comparison, Judged

type Subject = Comparison | Spec | Scene


@dataclass(frozen=True)
class Scene:
    regression: Regression
    rows: Preview
    result: "Comparison | None" = None

    @cached_property
    def exact(self) -> ExactPosterior:
        return posterior_of(self.regression) if self.result is None else self.result.exact

    @property
    def fit(self) -> LeastSquares:
        return self.regression.fit

    @cached_property
    def mle(self) -> MLE | GroupMLE:
        return maximum(self.regression).unique()

    @property
    def has_mle(self) -> bool:
        return maximum(self.regression).is_unique

    @property
    def weights(self) -> Array:
        """The posterior mean, which under a flat prior is w_ML and needs no posterior."""
        spec = self.regression.spec
        return self.exact.centre if spec.w_prior or spec.group else self.mle.weights

    @property
    def sigma(self) -> float:
        """A typical σ, from the posterior if there is one."""
        try:
            return float(np.exp(-self.exact.given_beta.u0 / 2))
        except WorkbenchError:
            return self.mle.sigma if self.has_mle else 0.0

    def without_groups(self) -> "Scene":
        """Itself, for a plot of the plain likelihood."""
        if group := self.regression.spec.group:
            raise WorkbenchError(
                f"This plot is of plain least squares, and `{group}` is a group term. Try "
                "`plots.shrinkage` or `plots.profile`."
            )
        return self

    @property
    def target(self) -> str:
        return literal(self.regression.encoder.target or self.regression.spec.target)

    def input(self) -> str:
        """The label of the one input, for plots that need a curve."""
        if not self.rows.has_curve:
            raise WorkbenchError(
                "This plot needs a model of one numeric input, and this one has "
                f"{quoted(self.regression.encoder.inputs) or 'none'}. `plots.fit` takes any "
                "model, without `x_range` and `truth`."
            )
        return literal(curve_inputs(self.regression.encoder)[0])

    def data_style(self) -> Style:
        """How to draw the rows, with a label that says so where they are a sample."""
        shown = len(self.rows.t)
        n = self.fit.n
        label = "data" if shown == n else f"data: {shown:,} random rows of {n:,}"
        crowded = {"markersize": 2.5, "alpha": 0.5, "markeredgewidth": 0} if shown > 150 else {}
        return DATA | crowded | {"label": label}

    def draws(self, count: int, seed: int) -> tuple[Array, Array, str]:
        """w and β from the comparison's chains if there are any, or else exact; and which."""
        if self.result is None:
            w, beta, *_ = self.exact.draw(count, seed)
            return w, beta, "exact draws"
        w = self.result.draws["w"]
        beta = self.result.draws["beta"]
        chosen = np.random.default_rng(seed).permutation(beta.size)[:count]
        return w.reshape(beta.size, -1)[chosen], beta.ravel()[chosen], "draws"


def scene_of(subject: Subject, data: Any = None) -> Scene:
    if isinstance(subject, Scene):
        return subject
    if isinstance(subject, Spec):
        design = bind(subject, data)
        return Scene(regress(design), preview(design))
    if not hasattr(subject, "preview"):
        raise WorkbenchError("Give this plot the result of `compare`, or a `Spec` and its data.")
    return Scene(subject.exact.regression, subject.preview, subject)


def positions(names: Sequence[str], among: Sequence[str]) -> list[int]:
    """Where each name is, or a refusal."""
    names = [names] if isinstance(names, str) else names
    for name in names:
        if name not in among:
            raise WorkbenchError(f"There is no `{name}` to plot. {nearest(str(name), among)}")
    return [among.index(name) for name in names]


def of_a_spec(result: "Judged") -> "Comparison | None":
    """The result, if it came from `compare` and not from `check`."""
    return cast("Comparison", result) if hasattr(result, "spec") else None


def chosen(result: "Judged", names: Sequence[str] | None, most: int) -> tuple[list[str], str]:
    """The parameters to show, and a caption where that leaves some out."""
    parameters = result.draws.parameters
    if names:
        return [parameters.names[j] for j in positions(names, parameters.names)], ""
    if isinstance(result.exact, ExactPosterior):
        m = len(result.exact.centre)
        noise = list(compress(parameters.names[m:], parameters.free[m:]))
        shown = min(m, most - len(noise))
        caption = f"the first {shown} of {m} weights" if shown < m else ""
        return [*parameters.names[:shown], *noise], caption
    if len(parameters.names) <= most:
        return list(parameters.names), ""
    off = np.fmax(result.table["shift"].abs(), np.abs(np.log(result.table["sd_ratio"] + 1e-9)))
    scales = [result.exact.parameters.names[j] for j in result.exact.tables]
    order = off.fillna(np.inf).sort_values(ascending=False).index.tolist()
    order.sort(key=lambda name: name not in scales)
    return order[:most], f"{most} of {len(order)}, the scales and then the furthest off"


def symbol(name: str) -> str:
    """A parameter's label."""
    return {"beta": "β", "sigma": "σ", "tau": "τ", "mu": "μ"}.get(name) or literal(name, 26)
