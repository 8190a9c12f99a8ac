"""PyMC models of the kinds that users bring. Without data, they simulate some of the same size."""

from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm

GROUPS = Path(__file__).parents[2] / "shared" / "reference" / "groups"


def public_data() -> tuple[tuple[np.ndarray, ...], ...]:
    """The arguments of `schools`, `radon` and `sleep`, if the data are there."""
    if not GROUPS.is_dir():
        print("\nThe public data are not in ../shared/reference/groups, so these are simulated.")
        return (), (), ()
    schools, radon, sleep = (
        pd.read_csv(GROUPS / f"{name}.csv") for name in ("eight_schools", "radon", "sleepstudy")
    )
    return (
        (schools["y"].to_numpy(), schools["se"].to_numpy()),
        (radon["county"].to_numpy() - 1, radon["floor"].to_numpy(), radon["log_radon"].to_numpy()),
        (sleep["Reaction"].to_numpy(),),
    )


def schools(centred: bool, y: np.ndarray | None = None, se: np.ndarray | None = None) -> pm.Model:
    """Eight effects, each measured with a known error."""
    rng = np.random.default_rng(0)
    se = rng.uniform(9, 18, 8) if se is None else se
    y = rng.normal(8, se) if y is None else y
    with pm.Model(coords={"school": list("ABCDEFGH")}) as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        if centred:
            theta = pm.Normal("theta", mu, tau, dims="school")
        else:
            z = pm.Normal("z", dims="school")
            theta = pm.Deterministic("theta", mu + tau * z, dims="school")
        pm.Normal("y", theta, se, observed=y)
    return model


def line_data() -> tuple[np.ndarray, np.ndarray]:
    """Like mpg against weight: 32 rows, whose slope and intercept are strongly correlated."""
    rng = np.random.default_rng(0)
    x = rng.normal(3.2, 1, 32)
    return x, rng.normal(37 - 5 * x, 3)


def flat_line() -> pm.Model:
    x, y = line_data()
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("a") + pm.Flat("b") * x, pm.HalfFlat("sigma"), observed=y)
    return model


def line() -> pm.Model:
    x, y = line_data()
    with pm.Model() as model:
        a, b = pm.Normal("a", 0, 100), pm.Normal("b", 0, 100)
        pm.Normal("y", a + b * x, pm.HalfNormal("sigma", 10), observed=y)
    return model


def radon(
    county: np.ndarray | None = None, floor: np.ndarray | None = None, y: np.ndarray | None = None
) -> pm.Model:
    """919 rows in 85 groups."""
    rng = np.random.default_rng(0)
    county = (
        np.sort(np.append(np.arange(85), rng.integers(0, 85, 834))) if county is None else county
    )
    floor = rng.random(919) < 0.17 if floor is None else floor
    y = rng.normal(rng.normal(1.5, 0.3, 85)[county] - 0.7 * floor, 0.73) if y is None else y
    with pm.Model() as model:
        mu, b = pm.Normal("mu", 0, 10), pm.Normal("b", 0, 10)
        a = pm.Normal("a", mu, pm.HalfNormal("tau", 1), shape=85)
        pm.Normal("y", a[county] + b * floor, pm.HalfNormal("sigma", 1), observed=y)
    return model


def sleep(centred: bool = False, y: np.ndarray | None = None) -> pm.Model:
    """18 subjects on 10 days, with a scale for their intercepts and one for their slopes."""
    rng = np.random.default_rng(0)
    subject, day = np.divmod(np.arange(180), 10)
    level, slope = rng.normal(250, 25, 18), rng.normal(10, 6, 18)
    y = rng.normal(level[subject] + slope[subject] * day, 25) if y is None else y
    with pm.Model() as model:
        effects = []
        for name, mean, sd in (("a", 250, 50), ("b", 0, 20)):
            mu, tau = pm.Normal(f"mu_{name}", mean, sd), pm.HalfNormal(f"tau_{name}", sd)
            if centred:
                effects.append(pm.Normal(name, mu, tau, shape=18))
            else:
                effects.append(pm.Deterministic(name, mu + tau * pm.Normal(f"z_{name}", shape=18)))
        a, b = effects
        pm.Normal("y", a[subject] + b[subject] * day, pm.HalfNormal("sigma", 50), observed=y)
    return model
