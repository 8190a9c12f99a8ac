"""A user's own draws, read from ArviZ data and put in our order."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from workbench import labels, limits
from workbench.analytic.regression import Regression
from workbench.arrays import Array
from workbench.bayes.idata import statistics
from workbench.checks import rounding
from workbench.checks.estimate import in_order
from workbench.errors import WorkbenchError, nearest, quoted
from workbench.model.parameters import Draws, regression_draws

# Loose enough for a σ that was worked out from β in float32.
_SAME_BETA = 1e-4
_POWERS = {"beta": 1.0, "sigma": -2.0}


@dataclass(frozen=True)
class UserDraws:
    """The draws under our names, and what is already seen to be wrong with them."""

    draws: Draws
    lacks_intercept: bool
    contradiction: str


class _Noise(NamedTuple):
    beta: Array
    step: float  # to which ln β was rounded


@dataclass(frozen=True)
class _Entry:
    """The draws of one scalar: a variable, or one place in it."""

    variable: str
    place: tuple[Any, ...]
    values: Array
    # Whether the variable holds nothing else, and whether its places are merely numbered.
    alone: bool
    numbered: bool

    def name(self, variable: str | None = None) -> str:
        """As ArviZ's summary lists it."""
        variable = variable or self.variable
        return f"{variable}[{', '.join(map(str, self.place))}]" if self.place else variable


def read_draws(idata: Any, names: Any, regression: Regression) -> UserDraws:
    """`names` maps "w" to a variable, a list or a dict by term; "beta" or "sigma" to a variable."""
    posterior = idata if isinstance(idata, xr.Dataset) else getattr(idata, "posterior", None)
    if not isinstance(posterior, xr.Dataset | xr.DataTree):
        raise WorkbenchError(
            "`idata` must be ArviZ data with a `posterior` group, as `pm.sample` gives."
        )
    names = {} if names is None else names
    if not isinstance(names, Mapping) or not set(names) <= {"w", "beta", "sigma"}:
        raise WorkbenchError(
            '`names` must map "w", and "beta" or "sigma", to your variables, as in '
            f'{{"w": "coefs", "sigma": "s"}}. It is {names!r}.'
        )
    entries, named = _weights(posterior, names.get("w"), regression.terms)
    order = labels.term_order(
        named, len(entries), regression.terms, "the draws' `w`", optional=True
    )
    w = in_order(np.stack([entry.values for entry in entries], axis=-1), order)

    taken = {entry.variable for entry in entries}
    noise = {key: names[key] for key in _POWERS if key in names}
    noise = noise or {key: key for key in _POWERS if key in posterior and key not in taken}
    betas = {f"`{name}`": _beta(posterior, key, name) for key, name in noise.items()}
    if not math.isnan(known := regression.spec.noise_prior.beta_given(math.nan)):
        betas = {"the known β": _Noise(np.full(w.shape[:2], known), 0.0)} | betas
    if not betas:
        raise WorkbenchError(
            'The draws have no `beta` or `sigma`. Name the noise, as in `names={"sigma": "s"}`. '
            f"Their variables are {quoted(posterior.data_vars)}."
        )
    beta, step = min(betas.values(), key=lambda found: found.step)
    # A rounded number is relatively ten times coarser at the foot of its decade than at the top.
    allowed = _SAME_BETA + 10 * sum(step for _, step in betas.values())
    with np.errstate(all="ignore"):
        consistent = not any(
            np.any(np.abs(other / beta - 1) > allowed) for other, _ in betas.values()
        )
    draws = regression_draws(regression.parameters, w, beta, statistics(idata, beta.shape))
    steps = np.append(rounding.steps(w.reshape(beta.size, -1)), [step * np.median(beta), 0.0])
    contradiction = "" if consistent else f"{' and '.join(betas).capitalize()} break β = 1/σ²."
    return UserDraws(
        replace(draws, steps=np.nan_to_num(steps)), labels.ABSENT in order, contradiction
    )


