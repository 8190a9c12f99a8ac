"""ArviZ's diagnostics, and the convergence check."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import ndtri

from workbench.arrays import Array
from workbench.checks.verdict import Check
from workbench.errors import counted
from workbench.model.parameters import Draws

# The thresholds of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
MOST_R_HAT = 1.01
LEAST_ESS = 400
# Chains that are further apart than this lack more than draws.
HOPELESS_R_HAT = 1.2


@dataclass(frozen=True)
class Diagnostics:
    """One entry for each parameter. Those that are not `judged` have NaN."""

    r_hat: Array
    ess_bulk: Array
    ess_tail: Array
    judged: Array
    divergences: int | None
    # Why the numbers above cannot be had or trusted.
    defect: str

    @property
    def converged(self) -> bool:
        # Written so that NaN fails.
        mixed = np.all(self.r_hat[self.judged] <= MOST_R_HAT) and self.least_ess >= LEAST_ESS
        return bool(mixed and not self.divergences and not self.defect)

    @property
    def least_ess(self) -> float:
        return float(np.min([self.ess_bulk[self.judged], self.ess_tail[self.judged]]))

    @property
    def may_improve(self) -> bool:
        """Whether more draws, or smaller steps, are likely to do."""
        return not self.defect and bool(np.all(self.r_hat[self.judged] < HOPELESS_R_HAT))


def diagnose(draws: Draws, first: int = 0) -> Diagnostics:
    """Rank R-hat, and bulk and tail ESS, as ArviZ gives them, from parameter `first` on."""
    judged = np.flatnonzero(draws.parameters.free)[first:]
    diverging = draws.stats.get("diverging")
    r_hat, bulk, tail = np.full((3, len(draws.values)), np.nan)
    if not (defect := _defect(draws.values[judged])):
        for some in map(list, batched(judged, 8)):  # a few at a time stay in the cache
            r_hat[some], bulk[some], tail[some] = _rank_diagnostics(draws.values[some])
    divergences = None if diverging is None else int(diverging.sum())
    return Diagnostics(r_hat, bulk, tail, judged, divergences, defect)


def check_convergence(found: Diagnostics, names: Sequence[str], advice: str) -> Check:
    """Draws that have not converged are inconclusive: they are never judged."""
    r_hat = found.r_hat
    ess = np.minimum(found.ess_bulk, found.ess_tail)
    worst = found.judged[np.argmax(r_hat[found.judged])]
    least = found.judged[np.argmin(ess[found.judged])]
    if found.converged:
        divergences = "no divergences" if found.divergences == 0 else "divergences not recorded"
        reason = f"R-hat ≤ {r_hat[worst]:.3f}, ESS ≥ {ess[least]:,.0f}, {divergences}."
        return Check("convergence", "agree", reason)
    faults = [found.defect] if found.defect else []
    if not found.defect and not r_hat[worst] <= MOST_R_HAT:
        faults.append(f"R-hat of `{names[worst]}` is {r_hat[worst]:.3f} (at most {MOST_R_HAT})")
    if not found.defect and not ess[least] >= LEAST_ESS:
        faults.append(f"ESS of `{names[least]}` is {ess[least]:.0f} (at least {LEAST_ESS})")
    if found.divergences:
        faults.append(counted(found.divergences, "divergence"))
    reason = f"The chains have not converged: {'; '.join(faults)}. {advice}"
    return Check("convergence", "inconclusive", reason.strip())


def ess_of_mean(values: Array) -> Array:
    """ArviZ's effective sample size, for values of order 1 laid out as … × chain × draw."""
    return np.asarray(array_stats.ess(values, method="mean"))


def _defect(draws: Array) -> str:
    chains, length = draws.shape[1:]
    if not np.isfinite(draws).all():
        return "some draws are NaN or infinite, or the noise is not positive"
    if chains < 2 or length < 8:
        return f"too few draws to tell ({counted(chains, 'chain')} of {length})"
    if np.any(np.ptp(draws, axis=2) == 0):
        return "a chain is stuck at one value"
    if len({chain.tobytes() for chain in draws[0]}) < chains:
        return "two chains are copies of each other"
    return ""


def _rank_diagnostics(draws: Array) -> tuple[Array, Array, Array]:
    """ArviZ ranks one parameter at a time, thrice. Ranking them together is five times quicker."""
    half = draws.shape[2] // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    bulk = _normal_scores(split)
    folded = _normal_scores(np.abs(split - np.median(split, axis=(1, 2), keepdims=True)))
    bounds = np.quantile(draws, [0.05, 0.95], axis=(1, 2), keepdims=True)
    with np.errstate(all="ignore"):
        r_hat = array_stats.rhat(np.array([bulk, folded]), method="identity").max(axis=0)
        ess = array_stats.ess(np.array([bulk, *(split <= bounds)]), method="identity")
    return r_hat, ess[0], ess[1:].min(axis=0)


def _normal_scores(draws: Array) -> Array:
    """Blom's scores of each parameter's ranks, with ties averaged."""
    flat = draws.reshape(len(draws), -1)
    size = flat.shape[1]
    order = np.argsort(flat, axis=1)
    ordered = np.take_along_axis(flat, order, axis=1)
    firsts = np.flatnonzero(np.diff(ordered, axis=1, prepend=-np.inf))
    lengths = np.diff(firsts, append=flat.size)
    twice_rank = np.repeat(2 * (firsts % size) + lengths + 1, lengths).reshape(flat.shape)
    table = ndtri((np.arange(2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4))
    scores = np.empty_like(flat)
    np.put_along_axis(scores, order, table[twice_rank], axis=1)
    return scores.reshape(draws.shape)
