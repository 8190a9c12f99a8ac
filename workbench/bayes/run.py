"""The settings of a sampling run."""

from dataclasses import dataclass

from workbench import limits


@dataclass(frozen=True)
class Run:
    """What to draw. `careful` takes smaller steps, for a second try after divergences."""

    draws: int
    chains: int
    seed: int
    careful: bool = False

    def most_draws(self, parameters: int) -> int:
        """A chain's share of the limit on values."""
        return min(limits.DRAWS, limits.DRAWN_VALUES // (self.chains * parameters))
