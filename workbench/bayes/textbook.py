"""The PyMC model as a textbook would write it: one normal likelihood for each row."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm

from workbench.arrays import Array
from workbench.bayes import improper
from workbench.data.design import Design, bind
from workbench.model.priors import Known
from workbench.model.spec import Spec

type Outline = tuple[str, str, str]


def pymc_model(spec: Spec, data: Any) -> pm.Model:
    """The model, with `w` (dim `term`), `beta` and `sigma`, for you to take further.

    Its data are `Phi` and `t`. To predict, set `Phi` to a new design matrix with `pm.set_data`.
    """
    return model_of(bind(spec, data))


def model_of(design: Design) -> pm.Model:
    outline, values = describe(design.spec, design.terms)
    Phi, t = design.arrays()
    return build(outline, values | {"Phi": Phi, "t": t}, design.terms)


def describe(spec: Spec, terms: tuple[str, ...]) -> tuple[Outline, dict[str, Any]]:
    """The priors, as the outline of the model's graph and the numbers that fill it."""
    (mean, sd), prior = spec.normal_prior(terms), spec.noise_prior
    proper = np.flatnonzero(np.isfinite(sd))
    kind = "flat" if not len(proper) else "normal" if len(proper) == len(terms) else "mixed"
    values: dict[str, Any] = {} if kind == "flat" else {"w_mean": mean[proper], "w_sd": sd[proper]}
    if kind == "mixed":
        values["w_proper"] = proper.astype("int32")
    if isinstance(prior, Known):
        return (kind, "Known", "beta"), values | {"noise_beta": prior.beta}
    name, parameters = prior.distribution()
    return (kind, name, prior.coordinate), values | {f"noise_{k}": v for k, v in parameters.items()}


def build(
    outline: Outline, values: Mapping[str, Array | float], terms: tuple[str, ...]
) -> pm.Model:
    """t ~ N(Φw, 1/β), under the priors that `describe` gives."""
    # Without `model=None` it would join any model that the caller has open.
    with pm.Model(coords={"term": terms}, model=None) as model:
        data = {name: pm.Data(name, value) for name, value in values.items() if name != "t"}
        w, sigma = _weights(outline[0], data), _sigma(*outline[1:], data)
        Phi, t = data["Phi"], pm.Data("t", values["t"])
        pm.Normal("targets", Phi @ w, sigma, observed=t, shape=Phi.shape[0])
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
    if distribution == "Known":
        stated = pm.Deterministic("beta", 1.0 * parameters["beta"])
    else:
        stated = getattr(improper if "Flat" in distribution else pm, distribution)(
            coordinate, **parameters
        )
    if coordinate == "beta":
        return pm.Deterministic("sigma", stated**-0.5)
    sigma = stated if coordinate == "sigma" else pm.Deterministic("sigma", pm.math.exp(stated))
    pm.Deterministic("beta", sigma**-2.0)
    return sigma