def _weights(
    posterior: Any, given: Any, terms: tuple[str, ...]
) -> tuple[list[_Entry], list[Any] | None]:
    """The entries that hold the weights, and the labels to match them by."""
    if given is None:
        given = _called_like_terms(posterior, terms) or "w"
    if isinstance(given, Mapping | pd.Series):
        found = {str(term): _entries(posterior, name) for term, name in given.items()}
        entries = [entry for some in found.values() for entry in some]
        named = [
            term if len(some) == 1 else e.name(term) for term, some in found.items() for e in some
        ]
    else:
        listed = given if isinstance(given, list | tuple) else [given]
        entries = [entry for name in listed for entry in _entries(posterior, name)]
        named = []
    if not entries:
        raise WorkbenchError('`names["w"]` is empty. Name the variables that hold the weights.')
    return entries, named or _own_labels(entries, terms)


def _called_like_terms(posterior: Any, terms: tuple[str, ...]) -> list[str]:
    """The variables that bear the terms' names, as Bambi's do."""
    names = [str(name) for name in posterior.data_vars]
    known = labels.among_terms(names, terms)
    if "w" in names and ("w" not in known or (posterior["w"].ndim > 2 and len(known) == 1)):
        return []
    return known


def _own_labels(entries: list[_Entry], terms: tuple[str, ...]) -> list[Any] | None:
    """The labels that the entries carry. Those without any take the terms that are left."""
    termlike = labels.among_terms(list({entry.variable: None for entry in entries}), terms)
    single = len({entry.variable for entry in entries}) == 1
    if single and len(entries[0].place) == 1 and not (termlike and len(entries) < len(terms)):
        return [entry.place[0] for entry in entries]
    found: list[str | None] = []
    for entry in entries:
        if entry.variable in termlike:
            found.append(
                entry.variable if entry.alone and entry.variable in terms else entry.name()
            )
        else:
            found.append(None if entry.numbered else ", ".join(map(str, entry.place)))
    return labels.completed(found, terms)


def _beta(posterior: Any, key: str, name: str) -> _Noise:
    entries = _entries(posterior, name)
    if len(entries) != 1:
        raise WorkbenchError(
            f"`{name}` holds {len(entries)} values a draw, so it is not the noise. If it holds "
            f'the weights, say so with `names={{"w": "{name}"}}`.'
        )
    values = entries[0].values
    step = rounding.steps(values.reshape(-1, 1)).item() if np.ptp(values) else 0.0
    if not values.all():  # rounded to nothing
        step = math.inf
    with np.errstate(all="ignore"):
        in_log_beta = step and abs(_POWERS[key]) * step / np.abs(np.median(values))
        return _Noise(np.where(values > 0, values, np.nan) ** _POWERS[key], float(in_log_beta))


def _entries(posterior: Any, name: Any) -> list[_Entry]:
    """Those of a variable, or the one that a name such as `b[wt]` picks from it."""
    whole = (
        name if not isinstance(name, str) or name in posterior.data_vars else name.partition("[")[0]
    )
    if not isinstance(whole, str) or whole not in posterior.data_vars:
        hint = nearest(str(name), map(str, posterior.data_vars))
        raise WorkbenchError(f"The draws have no variable `{name}`. {hint} Map it with `names`.")
    variable: xr.DataArray = posterior[whole]
    if not {"chain", "draw"} <= set(variable.dims) or not variable.size:
        raise WorkbenchError(f"`{name}` must have draws, along the dimensions `chain` and `draw`.")
    limits.whole(f"the size of {name}", variable.size, 1, limits.DRAWN_VALUES)
    variable = variable.transpose("chain", "draw", ...)
    coords = [labels.coordinate(variable, dim) for dim in variable.dims[2:]]
    numbered = all(map(labels.are_positions, coords))
    places = list(product(*coords))
    values = np.array(variable, dtype=float).reshape(*variable.shape[:2], -1)
    entries = [
        _Entry(whole, place, values[..., k], len(places) == 1, numbered)
        for k, place in enumerate(places)
    ]
    if numbered:
        entries.sort(key=lambda entry: entry.place)
    picked = [entry for entry in entries if name in (whole, entry.name())]
    if not picked:
        hint = nearest(name, [entry.name() for entry in entries])
        raise WorkbenchError(f"The draws have no `{name}`. {hint}")
    return picked
