"""One factor of a formula, as a checked tree. Nothing in a formula is ever run as Python."""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench import limits
from workbench.errors import WorkbenchError, counted, nearest

ELEMENTWISE: dict[str, Callable[..., Any]] = {
    name: getattr(np, name)
    for names in (
        "abs sign sqrt cbrt square power exp exp2 expm1 log log2 log10 log1p",
        "sin cos tan arcsin arccos arctan sinh cosh tanh floor ceil minimum maximum",
    )
    for name in names.split()
} | {"I": np.positive}
# The options that each of formulaic's transforms takes after its data, in order.
TRANSFORMS = {
    "center": (),
    "scale": ("center", "scale", "ddof"),
    "poly": ("degree", "raw"),
    "bs": (
        *("df", "knots", "degree", "include_intercept"),
        *("lower_bound", "upper_bound", "extrapolation"),
    ),
    "cr": ("df", "knots", "lower_bound", "upper_bound", "constraints", "extrapolation"),
    "C": ("contrasts", "levels"),
}
# These give several columns, so they stand alone and not inside arithmetic.
OUTERMOST = ("poly", "bs", "cr", "C")
CONTRASTS = {f"contr.{name}": name for name in ("treatment", "sum", "helmert", "diff", "poly")} | {
    name: name.lower() for name in ("Treatment", "Sum", "Helmert", "Diff", "Poly")
}
_CONSTANTS = {"np.pi": np.pi, "np.e": np.e}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
# Deep enough for a sum of many columns, and far from Python's recursion limit.
_DEEPEST = 200


@dataclass(frozen=True)
class Column:
    name: str


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Apply:
    """An operator or an elementwise function."""

    function: Callable[..., Any]
    args: tuple["Node", ...]


@dataclass(frozen=True)
class Transform:
    """A function that learns from the training rows. Its text, `key`, names what it learnt."""

    name: str
    key: str
    arg: "Node"
    options: dict[str, Any]


type Node = Column | Number | Apply | Transform


@dataclass(frozen=True)
class Expression:
    """A factor's text, which is also its name, and its tree."""

    text: str
    root: Node

    def columns(self) -> list[str]:
        return [node.name for node in walk(self.root) if isinstance(node, Column)]

    @property
    def inner(self) -> Node:
        """The tree under any outermost transform."""
        return self.root.arg if isinstance(self.root, Transform) else self.root

    @property
    def makes_several(self) -> bool:
        """Whether it gives several columns."""
        return isinstance(self.root, Transform) and self.root.name in OUTERMOST


def walk(node: Node) -> Iterator[Node]:
    """Every node, children before parents."""
    if isinstance(node, Transform):
        yield from walk(node.arg)
    elif isinstance(node, Apply):
        for arg in node.args:
            yield from walk(arg)
    yield node


def parse_expression(text: str) -> Expression:
    """The tree of a factor, or a refusal of anything but columns, numbers and listed functions."""
    aliases: dict[str, str] = {}

    def alias(match: re.Match[str]) -> str:
        name = f"_quoted{len(aliases)}_"
        aliases[name] = match[1]
        return f" {name} "

    tree = ast.parse(re.sub(r"`([^`]+)`", alias, text).strip(), mode="eval").body
    reader = _Reader(text, aliases)
    root = reader.node(tree, depth=0)
    expression = Expression(reader.spelling(tree), root)
    if not expression.columns():
        raise WorkbenchError(f"`{text}` uses no column. Write `1` for the intercept.")
    return expression


