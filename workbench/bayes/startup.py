"""Load PyMC, ArviZ and the compiled model, at the last moment and as quickly as they allow."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType

from workbench import progress, runtime


@cache
def load() -> None:
    """Pay the start-up cost here, where it is least and shows progress."""
    with runtime.without_collection():
        with progress.stage("Loading PyMC and ArviZ"):
            # First, because it inspects the whole stack against every loaded module, which takes
            # half a second from inside nutpie's imports.
            import arviz_base  # noqa: F401

            with _deferred("arviz"):  # nutpie would load all of matplotlib through it
                import nutpie  # noqa: F401
            import arviz_stats.base  # noqa: F401

            from workbench.bayes import native, textbook_density  # noqa: F401
        with progress.stage("Compiling the PyMC model (once)"):
            native.compiled()


@contextmanager
def _deferred(name: str) -> Iterator[None]:
    """Within the block, `import name` gives a stand-in that loads the real module on first use."""

    def forward(attribute: str) -> object:
        if sys.modules.get(name) is stand_in:  # so far, only the import system is looking
            raise AttributeError(attribute)
        return getattr(import_module(name), attribute)

    stand_in = ModuleType(name)
    vars(stand_in)["__getattr__"] = forward
    sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        if sys.modules[name] is stand_in:
            del sys.modules[name]
