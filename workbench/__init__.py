"""Linear regression by maximum likelihood and by PyMC from one spec, with a verdict.

>>> import workbench as wb
>>> data = wb.datasets.sinusoid(n=25, seed=0)
>>> wb.compare(wb.Spec(wb.basis.Polynomial(3)), data, seed=0).verdict.outcome
'agree'
"""

import lazy_loader

from workbench import runtime

__version__ = "0.2.0"

# The names in `__init__.pyi` load on first use, so that no call pays for more than it needs.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    with runtime.loading():
        return _load(name)
