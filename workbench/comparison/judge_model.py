"""Run the checks on the draws of a user's model."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.analytic.joint.posterior import ModelPosterior
from workbench.arrays import Array
from workbench.checks.convergence import check_convergence, diagnose, usual_advice
from workbench.checks.observed import against_model
from workbench.checks.posterior import check_posterior
from workbench.checks.verdict import Verdict
from workbench.comparison.results import ModelCheck, versions
from workbench.comparison.table import against_exact
from workbench.errors import WorkbenchError, quoted
from workbench.model.joint import Joint
from workbench.model.parameters import Draws

# The Gaussian form is confirmed, and modes are sought, at this many of the user's draws.
_HINTS = 16


def judge_model(
    exact: ModelPosterior, joint: Joint, draws: Draws, their_data: Mapping[str, Array]
) -> ModelCheck:
    judged = exact.only(list(draws.parameters.places))
    draws = _only(draws, judged)
    mixing = diagnose(draws)
    convergence = check_convergence(mixing, draws, usual_advice(mixing, draws, judged.scale))
    posterior = check_posterior(draws, judged, mixing)
    absent = [name for name in exact.parameters.places if name not in judged.parameters.places]
    if free := [name for name in absent if name in joint.owners]:
        posterior = posterior.adding(
            f"They do not hold {quoted(free)}, so nothing is said of that."
        )
    posterior = posterior.adding(against_model(their_data, joint.observed))
    return ModelCheck(
        exact=exact,
        draws=draws,
        table=pd.DataFrame(against_exact(judged, draws, mixing), list(judged.parameters.names)),
        verdict=Verdict((convergence, posterior)),
        versions=versions(),
    )


def hints(joint: Joint, draws: Draws) -> Array:
    """Some draws from every chain, as points x."""
    flat = draws.values.reshape(len(draws.values), -1)
    some = np.full((_HINTS, len(joint.parameters.names)), np.nan)
    _, places = joint.parameters.only(draws.parameters.places)
    some[:, places] = flat[:, np.linspace(0, flat.shape[1] - 1, _HINTS).astype(int)].T
    return joint.unconstrained(some)


def _only(draws: Draws, exact: ModelPosterior) -> Draws:
    """Without the derived quantities that have no exact marginal."""
    kept, places = draws.parameters.only(exact.parameters.places)
    if not len(places):
        raise WorkbenchError(
            f"The draws hold only {quoted(draws.parameters.places)}, for which there is no exact "
            "marginal. Give the model's free variables too."
        )
    steps = np.take(draws.steps, places)
    return replace(draws, parameters=kept, values=draws.values[places], steps=steps)
