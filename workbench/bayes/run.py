"""The settings of a sampling run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    """What to draw. `careful` takes smaller steps, for a second try after divergences."""

    draws: int
    chains: int
    seed: int
    careful: bool = False
