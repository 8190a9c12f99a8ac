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
from workbench.comparison.draws import NOISE, locate
from workbench.errors import WorkbenchError, quoted
from workbench.model.parameters import Draws
from workbench.model.stated import StatedModel


def read_stated(model: Any, names: Mapping[str, Any], regression: Regression) -> StatedModel:
    """`names` is as for draws."""
    user = read_model(model)
    joint = joint_of(user)
    parameters = joint.parameters
    # One made-up draw, in which each parameter holds its own place, is matched as any draws are.
    numbers = np.arange(len(parameters.names), dtype=float)[:, None, None]
    posterior = to_arviz(Draws(parameters, numbers, {}))["posterior"].to_dataset()
    found = locate(posterior, names, regression.terms, "the model's `w`")
    places = found.w().ravel().astype(int)
    noise_is_free = regression.spec.noise_prior.is_free
    if noise_is_free and not found.noise:
        raise WorkbenchError(
            'The model has no `beta` or `sigma`. Name the noise, as in `names={"sigma": "s"}`; if '
            "it is fixed, give the spec `priors.Known`. "
            f"The model's variables are {quoted(parameters.places)}."
        )
    form, noise = next(iter(found.noise.items()), ("", ""))
    noise_place = (
        [parameters.index(noise)] if noise_is_free and noise not in parameters.places else []
    )
    if noise_is_free and noise in parameters.places:
        noise_place = list(range(len(parameters.names))[parameters.places[noise]])

    def located(x: Array) -> Array:
        values = joint.outputs(x)
        with np.errstate(all="ignore"):
            u = np.log(NOISE[form](values[:, noise_place])) if noise_is_free else values[:, :0]
        return np.hstack([values[:, places], u])

    moved = located(joint.start + np.eye(len(joint.start)) / 2) != located(joint.start[None])
    wanted = len(places) + int(noise_is_free)
    fault = ""
    if labels.ABSENT in found.order:
        fault = "Your model has no weight for `Intercept`."
    elif len(noise_place) > 1:
        fault = f"Your `{noise}` has {len(noise_place)} values, and the spec has one for all rows."
    elif len(joint.start) != wanted:
        spare = joint.named(~moved.any(axis=1))
        fault = f"Your model has {len(joint.start)} free parameters, and the spec has {wanted}."
        fault += f" The spec has nothing like {quoted(spare)}." if spare else ""
    return StatedModel(
        start=joint.start,
        located=located,
        parts=user_parts.parts_of(user),
        targets=np.concatenate(
            [np.empty(0), *(values.ravel() for values in joint.observed.values())]
        ),
        families=user_parts.families(user),
        noise=user_parts.prior_text(user, joint.named(moved[:, -1])) if noise_is_free else "",
        has_potentials=joint.has_potentials,
        fault=fault,
    )
