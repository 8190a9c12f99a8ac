"""Bind a spec to data: open them, and learn from them what the model's terms are."""

from typing import Any

from workbench import progress
from workbench.data.opening import is_pair, open_data, open_inputs
from workbench.data.passes import Passes
from workbench.data.source import Source
from workbench.design.basis_encoder import learn_basis
from workbench.design.blocks import Design
from workbench.design.encoder import Encoder
from workbench.errors import WorkbenchError
from workbench.model.spec import Spec


def bind(spec: Spec, data: Any) -> Design:
    """The rows, with their targets."""
    targets, inputs = _named_columns(spec)
    wanted = [*targets, *inputs, *filter(None, [spec.row_column])]
    source = open_data(data, targets[0], wanted, _lone(inputs))
    if spec.row_column is not None:
        _check_row_column(spec, source, targets)
    return _learn(spec, source, spec.target)


def bind_inputs(spec: Spec, x: Any) -> Design:
    """Like `bind`, for rows that have no targets yet. A column of targets is passed over."""
    targets, inputs = _named_columns(spec)
    return _learn_inputs(spec, open_inputs(x, inputs, _lone(inputs)), targets)


def bind_either(spec: Spec, data: Any) -> Design:
    """`bind` where the data have targets, and `bind_inputs` where they do not."""
    targets, inputs = _named_columns(spec)
    if is_pair(data) and spec.row_column is None:
        return bind(spec, data)
    source = open_inputs(data, [*targets, *inputs], _lone(inputs))
    if all(map(source.has, filter(None, [*targets, spec.row_column]))):
        return _learn(spec, source, spec.target)
    return _learn_inputs(spec, source, targets)


def rebind(spec: Spec, encoder: Encoder, data: Any) -> Design:
    """Other rows, under what was learnt from the training rows."""
    schema = encoder.schema.with_positive(spec.row_column)
    (target, *_), _ = _named_columns(spec)
    source = open_data(data, target, schema.names, encoder.positional)
    return Design(spec, encoder, Passes(source, schema, spec.missing == "drop"))


def _named_columns(spec: Spec) -> tuple[list[str], list[str]]:
    if not isinstance(spec, Spec):
        raise WorkbenchError(
            f"The first argument must be a `Spec(model)`, not a {type(spec).__name__}."
        )
    if isinstance(spec.model, str):
        from workbench.design.formula.binding import named_columns  # formulaic is slow to import

        return named_columns(spec.model, spec.target)
    return [spec.target], []


def _check_row_column(spec: Spec, source: Source, targets: list[str]) -> None:
    kind = "weights" if spec.errors is None else "errors"
    try:
        source.find(str(spec.row_column))
    except WorkbenchError as refusal:
        raise WorkbenchError(
            f"{refusal} `{kind}` names a column, so give the data as a table or a dict that has it."
        ) from None
    if [spec.row_column] == targets:
        raise WorkbenchError(f"`{kind}` is the target itself. Give them a column of their own.")


def _lone(inputs: list[str]) -> tuple[str, ...] | None:
    """Arrays have no names, so a lone input takes the one that the formula gives it."""
    return tuple(inputs) if len(inputs) == 1 else None


def _learn_inputs(spec: Spec, source: Source, targets: list[str]) -> Design:
    source.columns = tuple(name for name in source.columns if name not in targets)
    return _learn(spec, source, None)


def _learn(spec: Spec, source: Source, target: str | None) -> Design:
    drop = spec.missing == "drop"
    if not isinstance(spec.model, str):
        return Design(spec, *learn_basis(spec.model, target, spec.row_column, source, drop))
    from workbench.design.formula.binding import learn_formula

    with progress.stage("Learning the formula's levels and transforms"):
        return Design(spec, *learn_formula(spec.model, target, spec.row_column, source, drop))
