"""How the work uses the process: its cores, and its garbage collector."""

import gc
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_lock, _held, _limit = threading.Lock(), [0], ExitStack()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS off the other cores, where its idle threads would spin against nutpie's.

    The setting is the whole process's, so the first caller sets it and the last restores it.
    """
    with _lock:
        if not _held[0]:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _held[0] += 1
    try:
        yield
    finally:
        with _lock:
            _held[0] -= 1
            if not _held[0]:
                _limit.close()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def without_collection() -> Iterator[None]:
    """Pause the collector while libraries load: they make a million objects, and no garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This moves them to the oldest generation, without the two scans on the way there.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
