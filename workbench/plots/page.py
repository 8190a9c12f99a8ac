"""The one-page overview of a result."""

import math
from collections.abc import Callable
from functools import partial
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


# A panel, drawn on the axes that it is given.
type Panel = Callable[..., object]


def overview(result: "Judged") -> Figure:
    """The verdict, the fit or the funnel, the worst-mixing trace, and up to eight marginals."""
    names, caption = chosen(result, None, most=8)
    rows = math.ceil(len(names) / 4)
    figure = canvas.Picture((12, 4.9 + 1.9 * rows), layout=canvas.spaced())
    grid = figure.add_gridspec(2, height_ratios=[3.9, 1.9 * rows + 0.3])
    upper, lower = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    with progress.stage("Drawing the overview"):
        top = upper.subplot_mosaic([["main", "side"], ["main", "trace"]], width_ratios=[3, 2])
        main, *side = leading_panels(result)
        main(ax=top["main"])
        if side:
            side[0](ax=top["side"])
        else:
            top["side"].remove()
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
    heading = f"{_title(result)}.  Verdict: {result.verdict.outcome}"
    figure.suptitle(heading, fontweight="bold", color="black" if result.verdict else canvas.ALERT)
    return figure


def _title(result: "Judged") -> str:
    if (comparison := of_a_spec(result)) is None:
        return notes.CHECK_TITLE
    regression = comparison.exact.regression
    dropped = f", {regression.dropped:,} dropped" if regression.dropped else ""
    return f"{canvas.literal(notes.title(regression), 60)}  (N = {regression.fit.n:,}{dropped})"


def leading_panels(result: "Judged") -> list[Panel]:
    """The one or two that say most about a result."""
    if (comparison := of_a_spec(result)) is None:
        checked = cast("ModelCheck", result)
        if misses.funnel_pair(checked):
            return [partial(misses.funnel, checked), partial(misses.shifts, checked, most=6)]
        return [partial(misses.shifts, checked)]
    regression = comparison.exact.regression
    has_no_inputs = regression.spec.group and not regression.encoder.common.inputs
    main = partial(profiles.shrinkage if has_no_inputs else curves.fit, comparison)
    if comparison.exact.has_profile:
        return [main, partial(profiles.profile, comparison)]
    if "prior_shift" in comparison.table:
        return [main, partial(densities.prior_shift, comparison, most=6)]
    return [main, partial(_pair, comparison)] if len(regression.terms) > 1 else [main]


def _pair(result: "Comparison", ax: Axes) -> None:
    """Two of the first weights whose correlation shows, but does not flatten them to a line."""
    B = result.exact.given_beta.B[:6]
    unit = B / np.linalg.norm(B, axis=1, keepdims=True)
    i, j = np.triu_indices(len(B), 1)
    best = np.argmin(np.abs(np.abs(unit @ unit.T)[i, j] - 0.6))
    terms = [result.exact.regression.terms[k] for k in (i[best], j[best])]
    surfaces.pair(result, terms=terms, ax=ax, legend=False)
    ax.set_title("exact 50%, 90% and 99% regions", fontsize=10)
