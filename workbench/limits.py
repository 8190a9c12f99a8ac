"""Limits on what may be asked for, checked before anything is allocated."""

import json
import math
from collections.abc import Hashable, Iterable
from numbers import Integral, Real

from workbench.errors import WorkbenchError, listing

# The solver keeps several M×M matrices and decomposes them in M³ steps.
TERMS = 2_000
LEVELS = 2_000
FORMULA_LENGTH = 10_000
FORMULA_NESTING = 20
# formulaic expands (a + b + …)**k by walking all the products, which takes a second at this many.
FORMULA_PRODUCTS = 50_000
# formulaic's search for a full-rank coding doubles with each category in one interaction.
CATEGORIES_IN_A_TERM = 6
# A user's model: the parameters that are Gaussian given the others, and the others.
GAUSSIAN = 3_000
INTEGRATED = 3
# The nodes of its rule; their values that are kept; and the cost of their Cholesky factors.
NODES = 400_000
NODE_VALUES = 30_000_000
NODE_WORK = 3e13
DRAWS = 1_000_000
CHAINS = 64
RESAMPLES = 100_000
# Chains × draws × parameters: 400 MB of draws, and a few times that while they are checked.
DRAWN_VALUES = 50_000_000
# Squared ratios of values, such as the variance of a weight, must stay well inside float64.
MAGNITUDE = 1e60
# Rows of a file that a transform such as `bs` may hold at once, to find its quantiles.
GATHERED_ROWS = 1_000_000
# Rows above a file's header: where we look for it, and where the `header` option may put it.
ROWS_ABOVE_HEADER = 100
STATED_HEADER = 10_000
# Characters in a line of a text file, and in a quoted cell that runs over several.
LINE_LENGTH = 16_000_000
# A workbook is read whole. These bound its unpacked XML, and the rectangle that a sheet spans.
WORKBOOK_BYTES = 500_000_000
WORKBOOK_CELLS = 50_000_000


def whole(name: str, value: object, least: int, most: float = math.inf) -> int:
    """`value` as an int, or a refusal."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise WorkbenchError(f"`{name}` must be a whole number from {least} up, not {value!r}.")
    if int(value) > most:
        raise WorkbenchError(f"`{name}` is {int(value):,}, over the limit of {most:,}. Use less.")
    return int(value)


def positive(name: str, value: object) -> float:
    """`value` as a positive float of workable size, or a refusal."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise WorkbenchError(f"`{name}` must be a positive, finite number, not {value!r}.")
    if not MAGNITUDE**-2 <= float(value) <= MAGNITUDE**2:  # it may be a β, or a weight
        raise WorkbenchError(f"`{name}` must lie between {MAGNITUDE**-2:g} and {MAGNITUDE**2:g}.")
    return float(value)


def finite(name: str, value: object) -> float:
    """`value` as a float, or a refusal."""
    if not isinstance(value, Real) or not math.isfinite(value):
        raise WorkbenchError(f"`{name}` must be a finite number, not {value!r}.")
    return float(value)


def span(name: str, value: object) -> tuple[float, float]:
    """Two rising numbers, or a refusal."""
    ends = list(value) if isinstance(value, Iterable) else []
    if len(ends) != 2 or not finite(name, ends[0]) < finite(name, ends[1]):
        raise WorkbenchError(f"`{name}` must be two rising numbers such as (0, 1), not {value!r}.")
    return float(ends[0]), float(ends[1])


def probability(value: object) -> float:
    """The coverage of an interval, or a refusal."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise WorkbenchError(f"`prob` must lie between 0 and 1, such as 0.95, not {value!r}.")
    return float(value)


def flag(name: str, value: object) -> bool:
    """True or False, or a refusal."""
    if not isinstance(value, Hashable) or value not in (True, False):
        raise WorkbenchError(f"`{name}` must be True or False, not {value!r}.")
    return bool(value)


def one_of(name: str, value: object, choices: tuple[str, ...]) -> None:
    """Refuse anything but the listed words."""
    if not isinstance(value, str) or value not in choices:
        words = listing(map(json.dumps, choices), most=10, last="or")
        raise WorkbenchError(f"`{name}` must be {words}, not {value!r}.")


def seed(value: object) -> int | None:
    """A random seed, or a refusal."""
    return None if value is None else whole("seed", value, 0)


def check_terms(m: int, source: str) -> None:
    """Refuse a model with no weights, or with more than `TERMS`."""
    if m == 0:
        raise WorkbenchError(f"{source} has no terms. Add one, or keep the intercept.")
    if m > TERMS:
        count = f"{m:,}" if m < 10**12 else "over a trillion"
        raise WorkbenchError(
            f"{source} makes {count} terms, over the limit of {TERMS:,}. "
            "Use fewer inputs, levels or interactions, or a lower degree."
        )
