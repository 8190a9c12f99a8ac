"""How the work behaves as a guest in the user's process: whatever it sets, it restores."""

import gc
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from importlib import import_module
from types import FrameType, ModuleType
from typing import Any

# Two threads that import parts of one library at once can each get it half made.
_LOADING = threading.RLock()


class Shared:
    """A setting of the whole process. The first thread to enter makes it; the last undoes it."""

    def __init__(self, setting: Callable[[], AbstractContextManager[Any]]) -> None:
        self._setting = setting
        self._lock = threading.Lock()
        self._undo = ExitStack()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._undo.enter_context(self._setting())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._undo.close()


@cache
def _thread_pools() -> Any:
    return load("threadpoolctl").ThreadpoolController()


# Idle BLAS threads would spin against nutpie's on the other cores.
one_blas_thread = Shared(lambda: _thread_pools().limit(limits=1, user_api="blas"))


@cache
def load(name: str) -> ModuleType:
    """Import a module that is needed only now."""
    with loading():
        return import_module(name)


@contextmanager
def loading() -> Iterator[None]:
    """Import or compile: one thread at a time, and to the end even if the user interrupts."""
    with _LOADING, interrupts(held=True), _without_collection():
        yield


@contextmanager
def interrupts(held: bool) -> Iterator[None]:
    """Deliver an interrupt at the end of the block, even if a library swallows it on the way.

    Unless it is `held`, it is also delivered at once.
    """
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield  # no interrupt reaches this code
        return
    arrived = []

    def note(number: int, frame: FrameType | None) -> None:
        arrived.append(number)
        if not held:
            usual(number, frame)

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if arrived:
            usual(signal.SIGINT, None)


@contextmanager
def _without_collection() -> Iterator[None]:
    """Pause the collector while libraries load: they make a million objects, and no garbage."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This moves them to the oldest generation, without the two scans on the way there.
            gc.freeze()
            gc.unfreeze()
        gc.enable()
