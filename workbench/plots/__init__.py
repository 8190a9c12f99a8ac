"""Figures. Each function returns a matplotlib Figure, never shows it, and leaves rcParams alone.

Those with one panel take an `ax` to draw on. Those that need no draws take either a `Comparison`,
or a `Spec` and its data.
"""

from workbench.plots.chains import rank, trace
from workbench.plots.checks import predictive_check, residuals
from workbench.plots.curves import (
    basis_functions,
    fit,
    gaussian_conditional,
    posterior_curves,
    residual_bars,
)
from workbench.plots.densities import marginal, marginals, noise_posterior, prior_shift
from workbench.plots.learning import equivalent_kernel, evidence, updates
from workbench.plots.misses import funnel, shifts
from workbench.plots.page import overview
from workbench.plots.profiles import profile, shrinkage
from workbench.plots.studies import bias_variance, estimates, intervals, repeated_fits, sweep
from workbench.plots.surfaces import contours, error_surface, pair, pairs

__all__ = [
    "basis_functions",
    "bias_variance",
    "contours",
    "equivalent_kernel",
    "error_surface",
    "estimates",
    "evidence",
    "fit",
    "funnel",
    "gaussian_conditional",
    "intervals",
    "marginal",
    "marginals",
    "noise_posterior",
    "overview",
    "pair",
    "pairs",
    "posterior_curves",
    "predictive_check",
    "prior_shift",
    "profile",
    "rank",
    "repeated_fits",
    "residual_bars",
    "residuals",
    "shifts",
    "shrinkage",
    "sweep",
    "trace",
    "updates",
]
