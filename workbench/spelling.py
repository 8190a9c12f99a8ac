"""How formulaic, patsy, Bambi and scikit-learn spell one and the same term or level."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

INTERCEPT = "Intercept"
_INTERCEPTS = ("intercept", "(intercept)", "const")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]{1,3})?", re.IGNORECASE)
# A factor, and its level in brackets. A level may hold anything, as the interval `(0, 5]` does.
_FACTOR = re.compile(
    r"""(?P<base>(?:`[^`]*`|"[^"]*"|\w\(.*?\)(?=[\[:]|$)|[^:\[])+?)(?:\[(?P<level>.*?)\])?(?::|$)"""
)
_CATEGORY = re.compile(r"(?P<call>[CST])\((?P<column>.+?)(?:,(?P<options>.*))?\)")
_CONTRAST = re.compile(r"(?:contrasts?=)?(?:contr\.)?(sum|helmert|diff|poly)", re.IGNORECASE)
# patsy writes the columns of a polynomial contrast without brackets.
_PATSY_POLY = re.compile(r"(?<=\))(?:\.(L)inear|\.(Q)uadratic|\.(C)ubic|(\^\d+))(?=:|$)")
_PATSY_INTERVAL = re.compile(r"Interval\((.*), closed='(right|left|both|neither)'\)")
_LITERAL = re.compile(r"(?<=[-+*/^<>=(,])\d[\d.]*(e[-+]?\d+)?\b")
_PRODUCT = re.compile(r"[\w.^]+(\*[\w.^]+)+")
# patsy names these columns one step earlier than formulaic does.
_STEPPED = re.compile(r"(bs|cr|poly|diff)\(")


class Factor(NamedTuple):
    """A column or a function of one, and which of its several columns is meant."""

    base: str
    level: str = ""


type Term = tuple[Factor, ...]


def number_name(text: str) -> str:
    """One spelling for each number, so that 2, 2.0 and 2e0 are one level. Other text stays."""
    if not _NUMBER.fullmatch(text):
        return text
    value = Decimal(text)  # a float would merge long identifiers
    if value == value.to_integral_value() and value.adjusted() < 40:
        return str(int(value))
    return repr(float(value))


def factors_of(name: str) -> list[Factor]:
    """The factors of a term's name, as they are written."""
    name = _PATSY_POLY.sub(lambda m: f"[{m[4] or '.' + (m[1] or m[2] or m[3])}]", name)
    return [Factor(found["base"], found["level"] or "") for found in _FACTOR.finditer(name)]


def meanings(names: Sequence[str], like: Sequence[Term] = ()) -> list[Term]:
    """The terms without their spelling. `like` holds ours, to read another library's names by."""
    levels: dict[str, dict[str, None]] = {}
    for factor in (factor for term in like for factor in term if factor.level):
        levels.setdefault(factor.base, {})[factor.level] = None
    terms = [_plain_term(name, set(levels)) for name in names]
    for base in filter(_STEPPED.match, levels):
        terms = _in_step(terms, base, list(levels[base]))
    return [tuple(sorted(term)) for term in terms]


def _plain_term(name: str, levelled: set[str]) -> list[Factor]:
    if name.casefold() in _INTERCEPTS:
        return []
    written = factors_of(name)
    factors = [Factor(base, f.level) for f in written for base in _plain_bases(f.base)]
    plain = (Factor(base, _plain_level(level)) for base, level in _spread(factors, levelled))
    return list(plain) or [Factor(name)]


def _plain_bases(text: str) -> list[str]:
    text = re.sub(r"""\bQ\((["'])(.*?)\1\)""", r"\2", text)
    text = re.sub(r"\b(np|numpy)\.|[`\s]", "", text).replace('"', "'").replace("**", "^")
    text = re.sub(r",ddof=\d", "", text)  # patsy's `scale` is our `scale(x, ddof=0)`
    text = _LITERAL.sub(lambda found: number_name(found[0]), text)
    if category := _CATEGORY.fullmatch(text):
        contrast = _CONTRAST.match(category["options"] or "")
        kind = "sum" if category["call"] == "S" else contrast and contrast[1].lower()
        return [f"{kind}({category['column']})" if kind else category["column"]]
    text = re.sub(r"^I\((.*)\)$", r"\1", text)
    return text.split("*") if _PRODUCT.fullmatch(text) else [text]


def _plain_level(level: str) -> str:
    level = re.sub(r"^[TSHD]\.", "", level)
    if found := _PATSY_INTERVAL.fullmatch(level):
        brackets = {"right": "(]", "left": "[)", "both": "[]", "neither": "()"}[found[2]]
        return f"{brackets[0]}{found[1]}{brackets[1]}"
    return "" if level == "True" else number_name(level)  # to us a boolean is a number


def _spread(factors: list[Factor], levelled: set[str]) -> list[Factor]:
    """Bambi lists every level at the end: `g:x:h[b, v]`."""
    if len(factors) < 2 or any(factor.level for factor in factors[:-1]):
        return factors
    places = [k for k, factor in enumerate(factors) if factor.base in levelled]
    listed = factors[-1].level.split(", ") if len(places) > 1 else [factors[-1].level]
    if len(listed) != len(places) or factors[-1].level == "T.True":
        return factors
    level_at = dict(zip(places, listed, strict=True))
    return [Factor(factor.base, level_at.get(k, "")) for k, factor in enumerate(factors)]


def _in_step(terms: list[list[Factor]], base: str, ours: list[str]) -> list[list[Factor]]:
    """Move a factor's levels on by one, if they start one before ours and end one short."""
    theirs = {factor.level for term in terms for factor in term if factor.base == base}
    first = theirs - set(ours)
    if len(first) != 1 or theirs - first != set(ours[:-1]):
        return terms
    if first != {"0"} and not base.startswith("diff"):
        return terms
    moved = {
        Factor(base, old): Factor(base, new)
        for old, new in zip([*first, *ours[:-1]], ours, strict=True)
    }
    return [[moved.get(factor, factor) for factor in term] for term in terms]


def unique(names: Iterable[str]) -> tuple[str, ...]:
    """The names, with a number after each repeat."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return tuple(result)
