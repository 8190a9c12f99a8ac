"""One line of progress for long jobs, in a terminal or in Jupyter, and nowhere else."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

# Shorter jobs would only flicker.
QUIET_SECONDS = 1.5
REFRESH_SECONDS = 0.25


@dataclass
class _Stage:
    label: str
    detail: str = ""


_stages: ContextVar[list[_Stage] | None] = ContextVar("stages", default=None)


@contextmanager
def stage(label: str) -> Iterator[None]:
    """Mark a step of a job. Nested steps share the outermost one's line and clock."""
    current = _Stage(label)
    stages = _stages.get()
    if stages is None:
        with _watched([current]):
            yield
        return
    stages.append(current)
    try:
        yield
    finally:
        stages.pop()


def reporter() -> Callable[[str], None]:
    """A function that says how far the current step has come. Any thread may call it."""
    return partial(setattr, (_stages.get() or [_Stage("")])[-1], "detail")


@contextmanager
def _watched(stages: list[_Stage]) -> Iterator[None]:
    token = _stages.set(stages)
    done = threading.Event()
    show = _line()
    watcher = threading.Thread(target=_watch, args=(stages, done, show), daemon=True)
    if show:
        watcher.start()
    try:
        yield
    finally:
        _stages.reset(token)
        done.set()
        if show:
            watcher.join()


def _show_in_terminal(text: str) -> None:
    print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


class _NotebookLine:
    handle: Any = None

    def show(self, text: str) -> None:
        from IPython.display import display

        bundle = {"text/plain": text} if text else {}
        if self.handle is None:
            self.handle = display(bundle, raw=True, display_id=True)
        else:
            self.handle.update(bundle, raw=True)


def _line() -> Callable[[str], None] | None:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return _NotebookLine().show
    return _show_in_terminal if sys.stderr and sys.stderr.isatty() else None


def _watch(stages: list[_Stage], done: threading.Event, show: Callable[[str], None]) -> None:
    start = time.monotonic()
    if done.wait(QUIET_SECONDS):
        return
    while True:
        now = stages[-1]
        detail = f": {now.detail}" if now.detail else ""
        show(f"{now.label}{detail} ({time.monotonic() - start:.0f} s)")
        if done.wait(REFRESH_SECONDS):
            break
    show("")
