"""Parse a formula with formulaic, refusing what it would misread or take too long over.

formulaic evaluates parts of a formula even while parsing it. So every column and function call is
checked here and replaced by a plain alias, and formulaic sees nothing but aliases and operators.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import ASTNode

from workbench import limits
from workbench.errors import WorkbenchError
from workbench.model.expression import Column, Expression, parse_expression
from workbench.model.groups import STAND_IN, Group, take_group

_QUOTED = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'""")
_NESTING = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)
_ALIAS = re.compile(r"_factor\d+_")


@dataclass(frozen=True)
class ParsedFormula:
    """A checked formula. Each term is its factors' names; the intercept has none."""

    target: Expression | None
    terms: tuple[tuple[str, ...], ...]
    factors: dict[str, Expression]
    # Every column that it names, even in terms that it removes.
    mentioned: tuple[str, ...]
    group: Group | None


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
    aliases = _Aliases()
    try:
        masked = " ".join(map(aliases.mask, tokenize(text)))
        masked, group = take_group(masked, aliases.factors)
        _check_tilde(masked)
        mentioned = tuple(name for factor in aliases.factors.values() for name in factor.columns())
        available = [aliases.of(Expression(name, Column(name))) for name in columns]
        context = {"__formulaic_variables_available__": available}
        _check_tree(DefaultFormulaParser().get_ast(masked, context=context), len(columns))
        formula = Formula(masked, _context=context)
        terms = [_aliases_in(term) for term in getattr(formula, "rhs", formula)]
        if group:
            terms = _without_group(terms, group)
    except WorkbenchError as refusal:
        raise WorkbenchError(aliases.unmask(str(refusal))) from None
    except (FormulaicError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
        reason = aliases.unmask(str(error)).partition("\n")[0].partition(" (<unknown>")[0]
        raise WorkbenchError(
            f"The formula `{text[:200]}` cannot be read: {reason.rstrip('.')}. Put arithmetic in "
            "`I(...)`, and a column name with spaces or signs, or a Python keyword, in backticks."
        ) from None
    used = [[aliases.factors[alias] for alias in term] for term in terms]
    return ParsedFormula(
        target=aliases.factors[str(formula.lhs[0])] if hasattr(formula, "lhs") else None,
        terms=tuple(tuple(factor.text for factor in term) for term in used),
        factors={factor.text: factor for term in used for factor in term},
        mentioned=mentioned,
        group=group,
    )


class _Aliases:
    """One alias for each distinct factor."""

    def __init__(self) -> None:
        self.factors: dict[str, Expression] = {}
        self._by_text: dict[str, str] = {}

    def of(self, factor: Expression) -> str:
        alias = self._by_text.setdefault(factor.text, f"_factor{len(self.factors)}_")
        self.factors.setdefault(alias, factor)
        return alias

    def mask(self, token: Any) -> str:
        text: str = token.token
        if token.kind.value == "python":
            return self.of(parse_expression(text))
        if token.kind.value == "name" and text != ".":
            return self.of(Expression(text, Column(text)))
        if text == "in":
            return "%in%"
        if not re.fullmatch(r"[\d.]+|[-+*/:^~|()]+", text):
            raise SyntaxError(f"`{text}` has no meaning there")
        return text

    def unmask(self, text: str) -> str:
        return _ALIAS.sub(lambda m: getattr(self.factors.get(m[0]), "text", m[0]), text)


def _check_tilde(masked: str) -> None:
    """Without a `~`, `y - x` would take `y` for an input, and some other column for the target."""
    if "~" not in masked and (found := re.match(rf"({_ALIAS.pattern}) -(?! 1\b)", masked)):
        raise WorkbenchError(
            f"The formula has no `~`, and what follows `{found[1]} -` is only removed. "
            f"To fit `{found[1]}`, write `{found[1]} ~` and then the terms."
        )


def _aliases_in(term: Any) -> list[str]:
    if str(term) == "1":
        return []
    if any(factor.eval_method.value == "literal" for factor in term.factors):
        raise WorkbenchError(f"`{term}` scales a term by a number. Write it as `I(2 * x)`.")
    return [factor.expr for factor in term.factors]


def _without_group(terms: list[list[str]], group: Group) -> list[list[str]]:
    if [term for term in terms if STAND_IN in term] != [[STAND_IN]]:
        raise WorkbenchError(f"Join the group term `{group.name}` to the other terms with `+`.")
    return [term for term in terms if STAND_IN not in term]


def _check_brackets(text: str) -> None:
    depth = 0
    for character in _QUOTED.sub("", text):
        depth += _NESTING.get(character, 0)
        if depth > limits.FORMULA_NESTING:
            raise WorkbenchError(
                f"The formula nests brackets deeper than the limit of {limits.FORMULA_NESTING}. "
                "Compute the inner part as a column of the table."
            )


def _check_tree(tree: Any, columns: int) -> None:
    """Refuse misleading operators, and count the terms before formulaic expands them."""
    nodes = [tree]
    for node in nodes:  # a long sum is too deep to recurse over
        nodes.extend(getattr(node, "args", ()))
    count: dict[int, int] = {}
    leaves: dict[int, set[str]] = {}
    products = 0
    for node in reversed(nodes):
        if not isinstance(node, ASTNode):
            count[id(node)] = 1
            leaves[id(node)] = {node.token}
            continue
        symbol = node.operator.symbol
        sizes = [count[id(arg)] for arg in node.args]
        inside = [leaves[id(arg)] for arg in node.args]
        _check_operator(symbol, node.args, inside)
        leaves[id(node)] = set().union(*inside) or {".", ""}
        count[id(node)], work = _expansion(symbol, node.args, sizes) if sizes else (columns, 0)
        # Twice the limit, since repeats and removed terms are counted here too.
        if count[id(node)] > 2 * limits.TERMS:
            limits.check_terms(count[id(node)], "The formula")
        if (products := products + work) > limits.FORMULA_PRODUCTS:
            raise WorkbenchError(
                f"Expanding the formula takes over the limit of {limits.FORMULA_PRODUCTS:,} "
                "products. Lower its powers, or join the terms with `*`."
            )


def _expansion(symbol: str, args: Sequence[Any], sizes: list[int]) -> tuple[int, int]:
    """At most how many terms an operator gives, and how many products formulaic walks for them."""
    if symbol in (":", "*"):
        products = math.prod(sizes)
        return products + sum(sizes) if symbol == "*" else products, products
    if symbol not in ("**", "^"):
        return sum(sizes), 0
    order = min(int(args[1].token), 20)  # 2²⁰ is over the limit already
    return sum(math.comb(sizes[0], k + 1) for k in range(order)), max(sizes[0], 2) ** order


def _check_operator(symbol: str, args: Sequence[Any], inside: list[set[str]]) -> None:
    tokens = [getattr(arg, "token", "...") for arg in args]
    if symbol == "~" and len(args) == 2 and not _ALIAS.fullmatch(tokens[0]):
        raise WorkbenchError(
            "Left of `~` stands one column, or one function such as `log(t)` or `I(t / 100)`."
        )
    if symbol in ("**", "^"):
        if len(inside[0]) == 1:
            (x,) = inside[0]
            power = tokens[1]
            raise WorkbenchError(
                f"In a formula, `{x}{symbol}{power}` means interactions, and so just `{x}`. "
                f"For the power, write `I({x}**{power})`."
            )
        if not tokens[1].isdigit():
            raise WorkbenchError(f"`{symbol}` takes a whole number. For a power, write `I(x**p)`.")
    if symbol in ("*", ":", "/") and min(map(len, inside)) == 1:
        for x in filter(_ALIAS.fullmatch, inside[0] & inside[1]):
            raise WorkbenchError(
                f"In a formula, `{x}{symbol}{x}` means just `{x}`. "
                f"For the square, write `I({x}**2)`."
            )
