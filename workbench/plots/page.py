"""The one-page overview of a result."""

import math
from typing import TYPE_CHECKING, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench import progress
from workbench.plots import canvas, chains, curves, densities, misses, profiles, surfaces
from workbench.plots.scene import chosen, of_a_spec
from workbench.views import notes

if TYPE_CHECKING:
    from workbench.comparison.results import Comparison, Judged, ModelCheck


def overview(result: "Judged") -> Figure:
    """The verdict, the fit or the funnel, the worst-mixing trace, and up to eight marginals."""
    names, caption = chosen(result, None, most=8)
    rows = math.ceil(len(names) / 4)
    figure = canvas.Picture((12, 4.9 + 1.9 * rows), layout=canvas.spaced())
    grid = figure.add_gridspec(2, height_ratios=[3.9, 1.9 * rows + 0.3])
    upper, lower = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    with progress.stage("Drawing the overview"):
        top = upper.subplot_mosaic([["main", "side"], ["main", "trace"]], width_ratios=[3, 2])
        comparison = of_a_spec(result)
        title = (
            _of_model(cast("ModelCheck", result), top)
            if comparison is None
            else _of_spec(comparison, top)
        )
        worst = result.table.index[int(np.argmax(result.table["r_hat"].fillna(0)))]
        chains.trace(result, [worst], ax=top["trace"])
        top["trace"].set_title(f"worst mixing, {top['trace'].get_title()}", fontsize=10)
        axes = [
            lower.add_subplot(rows, math.ceil(len(names) / rows), k + 1) for k in range(len(names))
        ]
        for name, ax in zip(names, axes, strict=True):
            densities.marginal(result, name, ax=ax, legend=False)
    if caption:
        lower.suptitle(f"Marginal posteriors: {caption}", fontsize=10)
    canvas.shared_legend(figure, axes)
    heading = f"{title}.  Verdict: {result.verdict.outcome}"
    figure.suptitle(heading, fontweight="bold", color="black" if result.verdict else canvas.ALERT)
    return figure


def _of_model(result: "ModelCheck", top: dict[str, Axes]) -> str:
    if misses.funnel_pair(result):
        misses.funnel(result, ax=top["main"])
        misses.shifts(result, most=6, ax=top["side"])
    else:
        misses.shifts(result, ax=top["main"])
        top["side"].remove()
    return "Your draws against the exact posterior"


def _of_spec(result: "Comparison", top: dict[str, Axes]) -> str:
    regression = result.exact.regression
    has_no_inputs = regression.spec.group and not regression.encoder.common.inputs
    (profiles.shrinkage if has_no_inputs else curves.fit)(result, ax=top["main"])
    if result.exact.has_profile:
        profiles.profile(result, ax=top["side"])
        top["side"].set(title="", ylabel="relative height")
    elif "prior_shift" in result.table:
        densities.prior_shift(result, most=6, ax=top["side"])
    elif len(regression.terms) > 1:
        surfaces.pair(result, terms=_legible_pair(result), ax=top["side"], legend=False)
        top["side"].set_title("exact 50%, 90% and 99% regions", fontsize=10)
    else:
        top["side"].remove()
    dropped = f", {regression.dropped:,} dropped" if regression.dropped else ""
    return f"{canvas.literal(notes.title(regression), 70)}  (N = {regression.fit.n:,}{dropped})"


def _legible_pair(result: "Comparison") -> list[str]:
    """Two of the first weights whose correlation shows, but does not flatten them to a line."""
    B = result.exact.given_beta.B[:6]
    unit = B / np.linalg.norm(B, axis=1, keepdims=True)
    i, j = np.triu_indices(len(B), 1)
    best = np.argmin(np.abs(np.abs(unit @ unit.T)[i, j] - 0.6))
    return [result.exact.regression.terms[k] for k in (i[best], j[best])]
