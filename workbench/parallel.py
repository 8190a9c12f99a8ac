"""Work on several cores, with results that do not depend on how many there are."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from contextvars import copy_context
from itertools import chain, islice

import pyarrow as pa

from workbench import runtime

# Each thread holds a few blocks of rows, and beyond this many the reader cannot feed them.
MOST_THREADS = 8
# So many values stay in the cache, and take long enough to be worth a thread.
_SLICE_VALUES = 1 << 16


def in_order[A, B](function: Callable[[A], B], items: Iterable[A]) -> Generator[B]:
    """`map` on threads. It reads only a few items ahead, so memory does not grow."""
    threads = min(pa.cpu_count(), MOST_THREADS)
    waiting: deque[Future[B]] = deque()
    with ThreadPoolExecutor(threads, "workbench") as pool:
        for item in items:
            waiting.append(pool.submit(copy_context().run, function, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@contextmanager
def mapped[A, B](
    function: Callable[[A], B], items: Iterable[A], threaded: bool
) -> Iterator[Iterator[B]]:
    """`in_order` for arithmetic, where BLAS's threads would spin against ours."""
    rest = iter(items)
    start = list(islice(rest, 2))
    if len(start) < 2 or not threaded:
        yield map(function, chain(start, rest))
        return
    with runtime.one_blas_thread, closing(in_order(function, chain(start, rest))) as results:
        yield results


def each_slice[T](function: Callable[[slice], T], count: int, size: int, least: int = 1) -> list[T]:
    """The function of each part of `count` things, which hold `size` values each."""
    step = max(_SLICE_VALUES // size, least)
    parts = (slice(start, start + step) for start in range(0, count, step))
    with mapped(function, parts, threaded=True) as results:
        return list(results)
