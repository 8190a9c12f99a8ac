"""Find a spec's parameters among the variables of a user's model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench import labels
from workbench.analytic.regression import Regression
from workbench.arrays import Array
from workbench.bayes import user_parts
from workbench.bayes.idata import to_arviz
from workbench.bayes.user_joint import joint_of
from workbench.bayes.user_model import read_model
from workbench.comparison.locating import FORMS, locate, no_scale
from workbench.errors import quoted
from workbench.model.parameters import Draws, Parameters
from workbench.model.stated import StatedModel


def read_stated(model: Any, names: Mapping[str, Any], regression: Regression) -> StatedModel:
    """`names` is as for draws."""
    user = read_model(model)
    joint = joint_of(user)
    parameters = joint.parameters
    # One made-up draw, in which each parameter holds its own place, is matched as any draws are.
    numbers = np.arange(len(parameters.names), dtype=float)[:, None, None]
    posterior = to_arviz(Draws(parameters, numbers, {}))["posterior"].to_dataset()
    found = locate(posterior, names, regression, regression.terms, "the model's `w`")
    places = found.w().ravel().astype(int)
    # Each free scale's form, variable and places among the model's parameters.
    scales = {}
    for role, scale in zip(FORMS, regression.spec.scales, strict=False):
        if scale.is_free:
            form, variable = next(iter(found.scales[role].items()), ("", ""))
            if not variable:
                raise no_scale("The model has", role, parameters.places)
            scales[role] = form, variable, _places_of(variable, parameters)

    def located(x: Array) -> Array:
        values = joint.outputs(x)
        with np.errstate(all="ignore"):
            logs = [
                np.log(FORMS[role][form](values[:, at])) for role, (form, _, at) in scales.items()
            ]
        return np.hstack([values[:, places], *logs])

    nudged = joint.start + 0.5 * (1 + np.eye(len(joint.start)))
    moved = located(nudged) != located(joint.start[None] + 0.5)
    wanted = len(places) + len(scales)
    fault = ""
    if labels.ABSENT in found.order:
        fault = "Your model has no weight for `Intercept`."
    elif several := [(variable, at) for _, variable, at in scales.values() if len(at) > 1]:
        variable, at = several[0]
        fault = f"Your `{variable}` has {len(at)} values, and the spec has one for all rows."
    elif len(joint.start) != wanted:
        spare = joint.named(~moved.any(axis=1))
        fault = f"Your model has {len(joint.start)} free parameters, and the spec has {wanted}."
        fault += f" The spec has nothing like {quoted(spare)}." if spare else ""
    return StatedModel(
        start=joint.start,
        located=located,
        parts=user_parts.parts_of(user),
        targets=np.concatenate([np.empty(0), *joint.observed.values()], axis=None),
        families=user_parts.families(user),
        scales={
            role: user_parts.prior_text(user, joint.named(moved[:, j]))
            for j, role in enumerate(scales, start=len(places))
        },
        has_potentials=joint.has_potentials,
        fault=fault,
    )


def _places_of(variable: str, parameters: Parameters) -> list[int]:
    """Those of a variable, or of one entry such as `sd[0]`."""
    if variable not in parameters.places:
        return [parameters.index(variable)]
    return list(range(len(parameters.names))[parameters.places[variable]])
