"""How often the verdict is wrong: false alarms on right runs, and misses on wrong draws."""

from collections import Counter

import numpy as np
import xarray as xr

import workbench as wb
from benchmarks.timing import heading, row
from workbench import priors

FLAT = [priors.Flat(on) for on in ("beta", "sigma", "log_sigma")]
PROPER = [
    priors.Known(1.0),
    priors.Gamma(2, 2),
    priors.HalfNormal(2),
    priors.HalfCauchy(1),
    priors.HalfStudentT(3, 1),
    priors.Exponential(1),
]


def right_run(seed: int, proper: bool) -> wb.Comparison:
    """M is log-uniform on 1…100, and N − M on the least that is proper…100,000."""
    rng = np.random.default_rng([seed, proper])
    noise = PROPER[seed % 6] if proper else FLAT[seed % 3]
    m = int(101 ** rng.random())
    least = 2 if noise == priors.Flat("sigma") else 1
    # One run in five sits at the least, where the tails are heaviest.
    n = m + (least if rng.random() < 0.2 else max(least, int(1e5 ** rng.random())))
    w_prior = None
    if proper and rng.random() < 0.8:
        w_prior = priors.Normal(0, 10 ** rng.uniform(-0.5, 2))
        n = int(rng.integers(1, m + 1)) if rng.random() < 0.15 else n
    x = rng.normal(size=(n, m - 1)) + rng.normal(size=(n, 1)) + rng.normal(size=m - 1)
    t = rng.normal() + x @ rng.normal(size=m - 1) + rng.normal(size=n)
    spec = wb.Spec(wb.basis.Linear(), w_prior=w_prior, noise_prior=noise)
    return wb.compare(spec, (x, t), seed=seed)


def false_alarms(runs: int) -> None:
    heading("Right runs", "Runs", "Disagree", "Inconclusive", "Drew more")
    for proper in (False, True):
        counts: Counter[str] = Counter()
        for seed in range(runs):
            result = right_run(seed, proper)
            counts[result.verdict.outcome] += 1
            counts["more"] += result.idata["posterior"].sizes["draw"] > 1000
        cells = (str(counts[key]) for key in ("disagree", "inconclusive", "more"))
        row(f"{'proper' if proper else 'flat'} priors", f"{runs:,}", *cells)


def power(runs: int) -> None:
    """Faults are planted in real NUTS draws, 4 × 1000 of them, at N = 20 and M = 4."""
    spec, caught = wb.Spec(wb.basis.Polynomial(3)), Counter[str]()
    for seed in range(runs):
        data, rng = wb.datasets.sinusoid(20, seed), np.random.default_rng(seed)
        right = wb.sample(spec, data, seed=seed)["posterior"].to_dataset()
        other = wb.Spec(spec.model, noise_prior=priors.Flat("sigma"))
        w = right["w"]
        mean, sd = w.mean(("chain", "draw")), w.std(("chain", "draw"))
        one = xr.DataArray(np.arange(4) == seed % 4, dims="term")
        shuffled = rng.permuted(w.values.reshape(-1, 4), axis=0).reshape(w.shape)
        faults = {
            "one weight shifted by 0.2 sd": right.assign(w=w + 0.2 * sd * one),
            "all weights 15% too wide": right.assign(w=w + 0.15 * (w - mean)),
            "all weights 15% too narrow": right.assign(w=w - 0.15 * (w - mean)),
            "one weight 15% too wide": right.assign(w=w + 0.15 * (w - mean) * one),
            "correlation lost": right.assign(w=w.copy(data=shuffled)),
            "flat in σ for flat in β": wb.sample(other, data, seed=seed),
        }
        for name, idata in faults.items():
            caught[name] += wb.compare(spec, data, idata=idata).verdict.outcome == "disagree"
    heading("Wrong draws", "Caught")
    for name, count in caught.items():
        row(name, f"{count} of {runs}")
    for m in (4, 20, 100):
        count = sum(
            _wrong_correlation(seed, m).verdict.outcome == "disagree" for seed in range(runs)
        )
        row(f"one correlation off by 0.3, at M = {m}", f"{count} of {runs}")


def _wrong_correlation(seed: int, m: int) -> wb.Comparison:
    """Two weights of an orthogonal design are mixed, which leaves each one's marginal right."""
    rng = np.random.default_rng([seed, m])
    data = np.linalg.qr(rng.normal(size=(3 * m, m)))[0], rng.normal(size=3 * m)
    spec = wb.Spec(wb.basis.Linear(intercept=False))
    draws = wb.sample(spec, data, seed=seed)["posterior"].to_dataset()
    centre = wb.mle(spec, data).w.to_numpy()
    offsets = draws["w"].values - centre
    i, j = rng.choice(m, 2, replace=False)
    offsets[..., j] = 0.3 * offsets[..., i] + np.sqrt(1 - 0.3**2) * offsets[..., j]
    wrong = draws.assign(w=draws["w"].copy(data=centre + offsets))
    return wb.compare(spec, data, idata=wrong)
