"""Match whatever carries labels by those labels. Position never overrules them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from workbench import spelling
from workbench.arrays import Array
from workbench.errors import WorkbenchError, counted, quoted
from workbench.spelling import INTERCEPT

# As ArviZ lists the entries of a variable: `w[x]`.
_ENTRY = re.compile(r"(\w+)\[(.+)\]")
ABSENT = -1

type Labels = Sequence[Any] | pd.Index


def match(labels: Labels, wanted: Labels, what: str, optional: bool = False) -> Array:
    """Where each wanted label stands among `labels`, or a refusal that lists those left over.

    Terms match in any library's spelling, and the numbers 0, 1, … or 1, 2, … are positions.
    An `optional` intercept may be `ABSENT`. `what` names the labelled thing for the message.

    >>> match(["x:g[T.b]", "const"], ["Intercept", "g[T.b]:x"], "`w`").tolist()
    [1, 0]
    """
    is_rows = isinstance(wanted, pd.Index)
    readings = [(labels, wanted)] if is_rows else _readings(list(labels), list(wanted), optional)
    nearest: tuple[list[Any], list[Any]] | None = None
    for theirs, ours in readings:
        found = _find(theirs, ours)
        lacking = [wanted[j] for j in np.flatnonzero(found == ABSENT).tolist()]
        spare = [labels[j] for j in np.setdiff1d(np.arange(len(labels)), found).tolist()]
        if not spare and (not lacking or (optional and lacking == [INTERCEPT])):
            return found
        if nearest is None or len(spare) < len(nearest[0]):
            nearest = spare, lacking
    assert nearest is not None
    raise _mismatch(what, *nearest, is_rows)


def among_terms(names: Sequence[str], terms: Sequence[str]) -> list[str]:
    """The names that spell a term, or a group of terms such as all the levels of `g`."""

    def groups(spelt: Sequence[str]) -> list[tuple[str, ...]]:
        return [tuple(factor.base for factor in term) for term in spelling.meanings(spelt)]

    known = set(groups(terms))
    return [name for name, group in zip(names, groups(names), strict=True) if group in known]


def completed(labels: Sequence[str | None], terms: Sequence[str]) -> list[str] | None:
    """For things listed in the terms' order, some with labels: a label for each, or none at all.

    The unlabelled take the terms that are left, unless the others show that the list is out of
    order and more than one is left.
    """
    given = [label for label in labels if label is not None]
    if not given:
        return None
    ours = spelling.meanings(terms)
    taken = _find(spelling.meanings(given, ours), ours) != ABSENT
    left = [term for term, is_taken in zip(terms, taken, strict=True) if not is_taken]
    in_place = taken.tolist() == [label is not None for label in labels]
    if len(left) != len(labels) - len(given) or (len(left) > 1 and not in_place):
        left = []
    fillers = iter(left)
    return [label or next(fillers, f"number {k}") for k, label in enumerate(labels)]


def unpack(values: Any, what: str) -> tuple[list[Any] | None, Array]:
    """The labels, if there are any, and the numbers of a dict, Series, DataArray or array."""
    if isinstance(values, Mapping):
        values = pd.Series(dict(values), dtype=object)
    if getattr(values, "dims", None):  # xarray
        values = values.to_series() if values.ndim == 1 else values.squeeze().to_pandas()
    if isinstance(values, pd.DataFrame) and 1 in values.shape:
        values = values.iloc[:, 0] if values.shape[1] == 1 else values.iloc[0]
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise WorkbenchError(f"{what} must be a number, or hold one for each term.") from None
    if numbers.ndim > 1 and numbers.size != max(numbers.shape):
        raise WorkbenchError(f"{what} has shape {numbers.shape}. Give one value for each term.")
    labels = values.index.tolist() if isinstance(values, pd.Series) else None
    return labels, numbers.reshape(-1) if numbers.ndim else numbers


def by_term(values: Any, terms: Sequence[str], what: str) -> Array:
    """One number for each term, in the terms' order."""
    labels, numbers = unpack(values, what)
    return np.asarray(numbers.reshape(-1)[term_order(labels, numbers.size, terms, what)])


