"""Draws of a user's model, put in the order of its own parameters."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from workbench import labels
from workbench.arrays import Array
from workbench.bayes.idata import DIMS
from workbench.checks import rounding
from workbench.comparison.formats import as_held, draws_of
from workbench.errors import WorkbenchError, nearest, quoted
from workbench.model.joint import Joint
from workbench.model.parameters import Draws, Parameters, Variable

# The names under which a variable may come, and the way from each to the variable.
type _Forms = dict[str, Callable[[Array], Array]]


def read_model_draws(given: Any, names: Any, joint: Joint) -> tuple[Draws, Mapping[str, Array]]:
    """The draws of those variables that they hold, and the data that they say they come from."""
    parameters = joint.parameters
    forms = {v.name: _forms(v.name, parameters) for v in parameters.variables}
    names = _checked(names, forms)
    ndims = {names.get(k, k): len(v.shape) for v in parameters.variables for k in forms[v.name]}
    posterior, stats, observed = as_held(given, ndims, "draws")
    held = [str(name) for name in posterior.data_vars]
    if unknown := set(names.values()) - set(held):
        name = min(unknown)
        raise WorkbenchError(f"The draws have no variable `{name}`. {nearest(str(name), held)}")
    # A variable that `names` has taken does not stand for its namesake too.
    sources = names | {name: name for name in held if name not in {*names, *names.values()}}

    values = {}
    steps = []
    called = {}
    for variable in parameters.variables:
        keys = [key for key in forms[variable.name] if key in sources]
        if not keys:
            continue
        key = min(keys, key=lambda key: key not in names)
        raw = _in_order(draws_of(posterior, sources[key]), variable)
        values[variable.name], step = _converted(raw, forms[variable.name][key])
        steps.append(step)
        for ours in parameters.names[parameters.places[variable.name]]:
            called[ours] = sources[key] + ours.removeprefix(variable.name)
    if not values:
        raise WorkbenchError(
            f"The draws hold none of the model's variables, {quoted(forms)}. Theirs are "
            f'{quoted(held)}. Map them with `names`, as in {{"sigma": "s"}}.'
        )
    used = {sources[key] for each in forms.values() for key in each if key in sources}
    spare = [posterior[name] for name in held if name not in used]
    free = [v for v in parameters.variables if v.name in joint.owners]
    _refuse_if_misnamed([v for v in free if v.name not in values], spare)
    kept, _ = parameters.only(values)
    joined = np.concatenate(list(values.values()))
    rounded = rounding.with_zeros(np.concatenate(steps), joined)
    return Draws(kept, joined, stats, rounded, called), observed


def _forms(name: str, parameters: Parameters) -> _Forms:
    others: _Forms = {f"log_{name}": np.exp, f"{name}_log__": np.exp}
    if name == "sigma":
        others["variance"] = np.sqrt
    return {name: np.asarray} | {k: way for k, way in others.items() if k not in parameters.places}


def _checked(names: Any, forms: dict[str, _Forms]) -> dict[str, str]:
    names = {} if names is None else names
    if not isinstance(names, Mapping) or not all(isinstance(v, str) for v in names.values()):
        raise WorkbenchError('`names` must map the model\'s variables to yours: {"sigma": "s"}.')
    if unknown := set(names).difference(*forms.values()):
        key = min(unknown, key=str)
        raise WorkbenchError(f"The model has no variable `{key}`. {nearest(str(key), forms)}")
    return dict(names)


def _refuse_if_misnamed(absent: list[Variable], spare: list[xr.DataArray]) -> None:
    """Or a mistyped name would keep a variable from being judged."""
    for variable, array in product(absent, spare):
        is_statistic = str(array.name).endswith("__") or array.name == "diverging"
        shape = tuple(size for dim, size in array.sizes.items() if dim not in DIMS)
        if shape == variable.shape and not is_statistic:
            raise WorkbenchError(
                f"The draws have no `{variable.name}`, and the model has no `{array.name}`. "
                f'Pass `names={{"{variable.name}": "{array.name}"}}` if they are one, or drop it.'
            )


def _refuse_if_ambiguous(name: Any, theirs: Sequence[Any], wanted: Sequence[Any]) -> None:
    are_numbers = labels.are_positions(theirs) and labels.are_positions(wanted)
    if are_numbers and sorted(wanted) != list(wanted):
        raise WorkbenchError(
            f"The numbers along `{name}` could be positions, or the model's labels, which "
            f"run {quoted(wanted)}. Pass a plain array in the model's order, or give the dimension "
            "the model's name and labels."
        )


def _converted(raw: Array, convert: Callable[[Array], Array]) -> tuple[Array, Array]:
    """The draws on the model's scale, and the steps to which they are rounded there."""
    flat = raw.reshape(len(raw), -1).T
    with np.errstate(all="ignore"):
        middle = np.median(flat, axis=0)
        steps = np.abs(convert(middle + rounding.steps(flat)) - convert(middle))
        return convert(raw), np.nan_to_num(steps)


def _in_order(array: xr.DataArray, variable: Variable) -> Array:
    """As scalar × chain × draw, with each dimension matched by its labels."""
    if set(array.dims[2:]) == set(variable.coords):
        array = array.transpose(*DIMS, *variable.coords)
    values = np.asarray(array, dtype=float)
    if values[0, 0].size == np.prod(variable.shape) == 1:
        return values.reshape(1, *values.shape[:2])
    if values.shape[2:] != variable.shape:
        raise WorkbenchError(
            f"A draw of `{array.name}` has shape {values.shape[2:]}, but the model's "
            f"`{variable.name}` has {variable.shape}. Give the draws of this very model."
        )
    for axis, wanted in enumerate(variable.coords.values(), start=2):
        dim = array.dims[axis]
        theirs = labels.plain(labels.coordinate(array, dim))
        is_labelled = any(coordinate.dims == (dim,) for coordinate in array.coords.values())
        if is_labelled and theirs != tuple(wanted):
            if dim not in variable.coords:
                _refuse_if_ambiguous(array.name, theirs, wanted)
            order = labels.match(theirs, [str(label) for label in wanted], f"`{array.name}`")
            values = values.take(order, axis)
    return np.moveaxis(values.reshape(*values.shape[:2], -1), 2, 0)
