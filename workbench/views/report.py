"""A result as one self-contained HTML page."""

import base64
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure

from workbench import progress
from workbench.checks.verdict import MARKS
from workbench.plots import chains, checks, densities, page, profiles, surfaces
from workbench.plots.canvas import png
from workbench.plots.scene import of_a_spec
from workbench.storage.whole import write_whole
from workbench.views.layout import render

if TYPE_CHECKING:
    from workbench.comparison.results import Comparison, Judged


def write_report(result: "Judged", path: str | os.PathLike[str]) -> None:
    """The page loads nothing from elsewhere, and runs no script."""
    drawn: dict[str, Callable[[Any], Figure]] = {"Overview": page.overview, "Traces": chains.trace}
    if (comparison := of_a_spec(result)) is None:
        heading = "Your draws against the exact posterior"
        drawn["Marginal posteriors"] = densities.marginals
        record = {}
    else:
        heading = "Maximum likelihood against PyMC"
        drawn["Residuals"] = checks.residuals
        if comparison.spec.group:
            drawn["Shrinkage"] = profiles.shrinkage
        if len(comparison.exact.regression.encoder.common.terms) > 1:
            drawn["Pairs of weights"] = surfaces.pairs
        record = _settings(comparison)
    record["Versions"] = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    with progress.stage("Drawing the report"):
        figures = {
            name: base64.b64encode(png(plot(result))).decode() for name, plot in drawn.items()
        }
    text = render(
        "report.html",
        heading=heading,
        summary=result.layout(),
        marks=MARKS,
        figures=figures,
        record=record,
    )
    write_whole(path, text.encode())


def _settings(result: "Comparison") -> dict[str, Any]:
    spec = result.spec
    on_tau = f", tau_prior={spec.tau_prior!r}" if spec.has_tau else ""
    columns = {"Errors": spec.errors, "Weights": spec.weights}
    return {
        "Model": spec.model if isinstance(spec.model, str) else repr(spec.model),
        "Target": result.exact.regression.encoder.target,
        "Priors": f"w_prior={spec.w_prior!r}, noise_prior={spec.noise_prior!r}{on_tau}",
        **{kind: column for kind, column in columns.items() if column is not None},
        "Missing values": spec.missing,
        "Seed": result.seed,
    }
