"""Figures, axes, labels, and the one style that each quantity keeps everywhere."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import ScalarFormatter

from workbench.arrays import Array
from workbench.console import printable, shorten

type Style = dict[str, Any]

# Okabe and Ito's colours. Widths and dashes tell the lines apart in greyscale too.
MLE: Style = {"color": "#E69F00", "linewidth": 3.0, "linestyle": "-"}
MAP: Style = {"color": "#0072B2", "linewidth": 1.5, "linestyle": "--"}
EXACT: Style = {"color": "black", "linewidth": 1.3, "linestyle": "-"}
PRIOR: Style = {"color": "#009E73", "linewidth": 1.8, "linestyle": ":"}
TRUTH: Style = {"color": "#009E73", "linewidth": 1.8, "linestyle": (0, (5, 1.5))}
YOURS: Style = {"color": "#CC79A7", "linewidth": 2.0, "linestyle": "-."}
DRAWS: Style = {"color": "#9CCFEE"}
DATA: Style = {"color": "#333333", "marker": "o", "markersize": 4, "linestyle": "none"}
GUIDE: Style = {"color": "#888888", "linewidth": 0.8}
ALERT = "#D55E00"
CYCLE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "#E69F00")
_DASHES = ("-", "--", "-.", ":")


class Picture(Figure):
    """A Figure that pyplot does not hold, so Jupyter shows it once and nothing needs closing."""

    def _repr_png_(self) -> bytes:
        return png(self)


def png(figure: Figure, dpi: int = 90) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi)
    return buffer.getvalue()


def spaced() -> ConstrainedLayoutEngine:
    """A layout whose panels do not run into each other."""
    return ConstrainedLayoutEngine(w_pad=0.12, h_pad=0.06)


def panel(ax: Axes | None, size: tuple[float, float] = (7, 4.2)) -> Axes:
    """The given axes, or new ones."""
    return tidy(ax or Picture(size, layout="constrained").add_subplot())


def panels(
    count: int, columns: int = 4, size: tuple[float, float] = (3.0, 2.3)
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` axes in rows."""
    columns = math.ceil(count / (rows := math.ceil(count / columns)))
    figure = Picture((max(size[0] * columns, 6), size[1] * rows + 0.6), layout=spaced())
    return figure, [tidy(figure.add_subplot(rows, columns, k + 1)) for k in range(count)]


def tidy(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9)
    # Longer numbers would run into each other, so their power of ten goes to the corner.
    for axis in (ax.xaxis, ax.yaxis):
        if isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
            formatter.set_powerlimits((-3, 4))
    return ax


def figure_of(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def literal(text: object, most: int = 34) -> str:
    """Users' text as a label. Matplotlib would read `$…$` as mathematics."""
    return shorten(printable(str(text)), most).replace("$", r"\$")


def padded(values: Array) -> tuple[float, float]:
    """Limits of an axis that holds these values."""
    low = np.nanmin(values)
    high = np.nanmax(values)
    return low - 0.04 * (high - low), high + 0.04 * (high - low)


def named_rows(ax: Axes, names: Sequence[str]) -> range:
    """List the names down the y axis, and return their places."""
    places = range(len(names))
    ax.set_yticks(places, names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    return places


def once(k: int, label: str) -> str:
    """The label of the k-th of several like lines. A legend passes over one that starts with _."""
    return label if k == 0 else f"_{label}"


def bundle(ax: Axes, x: Array, y: Array, label: str, **style: Any) -> None:
    """A line for each column of x or of y, all under one label."""
    for k, line in enumerate(ax.plot(x, y, **style)):
        line.set_label(once(k, label))


def nth(k: int) -> Style:
    """The style of the k-th of several lines that must be told apart."""
    return {"color": CYCLE[k % len(CYCLE)], "linestyle": _DASHES[k % len(_DASHES)]}


def shared_legend(figure: Figure, axes: Sequence[Axes], size: float = 10) -> None:
    """One legend under the figure, with each label once."""
    entries: dict[str, Any] = {}
    for ax in axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    # A character is about half as wide as the font is high, and a handle takes eight.
    room = figure.get_figwidth() * 72 / (0.55 * size * (max(map(len, entries)) + 8))
    columns = min(len(entries), max(1, int(room)))
    legend = figure.legend(
        entries.values(),
        entries,
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=size,
    )
    for line in legend.get_lines():
        line.set_linewidth(max(line.get_linewidth(), 1.3))


def legend_beside(ax: Axes, handles: Sequence[Any] | None = None) -> None:
    """A legend to the right, for plots that have no empty corner."""
    ax.legend(
        handles=handles, fontsize=8, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5)
    )


def finish(ax: Axes, x: str, y: str, title: str = "", legend: bool = True) -> Figure:
    """Label the axes. The labels are ours, or have been through `literal`."""
    ax.set(xlabel=x, ylabel=y)
    ax.set_title(title, fontsize=10, wrap=True)
    if legend and ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize=8, framealpha=0.7)
    return figure_of(ax)
