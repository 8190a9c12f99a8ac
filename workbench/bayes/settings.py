"""PyTensor's settings belong to the user, so ours hold only while we build or compile."""

import pickle
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pytensor

from workbench import runtime


@contextmanager
def compiling() -> Iterator[None]:
    """Build a graph in float64, and compile it without being cut short."""
    with runtime.loading(), pytensor.config.change_flags(floatX="float64"):
        yield


def despite_the_cache[T](compile_it: Callable[[], T]) -> T:
    """Compile, and do without the cache on disk if that is damaged or cannot be written."""
    with compiling():
        try:
            return compile_it()
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            warnings.warn(
                f"The compilation cache in {pytensor.config.base_compiledir / 'numba'} cannot be "
                f"used ({error}), so every start takes longer. Delete that folder, or name "
                "another with `PYTENSOR_FLAGS=base_compiledir=FOLDER`.",
                stacklevel=2,
            )
        with pytensor.config.change_flags(numba__cache=False):
            return compile_it()
