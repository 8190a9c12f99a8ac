"""Optimise and sample the textbook model as it stands, with PyMC's and nutpie's own defaults."""

import warnings
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import nutpie
import pymc as pm

from workbench import progress, runtime
from workbench.bayes.nuts import run_nuts
from workbench.bayes.run import Run
from workbench.bayes.settings import despite_the_cache
from workbench.errors import WorkbenchError
from workbench.model.density import Points
from workbench.model.parameters import Draws, Parameters, regression_draws


@dataclass(frozen=True)
class TextbookEngine:
    """What a hand-written model would give, failures included."""

    model: pm.Model
    parameters: Parameters

    def find_map(self) -> Points:
        """Where `pm.find_MAP` stops. Whether that is the mode is for the verdict to say."""
        with (
            progress.stage("Optimising the textbook model"),
            runtime.interrupts(held=False),
            warnings.catch_warnings(action="ignore"),
        ):
            found = pm.find_MAP(
                model=self.model,
                jitter=False,
                return_inferencedata=True,
                progressbar=False,
                tol=1e-14,
            ).posterior
        with np.errstate(all="ignore"):
            u = np.log(found["beta"].values.item())
        return Points(found["w"].values.ravel(), u, np.zeros(()))

    def sample(self, run: Run) -> Draws:
        try:
            names = [name for name in self.parameters.places if name != "sigma"]
            trace = run_nuts(self._compiled, run, names, target_accept=0.95 if run.careful else 0.8)
        except RuntimeError as error:
            raise WorkbenchError(
                f"NUTS could not run on the textbook model ({str(error).splitlines()[0]}). "
                'Rescale the data, or use `engine="fast"`.'
            ) from error
        w = trace.pop("w")
        beta = trace.pop("beta")[..., 0]
        tau = trace.pop("tau")[..., 0] if "tau" in trace else None
        return regression_draws(self.parameters, w, beta, tau, trace)

    @cached_property
    def _compiled(self) -> Any:
        with progress.stage("Compiling the textbook model"):
            return despite_the_cache(partial(nutpie.compile_pymc_model, self.model))
