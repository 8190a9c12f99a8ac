"""One call: the MLE, PyMC's MAP and draws, the exact posterior, and a verdict."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import pandas as pd

import workbench
from workbench import limits, progress, runtime
from workbench.analytic.mle import MLE
from workbench.analytic.posterior import ExactPosterior
from workbench.bayes import startup
from workbench.comparison.engines import EngineName, plan, prepare
from workbench.comparison.estimate import read_estimate
from workbench.comparison.verdict import Verdict
from workbench.data.fitted import Point
from workbench.data.preview import Preview, preview
from workbench.errors import WorkbenchError
from workbench.model.spec import Spec

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """What `compare` found. It shows itself as a table and a verdict.

    Attributes:
        map: PyMC's mode. None where the density has no peak.
        idata: The draws that were judged, ours or yours.
        sampler: `"fast"` or `"textbook"`, or `"yours"` where you gave the draws.
    """

    exact: ExactPosterior
    map: Point | None
    idata: "xr.DataTree"
    table: pd.DataFrame
    verdict: Verdict
    preview: Preview
    sampler: str
    seed: int
    versions: dict[str, str]

    @property
    def spec(self) -> Spec:
        return self.exact.model.spec

    @property
    def mle(self) -> MLE | None:
        """The maximum-likelihood fit. None where it is not unique, as a proper prior allows."""
        fit = self.exact.given_beta.fit
        return MLE(self.exact.model, fit) if fit.is_unique else None

    def __bool__(self) -> bool:
        """Like the verdict's, so that `assert compare(...)` cannot pass by accident."""
        return bool(self.verdict)

    def plot(self) -> "Figure":
        """A one-page overview."""
        from workbench.views import plots

        return plots.overview(self)

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained page with the verdict, table, plots, spec, seed and versions."""
        from workbench.views import report

        report.write_report(self, path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one NetCDF file, which `load` and ArviZ open."""
        from workbench.views import saved

        saved.save(self, path)

    def __repr__(self) -> str:
        from workbench.views import summaries

        return summaries.of_comparison(self).text()

    def _repr_html_(self) -> str:
        from workbench.views import summaries

        return summaries.of_comparison(self).html()


def compare(
    spec: Spec,
    data: Any,
    *,
    seed: int | None = None,
    draws: int = 1000,
    chains: int = 4,
    engine: EngineName = "fast",
    estimate: Mapping[str, Any] | None = None,
    tolerance: float = 1e-3,
    idata: Any = None,
    names: Mapping[str, Any] | None = None,
) -> Comparison:
    """Fit by maximum likelihood and by PyMC, and check each against the other.

    Args:
        draws: Draws a chain. A run that only lacks draws is repeated with up to four times as many.
        engine: `"textbook"` optimises and samples `pymc_model` as it stands.
        estimate: Your own MLE to judge, as `{"w": ..., "beta": ...}`. Either key may be absent,
            and `"sigma"` may stand for `"beta"`.
        tolerance: How far your estimate may be from the maximum, in posterior sd.
        idata: Your own draws, to judge in place of ours.
        names: Your variables, where they differ: `{"w": "coefs", "sigma": "s"}`, or
            `{"w": ["a", "b"]}` for separate ones.

    >>> import workbench as wb
    >>> data = wb.datasets.sinusoid(n=25, seed=0)
    >>> compare(wb.Spec("t ~ x"), data, estimate={"w": [0, 0]}, seed=0).verdict.outcome
    'disagree'
    """
    run, tolerance = plan(draws, chains, seed), limits.positive("tolerance", tolerance)
    if names is not None and idata is None:
        raise WorkbenchError("`names` describes the variables of `idata`. Give `idata` too.")
    with progress.stage("Comparing"), runtime.one_blas_thread:
        job = prepare(spec, data, engine, run)
        theirs = None if estimate is None else read_estimate(estimate, job.design.terms)
        fit = job.exact.given_beta.fit
        if theirs and not MLE(job.exact.model, fit).exists:
            raise WorkbenchError(
                "The likelihood has no single, finite maximum on these data, so there is nothing "
                "to judge `estimate` against. Use more rows or fewer terms."
            )
        startup.load()  # only now that the input is known to be sound
        from workbench.comparison.judge import judge

        found = judge(job, run, theirs, tolerance, idata, names)
        return Comparison(
            exact=job.exact,
            map=found.map,
            idata=found.idata,
            table=found.table,
            verdict=found.verdict,
            preview=preview(job.design),
            sampler=engine if idata is None else "yours",
            seed=run.seed,
            versions=dict(_versions()),
        )


@cache
def _versions() -> dict[str, str]:
    libraries = ("pymc", "nutpie", "arviz", "numpy", "scipy", "formulaic")
    return {"workbench": workbench.__version__} | {name: version(name) for name in libraries}
