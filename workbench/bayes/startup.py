"""Load PyMC, ArviZ and the compiled model, at the last moment and once."""

from functools import cache

from workbench import progress, runtime
from workbench.errors import WorkbenchError


@cache
def load(scales: int) -> None:
    """Pay the start-up cost here, where it shows progress. A learnt scale is a second one."""
    with progress.stage("Loading PyMC and ArviZ"):
        # First, because it inspects the whole stack against every loaded module, which takes
        # half a second from inside nutpie's imports.
        runtime.load("arviz")
        load_pymc()
        native = runtime.load("workbench.bayes.native")
    with progress.stage("Compiling the PyMC model (once)"), runtime.loading():
        native.compiled(scales)


def load_for_models() -> None:
    """A user's own model needs nothing compiled."""
    with progress.stage("Loading PyMC and ArviZ"):
        load_pymc()
        runtime.load("workbench.bayes.user_joint")
        runtime.load("workbench.analytic.joint.posterior")


def load_pymc() -> None:
    """PyTensor makes its cache's folder as it loads, and fails where it may not."""
    try:
        runtime.load("workbench.bayes.textbook_density")
    except OSError as error:
        raise WorkbenchError(
            f"PyMC cannot start: {str(error).rstrip('.')}. Its compilation cache needs a folder "
            "that you can write to. Name one with `PYTENSOR_FLAGS=base_compiledir=FOLDER`, and "
            "restart Python."
        ) from error
