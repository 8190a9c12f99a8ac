"""Exact posteriors, and the verdict on the draws of a user's own model."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from workbench import progress, runtime
from workbench.analytic.learnt.posterior import posterior_of
from workbench.analytic.posterior import ExactPosterior
from workbench.analytic.solve import regress
from workbench.arrays import Array
from workbench.bayes import startup
from workbench.comparison.results import ModelCheck
from workbench.design.binding import bind
from workbench.errors import WorkbenchError
from workbench.model.joint import Joint
from workbench.model.spec import Spec

if TYPE_CHECKING:
    from workbench.analytic.joint.posterior import ModelPosterior


@overload
def exact_posterior(spec: Spec, data: Any) -> ExactPosterior: ...
@overload
def exact_posterior(spec: Any) -> "ModelPosterior": ...
def exact_posterior(spec: Any, data: Any = None) -> "ExactPosterior | ModelPosterior":
    """The posterior of a spec on its data, or of a PyMC or Bambi model, with no sampling.

    A model must be Gaussian in all but three of its parameters, given those three.

    >>> import workbench as wb
    >>> posterior = exact_posterior(wb.Spec("t ~ x"), ([0, 1, 2, 3], [1, 2, 4, 5]))
    >>> round(posterior.mode.beta, 6), float(posterior.summary().loc["beta", "mean"].round(6))
    (20.0, 20.0)
    """
    with progress.stage("Finding the exact posterior"):
        if not _is_from(spec, ("pymc", "bambi")):
            return posterior_of(regress(bind(spec, data)))
        joint = _joint_of(spec)
        if data is not None:
            raise WorkbenchError("A PyMC or Bambi model holds its own data. Pass it alone.")
        with runtime.one_blas_thread:
            return _integrated(joint, np.empty((0, len(joint.start))))


def check(model: Any, draws: Any, *, names: Mapping[str, str] | None = None) -> ModelCheck:
    """Judge draws against the exact posterior of a PyMC or Bambi model.

    Args:
        draws: ArviZ data, a dict of arrays, a DataFrame, or the output of `exact.draw`.
        names: Your variables, where they differ from the model's: `{"sigma": "s"}`. The keys
            `"log_sigma"` and `"variance"` give `sigma` in those forms.
    """
    with progress.stage("Checking"):
        joint = _joint_of(model)
        runtime.load("workbench.comparison.judge_model")
        from workbench.comparison.judge_model import hints, judge_model
        from workbench.comparison.model_draws import read_model_draws

        given, their_data = read_model_draws(draws, names, joint)
        with runtime.one_blas_thread:
            exact = _integrated(joint, hints(joint, given))
            return judge_model(exact, joint, given, their_data)


def _is_from(thing: object, libraries: tuple[str, ...]) -> bool:
    """Told without importing them."""
    return any(kind.__module__.partition(".")[0] in libraries for kind in type(thing).__mro__)


def _joint_of(model: Any) -> Joint:
    startup.load_for_models()
    from workbench.bayes.user_joint import joint_of
    from workbench.bayes.user_model import read_model

    return joint_of(read_model(model))


def _integrated(joint: Joint, hints: Array) -> "ModelPosterior":
    from workbench.analytic.joint.integrate import integrate
    from workbench.analytic.joint.posterior import ModelPosterior

    return ModelPosterior.of(integrate(joint, hints))
