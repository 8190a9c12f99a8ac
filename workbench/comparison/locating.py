"""Find the weights and the scales among a user's variables."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from workbench import labels
from workbench.analytic.regression import Regression
from workbench.arrays import Array
from workbench.checks.estimate import in_order
from workbench.comparison.formats import draws_of
from workbench.errors import WorkbenchError, nearest, quoted
from workbench.model.spec import Spec

# The weight of one level of a group term, such as `1|g[a]`.
_GROUP_TERM = re.compile(r"[^\[]+\|[^\[]+\[(.+)\]")
_TO_PRECISION: tuple[Callable[[Array], Array], ...] = (
    lambda precision: precision,
    lambda sd: np.where(sd > 0, sd, np.nan) ** -2.0,
    lambda log_sd: np.exp(-2 * log_sd),
    lambda variance: 1 / variance,
)
# From each form that a scale may be given in to its precision.
FORMS = {
    "noise": dict(zip(("beta", "sigma", "log_sigma", "variance"), _TO_PRECISION, strict=True)),
    "tau": dict(zip(("alpha", "tau", "log_tau", "tau_variance"), _TO_PRECISION, strict=True)),
}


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
    """The entries that hold the weights, their order by term, and each scale's variables."""

    entries: list[_Entry]
    order: Array
    scales: dict[str, dict[str, str]]

    def w(self) -> Array:
        return in_order(np.stack([entry.values for entry in self.entries], axis=-1), self.order)


def locate(
    posterior: xr.Dataset, names: Any, regression: Regression, terms: tuple[str, ...], what: str
) -> Located:
    """`names` maps "w" to a variable, a list or a dict by term, and each scale to a variable."""
    entries, named = weight_entries(posterior, names.get("w"), terms)
    order = labels.term_order(named, len(entries), terms, what, optional=True)
    mapped = {name for key, name in names.items() if key != "w"}
    free = set(map(str, posterior.data_vars)) - mapped - {entry.variable for entry in entries}
    scales = {}
    for role, forms in FORMS.items():
        own = {key: key for key in forms if key in free}
        if role == "tau" and (bambis := f"{regression.spec.group}_sigma") in free:
            own["tau"] = bambis
        scales[role] = {key: names[key] for key in forms if key in names} or own
    return Located(entries, order, scales)


def checked_names(names: Any, spec: Spec) -> Mapping[str, Any]:
    keys = [key for role in list(FORMS)[: len(spec.scales)] for key in FORMS[role]]
    if names is not None and not (isinstance(names, Mapping) and set(names) <= {"w", *keys}):
        raise WorkbenchError(
            f'`names` must map "w", and each scale as {quoted(keys, last="or")}, to your '
            f'variables, as in {{"w": "coefs", "sigma": "s"}}. It is {names!r}.'
        )
    return names or {}


def no_scale(subject: str, role: str, variables: Iterable[Any]) -> WorkbenchError:
    precision, sd, *_ = FORMS[role]
    called = "the noise" if role == "noise" else "the learnt scale"
    return WorkbenchError(
        f'{subject} no `{precision}` or `{sd}`. Name {called}, as in `names={{"{sd}": "s"}}`; if '
        f"it is fixed, give the spec `priors.Known`. The variables are {quoted(variables)}."
    )


def weight_entries(
    posterior: Any, given: Any, terms: tuple[str, ...]
) -> tuple[list[_Entry], list[Any] | None]:
    """The entries that hold the weights, and the labels to match them by."""
    if given is None:
        given = _called_like_terms(posterior, terms) or "w"
    if isinstance(given, Mapping | pd.Series):
        found = {str(term): entries_of(posterior, name) for term, name in given.items()}
        entries = [entry for some in found.values() for entry in some]
        named = [
            term if len(some) == 1 else e.name(term) for term, some in found.items() for e in some
        ]
    else:
        listed = given if isinstance(given, list | tuple) else [given]
        entries = [entry for name in listed for entry in entries_of(posterior, name)]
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
    variables = list(dict.fromkeys(entry.variable for entry in entries))
    termlike = labels.among_terms(variables, terms)
    is_vector = len(variables) == 1 and len(entries[0].place) == 1
    places = [entry.place[0] for entry in entries] if is_vector else []
    # Bambi's `g` holds levels, which only with its name are terms.
    are_levels = not entries[0].numbered and not set(places) <= set(terms)
    if is_vector and not (termlike and (are_levels or len(entries) < len(terms))):
        return places
    of_level = {match[1]: term for term in terms if (match := _GROUP_TERM.fullmatch(term))}
    found: list[str | None] = []
    for entry in entries:
        if entry.variable in termlike:
            is_term = entry.alone and entry.variable in terms
            found.append(entry.variable if is_term else entry.name())
        else:
            place = ", ".join(map(str, entry.place))
            found.append(None if entry.numbered else of_level.get(place, place))
    return labels.completed(found, terms)


def entries_of(posterior: Any, name: Any) -> list[_Entry]:
    """Those of a variable, or the one that a name such as `b[wt]` picks from it."""
    is_entry = isinstance(name, str) and name not in posterior.data_vars
    whole = name.partition("[")[0] if is_entry else name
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
