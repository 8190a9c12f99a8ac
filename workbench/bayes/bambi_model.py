"""The PyMC model inside a Bambi model, and the quantities that `fit` returns from it."""

import copy
import sys
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt


def is_bambi(thing: Any) -> bool:
    """Bambi is optional, and nobody has one of its models without having imported it."""
    return "bambi" in sys.modules and isinstance(thing, sys.modules["bambi"].Model)


def unwrapped(model: Any) -> tuple[pm.Model, dict[str, Any]]:
    """Bambi samples the intercept at the mean of the inputs, and drops its groups' offsets."""
    if not model.built:
        model = copy.copy(model)
        with pm.Model(model=None):  # or it would join any model that the caller has open
            model.build()
    inner = model.backend.model
    shown = {}
    for variable in (*inner.free_RVs, *inner.deterministics):
        is_of_rows = "__obs__" in inner.named_vars_to_dims.get(variable.name, ())
        if not is_of_rows and not variable.name.endswith("_offset"):
            shown[variable.name] = variable
    for built in model.backend.distributional_components.values():
        stated = built.component
        if stated.intercept_term and stated.common_terms and model.center_predictors:
            slopes = [pt.atleast_1d(inner[_name(term)]) for term in stated.common_terms.values()]
            means = np.mean(built.design_matrix_without_intercept, axis=0)
            shown[_name(stated.intercept_term)] -= pt.dot(means, pt.concatenate(slopes))
    return inner, shown


def _name(term: Any) -> str:
    return str(term.alias or term.name)
