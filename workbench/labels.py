"""Match whatever carries labels by those labels. Position never overrules them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from workbench import spelling
from workbench.arrays import Array
from workbench.errors import WorkbenchError, counted, nearest, quoted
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
    misses = []
    for theirs, ours in readings:
        found = _find(theirs, ours)
        lacking = [wanted[j] for j in np.flatnonzero(found == ABSENT).tolist()]
        spare = [labels[j] for j in np.setdiff1d(np.arange(len(labels)), found).tolist()]
        if not spare and (not lacking or (optional and lacking == [INTERCEPT])):
            return found
        misses.append((spare, lacking))
    spare, lacking = min(misses, key=lambda miss: len(miss[0]))
    raise _mismatch(what, spare, lacking, is_rows)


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


def as_pandas(values: Any) -> Any:
    """Whatever else carries labels as a Series or a DataFrame, so that they are not lost."""
    if hasattr(type(values), "npartitions") and values.ndim == 1:  # a Dask frame may be huge
        return values.compute()
    if hasattr(values, "_asdict"):
        return pd.Series(values._asdict())
    if getattr(values, "dims", None) and getattr(values, "ndim", 3) < 3:  # xarray
        named = {dim: coordinate(values, dim) for dim in values.dims}
        return values.assign_coords(named).to_pandas()
    if hasattr(values, "__arrow_c_stream__") and hasattr(values, "schema"):  # Polars, Arrow
        return values.to_pandas()
    if isinstance(values, np.ndarray | np.void) and values.dtype.names:
        return pd.DataFrame(np.atleast_1d(values))
    return values


def plain(labels: Any) -> tuple[Any, ...]:
    """As numbers or text, which a saved file can hold."""
    values = (label.item() if isinstance(label, np.number) else label for label in labels)
    return tuple(value if isinstance(value, int | float) else str(value) for value in values)


def coordinate(array: Any, dim: Any) -> list[Any]:
    """The labels along a dimension of a DataArray, even if they are not its index."""
    own = list(array.get_index(dim))
    own = [label.item() if isinstance(label, np.number) else label for label in own]
    others = (
        c.values.tolist()
        for c in array.coords.values()
        if c.dims == (dim,) and c.dtype.kind in "UOT"
    )
    return next(others, own) if are_positions(own) else own


def unpack(values: Any, what: str) -> tuple[list[Any] | None, Array]:
    """The labels, if there are any, and the numbers of a dict, Series, DataArray or array."""
    is_wrapped = isinstance(values, list) and len(values) == 1 and np.ndim(values[0]) > 0
    values = as_pandas(values[0] if is_wrapped else values)
    if isinstance(values, Mapping):
        values = pd.Series(dict(values), dtype=object)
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


def some_terms(labels: Sequence[Any], terms: Sequence[str], what: str) -> Array:
    """The place of each label among the terms, of which it may name only some."""
    names = [str(label) for label in labels]
    ours = spelling.meanings(terms)
    found = _find(list(terms), names)
    if ABSENT in found:
        found = _find(ours, spelling.meanings(_respelt(names, list(terms)), ours))
    if ABSENT in found:
        name = names[int(np.argmax(found == ABSENT))]
        raise WorkbenchError(f"{what} names `{name}`, which is no term. {nearest(name, terms)}")
    return found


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
        lacks_intercept = optional and len(labels) == len(terms) - 1
        first = min(labels) - 1 if lacks_intercept else min(labels)
        return [*readings, (labels, range(first, first + len(terms)))]
    ours = spelling.meanings(terms)
    readings.append((spelling.meanings(_respelt(names, terms), ours), ours))
    entries = [entry for name in names if (entry := _ENTRY.fullmatch(name))]
    if len(entries) == len(names) and len({entry[1] for entry in entries}) == 1:
        inner = [int(entry[2]) if entry[2].isdecimal() else entry[2] for entry in entries]
        if not any(term.startswith(f"{entries[0][1]}[") for term in terms):
            readings += _readings(inner, terms, optional)
    return readings


def _respelt(names: list[str], terms: list[str]) -> list[str]:
    """scikit-learn's and pandas' names for our terms: `1`, `x0`, `a b` for a·b, and `g_b`."""
    ours = {"1": INTERCEPT}
    for term in terms:
        match spelling.factors_of(term):
            case [(base, level)] if level:
                ours[f"{base}_{level.removeprefix('T.')}"] = term
    # An array's columns are `x1`, `x2`, … to us, or `x` if alone.
    numbers = [term for term in terms if re.fullmatch(r"x\d*|\d+", term)]
    if numbers == ["x"] == [term for term in terms if term.isidentifier() and term != INTERCEPT]:
        ours |= {"x0": "x", "x1": "x"}
    elif "x0" in names and "x0" not in terms:
        shift = "x{}".format if "x1" in terms else (lambda d: str(d - 1))
        ours |= {f"x{d}": shift(d + 1) for d in range(len(names))}
    if "x0" not in names:
        ours = {name: term for name, term in ours.items() if name not in terms}

    def respelt(name: str) -> str:
        parts = [part.partition("^") for part in name.split(" ")]
        powers = [ours.get(base, base) + caret + power for base, caret, power in parts]
        is_product = name not in ours and all(power in terms for power in powers)
        return "*".join(powers) if is_product else ours.get(name, name)

    return [respelt(name) for name in names]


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
    advice = "Use the model's own names, or pass a plain array to go by position."
    if is_rows:
        advice = "Put the columns in one table, or pass plain arrays to go by position."
    elif any("[False]" in str(label) for label in spare):
        advice = "Here a boolean is a number; to have a weight for each value, write `C(...)`."
    return WorkbenchError(f"The labels of {what} do not match: {', and '.join(faults)}. {advice}")
