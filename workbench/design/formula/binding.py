"""Bind a formula to data: find its columns, and learn what its encoder needs."""

from workbench import limits
from workbench.data.passes import Passes, columns_of_words
from workbench.data.source import Source
from workbench.design.encoder import Encoder
from workbench.design.formula import factors, learning
from workbench.design.formula.encoder import FormulaEncoder, response_of, schema_of
from workbench.design.formula.grouped import GroupedEncoder, with_group
from workbench.errors import WorkbenchError
from workbench.model.formula import parse_formula
from workbench.model.groups import several_effects


def learn_formula(
    text: str, target: str | None, row_column: str | None, source: Source, drop: bool
) -> tuple[Encoder, Passes]:
    """A formula, with what it learns from the rows. Without a `target`, only Φ can be made."""
    bare = parse_formula(text, ())
    group = bare.group
    response = response_of(bare, target or "t")
    named = [*bare.mentioned, *response.columns()]
    named += [row_column] if row_column and source.has(row_column) else []
    spelling = {source.find(n): n for n in named if target or n not in response.columns()}
    spelt = (spelling.get(column, column) for column in source.columns)
    taken = {*response.columns(), row_column, group and group.column}
    available = tuple(name for name in spelt if name not in taken)
    parsed = parse_formula(text, available)
    limits.check_terms(
        len(parsed.terms), f"Beside `{group.name}`, the formula" if group else "The formula"
    )
    expressions = [*parsed.factors.values(), *([response] if target else [])]
    slopes = [group.slope] if group and group.slope else []
    on_the_right = [*parsed.factors, *(slope.text for slope in slopes)]
    if response.text in on_the_right or (group and group.column in response.columns()):
        raise WorkbenchError(
            f"`{response.text}` is on both sides of the formula. Remove it on the right."
        )

    names = list(dict.fromkeys(name for each in expressions + slopes for name in each.columns()))
    words = tuple(columns_of_words(source, names))
    if group and group.slope and factors.is_categorical(group.slope, words):
        raise several_effects(f"0 + {group.slope.text}", group.column)
    schema = with_group(schema_of(expressions, words, bool(target)), group)
    rows = Passes(source, schema.with_positive(row_column if target else None), drop)
    states = learning.learn_transforms(expressions + slopes, rows)
    categorical = [f for f in parsed.factors.values() if factors.is_categorical(f, words)]
    levels = learning.learn_levels(categorical, rows, states)
    fields = {
        name: tuple(factors.evaluate(factor.root, factor, rows.first()[:1], states))
        for name, factor in parsed.factors.items()
        if name not in levels and factor.makes_several
    }
    encoder = FormulaEncoder(text, available, target or "t", words, states, levels, fields)
    if group is None:
        return encoder, rows
    return GroupedEncoder(encoder, learning.learn_groups(group.column, rows)), rows


def named_columns(text: str, target: str) -> tuple[list[str], list[str]]:
    """The columns that the formula names: for the target, and for the terms."""
    parsed = parse_formula(text, ())
    inputs = [name for factor in parsed.factors.values() for name in factor.columns()]
    inputs += parsed.group.columns() if parsed.group else []
    return response_of(parsed, target).columns(), list(dict.fromkeys(inputs))
