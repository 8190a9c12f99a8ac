"""`check` beside the sampling that it judges, and its error rates on other people's runs."""

import logging
import re
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import arviz as az
import numpy as np
import nutpie
import pymc as pm
import xarray as xr

import workbench as wb
from benchmarks import models
from benchmarks.timing import heading, row, shown
from workbench import runtime
from workbench.comparison.judge_model import judge_model
from workbench.comparison.model_draws import read_model_draws

type Run = Callable[[int], Any]
type Judge = Callable[[Any], Any]


def beside_sampling() -> None:
    """Both are warm: the first of six rounds is dropped."""
    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    schools, radon, sleep = models.public_data()
    heading("Model", "`check`", "`pm.sample`", "Share", "Target")
    for name, model, target in (
        ("eight schools, non-centred", models.schools(False, *schools), 0.5),
        ("eight schools, centred", models.schools(True, *schools), 0.5),
        ("a line", models.line(), 0.5),
        ("radon", models.radon(*radon), 1),
        ("sleepstudy, centred", models.sleep(True, *sleep), 1),
        ("sleepstudy, non-centred", models.sleep(False, *sleep), 1),
    ):
        ours, theirs = [], []
        for seed in range(6):
            start = time.perf_counter()
            idata = pm.sample(model=model, chains=4, random_seed=seed, progressbar=False)
            sampled = time.perf_counter()
            wb.check(model, idata)
            ours.append(time.perf_counter() - sampled)
            theirs.append(sampled - start)
        check, sample = statistics.median(ours[1:]), statistics.median(theirs[1:])
        row(name, shown(check), shown(sample), f"{check / sample:.2f}", f"at most {target}")


def error_rates(runs: int) -> None:
    """An error of just the size that an "agree" says it would catch is planted in every fifth."""
    heading("Run", "Runs", "Agree", "Inconclusive", "Disagree", "Shift missed", "Spread missed")
    for name, share, run, judge in _kinds():
        counts: Counter[str] = Counter()
        for seed in range(count := int(runs * share)):
            draws = run(seed)
            result = judge(draws)
            counts[result.verdict.outcome] += 1
            if result and seed % 5 == 0:
                counts["planted"] += 1
                for kind, wrong in _at_the_resolution(draws, result, seed).items():
                    counts[kind] += bool(judge(wrong))
        outcomes = (str(counts[key]) for key in ("agree", "inconclusive", "disagree"))
        missed = (f"{counts[key]} of {counts['planted']}" for key in ("shift", "spread"))
        row(name, f"{count:,}", *outcomes, *missed)


def _kinds() -> Iterator[tuple[str, float, Run, Judge]]:
    """The name, the share of the runs, the sampler and the judge."""
    x, y = models.line_data()
    schools, radon, sleep = models.public_data()
    spec = wb.Spec("t ~ x", noise_prior=wb.priors.Flat("sigma"))

    def by_spec(draws: Any) -> wb.Comparison:
        return wb.compare(spec, (x, y), idata=draws, names={"w": ["a", "b"]}, seed=0)

    yield "`compare`: a line, NUTS, 2 × 1000", 1, _nuts(models.flat_line(), 2), by_spec
    yield "`compare`: a line, NUTS, 1 × 1000", 1, _nuts(models.flat_line(), 1), by_spec
    yield "`compare`: a line, Metropolis, 4 × 5000", 1, partial(_metropolis, 5000), by_spec
    yield "`compare`: a line, Metropolis, 4 × 300", 1, partial(_metropolis, 300), by_spec
    for name, share, model, sampler in (
        ("a line, NUTS", 1, models.line(), _nuts),
        ("eight schools, exact draws", 1, models.schools(True, *schools), _exact),
        ("eight schools, non-centred, NUTS", 1, models.schools(False, *schools), _nuts),
        ("radon, NUTS", 0.5, models.radon(*radon), _nuts),
        ("sleepstudy, NUTS", 0.5, models.sleep(False, *sleep), _nuts),
        ("eight schools, centred, NUTS", 0.2, models.schools(True, *schools), _nuts),
    ):
        yield f"`check`: {name}", share, sampler(model), _judge(model)


def _nuts(model: pm.Model, chains: int = 4) -> Run:
    """`pm.sample`'s own sampler, compiled once."""
    compiled = nutpie.compile_pymc_model(model)
    return lambda seed: nutpie.sample(
        compiled, chains=chains, seed=seed, save_warmup=False, progress_bar=False
    )


def _exact(model: pm.Model) -> Run:
    exact = wb.exact_posterior(model)
    return lambda seed: az.from_dict(
        {"posterior": {name: each[None] for name, each in exact.draw(4000, seed).items()}}
    )


def _metropolis(draws: int, seed: int) -> xr.DataTree:
    """A student's random walk on the flat line: right, but slow to mix."""
    (x, y), rng = models.line_data(), np.random.default_rng(seed)

    def log_p(points: np.ndarray) -> np.ndarray:
        a, b, log_sigma = points[..., None]
        squares = np.sum(((y - a - b * x) / np.exp(log_sigma)) ** 2, axis=1)
        return (1 - len(y)) * points[2] - squares / 2

    points = np.array([[37.0], [-5.0], [1.0]]) + np.zeros(4)
    heights, path = log_p(points), []
    for step in rng.normal(0, [[1.0], [0.3], [0.15]], (500 + draws, 3, 4)):
        proposed = log_p(points + step)
        moves = np.log(rng.random(4)) < proposed - heights
        points, heights = points + step * moves, np.where(moves, proposed, heights)
        path.append(points)
    kept = np.moveaxis(path[500:], 0, -1)
    names = ("a", "b", "log_sigma")
    variables = {name: (("chain", "draw"), each) for name, each in zip(names, kept, strict=True)}
    return xr.DataTree.from_dict({"posterior": xr.Dataset(variables)})


def _judge(model: pm.Model) -> Judge:
    """`check`, with the model integrated once."""
    exact = wb.exact_posterior(model)
    joint = exact.integral.part.joint

    def judge(draws: Any) -> wb.ModelCheck:
        with runtime.one_blas_thread:
            return judge_model(exact, joint, *read_model_draws(draws, None, joint))

    return judge


def _at_the_resolution(draws: xr.DataTree, result: Any, seed: int) -> dict[str, xr.DataTree]:
    """With one parameter, picked at random, off by as much as the verdict says it would catch."""
    stated = re.search(r"shift of (\S+) sd, a spread off by (\S+)%", str(result.verdict))
    shift, spread = float(stated[1]), 1 + float(stated[2]) / 100
    rng = np.random.default_rng(seed)
    held = result.draws.parameters.places if isinstance(result, wb.ModelCheck) else ("a", "b")
    variable = draws["posterior"][rng.choice(list(held))]
    values = variable.values.reshape(*variable.shape[:2], -1)
    one = np.arange(values.shape[2]) == rng.integers(values.shape[2])
    centred = values - values.mean(axis=(0, 1))
    sign = rng.choice([-1, 1])
    changes = {
        "shift": sign * shift * values.std(axis=(0, 1)),
        "spread": (spread**sign - 1) * centred,
    }
    found = {}
    for kind, change in changes.items():
        wrong = variable.copy(data=(values + one * change).reshape(variable.shape))
        found[kind] = draws.copy()
        found[kind]["posterior"][variable.name] = wrong
    return found
