"""Read a user's PyMC or Bambi model, without changing it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pymc.logprob.transforms import CircularTransform

from workbench.arrays import Array
from workbench.bayes import bambi_model
from workbench.bayes.batched import PLAIN_MODE, Batched
from workbench.bayes.graphs import differentiable, plain, stand_ins
from workbench.bayes.settings import compiling
from workbench.errors import WorkbenchError, quoted


@dataclass(frozen=True)
class UserModel:
    """`shown` holds what the user's draws hold, as graphs of the model's random variables."""

    model: pm.Model
    shown: dict[str, Any]

    @cached_property
    def _inputs(self) -> dict[Any, Any]:
        return stand_ins(self.model.value_vars)

    @cached_property
    def start(self) -> dict[Any, Array]:
        """PyMC's own initial point, by input of our graphs. Laid end to end, these make x."""
        point = self.model.initial_point(random_seed=0)
        return {ours: np.asarray(point[value.name]) for value, ours in self._inputs.items()}

    @cached_property
    def owners(self) -> Array:
        """The free variable that each entry of x belongs to."""
        names = [self.model.values_to_rvs[value].name for value in self._inputs]
        return np.repeat(names, [point.size for point in self.start.values()])

    def log_density(self, factors: list[Any] | None = None) -> Any:
        """Of these variables and potentials, or of all."""
        (graph,) = plain([self.model.logp(factors)], self._inputs)
        return differentiable(graph)

    def of_values(self, graphs: list[Any]) -> list[Any]:
        """Graphs of the random variables, as graphs of the unconstrained values."""
        return plain(self.model.replace_rvs_by_values(graphs), self._inputs)

    def batched(self, outputs: list[Any], in_w: Array | None = None) -> Batched:
        """By default, all of x is taken for w."""
        shapes = {value: point.shape for value, point in self.start.items()}
        in_w = np.ones(len(self.owners), dtype=bool) if in_w is None else in_w
        return Batched(shapes, outputs, in_w)

    def at_start(self, graphs: list[Any]) -> list[Array]:
        """The values of graphs of the unconstrained values."""
        function = pytensor.function(
            list(self.start), graphs, mode=PLAIN_MODE, on_unused_input="ignore"
        )
        with np.errstate(all="ignore"):
            return list(function(*self.start.values()))

    def observed(self) -> dict[str, Array]:
        values = {rv.name: self.model.rvs_to_values[rv] for rv in self.model.observed_RVs}
        found = self.at_start(plain(list(values.values()), {})) if values else []
        return dict(zip(values, found, strict=True))


def read_model(model: Any) -> UserModel:
    """The model, or a refusal of one that has no density to integrate."""
    with compiling():
        if isinstance(model, pm.Model):
            user = UserModel(model, {v.name: v for v in (*model.free_RVs, *model.deterministics)})
        elif bambi_model.is_bambi(model):
            user = UserModel(*bambi_model.unwrapped(model))
        else:
            raise WorkbenchError(
                f"`model` must be a `pm.Model` or a `bambi.Model`, not a {type(model).__name__}."
            )
    model = user.model
    if not model.free_RVs:
        raise WorkbenchError("The model has no free variable, so it has no posterior.")
    if discrete := [model.values_to_rvs[value].name for value in model.discrete_value_vars]:
        raise WorkbenchError(
            f"There is no exact posterior for a model with discrete variables: {quoted(discrete)}. "
            "Sum them out, as `pm.Mixture` does, or fix them."
        )
    transforms = {rv.name: model.rvs_to_transforms[rv] for rv in model.free_RVs}
    if angles := [name for name, each in transforms.items() if isinstance(each, CircularTransform)]:
        raise WorkbenchError(
            f"There is no exact posterior for the angle {quoted(angles)}, whose density repeats "
            "without end. Give it a prior on an interval."
        )
    if short := [value.name for value in model.value_vars if value.dtype != "float64"]:
        raise WorkbenchError(
            f"The model holds {quoted(short)} in float32, which has too few digits for an exact "
            'answer. Build it again with `pytensor.config.floatX = "float64"`.'
        )
    return user
