"""Parse a formula with formulaic, refusing what it would misread or take too long over."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode

from workbench import limits
from workbench.errors import WorkbenchError
from workbench.model.expression import Expression, parse_expression

_QUOTED = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'""")


@dataclass(frozen=True)
class ParsedFormula:
    """A checked formula. Each term is its factors' names; the intercept has none."""

    target: Expression | None
    terms: tuple[tuple[str, ...], ...]
    factors: dict[str, Expression]
    mentioned: tuple[str, ...]


def check_formula(text: str) -> None:
    """Refuse a formula that is wrong whatever the data."""
    parse_formula(text, ("first column", "second column"))


def parse_formula(text: str, columns: Sequence[str]) -> ParsedFormula:
    """The formula's terms. `columns` is what a lone `.` stands for."""
    if len(text) > limits.FORMULA_LENGTH:
        raise WorkbenchError(
            f"The formula has {len(text):,} characters, over the limit of "
            f"{limits.FORMULA_LENGTH:,}. Write `t ~ .` to take every other column."
        )
    if not text.rpartition("~")[2].strip():
        raise WorkbenchError('The formula is empty where its terms belong. Write one like "t ~ x".')
    has_dot = re.search(r"(?<![\w.])\.(?![\w.])", _QUOTED.sub("", text))
    return _parse(text, tuple(columns) if has_dot else ())


@lru_cache(maxsize=128)
def _parse(text: str, columns: tuple[str, ...]) -> ParsedFormula:
    _check_brackets(text)
    context = {"__formulaic_variables_available__": list(columns)}
    try:
        tree = DefaultFormulaParser().get_ast(text, context=context)
        _check_tree(tree, len(columns))
        formula = Formula(text, _context=context)
    except (FormulaicError, SyntaxError, RecursionError, MemoryError) as error:
        reason = str(error).partition("\n")[0].partition(" (<unknown>")[0].rstrip(".")
        raise WorkbenchError(
            f"The formula `{text[:200]}` cannot be read: {reason}. Put a column name with spaces "
            "or signs in backticks, and arithmetic inside `I(...)`."
        ) from None
    terms = [_factors(term) for term in getattr(formula, "rhs", formula)]
    return ParsedFormula(
        target=_expression(formula.lhs[0].factors[0]) if hasattr(formula, "lhs") else None,
        terms=tuple(tuple(factor.expr for factor in term) for term in terms),
        factors={factor.expr: _expression(factor) for term in terms for factor in term},
        mentioned=tuple(node.token for node in _nodes(tree) if _is(node, "name")),
    )


def _factors(term: Any) -> list[Any]:
    if str(term) == "1":
        return []
    if any(factor.eval_method.value == "literal" for factor in term.factors):
        raise WorkbenchError(f"`{term}` scales a term by a number. Write it as `I(2 * x)`.")
    return list(term.factors)


def _expression(factor: Any) -> Expression:
    return parse_expression(factor.expr, is_column=factor.eval_method.value == "lookup")


def _check_brackets(text: str) -> None:
    depth = 0
    for character in _QUOTED.sub("", text):
        depth += (character in "([{") - (character in ")]}")
        if depth > limits.FORMULA_NESTING:
            raise WorkbenchError(
                f"The formula nests brackets deeper than the limit of {limits.FORMULA_NESTING}. "
                "Compute the inner part as a column of the table."
            )


def _is(node: Any, kind: str) -> bool:
    return not isinstance(node, ASTNode) and node.kind.value == kind


def _nodes(tree: Any) -> list[Any]:
    """Every node, children before parents. A long sum is too deep to recurse over."""
    nodes = [tree]
    for node in nodes:
        nodes.extend(getattr(node, "args", ()))
    return nodes[::-1]


def _check_tree(tree: Any, columns: int) -> None:
    """Refuse misleading operators, and count the terms before formulaic expands them."""
    count: dict[int, int] = {}
    leaves: dict[int, set[str]] = {}
    for node in _nodes(tree):
        if not isinstance(node, ASTNode):
            count[id(node)], leaves[id(node)] = 1, {node.token}
            continue
        symbol, sizes = node.operator.symbol, [count[id(arg)] for arg in node.args]
        inside = [leaves[id(arg)] for arg in node.args]
        _check_operator(symbol, node.args, inside)
        leaves[id(node)] = reduce(set.union, inside) if inside else {".", ""}
        count[id(node)] = _term_count(symbol, node.args, sizes) if sizes else columns
        # Twice the limit, since repeats and removed terms are counted here too.
        if count[id(node)] > 2 * limits.TERMS:
            limits.check_terms(count[id(node)], "The formula")


def _term_count(symbol: str, args: Sequence[Any], sizes: list[int]) -> int:
    if symbol == ":":
        return math.prod(sizes)
    if symbol == "*":
        return math.prod(sizes) + sum(sizes)
    if symbol not in ("**", "^"):
        return sum(sizes)
    order = int(args[1].token)
    # formulaic walks all sizeᵒʳᵈᵉʳ products to expand a power.
    if order > 20 or sizes[0] ** order > 50_000:
        raise WorkbenchError(
            f"Interactions of order {order:,} among {sizes[0]} terms are over the limit of 50,000 "
            "products. Lower the power, or join the terms with `*`."
        )
    return sum(math.comb(sizes[0], k) for k in range(1, order + 1))


def _check_operator(symbol: str, args: Sequence[Any], inside: list[set[str]]) -> None:
    if symbol == "|":
        raise WorkbenchError("`|` groups effects, which this model does not have. Use `C(group)`.")
    if symbol == "~" and len(args) == 2 and not (_is(args[0], "name") or _is(args[0], "python")):
        raise WorkbenchError(
            "Left of `~` stands one column, or one function such as `log(t)` or `I(t / 100)`."
        )
    if symbol in ("**", "^"):
        power = args[1].token if _is(args[1], "value") else "..."
        if len(inside[0]) == 1:
            (x,) = inside[0]
            raise WorkbenchError(
                f"In a formula, `{x}{symbol}{power}` means interactions, and so just `{x}`. "
                f"For the power, write `I({x}**{power})`."
            )
        if not power.isdigit():
            raise WorkbenchError(f"`{symbol}` takes a whole number. For a power, write `I(x**p)`.")
    if symbol in ("*", ":", "/") and (repeated := inside[0] & inside[1] - {"", ".", "1"}):
        x = min(repeated)
        if min(len(inside[0]), len(inside[1])) == 1:
            raise WorkbenchError(
                f"In a formula, `{x}{symbol}{x}` means just `{x}`. "
                f"For the square, write `I({x}**2)`."
            )
