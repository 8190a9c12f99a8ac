"""A result as one self-contained HTML page."""

import base64
import os
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

from workbench import progress
from workbench.plots import canvas, chains, checks, densities, page, profiles, surfaces
from workbench.plots.page import Panel
from workbench.plots.scene import chosen, of_a_spec, scene_of
from workbench.storage.whole import write_whole
from workbench.views.layout import render
from workbench.views.notes import CHECK_TITLE

if TYPE_CHECKING:
    from workbench.comparison.results import Comparison, Judged

# Each panel is a picture of its own, in inches about as wide as a phone. The page lays them out.
_WIDTH = 4.2
_DPI = 130
_MARGINALS = 9
_TRACES = 3


class _Section(NamedTuple):
    title: str
    caption: str
    height: float
    panels: list[Panel]


def write_report(result: "Judged", path: str | os.PathLike[str]) -> None:
    """The page loads nothing from elsewhere, and runs no script."""
    comparison = of_a_spec(result)
    heading = CHECK_TITLE if comparison is None else "Maximum likelihood against PyMC"
    record = {} if comparison is None else _settings(comparison)
    record["Versions"] = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    with progress.stage("Drawing the report"):
        sections = [
            (section, [_image(panel, section.height) for panel in section.panels])
            for section in _sections(result)
            if section.panels
        ]
    text = render(
        "report.html", heading=heading, summary=result.layout(), sections=sections, record=record
    )
    write_whole(path, text.encode())


def _sections(result: "Judged") -> list[_Section]:
    names, some = chosen(result, None, _MARGINALS)
    worst = (
        result.table["r_hat"].fillna(0).loc[result.draws.parameters.free].nlargest(_TRACES).index
    )
    marginals: list[Panel] = [partial(densities.marginal, result, name) for name in names]
    traces: list[Panel] = [partial(chains.trace, result, [name]) for name in worst]
    sections = [
        _Section("Overview", "", 3.8, page.leading_panels(result)),
        _Section("Marginal posteriors", some and f"Shown: {some}.", 2.4, marginals),
        _Section(
            "Traces",
            "The parameters that mix worst. Each colour is a chain, and they should overlap.",
            2.2,
            traces,
        ),
    ]
    if (comparison := of_a_spec(result)) is None:
        return sections
    scene = scene_of(comparison)
    common = scene.regression.encoder.common
    has_groups = comparison.spec.group and common.inputs
    residuals: list[Panel] = [
        partial(plot, scene) for plot in (checks.against_the_fit, checks.against_the_normal)
    ]
    pairs: list[Panel] = [
        partial(surfaces.pair, scene, terms=terms) for terms in combinations(common.terms[:3], 2)
    ]
    return [
        *sections,
        _Section("Shrinkage", "", 3.8, [partial(profiles.shrinkage, scene)] if has_groups else []),
        _Section(
            "Residuals",
            "They show whether the model suits the data, which the verdict does not.",
            3.2,
            residuals,
        ),
        _Section("Pairs of weights", "", 3.6, pairs),
    ]


def _image(panel: Panel, height: float) -> dict[str, str]:
    ax = canvas.panel(None, (_WIDTH, height))
    figure = canvas.figure_of(ax)
    panel(ax=ax)
    if legend := ax.get_legend():  # in so small a panel it would hide the plot
        legend.remove()
        canvas.shared_legend(figure, [ax], size=8)
    words = ", ".join(filter(None, [ax.get_title(), ax.get_xlabel(), ax.get_ylabel()]))
    return {"alt": words, "png": base64.b64encode(canvas.png(figure, _DPI)).decode()}


def _settings(result: "Comparison") -> dict[str, Any]:
    spec = result.spec
    on_tau = f", tau_prior={spec.tau_prior!r}" if spec.has_tau else ""
    columns = {"Errors": spec.errors, "Weights": spec.weights}
    return {
        "Model": spec.model if isinstance(spec.model, str) else repr(spec.model),
        "Data": result.exact.regression.reading.text or "A table that was passed in, and no file.",
        "Target": result.exact.regression.encoder.target,
        "Priors": f"w_prior={spec.w_prior!r}, noise_prior={spec.noise_prior!r}{on_tau}",
        **{kind: column for kind, column in columns.items() if column is not None},
        "Missing values": spec.missing,
        "Seed": result.seed,
    }
