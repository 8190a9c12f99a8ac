"""Linear combinations of the weights, as the user states them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from workbench import labels
from workbench.arrays import Array
from workbench.errors import WorkbenchError

_USAGE = (
    'A contrast is a dict by term such as {"g[T.b]": 1, "g[T.c]": -1}, or a number for each term. '
    "For several, give a dict or a list of those, or a matrix with a row for each."
)


class Contrasts(NamedTuple):
    """A row for each, with a column for each term."""

    names: list[Any]
    matrix: Array


def read_contrasts(given: Any, terms: tuple[str, ...]) -> Contrasts:
    given = labels.as_pandas(given)
    if isinstance(given, pd.DataFrame):
        return _several(list(given.iterrows()), terms)
    if isinstance(given, Mapping) and all(map(_is_several_numbers, given.values())):
        return _several(list(given.items()), terms)
    if isinstance(given, list | tuple | np.ndarray) and all(map(_is_several_numbers, given)):
        return _several([(None, each) for each in given], terms)
    return _several([(None, given)], terms)


def _is_several_numbers(given: Any) -> bool:
    return isinstance(given, Mapping | list | tuple) or np.ndim(given) > 0


def _several(named: list[tuple[Any, Any]], terms: tuple[str, ...]) -> Contrasts:
    is_positional = all(labels.are_positions(_names(each)) for _, each in named)
    if len(terms) > 1 and is_positional and {name for name, _ in named} == set(terms):
        raise WorkbenchError(
            "These contrasts are named like the terms, so each term's numbers may run across them. "
            "Give a DataFrame with a row for each contrast, and the terms as its columns."
        )
    # Whether `x1` is our first input or scikit-learn's second shows only in all the names together.
    zeros = {name: 0 for _, each in named if isinstance(each, Mapping) for name in each}
    full = (zeros | dict(each) if isinstance(each, Mapping) else each for _, each in named)
    matrix = np.array([_row(each, terms) for each in full])
    if not matrix.size or not np.isfinite(matrix).all() or not matrix.any(axis=1).all():
        raise WorkbenchError(f"A contrast needs finite numbers that are not all zero. {_USAGE}")
    pairs = zip(named, matrix, strict=True)
    return Contrasts(
        [_spelt(row, terms) if name is None else name for (name, _), row in pairs], matrix
    )


def _names(given: Any) -> list[Any]:
    return list(given.keys()) if isinstance(given, Mapping | pd.Series) else [0]


def _row(given: Any, terms: tuple[str, ...]) -> Array:
    if not _is_several_numbers(given):
        raise WorkbenchError(_USAGE)
    names, values = labels.unpack(given, "A contrast")
    if names is None or labels.are_positions(names):
        return labels.by_term(given, terms, "The contrast")
    return np.bincount(labels.some_terms(names, terms, "The contrast"), values, len(terms))


def _spelt(row: Array, terms: tuple[str, ...]) -> str:
    """Such as `a - 2 b`."""
    parts = (
        ("- " if row[j] < 0 else "+ ")
        + ("" if abs(row[j]) == 1 else f"{abs(row[j]):g} ")
        + terms[j]
        for j in np.flatnonzero(row)
    )
    return " ".join(parts).removeprefix("+ ")
