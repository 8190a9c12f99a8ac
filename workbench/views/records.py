"""Specs and encoders as plain JSON values, and back. Only listed classes are ever built."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from typing import Any

from workbench.arrays import Array
from workbench.data.encoder import BasisEncoder, Encoder
from workbench.data.fitted import Model
from workbench.data.source import Reading
from workbench.errors import WorkbenchError
from workbench.model import basis, priors
from workbench.model.basis.base import Joined
from workbench.model.spec import Spec

type Functions = Mapping[str, Callable[[Array], Any]]

_CLASSES = {
    name: getattr(module, name)
    for module in (basis, priors)
    for name in module.__all__
    if name not in ("Basis", "NoisePrior")
} | {"Joined": Joined, "Spec": Spec, "ByTerm": priors.ByTerm}


def record_model(model: Model) -> dict[str, Any]:
    encoder: Any = model.encoder
    learnt = {f.name: getattr(encoder, f.name) for f in fields(encoder) if f.name != "basis"}
    return {
        "spec": _record(model.spec),
        "encoder": learnt,
        "n": model.n,
        "dropped": model.dropped,
        "reading": model.reading,
    }


def restore_model(record: dict[str, Any], functions: Functions) -> Model:
    spec, learnt = _restore(record["spec"], functions), record["encoder"]
    encoder: Encoder
    if isinstance(spec.model, str):
        from workbench.data.formula_encoder import FormulaEncoder  # formulaic is slow to import

        encoder = FormulaEncoder(
            spec.model,
            tuple(learnt["available"]),
            learnt["default_target"],
            tuple(learnt["words"]),
            learnt["states"],
            *({k: tuple(v) for k, v in learnt[name].items()} for name in ("levels", "fields")),
        )
    else:
        inputs, terms = tuple(learnt["inputs"]), tuple(learnt["terms"])
        encoder = BasisEncoder(spec.model, inputs, learnt["target"], terms)
    return Model(spec, encoder, record["n"], record["dropped"], Reading(*record.get("reading", ())))


def _record(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_record(item) for item in value]
    if not isinstance(
        value, Spec | basis.Basis | priors.NoisePrior | priors.Known | priors.Normal | priors.ByTerm
    ):
        return value
    name = type(value).__name__
    if _CLASSES.get(name) is not type(value):
        raise WorkbenchError(
            f"`{name}` is a class of your own, which a saved file cannot hold. "
            "Use `to_html`, or save the draws with `result.idata.to_netcdf`."
        )
    stated = {field.name: getattr(value, field.name) for field in fields(value) if field.compare}
    if isinstance(value, basis.Custom):
        stated["functions"] = tuple(name for name, _ in value.functions)
    return {"class": name} | {key: _record(item) for key, item in stated.items()}


def _restore(value: Any, functions: Functions) -> Any:
    if isinstance(value, list):
        return tuple(_restore(item, functions) for item in value)
    if not isinstance(value, dict):
        return value
    stated = {key: _restore(item, functions) for key, item in value.items() if key != "class"}
    if value["class"] == "Custom":
        stated["functions"] = {
            n: functions.get(n, partial(_absent, n)) for n in stated["functions"]
        }
    return _CLASSES[value["class"]](**stated)


def _absent(name: str, _: Array) -> Array:
    raise WorkbenchError(
        f"A saved file holds no code, so the `Custom` function `{name}` is absent. To predict, "
        f'load the file with `load(path, functions={{"{name}": ...}})`.'
    )
