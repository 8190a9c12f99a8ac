"""Linear regression by maximum likelihood and by PyMC from one spec, with a verdict.

>>> import workbench as wb
>>> data = wb.datasets.sinusoid(n=25, seed=0)
>>> wb.compare(wb.Spec(wb.basis.Polynomial(3)), data, seed=0).verdict.outcome
'agree'
"""

from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Names load on first use, so that `workbench --help` and `mle` pay for no more than they need.
_MODULES = {
    "basis": "model.basis",
    "datasets": "data.datasets",
    "plots": "views.plots",
    "priors": "model.priors",
}
_HOMES = {
    "Comparison": "comparison.compare",
    "File": "data.options",
    "Spec": "model.spec",
    "WorkbenchError": "errors",
    "compare": "comparison.compare",
    "design_matrix": "analytic.likelihood",
    "exact_posterior": "analytic.posterior",
    "explore": "views.explore",
    "find_map": "comparison.engines",
    "load": "views.saved",
    "log_likelihood": "analytic.likelihood",
    "mle": "analytic.mle",
    "prior_draws": "analytic.prior",
    "pymc_model": "bayes.textbook",
    "sample": "comparison.engines",
    "simulate": "analytic.likelihood",
    "sweep": "comparison.sweep",
}

if TYPE_CHECKING:
    from workbench.analytic.likelihood import design_matrix as design_matrix
    from workbench.analytic.likelihood import log_likelihood as log_likelihood
    from workbench.analytic.likelihood import simulate as simulate
    from workbench.analytic.mle import mle as mle
    from workbench.analytic.posterior import exact_posterior as exact_posterior
    from workbench.analytic.prior import prior_draws as prior_draws
    from workbench.bayes.textbook import pymc_model as pymc_model
    from workbench.comparison.compare import Comparison as Comparison
    from workbench.comparison.compare import compare as compare
    from workbench.comparison.engines import find_map as find_map
    from workbench.comparison.engines import sample as sample
    from workbench.comparison.sweep import sweep as sweep
    from workbench.data import datasets as datasets
    from workbench.data.options import File as File
    from workbench.errors import WorkbenchError as WorkbenchError
    from workbench.model import basis as basis
    from workbench.model import priors as priors
    from workbench.model.spec import Spec as Spec
    from workbench.views import plots as plots
    from workbench.views.explore import explore as explore
    from workbench.views.saved import load as load
else:
    __all__ = sorted(_MODULES | _HOMES)

    def __getattr__(name: str) -> object:
        from workbench.runtime import load

        if name in _MODULES:
            return load(f"workbench.{_MODULES[name]}")
        if name in _HOMES:
            return getattr(load(f"workbench.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
