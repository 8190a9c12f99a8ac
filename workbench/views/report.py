"""A comparison as one self-contained HTML page."""

import base64
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from workbench import progress
from workbench.checks.verdict import MARKS
from workbench.plots import chains, checks, page, surfaces
from workbench.plots.canvas import png
from workbench.storage.whole import write_whole
from workbench.views import layouts
from workbench.views.layout import render

if TYPE_CHECKING:
    from workbench.comparison.results import Comparison


def write_report(result: "Comparison", path: str | os.PathLike[str]) -> None:
    """The page loads nothing from elsewhere, and runs no script."""
    drawn: dict[str, Callable[[Comparison], Figure]] = {
        "Overview": page.overview,
        "Traces": chains.trace,
        "Residuals": checks.residuals,
    }
    if len(result.exact.regression.terms) > 1:
        drawn["Pairs of weights"] = surfaces.pairs
    with progress.stage("Drawing the report"):
        figures = {
            name: base64.b64encode(png(plot(result))).decode() for name, plot in drawn.items()
        }
    spec = result.spec
    record = {
        "Model": spec.model if isinstance(spec.model, str) else repr(spec.model),
        "Target": result.exact.regression.encoder.target,
        "Priors": f"w_prior={spec.w_prior!r}, noise_prior={spec.noise_prior!r}",
        "Missing values": spec.missing,
        "Seed": result.seed,
        "Versions": ", ".join(f"{name} {version}" for name, version in result.versions.items()),
    }
    summary = layouts.of_comparison(result)
    text = render("report.html", summary=summary, marks=MARKS, figures=figures, record=record)
    write_whole(path, text.encode())
