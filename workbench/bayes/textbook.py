"""The PyMC model as a textbook would write it: one normal likelihood for each row."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import pymc as pm
from pytensor import sparse

from workbench.arrays import Array
from workbench.bayes import improper
from workbench.design.blocks import Design
from workbench.design.weights import Weights
from workbench.model.spec import Spec

# The distributions that do not come from PyMC as they are.
_OURS = {
    "Flat": improper.Flat,
    "HalfFlat": improper.HalfFlat,
    "Known": lambda name, beta: pm.Deterministic(name, 1.0 * beta),
}
# What the variables of each scale are called, by the coordinate that they stand for.
NAMES = {
    "noise": {"beta": "beta", "sigma": "sigma", "log_sigma": "log_sigma"},
    "tau": {"beta": "alpha", "sigma": "tau", "log_sigma": "log_tau"},
}


class ScaleOutline(NamedTuple):
    role: str
    distribution: str
    coordinate: str


class Outline(NamedTuple):
    """All that the model's graph depends on, beside the names of its data."""

    scales: tuple[ScaleOutline, ...]
    rows: Literal["errors", "weights"] | None = None


def model_of(design: Design) -> pm.Model:
    outline, values = describe(design.weights)
    Phi, t, stated = design.arrays()
    values |= {"Phi": Phi, "t": t} | ({outline.rows: stated} if outline.rows else {})
    return build(outline, values, design.terms)


def rows_of(spec: Spec) -> Literal["errors", "weights"] | None:
    return "errors" if spec.errors is not None else "weights" if spec.weights is not None else None


def describe(weights: Weights) -> tuple[Outline, dict[str, Any]]:
    """The priors, as the outline of the model's graph and the numbers that fill it."""
    spec = weights.spec
    values = _weights_data(weights)
    scales = []
    for role, scale in zip(NAMES, spec.scales, strict=False):
        name, parameters = scale.distribution()
        scales.append(ScaleOutline(role, name, scale.coordinate))
        values |= {f"{role}_{key}": value for key, value in parameters.items()}
    return Outline(tuple(scales), rows_of(spec)), values


def _weights_data(weights: Weights) -> dict[str, Any]:
    terms, normal = weights.terms, weights.spec.normal
    mean, sd = weights.spec.normal_prior(terms)
    (proper,) = np.nonzero(np.isfinite(sd) | (np.arange(len(terms)) >= weights.first_learnt))
    if not len(proper):
        return {}
    values = {"w_mean": mean[proper]}
    if normal:
        values |= {"w_chol": normal.cholesky(terms)} if normal.cov else {"w_sd": sd[proper]}
    if len(proper) < len(terms):
        values["w_proper"] = proper.astype("int32")
    if weights.means is not None:
        values["Phi_means"] = weights.means
    return values


def build(
    outline: Outline, values: Mapping[str, Array | float], terms: tuple[str, ...]
) -> pm.Model:
    """t ~ N(Φw, 1/β), under the priors that `describe` gives."""
    # Without `model=None` it would join any model that the caller has open.
    with pm.Model(coords={"term": terms}, model=None) as model:
        data = {name: pm.Data(name, value) for name, value in values.items() if name != "t"}
        noise, *learnt = outline.scales
        tau = _scale(learnt[0], data) if learnt else None
        w = _weights(data, tau)
        sigma = _scale(noise, data)
        if outline.rows == "errors":
            sigma = sigma * data["errors"]
        elif outline.rows == "weights":
            sigma = sigma / pm.math.sqrt(data["weights"])
        Phi = data["Phi"]
        t = pm.Data("t", values["t"])
        y = Phi @ w if isinstance(values["Phi"], np.ndarray) else sparse.dot(Phi, w)
        pm.Normal("targets", y, sigma, observed=t, shape=Phi.shape[0])
    return model


def _weights(data: dict[str, Any], tau: Any) -> Any:
    if "w_mean" not in data:
        return improper.Flat("w", dims="term")
    family = pm.MvNormal if "w_chol" in data else pm.Normal
    spread = {"chol": data["w_chol"]} if "w_chol" in data else {"sigma": data.get("w_sd", tau)}
    if "w_proper" not in data and "Phi_means" not in data:
        return family("w", data["w_mean"], **spread, dims="term")
    w = stated = improper.Flat("w", dims="term")
    if "Phi_means" in data:
        stated = stated[0].set(data["Phi_means"] @ w)
    if "w_proper" in data:
        stated = stated[data["w_proper"]]
    pm.Potential("w_prior", pm.logp(family.dist(data["w_mean"], **spread), stated))
    return w


def _scale(outline: ScaleOutline, data: dict[str, Any]) -> Any:
    """σ or τ, with its precision beside it."""
    role, distribution, coordinate = outline
    names = NAMES[role]
    prefix = f"{role}_"
    parameters = {k.removeprefix(prefix): v for k, v in data.items() if k.startswith(prefix)}
    stated = (_OURS.get(distribution) or getattr(pm, distribution))(names[coordinate], **parameters)
    if coordinate == "beta":
        return pm.Deterministic(names["sigma"], stated**-0.5)
    sd = stated if coordinate == "sigma" else pm.Deterministic(names["sigma"], pm.math.exp(stated))
    pm.Deterministic(names["beta"], sd**-2.0)
    return sd
