"""A comparison as one self-contained HTML page."""

import base64
import os
from collections.abc import Callable

from matplotlib.figure import Figure

from workbench import progress
from workbench.comparison.compare import Comparison
from workbench.comparison.verdict import MARKS
from workbench.views import plots, summaries
from workbench.views.plots.canvas import png
from workbench.views.summary import render
from workbench.views.writing import write_whole


def write_report(result: Comparison, path: str | os.PathLike[str]) -> None:
    """The page loads nothing from elsewhere, and runs no script."""
    drawn: dict[str, Callable[[Comparison], Figure]] = {
        "Overview": plots.overview,
        "Traces": plots.trace,
        "Residuals": plots.residuals,
    }
    if len(result.exact.model.terms) > 1:
        drawn["Pairs of weights"] = plots.pairs
    with progress.stage("Drawing the report"):
        figures = {
            name: base64.b64encode(png(plot(result))).decode() for name, plot in drawn.items()
        }
    spec = result.spec
    record = {
        "Model": spec.model if isinstance(spec.model, str) else repr(spec.model),
        "Target": result.exact.model.encoder.target,
        "Priors": f"w_prior={spec.w_prior!r}, noise_prior={spec.noise_prior!r}",
        "Missing values": spec.missing,
        "Seed": result.seed,
        "Versions": ", ".join(f"{name} {version}" for name, version in result.versions.items()),
    }
    summary = summaries.of_comparison(result)
    page = render("report.html", summary=summary, marks=MARKS, figures=figures, record=record)
    write_whole(path, page.encode())
