"""The exact posterior of a user's model, under the user's own names."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from workbench import limits, progress, runtime
from workbench.analytic.exact import Exact, Moments, Scores
from workbench.analytic.joint import sampling
from workbench.analytic.joint.integrate import Integral
from workbench.analytic.joint.moments import moments
from workbench.analytic.joint.scalars import tabulate
from workbench.analytic.joint.scores import scorer, with_dependence
from workbench.analytic.joint.tables import Tabulated
from workbench.analytic.marginals import Marginal, Mixture
from workbench.arrays import Array
from workbench.errors import WorkbenchError, quoted
from workbench.model.parameters import Parameters

if TYPE_CHECKING:
    from workbench.views.layout import Layout

# The reference sample has this many draws for each that is judged, within these bounds.
_REFERENCE_SHARE = 2
_LEAST_REFERENCE = 8_000
_REFERENCE_VALUES = 20_000_000
_EVEN_SCORES = ndtri(np.linspace(1e-4, 1 - 1e-4, 2000))


@dataclass(frozen=True)
class Nodes:
    """The rule over θ: each node's weight, and each parameter's mean and sd there."""

    weights: Array
    means: Array
    sds: Array

    def mixture(self, j: int | list[int]) -> Mixture:
        """The marginal of one parameter, or of each of several."""
        means = self.means[:, j].T
        loc = np.asarray(means @ self.weights)
        return Mixture(loc, means - loc[..., None], self.sds[:, j].T, self.weights)


@dataclass(frozen=True, repr=False, eq=False)
class ModelPosterior(Exact):
    """The posterior of a PyMC or Bambi model, with no sampling.

    Attributes:
        integrated: The variables in which the model is not Gaussian.
        left_out: Derived quantities that have no exact marginal.
    """

    named: Parameters
    nodes: Nodes
    # The marginals of the parameters that depend on θ alone, by their place.
    tables: dict[int, Tabulated]
    exact_moments: Moments
    log_normaliser: float
    flat_priors: tuple[str, ...]
    integrated: tuple[str, ...]
    left_out: tuple[str, ...]
    # A saved file holds no code, so a loaded posterior has no model.
    integral: Integral | None = None

    @classmethod
    def of(cls, integral: Integral) -> "ModelPosterior":
        lattice, outputs, part = integral.lattice, integral.outputs, integral.part
        joint = part.joint

        def of_theta(j: int, theta: Array) -> Array:
            return joint.outputs(part.x(theta, part.base))[..., j]

        with np.errstate(all="ignore"):
            tables = {
                j: tabulate(lattice, partial(of_theta, j), lattice.values.means[:, j])
                for j in np.flatnonzero(outputs.of_theta).tolist()
            }
        covered = outputs.affine.copy()
        covered[[j for j, table in tables.items() if table]] = True
        whole = {name: covered[place].all() for name, place in joint.parameters.places.items()}
        named, places = joint.parameters.only([name for name in whole if whole[name]])
        left_out = [name for name in whole if not whole[name]]
        if free := [name for name in left_out if name in joint.owners]:
            raise WorkbenchError(
                f"The marginal of {quoted(free)} cannot be had to five digits. Its mass may "
                "lie closer to a bound than float64 resolves; give it a less extreme prior."
            )
        (heavy,) = np.nonzero(lattice.weights > 1e-14)
        means = lattice.values.means[np.ix_(heavy, places)]
        sds = lattice.values.sds[np.ix_(heavy, places)]
        return cls(
            named=named,
            nodes=Nodes(lattice.weights[heavy], means, np.maximum(sds, 1e-300)),
            tables={k: table for k, j in enumerate(places) if (table := tables.get(j))},
            exact_moments=Moments(*(each[places] for each in moments(lattice, outputs.of_theta))),
            log_normaliser=lattice.log_total,
            flat_priors=joint.flat_priors,
            integrated=tuple(joint.named(~part.in_w)),
            left_out=tuple(left_out),
            integral=integral,
        )

    @property
    def parameters(self) -> Parameters:
        return self.named

    @property
    def moments(self) -> Moments:
        return self.exact_moments

    @property
    def log_evidence(self) -> float:
        """ln p(data). It exists only where every prior is proper. A potential counts as written."""
        if self.flat_priors:
            raise WorkbenchError(
                "A flat prior has no normalising constant, so the evidence is undefined. Give "
                f"proper priors to {quoted(self.flat_priors)}."
            )
        return self.log_normaliser

    def marginal(self, name: str) -> Marginal:
        """The posterior of one parameter, such as `"tau"` or `"theta[0]"`: `pdf`, `cdf`, `ppf`."""
        j = self.parameters.index(name)
        return self.tables.get(j) or self.nodes.mixture(j)

    def quantiles(self, q: float) -> Array:
        found = np.empty(len(self.parameters.names))
        if gaussian := [j for j in range(len(found)) if j not in self.tables]:
            found[gaussian] = self.nodes.mixture(gaussian).ppf(q)
        found[list(self.tables)] = [table.ppf(q) for table in self.tables.values()]
        return found

    def draw(self, size: int, seed: int | None = None) -> dict[str, Array]:
        """Independent exact draws: an array for each variable, with the draws first."""
        size = limits.whole("size", size, 1, limits.DRAWN_VALUES // len(self.parameters.names))
        with progress.stage("Drawing"), runtime.one_blas_thread:
            values = sampling.exact_draws(
                self._integral, size, np.random.default_rng(limits.seed(seed))
            )
        places = self._integral.part.joint.parameters.places
        return {
            v.name: values[:, places[v.name]].reshape(size, *v.shape)
            for v in self.parameters.variables
        }

    def only(self, variables: list[str]) -> "ModelPosterior":
        """The posterior of some variables alone."""
        named, places = self.parameters.only(variables)
        return replace(
            self,
            named=named,
            nodes=Nodes(self.nodes.weights, self.nodes.means[:, places], self.nodes.sds[:, places]),
            tables={k: self.tables[j] for k, j in enumerate(places) if j in self.tables},
            exact_moments=Moments(*(values[places] for values in self.moments)),
        )

    def scores(self, values: Array, steps: Array) -> Scores:
        integral = self._integral
        _, places = integral.part.joint.parameters.only(self.parameters.places)
        nodes, weights = sampling.thinned(integral.lattice)
        wanted = min(_REFERENCE_SHARE * values.shape[1], _REFERENCE_VALUES // len(values))
        size = max(wanted, _LEAST_REFERENCE)
        reference = sampling.reference_draws(integral, nodes, weights, size)[places]
        at = integral.lattice.values
        short = Nodes(weights, at.means[np.ix_(nodes, places)], at.sds[np.ix_(nodes, places)])
        z = np.empty_like(values)
        for j in range(len(values)):
            table = self.tables.get(j)
            sample = np.interp(_EVEN_SCORES, table.z, table.x) if table else reference[j]
            score = scorer((table or short.mixture(j)).cdf, sample)
            z[j], reference[j] = score(values[j]), score(reference[j])
        return with_dependence(z, reference, tuple(self.tables), steps / self.scale)

    @cached_property
    def _integral(self) -> Integral:
        if self.integral is None:
            raise WorkbenchError(
                "A saved file holds no code, so this posterior has no model to draw from. Call "
                "`exact_posterior(model)` again."
            )
        return self.integral

    def layout(self) -> "Layout":
        from workbench.views import layouts

        return layouts.of_model_posterior(self)
