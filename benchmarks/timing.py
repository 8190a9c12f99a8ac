"""Clocks."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

RATIO_COLUMNS = ("Job", "workbench", "Peer", "Its time", "Ratio", "Target")


def seconds(job: Callable[[], object], repeats: int = 5, calls: int = 1) -> float:
    """The median time of a call."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        for _ in range(calls):
            job()
        times.append((time.perf_counter() - start) / calls)
    return statistics.median(times)


def side_by_side(*jobs: Callable[[], object], rounds: int = 9) -> list[float]:
    """Median times, taken in turns after a call to warm up, so that all meet the same machine."""
    times = []
    for _ in range(rounds + 1):
        times.append([_rested(job) for job in jobs])
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def _rested(job: Callable[[], object]) -> float:
    time.sleep(0.2)  # the threads of the job before spin for a while
    return seconds(job, repeats=1)


def python(*arguments: str, **environment: str) -> str:
    """Run Python in a new process, and return what it prints."""
    command, env = [sys.executable, *arguments], os.environ | environment
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


def shown(time: float) -> str:
    return f"{time:.3g} s" if time >= 0.1 else f"{1000 * time:.3g} ms"


def heading(*columns: str) -> None:
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def ratio(job: str, ours: float, peer: str, theirs: float, target: float | None) -> None:
    goal = "" if target is None else f"{target:g}×" + " (missed)" * bool(theirs / ours < target)
    row(job, shown(ours), peer, shown(theirs), f"{theirs / ours:.2f}×", goal)
