"""Draws as users hold them, as one Dataset with the dimensions `chain` and `draw`."""

import re
from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from workbench import labels, limits
from workbench.arrays import Array
from workbench.bayes.idata import DIMS, statistics
from workbench.errors import WorkbenchError, quoted

# `theta[1]` and `b[1,2]`, or `theta.1` and `b.1.2` as CmdStan writes them.
_COLUMN = re.compile(r"(.+?)(?:\[(.+)\]|\.(\d+(?:\.\d+)*))")
# The names of pandas, CmdStanPy and R's posterior package.
_CHAIN = ("chain", "chain__", ".chain")
_DRAW = ("draw", "iter__", ".iteration", "draw__", ".draw")
_DIVERGING = ("diverging", "divergent__")

type _Place = tuple[Any, ...]


class Held(NamedTuple):
    posterior: xr.Dataset
    stats: Mapping[str, Array]
    # What the model that made them was fitted to, if they say.
    observed: Mapping[str, Array]


def as_held(draws: Any, ndims: Mapping[str, int], what: str) -> Held:
    """`ndims` gives some variables' dimensions in one draw, to tell one chain from several."""
    posterior = _as_dataset(draws, ndims)
    if posterior is None and isinstance(draws, xr.DataTree):
        raise WorkbenchError(f"`{what}` has no `posterior` group, only {quoted(draws.children)}.")
    if posterior is None:
        raise WorkbenchError(
            f"`{what}` must be ArviZ data with a `posterior` group, a dict of arrays, a DataFrame, "
            f"or the output of `exact.draw`, not a {type(draws).__name__}."
        )
    posterior = _with_chains(posterior)
    stats = statistics(draws, (posterior.sizes["chain"], posterior.sizes["draw"]))
    for name in set(_DIVERGING) & set(posterior.data_vars):
        stats["diverging"] = draws_of(posterior, name).values > 0
    observed = getattr(draws, "observed_data", xr.Dataset()).data_vars
    return Held(posterior, stats, {str(name): array.values for name, array in observed.items()})


def draws_of(posterior: xr.Dataset, name: str) -> xr.DataArray:
    """One variable, with its chains and draws first."""
    variable = posterior[name]
    if not set(DIMS) <= set(variable.dims) or not variable.size:
        raise WorkbenchError(f"`{name}` must have draws, along the dimensions `chain` and `draw`.")
    limits.whole(f"the size of {name}", variable.size, 1, limits.DRAWN_VALUES)
    return variable.transpose(*DIMS, ...)


def _as_dataset(draws: Any, ndims: Mapping[str, int]) -> xr.Dataset | None:
    if isinstance(draws, pd.DataFrame):
        return _from_table(draws)
    if hasattr(draws, "__arrow_c_stream__"):
        return _from_table(labels.as_pandas(draws))
    draws = getattr(draws, "posterior", draws)
    if isinstance(draws, xr.DataTree):
        return draws.to_dataset() if draws.data_vars else None
    if isinstance(draws, xr.Dataset):
        return draws
    return _from_arrays(draws, ndims) if isinstance(draws, Mapping) else None


def _with_chains(posterior: xr.Dataset) -> xr.Dataset:
    if "sample" in posterior.dims and set(DIMS) <= set(posterior.coords):
        posterior = _unstacked(posterior)
    if "draw" not in posterior.dims:
        raise WorkbenchError(
            "The draws must have the dimension `draw`, and `chain` if there are several."
        )
    if "chain" not in posterior.dims:
        posterior = posterior.expand_dims("chain")
    chains, draws = (posterior.sizes[dim] for dim in DIMS)
    if chains > max(draws, limits.CHAINS):
        raise WorkbenchError(
            f"There are {chains:,} chains of {draws} draws. Put the chains first and the draws "
            "second; emcee has them the other way round."
        )
    return posterior


def _unstacked(posterior: xr.Dataset) -> xr.Dataset:
    """From `az.extract`. A part of the draws is taken as one chain, in their own order."""
    whole = posterior.unstack("sample")
    if whole.sizes["chain"] * whole.sizes["draw"] == posterior.sizes["sample"]:
        return whole
    return posterior.sortby(list(DIMS)).drop_vars(["sample", *DIMS]).rename(sample="draw")


