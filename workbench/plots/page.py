"""The one-page overview of a comparison."""

import math
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from workbench import progress
from workbench.plots import canvas, chains, curves, densities, surfaces
from workbench.plots.scene import chosen
from workbench.views import layouts

if TYPE_CHECKING:
    from workbench.comparison.results import Comparison


def overview(result: "Comparison") -> Figure:
    """The verdict, the fit, two weights, the worst-mixing trace, and up to eight marginals."""
    regression = result.exact.regression
    names, caption = chosen(result, None, most=8)
    rows = math.ceil(len(names) / 4)
    figure = canvas.Picture((12, 4.9 + 1.9 * rows), layout=canvas.spaced())
    grid = figure.add_gridspec(2, height_ratios=[3.9, 1.9 * rows + 0.3])
    upper, lower = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    with progress.stage("Drawing the overview"):
        top = upper.subplot_mosaic([["fit", "weights"], ["fit", "trace"]], width_ratios=[3, 2])
        curves.fit(result, ax=top["fit"])
        if "prior_shift" in result.table:
            densities.prior_shift(result, most=6, ax=top["weights"])
        elif len(regression.terms) > 1:
            surfaces.pair(result, terms=_legible_pair(result), ax=top["weights"], legend=False)
            top["weights"].set_title("exact 50%, 90% and 99% regions", fontsize=10)
        else:
            top["weights"].remove()
        worst = result.exact.parameters.names[int(np.argmax(result.table["r_hat"].fillna(0)))]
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
    dropped = f", {regression.dropped:,} dropped" if regression.dropped else ""
    title = canvas.literal(layouts.title(regression), 70)
    heading = f"{title}  (N = {regression.fit.n:,}{dropped}).  Verdict: {result.verdict.outcome}"
    figure.suptitle(heading, fontweight="bold", color="black" if result.verdict else canvas.ALERT)
    return figure


def _legible_pair(result: "Comparison") -> list[str]:
    """Two of the first weights whose correlation shows, but does not flatten them to a line."""
    B = result.exact.given_beta.B[:6]
    unit = B / np.linalg.norm(B, axis=1, keepdims=True)
    i, j = np.triu_indices(len(B), 1)
    best = np.argmin(np.abs(np.abs(unit @ unit.T)[i, j] - 0.6))
    return [result.exact.regression.terms[k] for k in (i[best], j[best])]
