"""The prior and the likelihood of a user's model, apart."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor.random.basic import ExponentialRV, GammaRV

from workbench.arrays import Array
from workbench.bayes.batched import MODE
from workbench.bayes.settings import compiling
from workbench.bayes.user_model import UserModel
from workbench.model.stated import Parts


def families(user: UserModel) -> tuple[str, ...]:
    """The distribution of each observed variable, such as "Normal"."""
    return tuple(type(rv.owner.op).__name__.removesuffix("RV") for rv in user.model.observed_RVs)


def parts_of(user: UserModel) -> Callable[[Array], Parts]:
    """The mean and the sd are None unless every observed variable is normal."""
    model = user.model
    with compiling():
        rest = [*model.free_RVs, *model.potentials]
        likelihood = user.log_density(model.observed_RVs) if model.observed_RVs else pt.zeros(())
        graphs = [user.log_density(rest), likelihood]
        if set(families(user)) == {"Normal"}:
            for rv in model.observed_RVs:
                mean, sd, _ = pt.broadcast_arrays(
                    *rv.owner.op.dist_params(rv.owner), model.rvs_to_values[rv]
                )
                graphs += user.of_values([mean, sd])
        function = user.batched(graphs)

    def parts(x: Array) -> Parts:
        prior, likelihood, *rows = (
            values[0].reshape(len(x), -1) for values in function(np.empty((1, 0)), x[None])
        )
        mean, sd = (np.hstack(rows[k::2]) if rows else None for k in (0, 1))
        return Parts(prior[:, 0], likelihood[:, 0], mean, sd)

    return parts


def prior_text(user: UserModel, entries: list[str]) -> str:
    """The free variables' own statements, such as `sigma ~ HalfNormal(0, 1)`."""
    return " and ".join(_statement(user.model[name]) for name in entries)


def _statement(rv: Any) -> str:
    """PyMC keeps a rate as the reciprocal of a scale, and then prints neither."""
    text = str(rv.str_repr())
    if isinstance(rv.owner.op, ExponentialRV | GammaRV) and text.count("<constant>") == 1:
        scale = rv.owner.inputs[-1].eval(mode=MODE)
        return text.replace("<constant>", f"rate={1 / np.ravel(scale)[0]:.6g}")
    return text
