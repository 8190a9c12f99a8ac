"""ArviZ's trace and rank plots, on our axes and under our labels."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench import runtime
from workbench.errors import WorkbenchError
from workbench.plots import canvas
from workbench.plots.scene import chosen, positions, symbol

if TYPE_CHECKING:
    from workbench.comparison.results import Judged

_CHAINS_IN_LEGEND = 8


def trace(
    result: "Judged", names: Sequence[str] | None = None, *, ax: Axes | None = None
) -> Figure:
    """Each chain's path. Mixed chains look like one band. With `ax`, name one parameter."""
    return _by_arviz("trace", result, names, ax)


def rank(result: "Judged", names: Sequence[str] | None = None, *, ax: Axes | None = None) -> Figure:
    """Each chain's ranks against uniform. Chains that have mixed stay near zero."""
    if result.draws.values.shape[1] < 2 or result.table["r_hat"].isna().all():
        raise WorkbenchError("A rank plot needs two chains or more that move. See `plots.trace`.")
    return _by_arviz("rank", result, names, ax)


def _by_arviz(kind: str, result: "Judged", names: Sequence[str] | None, ax: Axes | None) -> Figure:
    arviz_plots = runtime.load("arviz_plots")
    shown, caption = chosen(result, names, most=12)
    if ax is not None and len(shown) != 1:
        raise WorkbenchError("One `ax` holds one parameter. Name it with `names`.")
    figure, axes = (canvas.figure_of(ax), [ax]) if ax else canvas.panels(len(shown), 3, (4, 2.1))
    values = result.draws.values[positions(shown, result.draws.parameters.names)]
    draws = xr.Dataset({"value": (("parameter", "chain", "draw"), values)})
    draws = draws.assign_coords({dim: np.arange(size) for dim, size in draws.sizes.items()})
    plots = xr.DataArray(np.array(axes, dtype=object), coords={"parameter": draws["parameter"]})
    viz = xr.DataTree(xr.Dataset({"figure": np.array(figure, dtype=object), "plot": plots}))
    chains = draws.sizes["chain"]
    collection = arviz_plots.PlotCollection(
        draws,
        viz,
        aes={"color": ["chain"], "overlay": ["chain"]},
        backend="matplotlib",
        color=[canvas.CYCLE[c % len(canvas.CYCLE)] for c in range(chains)],
    )
    visuals: dict[str, Any] = {"title": False, "xlabel": False}
    visuals |= (
        {"trace": {"width": 0.5, "alpha": 0.7}} if kind == "trace" else {"remove_axis": False}
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # from ArviZ's own use of xarray
        getattr(arviz_plots, f"plot_{kind}")(
            xr.DataTree.from_dict({"posterior": draws}), plot_collection=collection, visuals=visuals
        )
    for name, each in zip(shown, axes, strict=True):
        for c, line in enumerate(each.lines[:chains]):
            line.set_label(f"chain {c}" if c < _CHAINS_IN_LEGEND else "_chain")
        _restyle_test(each)
        x, y = ("draw", "value") if kind == "trace" else ("rank", "ECDF − uniform")
        r_hat = float(result.table["r_hat"][name])
        canvas.finish(canvas.tidy(each), x, y, f"{symbol(name)}: R-hat {r_hat:.3f}", legend=False)
    if ax is None:
        figure.suptitle(", ".join(filter(None, [f"{kind.capitalize()} plots", caption])))
        canvas.shared_legend(figure, axes)
    return figure


def _restyle_test(ax: Axes) -> None:
    """ArviZ's marks hide the chains, and its α is a test's level and not a prior's precision."""
    for marks in ax.collections:
        marks.set(color="#CCCCCC", sizes=[50], zorder=0, label="suspicious")
    for text in ax.texts:
        text.set_text(text.get_text().partition("(")[0])
