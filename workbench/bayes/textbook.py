"""The PyMC model as a textbook would write it: one normal likelihood for each row."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import pymc as pm
from pytensor import sparse

from workbench.arrays import Array
from workbench.bayes import improper
from workbench.design.blocks import Design
from workbench.model.spec import Spec

# The distributions that do not come from PyMC as they are.
_OURS = {
    "Flat": improper.Flat,
    "HalfFlat": improper.HalfFlat,
    "Known": lambda name, beta: pm.Deterministic(name, 1.0 * beta),
}


class Outline(NamedTuple):
    """All that the model's graph depends on."""

    weights: Literal["flat", "normal", "mixed"]
    distribution: str
    coordinate: str


def model_of(design: Design) -> pm.Model:
    outline, values = describe(design.spec, design.terms)
    Phi, t = design.arrays()
    return build(outline, values | {"Phi": Phi, "t": t}, design.terms)


def describe(spec: Spec, terms: tuple[str, ...]) -> tuple[Outline, dict[str, Any]]:
    """The priors, as the outline of the model's graph and the numbers that fill it."""
    mean, sd = spec.normal_prior(terms)
    name, parameters = spec.noise_prior.distribution()
    outline = Outline("flat", name, spec.noise_prior.coordinate)
    values: dict[str, Any] = {f"noise_{key}": value for key, value in parameters.items()}
    (proper,) = np.nonzero(np.isfinite(sd))
    if len(proper) == len(terms):
        return outline._replace(weights="normal"), values | {"w_mean": mean, "w_sd": sd}
    if len(proper):
        values |= {"w_mean": mean[proper], "w_sd": sd[proper], "w_proper": proper.astype("int32")}
        return outline._replace(weights="mixed"), values
    return outline, values


def build(
    outline: Outline, values: Mapping[str, Array | float], terms: tuple[str, ...]
) -> pm.Model:
    """t ~ N(Φw, 1/β), under the priors that `describe` gives."""
    # Without `model=None` it would join any model that the caller has open.
    with pm.Model(coords={"term": terms}, model=None) as model:
        data = {name: pm.Data(name, value) for name, value in values.items() if name != "t"}
        w = _weights(outline.weights, data)
        sigma = _sigma(outline.distribution, outline.coordinate, data)
        Phi = data["Phi"]
        t = pm.Data("t", values["t"])
        y = Phi @ w if isinstance(values["Phi"], np.ndarray) else sparse.dot(Phi, w)
        pm.Normal("targets", y, sigma, observed=t, shape=Phi.shape[0])
    return model


def _weights(kind: str, data: dict[str, Any]) -> Any:
    if kind == "normal":
        return pm.Normal("w", data["w_mean"], data["w_sd"], dims="term")
    w = improper.Flat("w", dims="term")
    if kind == "mixed":
        normal = pm.Normal.dist(data["w_mean"], data["w_sd"])
        pm.Potential("w_prior", pm.logp(normal, w[data["w_proper"]]))
    return w


def _sigma(distribution: str, coordinate: str, data: dict[str, Any]) -> Any:
    parameters = {k.removeprefix("noise_"): v for k, v in data.items() if k.startswith("noise_")}
    stated = (_OURS.get(distribution) or getattr(pm, distribution))(coordinate, **parameters)
    if coordinate == "beta":
        return pm.Deterministic("sigma", stated**-0.5)
    sigma = stated if coordinate == "sigma" else pm.Deterministic("sigma", pm.math.exp(stated))
    pm.Deterministic("beta", sigma**-2.0)
    return sigma
