"""A user's own draws, put in the order of a spec's parameters."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from workbench import labels
from workbench.analytic.learnt.given import draw_effects
from workbench.analytic.regression import Regression
from workbench.arrays import Array
from workbench.checks import rounding
from workbench.checks.estimate import in_order
from workbench.comparison.formats import as_held, draws_of
from workbench.errors import WorkbenchError, nearest, quoted
from workbench.model.parameters import Draws, regression_draws
from workbench.model.spec import Spec
from workbench.priors import Scale

# Loose enough for a σ that was worked out from β in float32.
_SAME_BETA = 1e-4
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
_SYMBOLS = {"noise": ("β", "σ"), "tau": ("α", "τ")}


@dataclass(frozen=True)
class UserDraws:
    """The draws under our names, and what is already seen to be wrong with them."""

    draws: Draws
    lacks_intercept: bool
    contradiction: str
    observed: Mapping[str, Array]
    # The weights of a group term that the draws did not hold, and that were filled in.
    filled: range


class _Precision(NamedTuple):
    values: Array
    step: float  # to which its logarithm was rounded
    contradiction: str = ""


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
    entries, named = _weights(posterior, names.get("w"), terms)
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


def read_draws(idata: Any, names: Mapping[str, Any], regression: Regression) -> UserDraws:
    """The draws in any of the forms that `as_held` takes."""
    if isinstance(idata, tuple) and len(idata) == 1 + len(regression.spec.scales):
        idata = dict(zip(("w", "beta", "tau"), idata, strict=False))  # as `exact.draw` gives them
    posterior, stats, observed = as_held(idata, _ndims(names), "idata")
    terms = regression.terms
    common = regression.encoder.common.terms
    if len(common) < len(terms) and len(_weights(posterior, names.get("w"), terms)[0]) <= len(
        common
    ):
        terms = common
    located = locate(posterior, names, regression, terms, "the draws' `w`")
    w = located.w()
    noise, *learnt = (
        _precision(posterior, located, role, scale, w.shape[:2])
        for role, scale in zip(FORMS, regression.spec.scales, strict=False)
    )
    beta = noise.values
    steps = np.zeros(len(regression.parameters.names))
    steps[: len(terms)] = rounding.steps(w.reshape(beta.size, -1))
    tau = None
    with np.errstate(all="ignore"):
        steps[len(regression.terms)] = noise.step * np.median(beta)
        if learnt:
            tau = learnt[0].values ** -0.5
            steps[-1] = learnt[0].step * np.median(tau) / 2
        if tau is not None and terms != regression.terms:
            effects = draw_effects(regression.arrowhead, w, beta, tau, np.random.default_rng(0))
            w = np.concatenate([w, effects], axis=-1)
    draws = regression_draws(regression.parameters, w, beta, tau, stats)
    return UserDraws(
        draws=replace(draws, steps=np.nan_to_num(steps), called=_called(located, regression)),
        lacks_intercept=labels.ABSENT in located.order,
        contradiction=" ".join(filter(None, (each.contradiction for each in (noise, *learnt)))),
        observed=observed,
        filled=range(len(terms), len(regression.terms)),
    )


def _precision(
    posterior: xr.Dataset, located: Located, role: str, scale: Scale, shape: tuple[int, ...]
) -> _Precision:
    """From the form that is rounded least. Every other must agree with it."""
    precision, sd = _SYMBOLS[role]
    found = {
        f"`{name}`": _in_form(posterior, role, key, name)
        for key, name in located.scales[role].items()
    }
    if not math.isnan(known := scale.beta_given(math.nan)):
        found = {f"The known {precision}": _Precision(np.full(shape, known), 0.0)} | found
    if not found:
        raise no_scale("The draws have", role, posterior.data_vars)
    best = min(found.values(), key=lambda each: each.step)
    # A rounded number is relatively ten times coarser at the foot of its decade than at the top.
    allowed = _SAME_BETA + 10 * sum(each.step for each in found.values())
    with np.errstate(all="ignore"):
        if not any(
            np.any(np.abs(each.values / best.values - 1) > allowed) for each in found.values()
        ):
            return best
    return best._replace(contradiction=f"{' and '.join(found)} break {precision} = 1/{sd}².")


def _ndims(names: Mapping[str, Any]) -> dict[str, int]:
    """The dimensions of one draw, for the variables where that is plain."""
    ndims = {names.get(key, key): 0 for key in (*FORMS["noise"], "tau")}
    if "w" in names and "beta" not in names:
        del ndims["beta"]  # many people call their weights that
    if isinstance(weights := names.get("w", "w"), str):
        ndims[weights] = 1
    return ndims


def _called(located: Located, regression: Regression) -> dict[str, str]:
    """The user's name for each of our parameters. An entry of their `w` has none of its own."""
    called = {}
    termlike = labels.among_terms(
        list({e.variable: None for e in located.entries}), regression.terms
    )
    for ours, place in zip(regression.parameters.names, located.order, strict=False):
        entry = located.entries[place]
        is_named = place != labels.ABSENT and entry.variable not in ("w", *termlike)
        called[ours] = (entry.variable if entry.alone else entry.name()) if is_named else ours
    for key, name in list(located.scales["noise"].items())[:1]:
        called["beta" if key == "beta" else "sigma"] = name
    if regression.spec.has_tau:
        called["tau"] = next(iter(located.scales["tau"].values()), "tau")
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


def _in_form(posterior: Any, role: str, key: str, name: str) -> _Precision:
    entries = _entries(posterior, name)
    if len(entries) != 1:
        raise WorkbenchError(
            f"`{name}` holds {len(entries)} values a draw, so it is not "
            f"{'the noise' if role == 'noise' else 'τ'}. If it holds "
            f'the weights, say so with `names={{"w": "{name}"}}`.'
        )
    values = entries[0].values
    step = rounding.steps(values.reshape(-1, 1)).item() if np.ptp(values) else 0.0
    with np.errstate(all="ignore"):
        beta = FORMS[role][key](values)
        middle, above = FORMS[role][key](np.median(values) + np.array([0, step]))
        is_lost = not key.startswith("log_") and not values.all()  # rounded to nothing
        in_log_beta = math.inf if is_lost else abs(np.log(above / middle))
    return _Precision(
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
