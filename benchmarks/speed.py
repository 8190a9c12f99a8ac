"""Our time beside the peers', in one run."""

import tempfile
from functools import partial

import numpy as np
from sklearn.linear_model import LinearRegression

import workbench as wb
from benchmarks import peers
from benchmarks.timing import (
    RATIO_COLUMNS,
    heading,
    python,
    ratio,
    row,
    seconds,
    shown,
    side_by_side,
)
from benchmarks.verdicts import PROPER


def against_peers() -> None:
    heading(*RATIO_COLUMNS)
    _running_process()
    _new_process()
    _mle()


def _running_process() -> None:
    """Every route has run before. A time is the median over three sizes M not seen before."""
    for route in (peers.ours, peers.hand_written, peers.bambi):
        route(*peers.problem(30, 2))
    for n, m, sizes, targets in (
        (25, 4, (3, 4, 5), {"hand-written": 10, "Bambi": None}),
        (2_000, 100, (99, 100, 101), {"hand-written": 10, "Bambi": None}),
        (10_000, 20, (19, 21, 22), {"expert": 2}),
        (100_000, 20, (18, 20, 23), {"hand-written": 100}),
    ):
        ours = _median_time("ours", n, sizes)
        for peer, target in targets.items():
            ratio(f"`compare`, {n:,}×{m}", ours, peer, _median_time(peer, n, sizes), target)


def _median_time(name: str, n: int, sizes: tuple[int, ...]) -> float:
    routes = {"ours": peers.ours, "hand-written": peers.hand_written, "Bambi": peers.bambi}
    jobs = (partial(routes.get(name) or peers.expert(m), *peers.problem(n, m)) for m in sizes)
    return float(np.median([seconds(job, repeats=1) for job in jobs]))


def _new_process() -> None:
    routes = ("ours", "hand_written", "bambi")
    cold = side_by_side(*(partial(_with_empty_cache, route) for route in routes), rounds=3)
    with tempfile.TemporaryDirectory() as cache:  # the calls that warm up fill it
        warm = side_by_side(*(partial(_with_cache, route, cache) for route in routes))
    for state, times, bambis_target in (("empty", cold, None), ("warm", warm, 1.5)):
        ours, hand_written, bambi = times
        job = f"First verdict, new process, {state} disk cache"
        ratio(job, ours, "hand-written", hand_written, 2)
        ratio(job, ours, "Bambi", bambi, bambis_target)


def _with_empty_cache(route: str) -> None:
    with tempfile.TemporaryDirectory() as cache:
        _with_cache(route, cache)


def _with_cache(route: str, cache: str) -> None:
    places = {"PYTENSOR_FLAGS": f"base_compiledir={cache}", "NUMBA_CACHE_DIR": cache}
    python("-m", "benchmarks.peers", route, **places)


def _mle() -> None:
    spec = wb.Spec(wb.basis.Linear())
    for n, m, calls, target in ((10**6, 20, 1, 3), (10**5, 200, 1, 3), (100, 4, 500, 1)):
        x, t = peers.problem(n, m)
        rivals = {"scikit-learn": partial(LinearRegression().fit, x, t)}
        if calls == 1:
            rivals["`lstsq`"] = partial(np.linalg.lstsq, peers.with_intercept(x), t)
        ours = seconds(lambda x=x, t=t: wb.mle(spec, (x, t)).w, 7, calls)
        times = {name: seconds(job, 7, calls) for name, job in rivals.items()}
        best = min(times, key=times.__getitem__)
        ratio(f"`mle`, {n:,}×{m}", ours, best, times[best], target)


def proper_priors() -> None:
    """Normal(0, 10) on w with each noise prior, against the flat priors."""
    heading("`compare` (N×M)", "Flat priors", "Slowest proper priors", "Ratio", "Target")
    for n, m in ((25, 4), (2_000, 100), (100_000, 20)):
        job = partial(peers.ours, *peers.problem(n, m))
        flat = seconds(job)
        normal = wb.priors.Normal(0, 10)
        slowest = max(seconds(partial(job, w_prior=normal, noise_prior=p)) for p in PROPER)
        goal = "at most 2×" + " (missed)" * (slowest > 2 * flat)
        row(f"{n:,}×{m}", shown(flat), shown(slowest), f"{slowest / flat:.2f}×", goal)