def term_order(
    labels: Sequence[Any] | None,
    count: int,
    terms: Sequence[str],
    what: str,
    optional: bool = False,
) -> Array:
    """`match`, for `count` weights that may have no labels."""
    if labels is None or are_positions(labels):
        one_short = optional and terms[0] == INTERCEPT and count == len(terms) - 1 > 0
        if count != len(terms) and not one_short:
            raise WorkbenchError(
                f"{what} has {counted(count, 'weight')}, but the model has "
                f"{counted(len(terms), 'term')}: {quoted(terms)}. Give one weight a term."
            )
    return match(range(count) if labels is None else labels, terms, what, optional)


def _readings(
    labels: list[Any], terms: list[str], optional: bool
) -> list[tuple[Sequence[Any], Sequence[Any]]]:
    """Each way in which the labels could name the terms, as two lists of keys."""
    names = [str(label) for label in labels]
    readings: list[tuple[Sequence[Any], Sequence[Any]]] = [(names, terms)]
    if names == terms:
        return readings
    if are_positions(labels):
        first = min(labels) - (optional and len(labels) == len(terms) - 1)
        return [*readings, (labels, range(first, first + len(terms)))]
    ours = spelling.meanings(terms)
    readings.append((spelling.meanings(_renumbered(names, terms), ours), ours))
    entries = [entry for name in names if (entry := _ENTRY.fullmatch(name))]
    if len(entries) == len(names) and len({entry[1] for entry in entries}) == 1:
        inner = [int(entry[2]) if entry[2].isdecimal() else entry[2] for entry in entries]
        if not any(term.startswith(f"{entries[0][1]}[") for term in terms):
            readings += _readings(inner, terms, optional)
    return readings


def _renumbered(names: list[str], terms: list[str]) -> list[str]:
    """An array's columns are `x1`, `x2`, … to us, or `x` if alone. scikit-learn starts at `x0`."""
    inputs = [term for term in terms if term != INTERCEPT]
    ours = {"1": INTERCEPT} if "1" not in terms else {}
    if inputs == ["x"]:
        ours |= {"x0": "x", "x1": "x"}
    numberings = ([f"x{d + 1}" for d in range(len(inputs))], list(map(str, range(len(inputs)))))
    for numbered in numberings:
        if "x0" in names and set(inputs) == set(numbered):
            ours |= {f"x{d}": name for d, name in enumerate([*numbered, "beyond"])}
    return [ours.get(name, name) for name in names]


def are_positions(labels: Sequence[Any]) -> bool:
    """Whether the labels only number their things, from 0 or from 1."""
    if not all(isinstance(label, int) for label in labels) or not len(labels):
        return False
    first = min(labels)
    return first in (0, 1) and sorted(labels) == list(range(first, first + len(labels)))


def _find(labels: Any, wanted: Any) -> Array:
    """A label that occurs twice, on either side, matches nothing."""
    theirs, ours = (pd.Index(keys, tupleize_cols=False) for keys in (labels, wanted))
    (single,) = np.nonzero(~theirs.duplicated(keep=False))
    found = np.append(single, ABSENT)[theirs[single].get_indexer(ours)]
    return np.where(ours.duplicated(keep=False), ABSENT, found)


def _mismatch(what: str, spare: list[Any], lacking: list[Any], is_rows: bool) -> WorkbenchError:
    faults = []
    if spare:
        faults.append(f"nothing answers to {quoted(spare)}")
    if lacking:
        faults.append(f"there is no value for {quoted(lacking)}")
    advice = "Put the columns in one table" if is_rows else "Use the model's own names"
    return WorkbenchError(
        f"The labels of {what} do not match: {', and '.join(faults)}. {advice}, or pass a plain "
        "array to go by position."
    )
