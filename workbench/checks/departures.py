"""How far each parameter's draws are from its exact posterior, in numbers and in words."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from workbench.analytic.exact import Exact
from workbench.arrays import Array
from workbench.errors import listing
from workbench.model.parameters import Draws

# Once a test has failed, a departure of this many Monte Carlo errors is worth naming.
_CLEAR = 4.5
_NAMED = 4


class Departures(NamedTuple):
    """The mean's shift in exact sds, and the ratio of the sds.

    Where the posterior has no sd, the median and the 68% interval stand in.
    """

    shift: Array
    sd_ratio: Array


def departures(draws: Draws, exact: Exact) -> Departures:
    values = draws.values.reshape(len(draws.values), -1)
    mean, sd = exact.moments
    with np.errstate(all="ignore"):
        offset = values.mean(axis=1) - mean
        width = (values - values[:, :1]).std(axis=1)
        if (heavy := ~np.isfinite(sd)).any():
            lower, middle, upper = np.quantile(values, ndtr([-1, 0, 1]), axis=1)
            offset = np.where(heavy, middle - exact.quantiles(0.5), offset)
            width = np.where(heavy, (upper - lower) / 2, width)
        scale = np.where(draws.parameters.free, exact.scale, np.nan)
        return Departures(offset / scale, width / scale)


def worst_first(draws: Draws, exact: Exact, among: list[int], ess: Array) -> str:
    """A sentence on the parameters whose own marginals are clearly off, or nothing."""
    shift, ratio = (values[among] for values in departures(draws, exact))
    with np.errstate(all="ignore"):
        sizes = np.abs([shift, np.log(ratio)])
    sizes = np.where(sizes * np.sqrt(np.fmax(ess[among], 1)) > _CLEAR, sizes, 0)
    order = [k for k in np.argsort(-sizes.max(axis=0), kind="stable") if sizes[:, k].any()]
    if not order:
        return ""
    worst, *others = order
    faults = []
    if sizes[0, worst]:
        far = abs(shift[worst])
        size = f"about {far:.2g}" if far < 10 else f"{far:.3g}"
        faults.append(f"lie {size} sd too {'high' if shift[worst] > 0 else 'low'}")
    if sizes[1, worst]:
        how = "widely" if ratio[worst] > 1 else "narrowly"
        faults.append(f"are spread too {how}, with {ratio[worst]:.3g} times the right sd")
    names = listing((draws.name(among[k]) for k in others), most=_NAMED)
    if (unnamed := len(others) - _NAMED) > 0:
        names += " parameters" if unnamed > 1 else " parameter"
    rest = f" The draws of {names} are off too." if others else ""
    return f"The draws of {draws.name(among[worst])} {', and '.join(faults)}.{rest}"
