"""The same job by each route: MLE, MAP, 4 × 1000 NUTS draws and diagnostics.

Each function imports what it needs, so that a new process pays for its own imports only.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]


def problem(n: int, m: int, seed: int = 0) -> tuple[Array, Array]:
    """Inputs x, without the intercept's column, and targets t."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, m - 1))
    return x, 1 + x @ rng.normal(size=m - 1) + rng.normal(size=n)


def with_intercept(x: Array) -> Array:
    return np.column_stack([np.ones(len(x)), x])


def ours(x: Array, t: Array, **priors: Any) -> None:
    import workbench as wb

    result = wb.compare(wb.Spec(wb.basis.Linear(), **priors), (x, t))
    if not result.verdict:
        print(f"A timed run did not agree:\n{result.verdict}", file=sys.stderr)


def hand_written(x: Array, t: Array) -> None:
    import arviz as az
    import pymc as pm

    Phi = with_intercept(x)
    np.linalg.lstsq(Phi, t)
    with pm.Model():
        w, sigma = pm.Flat("w", shape=Phi.shape[1]), pm.HalfFlat("sigma")
        pm.Normal("t", Phi @ w, sigma, observed=t)
        pm.find_MAP(return_inferencedata=True, jitter=False, progressbar=False)
        az.summary(pm.sample(1000, chains=4, nuts_sampler="nutpie", progressbar=False, quiet=True))


def bambi(x: Array, t: Array) -> None:
    """Bambi has no MAP, so it is spared that part."""
    import arviz as az
    import bambi as bmb
    import pandas as pd

    np.linalg.lstsq(with_intercept(x), t)
    table = pd.DataFrame(x).add_prefix("x")
    flat = {
        "Intercept": bmb.Prior("Flat"),
        "common": bmb.Prior("Flat"),
        "sigma": bmb.Prior("HalfFlat"),
    }
    model = bmb.Model("t ~ " + " + ".join(table), table.assign(t=t), priors=flat)
    az.summary(model.fit(1000, chains=4, inference_method="nutpie", progressbar=False, quiet=True))


def expert(m: int) -> Callable[[Array, Array], None]:
    """A QR-reparameterised row-by-row model, compiled before the clock starts, with no MAP."""
    import arviz as az
    import nutpie
    import pymc as pm

    with pm.Model() as model:
        Q, t = pm.Data("Q", np.ones((2, m))), pm.Data("t", np.ones(2))
        theta, sigma = pm.Flat("theta", shape=m), pm.HalfFlat("sigma")
        pm.Deterministic("w", pm.Data("R_inverse", np.eye(m)) @ theta)
        pm.Normal("y", Q @ theta, sigma, observed=t, shape=Q.shape[0])
    compiled = nutpie.compile_pymc_model(model)

    def run(x: Array, t: Array) -> None:
        (Q, R), scale = np.linalg.qr(with_intercept(x)), np.sqrt(len(t))
        np.linalg.solve(R, Q.T @ t)
        job = compiled.with_data(Q=Q * scale, t=t, R_inverse=np.linalg.inv(R) * scale)
        trace = nutpie.sample(job, draws=1000, chains=4, progress_bar=False, save_warmup=False)
        az.summary(trace, var_names=["w", "sigma"])

    return run


if __name__ == "__main__":
    {"ours": ours, "hand_written": hand_written, "bambi": bambi}[sys.argv[1]](*problem(25, 4))
