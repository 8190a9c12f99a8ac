"""A user's model as plain functions of one vector x."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.continuous import FlatRV, HalfFlatRV, InterpolatedRV
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pymc.distributions.mixture import MixtureRV
from pymc.pytensorf import rvs_in_graph
from pytensor.gradient import NullTypeGradError

from workbench import labels, limits
from workbench.arrays import Array
from workbench.bayes.batched import MODE
from workbench.bayes.graphs import plain, stand_ins
from workbench.bayes.settings import compiling
from workbench.bayes.user_model import UserModel
from workbench.errors import WorkbenchError
from workbench.model.joint import Joint, Sloped
from workbench.model.parameters import Parameters, Variable, listed

# A derived quantity with more entries than this, and than the model has parameters, is taken to
# belong to the rows, as a vector of fitted means does.
_FEW_ENTRIES = 10


def joint_of(user: UserModel) -> Joint:
    """Or a refusal of a model that is too large, or has no fixed density or no gradient."""
    model = user.model
    with compiling():
        if len(user.owners) > limits.GAUSSIAN + limits.INTEGRATED:
            raise WorkbenchError(
                f"The model has {len(user.owners):,} parameters, over the limit of "
                f"{limits.GAUSSIAN:,}. Check it on fewer groups or rows."
            )
        log_density = _computable(user)
        parameters, graphs = _outputs(user)
        mixtures = _drawn_from(model, MixtureRV | InterpolatedRV)
        custom = _drawn_from(model, CustomDistRV | CustomSymbolicDistRV)
        irregular = [*mixtures, *custom, *model.potentials]
        return Joint(
            owners=tuple(user.owners.tolist()),
            start=np.concatenate([point.ravel() for point in user.start.values()]),
            split=partial(_sloped, user, log_density, _gradients(user, log_density)),
            parameters=parameters,
            outputs=_of_x(user, graphs),
            unconstrained=partial(_unconstrained, user, parameters),
            flat_priors=tuple(rv.name for rv in _drawn_from(model, FlatRV | HalfFlatRV)),
            mixtures=tuple(rv.name for rv in mixtures),
            irregular=_of_x(user, [user.log_density(irregular)]) if irregular else None,
            has_potentials=bool(model.potentials),
            observed=user.observed(),
        )


def _computable(user: UserModel) -> Any:
    try:
        log_density = user.log_density()
        if not rvs_in_graph(log_density):
            user.at_start([log_density])
            return log_density
    except (ValueError, IndexError, AssertionError) as error:
        raise WorkbenchError(
            f"The model's density cannot be computed: {str(error).partition(chr(10))[0]}. Look for "
            "a column set against a row, or for data that `pm.set_data` has given another length."
        ) from None
    raise WorkbenchError(
        "The model's density is itself random, as it is with `pm.Minibatch` or `pm.Simulator`. "
        "Give it all its rows."
    )


def _drawn_from(model: pm.Model, kinds: Any) -> list[Any]:
    return [rv for rv in model.free_RVs if isinstance(rv.owner.op, kinds)]


def _gradients(user: UserModel, log_density: Any) -> dict[str, Any]:
    try:
        found = pt.grad(log_density, list(user.start), disconnected_inputs="ignore")
    except (NullTypeGradError, NotImplementedError):
        raise WorkbenchError(
            "The model's density has no gradient, as with a black-box likelihood. Write it with "
            "PyTensor's own operations."
        ) from None
    return dict(zip(dict.fromkeys(user.owners), found, strict=True))


def _sloped(user: UserModel, log_density: Any, gradients: dict[str, Any], in_w: Array) -> Sloped:
    wanted = list(dict.fromkeys(user.owners[in_w]))
    # A variable may have entries in θ too.
    kept = in_w[np.isin(user.owners, wanted)]
    with compiling():
        function = user.batched([log_density, *(gradients[name] for name in wanted)], in_w)

    def sloped(theta: Array, w: Array) -> tuple[Array, Array]:
        value, *parts = function(theta, w)
        flat = [part.reshape(*value.shape, -1) for part in parts]
        gradient = np.concatenate([np.empty((*value.shape, 0)), *flat], axis=-1)
        return value, gradient if kept.all() else gradient[..., kept]

    return sloped


def _of_x(user: UserModel, graphs: list[Any]) -> Callable[[Array], Array]:
    """The graphs' entries laid end to end, for x along the last axis."""
    function = user.batched(graphs)

    def of_x(x: Array) -> Array:
        parts = function(np.empty((1, 0)), x.reshape(1, -1, x.shape[-1]))
        return np.concatenate([part.reshape(*x.shape[:-1], -1) for part in parts], axis=-1)

    return of_x


def _outputs(user: UserModel) -> tuple[Parameters, list[Any]]:
    """The free variables, and the derived ones that are small and owe nothing to chance."""
    found = zip(user.shown, user.of_values(list(user.shown.values())), strict=True)
    graphs = {name: graph for name, graph in found if not rvs_in_graph(graph)}
    most = max(len(user.owners), _FEW_ENTRIES)
    variables = [
        Variable(name, _coords(user.model, name, value.shape))
        for name, value in zip(graphs, user.at_start(list(graphs.values())), strict=True)
        if name in user.owners or (value.dtype.kind == "f" and 0 < value.size <= most)
    ]
    return listed(variables), [graphs[variable.name] for variable in variables]


def _coords(model: pm.Model, name: str, shape: tuple[int, ...]) -> dict[str, tuple[Any, ...]]:
    """ArviZ's names and numbers stand in for those that the model does not give."""
    dims = model.named_vars_to_dims.get(name) or [None] * len(shape)
    coords = {}
    for k, (dim, length) in enumerate(zip(dims, shape, strict=True)):
        along = model.coords.get(dim) or ()
        key = dim if dim and dim not in coords else f"{name}_dim_{k}"
        coords[key] = labels.plain(along if len(along) == length else range(length))
    return coords


def _unconstrained(user: UserModel, parameters: Parameters, draws: Array) -> Array:
    """Draws (draw × parameter) as points x."""
    model = user.model
    with compiling():
        inputs = stand_ins(model.free_RVs)
        forward = plain([_forward(model, rv) for rv in inputs], inputs)
        function = pytensor.function(
            list(inputs.values()), forward, mode=MODE, on_unused_input="ignore"
        )
        shapes = [value.shape for value in user.at_start(user.of_values(model.free_RVs))]

    def value(rv: Any, shape: tuple[int, ...], draw: Array) -> Array:
        is_shown = user.shown.get(rv.name) is rv
        values = draw[parameters.places[str(rv.name)]] if is_shown else math.nan
        return np.resize(values, shape)

    with np.errstate(all="ignore"):
        points = [function(*map(partial(value, draw=draw), inputs, shapes)) for draw in draws]
    return np.array([np.concatenate(point, axis=None) for point in points])


def _forward(model: pm.Model, rv: Any) -> Any:
    transform = model.rvs_to_transforms[rv]
    return transform.forward(rv, *rv.owner.inputs) if transform else rv
