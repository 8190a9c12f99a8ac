"""How often the verdict is wrong with errors, weights, tied priors and a learnt scale."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

import workbench as wb
from benchmarks.timing import heading, row
from benchmarks.verdicts import FLAT, PROPER
from workbench import priors

type Job = tuple[wb.Spec, pd.DataFrame]


def _noisy(rng: np.random.Generator, n: int, kind: int) -> tuple[dict, np.ndarray, np.ndarray]:
    """The spec's options, the column that they name, and the noise."""
    sd = np.exp(rng.normal(0, 0.7, n)) if kind else np.ones(n)
    prior = (*FLAT, *PROPER)[rng.integers(9)]
    options = ({"noise_prior": prior}, {"errors": "s"}, {"weights": "s", "noise_prior": prior})
    return options[kind], sd**-2 if kind == 2 else sd, rng.normal(0, sd)


def _inputs(rng: np.random.Generator, n: int, m: int) -> pd.DataFrame:
    x = rng.normal(size=(n, m - 1)) + rng.normal(size=(n, 1)) + rng.normal(size=m - 1)
    return pd.DataFrame(x).add_prefix("x")


def _tau_prior(rng: np.random.Generator) -> priors.Scale:
    return priors.Flat("sigma") if rng.random() < 0.5 else PROPER[rng.integers(6)]


def by_row(rng: np.random.Generator) -> Job:
    """M on 1…30, under a flat, full-covariance or centred prior."""
    m = int(31 ** rng.random())
    n = m + 1 + int(1e4 ** rng.random())
    table = _inputs(rng, n, m)
    options, s, noise = _noisy(rng, n, rng.integers(1, 3))
    t = rng.normal() + table.to_numpy() @ rng.normal(size=m - 1) + noise
    root = rng.normal(size=(m, m + 2))
    w_priors = None, priors.Normal(0, cov=root @ root.T), priors.Normal(0, 5, centred=True)
    spec = wb.Spec(wb.basis.Linear(), w_prior=w_priors[rng.integers(3)], **options)
    return spec, table.assign(s=s, t=t)


def with_groups(rng: np.random.Generator) -> Job:
    """4 to 100 groups of unequal size, with intercepts or slopes. One run in four has τ = 0."""
    levels = int(4 * 25 ** rng.random())
    n = levels + 4 + int(1e4 ** rng.random())
    g = np.append(np.arange(levels), rng.choice(levels, n - levels, p=rng.dirichlet([1] * levels)))
    x = rng.normal(1, 1, n)
    tau = 10 ** rng.uniform(-1.5, 0.7) * (rng.random() > 0.25)
    options, s, noise = _noisy(rng, n, rng.integers(3))
    term, z = ("1", 1) if rng.random() < 0.7 else ("0 + x", x)
    t = 1 + x + z * rng.normal(0, tau, levels)[g] + noise
    spec = wb.Spec(f"t ~ x + ({term} | g)", tau_prior=_tau_prior(rng), **options)
    return spec, pd.DataFrame({"x": x, "g": g, "s": s, "t": t})


def with_scatter(rng: np.random.Generator) -> Job:
    """4 to 100 rows with error bars, each a level of its own."""
    n = int(4 * 25 ** rng.random())
    _, s, noise = _noisy(rng, n, 1)
    t = rng.normal(3, 10 ** rng.uniform(-1.5, 0.7) * (rng.random() > 0.25), n) + noise
    spec = wb.Spec("t ~ 1 + (1 | g)", errors="s", tau_prior=_tau_prior(rng))
    return spec, pd.DataFrame({"g": range(n), "s": s, "t": t})


def with_learnt_prior(rng: np.random.Generator) -> Job:
    """M on 3…60."""
    m = int(3 * 20 ** rng.random())
    n = m + 2 + int(1e4 ** rng.random())
    table = _inputs(rng, n, m)
    options, s, noise = _noisy(rng, n, rng.integers(3))
    t = rng.normal() + table.to_numpy() @ rng.normal(0, 10 ** rng.uniform(-2, 0.5), m - 1) + noise
    w_prior = priors.Learnt(intercept=rng.random() < 0.3)
    spec = wb.Spec(wb.basis.Linear(), w_prior=w_prior, tau_prior=_tau_prior(rng), **options)
    return spec, table.assign(t=t, **({"s": s} if spec.row_column else {}))


KINDS: dict[str, Callable[[np.random.Generator], Job]] = {
    "errors or weights, with flat or tied priors": by_row,
    "a group term": with_groups,
    "error bars with scatter": with_scatter,
    "a learnt prior": with_learnt_prior,
}


def error_rates(runs: int) -> None:
    heading("Right runs", "Runs", "Disagree", "Inconclusive", "Drew more")
    for number, (name, job) in enumerate(KINDS.items()):
        counts: Counter[str] = Counter()
        for seed in range(runs):
            result = wb.compare(*job(np.random.default_rng([seed, number])), seed=seed)
            counts[result.verdict.outcome] += 1
            counts["more"] += result.draws.values.shape[2] > 1000
        row(name, f"{runs:,}", *(str(counts[key]) for key in ("disagree", "inconclusive", "more")))


def power(runs: int) -> None:
    """Faults are planted in real NUTS draws, 4 × 1000 of them, on 8 groups of 5 rows."""
    spec = wb.Spec("t ~ x + (1 | g)", errors="s", noise_prior=priors.Flat("sigma"))
    caught = Counter[str]()
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        _, s, noise = _noisy(rng, 40, 1)
        table = pd.DataFrame({"x": rng.normal(size=40), "g": np.arange(40) % 8, "s": s})
        table["t"] = table["x"] + rng.normal(0, 0.5, 8)[table["g"]] + noise
        right = wb.sample(spec, table, seed=seed)["posterior"].to_dataset().drop_vars("beta")
        tau, w = right["tau"], right["w"]
        one = np.arange(10) == 2 + seed % 8
        faults = {
            "τ 15% too large": right.assign(tau=1.15 * tau),
            "τ paired with other draws' weights": right.assign(tau=tau.roll(draw=500)),
            "the least 5% of τ never drawn": right.assign(tau=tau.clip(tau.quantile(0.05).item())),
            "one group shifted by 0.2 sd": right.assign(w=w + 0.2 * w.std(("chain", "draw")) * one),
            "errors left out": wb.sample(replace(spec, errors=None), table, seed=seed),
            "errors taken for weights": wb.sample(
                replace(spec, errors=None, weights="s"), table, seed=seed
            ),
        }
        for name, idata in faults.items():
            caught[name] += wb.compare(spec, table, idata=idata).verdict.outcome == "disagree"
    heading("Wrong draws, with groups and errors", "Caught")
    for name, count in caught.items():
        row(name, f"{count} of {runs}")
