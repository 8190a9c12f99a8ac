from . import basis as basis
from . import datasets as datasets
from . import plots as plots
from . import priors as priors
from .analytic.likelihood import design_matrix as design_matrix
from .analytic.likelihood import log_likelihood as log_likelihood
from .analytic.likelihood import simulate as simulate
from .analytic.prior import prior_draws as prior_draws
from .analytic.solve import empirical_bayes as empirical_bayes
from .analytic.solve import mle as mle
from .comparison.check import check as check
from .comparison.check import exact_posterior as exact_posterior
from .comparison.compare import compare as compare
from .comparison.engines import find_map as find_map
from .comparison.engines import pymc_model as pymc_model
from .comparison.engines import sample as sample
from .comparison.intervals import intervals as intervals
from .comparison.results import Comparison as Comparison
from .comparison.results import ModelCheck as ModelCheck
from .comparison.sweep import sweep as sweep
from .course import mark as mark
from .data.options import File as File
from .errors import WorkbenchError as WorkbenchError
from .model.spec import Spec as Spec
from .storage.reading import load as load
from .views.explore import explore as explore

__version__: str