@dataclass(frozen=True)
class _Reader:
    text: str
    aliases: dict[str, str]

    def refusal(self, reason: str) -> WorkbenchError:
        return WorkbenchError(f"The formula cannot use `{self.text[:200]}`: {reason}")

    def spelling(self, tree: ast.expr) -> str:
        """The text with Python's own spacing, as formulaic names its terms."""
        return re.sub(r"_quoted\d+_", lambda m: f"`{self.aliases.get(m[0])}`", ast.unparse(tree))

    def node(self, tree: ast.expr, depth: int) -> Node:
        if depth > _DEEPEST:
            raise self.refusal(f"it is nested deeper than the limit of {_DEEPEST} operations.")
        match tree:
            case ast.Constant(value=int() | float() as value) if abs(value) <= limits.MAGNITUDE:
                return Number(float(value))
            case ast.Name() | ast.Attribute() if name := _dotted(tree):
                if name in _CONSTANTS:
                    return Number(_CONSTANTS[name])
                return Column(self.aliases.get(name, name))
            case ast.BinOp(op=ast.BitXor()):
                raise self.refusal("write `**` for a power, as in `I(x**2)`, and not `^`.")
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                type(op) in _OPERATORS
            ):
                return self.apply(_OPERATORS[type(op)], [left, right], depth)
            case ast.UnaryOp(unary, operand) if type(unary) in _OPERATORS:
                return self.apply(_OPERATORS[type(unary)], [operand], depth)
            case ast.Call():
                return self.call(tree, depth)
        raise self.refusal(
            "only columns, numbers, arithmetic, comparisons of numbers and the listed functions "
            "are allowed. Compute anything else as a column of the table."
        )

    def apply(self, function: Callable[..., Any], args: list[ast.expr], depth: int) -> Apply:
        return Apply(function, tuple(self.node(arg, depth + 1) for arg in args))

    def call(self, tree: ast.Call, depth: int) -> Node:
        name = _dotted(tree.func)
        if function := ELEMENTWISE.get(name.removeprefix("np.")):
            count = getattr(function, "nin", 1)
            if tree.keywords or len(tree.args) != count:
                raise self.refusal(f"`{name}` takes {counted(count, 'argument')}.")
            return self.apply(function, tree.args, depth)
        if name.rpartition(".")[2] in ("mean", "std"):
            raise self.refusal("use `center(x)` or `scale(x)`, which a prediction can repeat.")
        if name not in TRANSFORMS:
            hint = nearest(name, [*TRANSFORMS, *ELEMENTWISE])
            raise self.refusal(
                f"`{name or ast.unparse(tree.func)}` is not a listed function. {hint}"
            )
        if name in OUTERMOST and depth:
            raise self.refusal(f"`{name}` makes several columns, so it must stand alone.")
        allowed = TRANSFORMS[name]
        given = dict(zip(allowed, tree.args[1:], strict=False))
        given |= {str(keyword.arg): keyword.value for keyword in tree.keywords}
        if not 1 <= len(tree.args) <= 1 + len(allowed) or not set(given) <= set(allowed):
            raise self.refusal(f"write it as `{name}({', '.join(['x', *allowed])})`.")
        options = {key: self.option(key, value) for key, value in given.items()}
        for size in {"degree", "df"} & set(options):
            limits.whole(size, options[size], 0 if name == "bs" else 1, limits.TERMS)
        arg = self.node(tree.args[0], depth + 1)
        return Transform(name, self.spelling(tree), arg, options)

    def option(self, key: str, tree: ast.expr) -> Any:
        if key != "contrasts":
            try:
                return ast.literal_eval(tree)
            except (ValueError, TypeError):
                raise self.refusal(f"`{key}` must be a number, a string or a list.") from None
        call = tree if isinstance(tree, ast.Call) else ast.Call(tree, [], [])
        name = _dotted(call.func)
        args = [*call.args, *(k.value for k in call.keywords)]
        if name not in CONTRASTS:
            raise self.refusal(f"these contrasts are not listed. {nearest(name, CONTRASTS)}")
        if len(args) > (1 if CONTRASTS[name] == "treatment" else 0):
            raise self.refusal("only treatment contrasts take an argument: the baseline level.")
        return (CONTRASTS[name], *(self.option("baseline", arg) for arg in args))


def _dotted(tree: ast.expr) -> str:
    """`a.b.c` as text, or nothing. To a formula it is a name with dots, as in `Sepal.Length`."""
    parts = []
    while isinstance(tree, ast.Attribute):
        parts.append(tree.attr)
        tree = tree.value
    return ".".join([tree.id, *parts[::-1]]) if isinstance(tree, ast.Name) else ""
