"""A user's own draws, put in the order of a spec's parameters."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from workbench import labels
from workbench.analytic.regression import Regression
from workbench.arrays import Array
from workbench.checks import rounding
from workbench.checks.estimate import in_order
from workbench.comparison.formats import as_held, draws_of
from workbench.errors import WorkbenchError, nearest, quoted
from workbench.model.parameters import Draws, regression_draws

# Loose enough for a σ that was worked out from β in float32.
_SAME_BETA = 1e-4
# From each form that the noise may be given in to β.
NOISE: dict[str, Callable[[Array], Array]] = {
    "beta": lambda beta: beta,
    "sigma": lambda sigma: np.where(sigma > 0, sigma, np.nan) ** -2.0,
    "log_sigma": lambda log_sigma: np.exp(-2 * log_sigma),
    "variance": lambda variance: 1 / variance,
}


@dataclass(frozen=True)
class UserDraws:
    """The draws under our names, and what is already seen to be wrong with them."""

    draws: Draws
    lacks_intercept: bool
    contradiction: str
    observed: Mapping[str, Array]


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


class Located(NamedTuple):
    """The entries that hold the weights, their order by term, and the variables of the noise."""

    entries: list[_Entry]
    order: Array
    noise: dict[str, str]

    def w(self) -> Array:
        return in_order(np.stack([entry.values for entry in self.entries], axis=-1), self.order)


def locate(posterior: xr.Dataset, names: Any, terms: tuple[str, ...], what: str) -> Located:
    """`names` maps "w" to a variable, a list or a dict by term, and the noise to a variable."""
    entries, named = _weights(posterior, names.get("w"), terms)
    order = labels.term_order(named, len(entries), terms, what, optional=True)
    taken = {entry.variable for entry in entries}
    noise = {key: names[key] for key in NOISE if key in names}
    own = {key: key for key in NOISE if key in posterior and key not in taken}
    return Located(entries, order, noise or own)


def checked_names(names: Any) -> Mapping[str, Any]:
    if names is not None and not (isinstance(names, Mapping) and set(names) <= {"w", *NOISE}):
        raise WorkbenchError(
            f'`names` must map "w", and the noise as {quoted(NOISE, last="or")}, to your '
            f'variables, as in {{"w": "coefs", "sigma": "s"}}. It is {names!r}.'
        )
    return names or {}


def read_draws(idata: Any, names: Mapping[str, Any], regression: Regression) -> UserDraws:
    """The draws in any of the forms that `as_held` takes."""
    if isinstance(idata, tuple) and len(idata) == 2:  # as `exact.draw` gives them
        idata = dict(zip(("w", "beta"), idata, strict=True))
    posterior, stats, observed = as_held(idata, _ndims(names), "idata")
    located = locate(posterior, names, regression.terms, "the draws' `w`")
    w = located.w()
    betas = {f"`{name}`": _beta(posterior, key, name) for key, name in located.noise.items()}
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
    draws = regression_draws(regression.parameters, w, beta, stats)
    steps = np.append(rounding.steps(w.reshape(beta.size, -1)), [step * np.median(beta), 0.0])
    draws = replace(draws, steps=np.nan_to_num(steps), called=_called(located, regression))
    contradiction = "" if consistent else f"{' and '.join(betas).capitalize()} break β = 1/σ²."
    return UserDraws(draws, labels.ABSENT in located.order, contradiction, observed)


def _ndims(names: Mapping[str, Any]) -> dict[str, int]:
    """The dimensions of one draw, for the variables where that is plain."""
    ndims = {names.get(key, key): 0 for key in NOISE}
    if "w" in names and "beta" not in names:
        del ndims["beta"]  # many people call their weights that
    if isinstance(weights := names.get("w", "w"), str):
        ndims[weights] = 1
    return ndims


def _called(located: Located, regression: Regression) -> dict[str, str]:
    """The user's name for each of our parameters. An entry of their `w` has none of its own."""
    called = {}
    for ours, place in zip(regression.parameters.names, located.order, strict=False):
        entry = located.entries[place]
        is_named = (
            place != labels.ABSENT
            and entry.variable != "w"
            and not labels.among_terms([entry.variable], regression.terms)
        )
        called[ours] = (entry.variable if entry.alone else entry.name()) if is_named else ours
    for key, name in list(located.noise.items())[:1]:
        called["beta" if key == "beta" else "sigma"] = name
    return called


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
    with np.errstate(all="ignore"):
        beta = NOISE[key](values)
        middle, above = NOISE[key](np.median(values) + np.array([0, step]))
        is_lost = key != "log_sigma" and not values.all()  # rounded to nothing
        in_log_beta = math.inf if is_lost else abs(np.log(above / middle))
    return _Noise(
        np.where(beta > 0, beta, np.nan), float(np.nan_to_num(in_log_beta, posinf=math.inf))
    )


def _entries(posterior: Any, name: Any) -> list[_Entry]:
    """Those of a variable, or the one that a name such as `b[wt]` picks from it."""
    whole = (
        name if not isinstance(name, str) or name in posterior.data_vars else name.partition("[")[0]
    )
    if not isinstance(whole, str) or whole not in posterior.data_vars:
        hint = nearest(str(name), map(str, posterior.data_vars))
        raise WorkbenchError(f"The draws have no variable `{name}`. {hint} Map it with `names`.")
    variable = draws_of(posterior, whole)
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
