"""ArviZ's diagnostics, and the convergence check."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.arrays import Array
from workbench.checks.mixing import rank_diagnostics
from workbench.checks.verdict import Check
from workbench.errors import counted
from workbench.model.parameters import Draws


class Bar(NamedTuple):
    r_hat: float
    ess: int


# What Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021) ask for. Our own runs draw on to it.
USUAL = Bar(1.01, 400)
# The exact answer does the judging, so the chains need only give Monte Carlo errors to trust.
LEAST = Bar(1.05, 100)
# Divergences may hide a region that the chains avoid, which takes more draws to rule out.
WITH_DIVERGENCES = Bar(1.02, 400)
LEAST_DRAWS = 400
# ArviZ needs four draws in each half of a chain.
LEAST_LENGTH = 8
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
    size: int

    def meets(self, bar: Bar) -> bool:
        # Written so that NaN fails.
        mixed = np.all(self.r_hat[self.judged] <= bar.r_hat) and self.least_ess >= bar.ess
        return bool(mixed and self.size >= LEAST_DRAWS and not self.defect)

    @property
    def has_converged(self) -> bool:
        """By the usual bar, and with no divergence."""
        return self.meets(USUAL) and not self.divergences

    @property
    def bar(self) -> Bar:
        """What these draws must meet to agree."""
        return WITH_DIVERGENCES if self.divergences else LEAST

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
    values = draws.values[judged]
    if not (defect := _defect(values)):
        r_hat[judged], bulk[judged], tail[judged] = rank_diagnostics(values)
    divergences = None if diverging is None else int(diverging.sum())
    return Diagnostics(r_hat, bulk, tail, judged, divergences, defect, draws.values[0].size)


def check_convergence(found: Diagnostics, draws: Draws, advice: str) -> Check:
    """Have the chains mixed well enough for "agree" to mean something?"""
    r_hat, bar = found.r_hat, found.bar
    ess = np.minimum(found.ess_bulk, found.ess_tail)
    worst = found.judged[np.argmax(r_hat[found.judged])]
    least = found.judged[np.argmin(ess[found.judged])]
    seen = "divergences not recorded" if found.divergences is None else "no divergences"
    if found.divergences:
        seen = counted(found.divergences, "divergence")
    if found.meets(bar):
        reason = (
            f"The chains have mixed: R-hat ≤ {r_hat[worst]:.3f}, ESS ≥ {ess[least]:,.0f}, {seen}."
        )
        if not found.meets(USUAL):
            reason += f" That is short of the usual {USUAL.r_hat} and {USUAL.ess}, but will do."
        return Check("convergence", "agree", reason)
    faults = []
    if found.size < LEAST_DRAWS:
        faults.append(f"there are {found.size} draws (at least {LEAST_DRAWS})")
    if not r_hat[worst] <= bar.r_hat:
        faults.append(f"R-hat of {draws.name(worst)} is {r_hat[worst]:.3f} (at most {bar.r_hat})")
    if not ess[least] >= bar.ess:
        faults.append(f"ESS of {draws.name(least)} is {ess[least]:.0f} (at least {bar.ess})")
    if found.defect:  # the numbers above then say nothing
        faults = [found.defect]
    if found.divergences:
        faults.append(seen)
    reason = f"The chains have not converged: {'; '.join(faults)}. {advice}"
    return Check("convergence", "inconclusive", reason.strip())


def usual_advice(found: Diagnostics, draws: Draws, scale: Array) -> str:
    if np.any((draws.steps > scale) & draws.parameters.free):
        return "The draws are rounded to steps of over one posterior sd. Keep more digits."
    return "Draw more." if found.may_improve and not found.divergences else ""


def _defect(draws: Array) -> str:
    chains, length = draws.shape[1:]
    if not np.isfinite(draws).all():
        return "some draws are NaN or infinite, or the noise is not positive"
    if length < LEAST_LENGTH:
        return f"too few draws to tell ({counted(chains, 'chain')} of {length})"
    if np.any(np.ptp(draws, axis=2) == 0):
        return "a chain is stuck at one value"
    if len({chain.tobytes() for chain in draws[0]}) < chains:
        return "two chains are copies of each other"
    return ""
