"""Say how the likelihood of a user's model differs from the spec's, with both values."""

import math

import numpy as np

from workbench.analytic.posterior import ExactPosterior
from workbench.arrays import Array
from workbench.design.blocks import Rows
from workbench.errors import counted, listing
from workbench.model.stated import Located, StatedModel

# Loose enough for data, and for PyMC's constants, that were kept in float32.
SAME = 1e-5
SHOWN = 3
# What the likelihood's sd is, as a power of the spec's σ.
_POWERS = {-2.0: "β", 2.0: "σ²", -1.0: "1/σ", 0.5: "√σ", -0.5: "1/√σ", -4.0: "β²", 4.0: "σ⁴"}
_FUNCTIONS = {
    "the log": np.log,
    "the exponential": np.exp,
    "the square": np.square,
    "the square root": np.sqrt,
    "log10": np.log10,
}


def in_likelihood(
    theirs: StatedModel, points: list[Located], exact: ExactPosterior, ours: Rows
) -> str:
    """Their Φ is read off their likelihood's mean, as each weight moves."""
    Phi, t, stated = ours
    parts = theirs.parts(np.array([point.x for point in points]))
    rows = len(theirs.targets) if parts.mean is None else parts.mean.shape[1]
    if rows != len(t):
        is_square = rows == len(t) ** 2
        hint = " That is N × N: a column was broadcast against a row." if is_square else ""
        return f"Your likelihood has {counted(rows, 'row')}, and the data have {len(t):,}.{hint}"
    if parts.mean is None or parts.sd is None:
        families = listing(dict.fromkeys(theirs.families))
        return f"Your likelihood is {families}, and the spec's is Normal."
    m = Phi.shape[1]
    w = np.array([point.w for point in points])
    steps = exact.scale[:m] + np.abs(w[0])
    moved = np.asarray(theirs.parts(points[0].x + points[0].along(steps)).mean)
    their_Phi = (moved - parts.mean[0]).T / steps
    offset = parts.mean[0] - their_Phi @ w[0]
    is_linear = _same(parts.mean.T, their_Phi @ w.T + offset[:, None])
    their_t = np.resize(theirs.targets, len(t))
    their_sd = parts.sd
    if _is_reordered(their_t, t) and not _same(their_Phi, Phi):
        # The rows as a whole may be in another order, which does no harm.
        order = _row_order(their_t, their_Phi)[np.argsort(_row_order(t, Phi))]
        their_t = their_t[order]
        their_Phi = their_Phi[order]
        their_sd = their_sd[:, order]

    faults = [] if _same(their_t, t) else [f"Your targets are {_relation(their_t, t)}."]
    if not is_linear:
        faults.append("Your likelihood's mean is not linear in the weights.")
    else:
        faults += _in_columns(their_Phi, Phi, exact.parameters.names)
        largest = offset[np.argmax(np.abs(offset))]
        if abs(largest) > SAME * np.abs(parts.mean[0]).max():
            faults.append(f"Your likelihood's mean has a further term, of up to {largest:.6g}.")
    sigma = np.exp(-np.array([point.u for point in points]) / 2)
    spec = exact.regression.spec
    if spec.row_column is None:
        return " ".join([*faults, _in_sd(their_sd, sigma)]).strip()
    by_row = np.outer(sigma, stated**-spec.row_power)
    if not np.allclose(their_sd, by_row, rtol=SAME, atol=0):
        faults.append(f"Your likelihood's sd is {_relation(their_sd[0], by_row[0])}.")
    return " ".join(faults)


def _row_order(t: Array, Phi: Array) -> Array:
    return np.lexsort(np.vstack([Phi.T, t]).astype(np.float32))


def _in_columns(theirs: Array, ours: Array, names: tuple[str, ...]) -> list[str]:
    wrong = [j for j in range(ours.shape[1]) if not _same(theirs[:, j], ours[:, j])]
    faults = []
    for j in wrong[:SHOWN]:
        twin = next((k for k in range(ours.shape[1]) if _same(theirs[:, j], ours[:, k])), None)
        if np.abs(theirs[:, j]).max() <= SAME * np.abs(ours[:, j]).max():
            faults.append(f"Your likelihood does not use the weight of `{names[j]}`.")
        elif twin is None:
            faults.append(f"Your column of `{names[j]}` is {_relation(theirs[:, j], ours[:, j])}.")
        elif not _same(theirs[:, twin], ours[:, j]):
            faults.append(f"Your weight for `{names[j]}` multiplies the column of `{names[twin]}`.")
        elif j < twin:
            values = _first_gap(theirs[:, j], ours[:, j])
            faults.append(
                f"Your columns of `{names[j]}` and `{names[twin]}` are swapped: {values}."
            )
    if len(wrong) > SHOWN:
        faults.append(f"In all, {len(wrong)} columns differ.")
    return faults


def _relation(theirs: Array, ours: Array) -> str:
    """How a column differs from the spec's."""
    ways = [f"{name} of the spec's" for name, f in _FUNCTIONS.items() if _same(theirs, f(ours))]
    if _is_reordered(theirs, ours):
        ways.append("in another order")
    count = f"different in {_differ(theirs, ours).sum():,} of {len(ours):,} rows"
    return f"{_affine(theirs, ours) or next(iter(ways), count)}: {_first_gap(theirs, ours)}"


def _affine(theirs: Array, ours: Array) -> str:
    """Such as "centred and scaled by 2", if that is what it is."""
    centred = ours - ours.mean()
    along = centred if centred.any() else ours  # an intercept can only be scaled
    slope = float(along @ theirs / (along @ along))
    shift = theirs.mean() - slope * ours.mean()
    if not slope or not _same(theirs, slope * ours + shift):
        return ""
    negligible = SAME * np.abs(theirs).max()
    how = []
    if abs(shift) > negligible:
        is_centred = abs(theirs.mean()) <= negligible
        how.append("centred" if is_centred else f"shifted by {shift / slope:.6g}")
    if not math.isclose(slope, 1, rel_tol=SAME):
        how.append(f"scaled by {slope:.6g}")
    return " and ".join(how)


def _first_gap(theirs: Array, ours: Array) -> str:
    k = int(np.argmax(_differ(theirs, ours)))
    return f"{theirs[k]:.6g} at row {k}, where the spec has {ours[k]:.6g}"


def _in_sd(sd: Array, sigma: Array) -> str:
    """`sd` is point × row, and `sigma` the spec's at each point."""
    if np.allclose(sd, sigma[:, None], rtol=SAME, atol=0):
        return ""
    ours = f"where the spec's σ is {sigma[0]:.6g}"
    if not np.allclose(sd, sd[:, :1], rtol=SAME, atol=0):
        span = f"from {sd[0].min():.6g} to {sd[0].max():.6g}"
        return f"Your likelihood's sd varies from row to row, {span}, {ours}."
    for power, name in _POWERS.items():
        if np.allclose(sd[:, 0], sigma**power, rtol=SAME, atol=0):
            return f"Your likelihood takes {name} for its sd σ: it is {sd[0, 0]:.6g} {ours}."
    return f"Your likelihood's sd is {sd[0, 0]:.6g} {ours}."


def _differ(theirs: Array, ours: Array) -> Array:
    return np.asarray(~(np.abs(theirs - ours) <= SAME * np.abs(ours).max(axis=0)))


def _same(theirs: Array, ours: Array) -> bool:
    return bool(np.isfinite(ours).all() and not _differ(theirs, ours).any())


def _is_reordered(theirs: Array, ours: Array) -> bool:
    return _same(np.sort(theirs), np.sort(ours)) and not _same(theirs, ours)
