"""Clocks."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable


def seconds(job: Callable[[], object], repeats: int = 5, calls: int = 1) -> float:
    """The median time of a call."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        for _ in range(calls):
            job()
        times.append((time.perf_counter() - start) / calls)
    return statistics.median(times)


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
