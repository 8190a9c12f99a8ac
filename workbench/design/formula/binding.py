"""Bind a formula to data: find its columns, and learn what its encoder needs."""

from workbench import limits
from workbench.data.passes import Passes, columns_of_words
from workbench.data.source import Source
from workbench.design.formula import factors, learning
from workbench.design.formula.encoder import FormulaEncoder, makes_several, response_of, schema_of
from workbench.errors import WorkbenchError
from workbench.model.formula import parse_formula


def learn_formula(
    text: str, target: str | None, source: Source, drop: bool
) -> tuple[FormulaEncoder, Passes]:
    """A formula, with what it learns from the rows. Without a `target`, only Φ can be made."""
    bare = parse_formula(text, ())
    response = response_of(bare, target or "t")
    named = [*bare.mentioned, *response.columns()]
    spelling = {source.find(n): n for n in named if target or n not in response.columns()}
    spelt = (spelling.get(column, column) for column in source.columns)
    available = tuple(name for name in spelt if name not in response.columns())
    parsed = parse_formula(text, available)
    limits.check_terms(len(parsed.terms), "The formula")
    expressions = [*parsed.factors.values(), *([response] if target else [])]
    if response.text in parsed.factors:
        raise WorkbenchError(
            f"`{response.text}` is on both sides of the formula. Remove it on the right."
        )

    names = list(dict.fromkeys(name for factor in expressions for name in factor.columns()))
    words = tuple(columns_of_words(source, names))
    rows = Passes(source, schema_of(expressions, words, bool(target)), drop)
    states = learning.learn_transforms(expressions, rows)
    categorical = [f for f in parsed.factors.values() if factors.is_categorical(f, words)]
    levels = learning.learn_levels(categorical, rows, states)
    fields = {
        name: tuple(factors.evaluate(factor.root, factor, rows.first()[:1], states))
        for name, factor in parsed.factors.items()
        if name not in levels and makes_several(factor)
    }
    return FormulaEncoder(text, available, target or "t", words, states, levels, fields), rows


def named_columns(text: str, target: str) -> tuple[list[str], list[str]]:
    """The columns that the formula names: for the target, and for the terms."""
    parsed = parse_formula(text, ())
    inputs = [name for factor in parsed.factors.values() for name in factor.columns()]
    return response_of(parsed, target).columns(), list(dict.fromkeys(inputs))