def _from_arrays(given: Mapping[Any, Any], ndims: Mapping[str, int]) -> xr.Dataset:
    if given and all("draw" in getattr(values, "coords", ()) for values in given.values()):
        return _merged(given)
    given = {str(name): _with_labels(values) for name, values in given.items()}
    try:
        arrays = {name: np.asarray(values, dtype=float) for name, values in given.items()}
    except (TypeError, ValueError):
        raise WorkbenchError("A dict of draws must hold numbers for each name.") from None
    known = [array.ndim - ndims[name] for name, array in arrays.items() if name in ndims]
    leading = min(known or [array.ndim for array in arrays.values()], default=0)
    leading = min(leading, len(DIMS))
    if leading < 1 or len({array.shape[:leading] for array in arrays.values()}) > 1:
        shapes = ", ".join(f"`{name}` is {array.shape}" for name, array in arrays.items())
        raise WorkbenchError(
            "Each array must start with the same chains and draws, or with draws alone, "
            f"but {shapes or 'there is none'}."
        )
    variables = {}
    for name, array in arrays.items():
        own = [f"{name}_dim_{k}" for k in range(array.ndim - leading)]
        coords = None
        if isinstance(values := given[name], xr.DataArray):
            along = (labels.coordinate(values, dim) for dim in values.dims[leading:])
            coords = dict(zip(own, along, strict=True))
        variables[name] = xr.DataArray(array, coords, [*DIMS[-leading:], *own])
    return xr.Dataset(variables)


def _merged(given: Mapping[Any, xr.DataArray]) -> xr.Dataset:
    # Picking one term leaves its name behind as a coordinate, which differs between the arrays.
    arrays = [a.drop_vars([c for c in a.coords if not a[c].ndim]) for a in given.values()]
    try:
        return xr.Dataset(dict(zip(given, xr.align(*arrays, join="exact"), strict=True)))
    except ValueError as error:
        raise WorkbenchError(
            f"The arrays of draws do not line up ({error}). Give each dimension the same labels "
            "in all of them, or a name of its own."
        ) from None


def _with_labels(values: Any) -> Any:
    """As a DataArray with its chains and draws first, if they carry labels."""
    if isinstance(values, xr.DataArray):
        return values.transpose(*DIMS, ..., missing_dims="ignore")
    values = labels.as_pandas(values)
    return xr.DataArray(values) if isinstance(values, pd.DataFrame) else values


def _from_table(table: pd.DataFrame) -> xr.Dataset:
    """A row for each draw, and a column for each scalar."""
    table, chains = _by_chain(table)
    numbers = table.select_dtypes(["number", "bool"])
    groups: dict[str, dict[_Place, Any]] = {}
    for column in numbers.columns.difference([*_CHAIN, *_DRAW], sort=False):
        name, place = _name_and_place(str(column))
        groups.setdefault(name, {})[place] = column
    if not groups:
        raise WorkbenchError(f"The draws have no column of numbers: {quoted(table.columns)}.")

    def array(name: str, columns: list[Any], coords: list[list[Any]]) -> xr.DataArray:
        values = numbers[columns].to_numpy(float).reshape(chains, -1, *map(len, coords))
        dims = {f"{name}_dim_{k}": along for k, along in enumerate(coords)}
        return xr.DataArray(values, dims, [*DIMS, *dims])

    variables = {}
    for name, columns in groups.items():
        coords = [list(dict.fromkeys(along)) for along in zip(*columns, strict=False)]
        places = list(product(*coords))
        if set(places) == set(columns):
            variables[name] = array(name, [columns[place] for place in places], coords)
        else:  # they only look like one variable, as `x` and `x.1` do
            variables |= {str(column): array(name, [column], []) for column in columns.values()}
    return xr.Dataset(variables)


def _by_chain(table: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """The rows in the order of their chains and draws, and how many chains there are."""
    if set(table.index.names) & {*_CHAIN, *_DRAW}:
        table = table.reset_index()
    chain = [name for name in _CHAIN if name in table][:1]
    draw = [name for name in _DRAW if name in table][:1]
    lengths = table[chain].value_counts() if chain else pd.Series([len(table)])
    is_repeated = draw and table.duplicated(chain + draw).any()
    if lengths.nunique() != 1 or table.empty or is_repeated or not table.columns.is_unique:
        raise WorkbenchError(
            "A table of draws needs chains of one length, one row for each draw, and one column "
            "for each scalar, named as in `theta[0]`."
        )
    return table.sort_values(chain + draw, kind="stable"), len(lengths)


def _name_and_place(column: str) -> tuple[str, _Place]:
    found = _COLUMN.fullmatch(column)
    if not found:
        return column, ()
    text = found[2] or found[3].replace(".", ",")
    # Commas part the labels, but not inside an interval such as `(0, 5]`.
    parts = [text] if re.search(r"[()\[\]]", text) else [part.strip() for part in text.split(",")]
    return found[1], tuple(int(p) if re.fullmatch("0|[1-9][0-9]*", p) else p for p in parts)
