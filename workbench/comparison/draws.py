"""A user's own draws, put in the order of a spec's parameters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from workbench import labels
from workbench.analytic.learnt.given import draw_effects
from workbench.analytic.regression import Regression
from workbench.arrays import Array
from workbench.checks import rounding
from workbench.comparison.formats import as_held
from workbench.comparison.locating import (
    FORMS,
    Located,
    entries_of,
    locate,
    no_scale,
    weight_entries,
)
from workbench.errors import WorkbenchError
from workbench.model.parameters import Draws, regression_draws
from workbench.priors import Scale

# Loose enough for a σ that was worked out from β in float32.
_SAME_BETA = 1e-4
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


def read_draws(idata: Any, names: Mapping[str, Any], regression: Regression) -> UserDraws:
    """The draws in any of the forms that `as_held` takes."""
    if isinstance(idata, tuple) and len(idata) == 1 + len(regression.spec.scales):
        idata = dict(zip(("w", "beta", "tau"), idata, strict=False))  # as `exact.draw` gives them
    posterior, stats, observed = as_held(idata, _ndims(names), "idata")
    terms = regression.terms
    common = regression.encoder.common.terms
    if common != terms:
        held, _ = weight_entries(posterior, names.get("w"), terms)
        terms = terms if len(held) > len(common) else common
    located = locate(posterior, names, regression, terms, "the draws' `w`")
    if terms != regression.terms and "w" not in names:
        _check_no_effects(posterior, located, regression)
    w = located.w()
    noise, *learnt = (
        _precision(posterior, located, role, scale, w.shape[:2])
        for role, scale in zip(FORMS, regression.spec.scales, strict=False)
    )
    beta = noise.values
    steps = np.zeros(len(regression.parameters.names))
    flat = w.reshape(beta.size, -1)
    steps[: len(terms)] = rounding.with_zeros(rounding.steps(flat), flat.T)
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


def _check_no_effects(posterior: xr.Dataset, located: Located, regression: Regression) -> None:
    """Draws may lack a group term's weights, but may not hide them under a name of their own."""
    read = {entry.variable for entry in located.entries}
    shape = (len(regression.encoder.groups),)
    for name, variable in posterior.data_vars.items():
        if name not in read and variable.shape[2:] == shape:
            common = sorted(read)
            raise WorkbenchError(
                f"`{name}` has an entry for each level of `{regression.spec.group}`. If those are "
                f'its weights, pass `names={{"w": {[*common, name]}}}`. To leave them unjudged, '
                f'pass `names={{"w": {common}}}`.'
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
        gaps = np.abs([each.values / best.values - 1 for each in found.values()])
    if not np.any(gaps > allowed):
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
    variables = list(dict.fromkeys(entry.variable for entry in located.entries))
    termlike = labels.among_terms(variables, regression.terms)
    for ours, place in zip(regression.parameters.names, located.order, strict=False):
        entry = located.entries[place]
        is_named = place != labels.ABSENT and entry.variable not in ("w", *termlike)
        called[ours] = (entry.variable if entry.alone else entry.name()) if is_named else ours
    if noise := located.scales["noise"]:
        key, name = next(iter(noise.items()))
        called["beta" if key == "beta" else "sigma"] = name
    if regression.spec.has_tau:
        called["tau"] = next(iter(located.scales["tau"].values()), "tau")
    return called


def _in_form(posterior: Any, role: str, key: str, name: str) -> _Precision:
    entries = entries_of(posterior, name)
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
    in_log_beta = float(np.nan_to_num(in_log_beta, posinf=math.inf))
    return _Precision(np.where(beta > 0, beta, np.nan), in_log_beta)
