"""Say so where draws were made from other data than they are judged against."""

from collections.abc import Mapping

import numpy as np

from workbench.arrays import Array

# Loose enough for data that were kept in float32.
_SAME = 1e-6


def against_model(theirs: Mapping[str, Array], ours: Mapping[str, Array]) -> str:
    """A sentence, or nothing. A lone variable may have another name on each side."""
    pairs = [(name, theirs[name], ours[name]) for name in theirs if name in ours]
    if not pairs and len(theirs) == len(ours) == 1:
        pairs = [(name, theirs[name], values) for name in theirs for values in ours.values()]
    return next(filter(None, (_difference(*pair) for pair in pairs)), "")


def against_targets(
    theirs: Mapping[str, Array], t: Array | None, n: int, norm: float | None
) -> str:
    """With too many targets to keep, `t` is None. Their count and any Euclidean norm stand in."""
    found = [
        _difference(name, values, t) if t is not None else _in_sum(name, values, n, norm)
        for name, values in theirs.items()
    ]
    return found[0] if found and all(found) else ""


def _difference(name: str, theirs: Array, ours: Array) -> str:
    theirs, ours = (np.asarray(values, dtype=float).ravel() for values in (theirs, ours))
    if len(theirs) != len(ours):
        return _other_size(name, len(theirs), len(ours))
    differ = ~np.isclose(theirs, ours, rtol=_SAME, atol=0, equal_nan=True)
    if not differ.any():
        return ""
    if np.allclose(np.sort(theirs), np.sort(ours), rtol=_SAME, atol=0, equal_nan=True):
        return f"The draws' observed `{name}` holds the data's values in another order."
    k = int(np.argmax(differ))
    return _other(name, f"is {theirs[k]:.7g} at row {k}, where the data have {ours[k]:.7g}")


def _in_sum(name: str, theirs: Array, n: int, norm: float | None) -> str:
    if theirs.size != n:
        return _other_size(name, theirs.size, n)
    own = float(np.linalg.norm(np.asarray(theirs, dtype=float)))
    if norm is None or np.isclose(own, norm, rtol=_SAME, atol=0):
        return ""
    return _other(name, f"has a sum of squares of {own**2:.7g}, and the data have {norm**2:.7g}")


def _other_size(name: str, size: int, n: int) -> str:
    return _other(name, f"has {size:,} values, and the data have {n:,}")


def _other(name: str, how: str) -> str:
    return f"The draws come from other data: their observed `{name}` {how}."
