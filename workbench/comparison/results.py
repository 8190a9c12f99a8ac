"""What `compare`, `check`, `sweep` and `intervals` return."""

import os
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import pandas as pd

import workbench
from workbench.analytic.learnt.fits import GroupMLE
from workbench.analytic.marginals import Marginal
from workbench.analytic.mle import MLE
from workbench.analytic.posterior import ExactPosterior
from workbench.analytic.profile import Profile
from workbench.analytic.regression import Point, Regression
from workbench.checks.verdict import Verdict
from workbench.design.preview import Preview
from workbench.model.parameters import Draws
from workbench.model.spec import Spec
from workbench.shown import Shown

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

    from workbench.analytic.joint.posterior import ModelPosterior
    from workbench.views.layout import Layout


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Judged(Shown):
    """Draws beside their exact posterior, and the verdict."""

    exact: "ExactPosterior | ModelPosterior"
    draws: Draws
    table: pd.DataFrame
    verdict: Verdict
    versions: dict[str, str]

    @cached_property
    def idata(self) -> "xr.DataTree":
        """The draws that were judged, ours or yours, as ArviZ data."""
        from workbench.bayes.idata import to_arviz

        return to_arviz(self.draws)

    def __bool__(self) -> bool:
        """Like the verdict's, so that `assert check(...)` cannot pass by accident."""
        return bool(self.verdict)

    def plot(self) -> "Figure":
        """A one-page overview."""
        from workbench.plots import page

        return page.overview(self)

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained page with the verdict, table, plots, spec, seed and versions."""
        from workbench.views import report

        report.write_report(self, path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one NetCDF file, which `load` and ArviZ open."""
        from workbench.storage import writing

        writing.save(self, path)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ModelCheck(Judged):
    """What `check` found. It shows itself as a table and a verdict."""

    exact: "ModelPosterior"

    def layout(self) -> "Layout":
        from workbench.views import layouts

        return layouts.of_check(self)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Comparison(Judged):
    """What `compare` found. It shows itself as a table and a verdict.

    Attributes:
        map: PyMC's mode. None where the density has no peak.
        sampler: `"fast"` or `"textbook"`, or `"yours"` where you gave the draws.
    """

    exact: ExactPosterior
    map: Point | None
    preview: Preview
    sampler: str
    seed: int

    @property
    def spec(self) -> Spec:
        return self.exact.regression.spec

    @property
    def mle(self) -> MLE | GroupMLE | None:
        """The maximum-likelihood fit. None where it is not unique, as a proper prior allows."""
        return self.exact.mle if self.exact.mle.is_unique else None

    def to_arviz(self, data: Any = None, *, draws: int | None = None) -> "xr.DataTree":
        """The draws with `observed_data`, `log_likelihood` and `posterior_predictive`.

        Args:
            data: The fitted rows, which are needed where the result holds only a sample of them.
            draws: Keep so many draws of each chain, evenly spaced.
        """
        from workbench.comparison import pointwise

        rows = pointwise.fitted_rows(self.exact.regression, self.preview, data)
        return pointwise.with_rows(
            self.draws, rows, self.exact.regression.encoder.target, self.seed, draws
        )

    def layout(self) -> "Layout":
        from workbench.views import layouts

        return layouts.of_comparison(self)


@dataclass(frozen=True, repr=False, eq=False)
class Sweep(Shown):
    """`table` has a row for each model. NaN marks what does not exist, and `note` says why."""

    table: pd.DataFrame

    def plot(self) -> "Figure":
        """The errors, and the Bayesian scores, model by model."""
        from workbench.plots import studies

        return studies.sweep(self)

    def layout(self) -> "Layout":
        from workbench.views import layouts

        return layouts.of_sweep(self)


@dataclass(frozen=True, repr=False, eq=False)
class Intervals(Shown):
    """`table` has a row for each kind. NaN marks one that does not exist, and `note` says why."""

    regression: Regression
    name: str
    prob: float
    table: pd.DataFrame
    profile: Profile
    marginal: Marginal | None

    def plot(self) -> "Figure":
        """The intervals, under the profile likelihood and the posterior that they come from."""
        from workbench.plots import profiles

        return profiles.side_by_side(self)

    def layout(self) -> "Layout":
        from workbench.views import layouts

        return layouts.of_intervals(self)


def versions() -> dict[str, str]:
    libraries = ("pymc", "nutpie", "arviz", "numpy", "scipy", "formulaic")
    return {"workbench": workbench.__version__} | {name: _version(name) for name in libraries}


_version = cache(version)
