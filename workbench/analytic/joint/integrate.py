"""Integrate a user's model, and refuse whatever is not confirmed."""

from dataclasses import dataclass

import numpy as np

from workbench import limits, progress
from workbench.analytic.joint import lattice as rule
from workbench.analytic.joint import moments, spikes
from workbench.analytic.joint.gaussian import GaussianPart, Given
from workbench.analytic.joint.lattice import Lattice
from workbench.analytic.joint.modes import Mode, climb, unbounded
from workbench.analytic.joint.outputs import Outputs
from workbench.analytic.joint.search import all_modes
from workbench.analytic.joint.split import Chord, gaussian_entries
from workbench.arrays import EPS, Array
from workbench.errors import WorkbenchError, quoted
from workbench.model.joint import Joint

# What each source of error may add, so that five digits hold.
ALLOWED = 3e-6
# Where a node is this cheap, modes are also sought from points that nothing marks out.
_CHEAP = 6
_BLIND_STARTS = 24
# A fine scan has as many points as this many operations buy, within these bounds.
_FINE_WORK = 1e10
_FINE_POINTS = 40, 4000
# The Gaussian form is tried this many sds out, beyond all but 1e-12 of the mass.
_FAR = 7.0
# The lattice's `Effort`.
_RIPPLE = 5e-6
_LEAST_SHARE = 8e-9


@dataclass(frozen=True)
class Integral:
    outputs: Outputs
    lattice: Lattice

    @property
    def part(self) -> GaussianPart:
        return self.outputs.part


def integrate(joint: Joint, hints: Array) -> Integral:
    """`hints` are points x, such as the user's draws, with NaN for what they do not tell."""
    chords: list[Chord] = []
    in_w = gaussian_entries(joint)
    while True:
        part, modes = _find_modes(GaussianPart.of(joint, in_w), hints)
        found = _bent_chord(part, modes[0].centre[None], hints, every_direction=True)
        if found is None:
            outputs = Outputs.of(part, modes[0])
            lattice = _converged(outputs, modes)
            found = _bent_chord(part, _telling_nodes(lattice), hints[:0], every_direction=False)
            if found is None:
                return Integral(outputs, lattice)
        # Some variable only looked Gaussian from afar.
        chords.append(found)
        fewer = gaussian_entries(joint, chords)
        if np.array_equal(fewer, in_w) or len(chords) > limits.INTEGRATED:
            raise WorkbenchError(
                f"The model seemed Gaussian in {quoted(joint.named(in_w))}, but its density at "
                "draws from that posterior does not confirm it. Look for a bound, a kink or a jump "
                "in the density; or centre and scale the inputs, and write group effects in the "
                "non-centred form."
            )
        in_w = fewer


def _find_modes(part: GaussianPart, hints: Array) -> tuple[GaussianPart, list[Mode]]:
    joint = part.joint
    in_theta = ~part.in_w
    start = joint.start[in_theta]
    d = len(start)
    if d == 0:
        (log_p,) = part.given(start[None]).log_p
        if not np.isfinite(log_p):
            raise part.why_singular(start)
        return part, [Mode(start, np.eye(0), float(log_p))]
    with np.errstate(all="ignore"), progress.stage("Finding the modes"):
        # Off the initial point itself, which is a saddle in a symmetric model.
        starts = start + np.linspace(-12, 12, 13)[:, None] + 0.1 * np.arange(1, d + 1)
        heights = np.nan_to_num(part.log_p(starts), nan=-np.inf, neginf=-np.inf)
        if not np.isfinite(heights).any():
            raise part.why_singular(start)
        found = climb(part.log_p, starts[[np.argmax(heights)]], np.eye(d) / 2)
        if not found:
            raise _improper(joint, in_theta)
        if joint.flat_priors or joint.irregular:
            endless = part.x(unbounded(part.log_p, found[0]), np.zeros(len(part.base)))
            if endless.any():
                raise _improper(joint, endless > 0)
        part = part.fitted_at(found[0].centre)
        hinted = np.where(np.isfinite(hints[:, in_theta]), hints[:, in_theta], found[0].centre)
        blind = _BLIND_STARTS if len(part.base) <= _CHEAP and d > 1 else 0
        fine = int(np.clip(_FINE_WORK / (len(part.base) + 1) ** 3, *_FINE_POINTS))
        return part, all_modes(part.log_p, found[0], np.vstack([start, hinted]), blind, fine)


def _converged(outputs: Outputs, modes: list[Mode]) -> Lattice:
    """Halve the steps along each axis until they suffice."""
    part = outputs.part
    m = len(part.base)
    d = len(modes[0].centre)
    affordable = min(limits.NODE_VALUES / len(outputs.affine), limits.NODE_WORK / (m + 1) ** 3)
    most = int(min(limits.NODES, affordable))
    effort = rule.Effort(most, _RIPPLE, _LEAST_SHARE)
    coarse = np.ones(d, dtype=bool)
    report = progress.reporter()
    lattice = rule.first_lattice(part.log_p, modes, outputs.at, effort)
    while lattice:
        report(f"{len(lattice.k):,} nodes")
        _check_covered(lattice, part)
        coarse = _coarse_axes(lattice, part)
        if not coarse.any():
            return lattice
        lattice = rule.finer(lattice, coarse, outputs.at, effort)
    names = part.joint.named(part.x(np.abs(modes[0].L) @ coarse, np.zeros(m)) > 0)
    cause = "may have a jump, a spike or a long curved ridge"
    if len(modes) > 1:
        cause = "has modes that lie far apart"
    raise WorkbenchError(
        f"The integral over {quoted(names)} does not converge within the limit of {most:,} nodes. "
        f"Its density {cause}. Fix one of them, give them smoother or tighter priors, or write "
        "group effects in the non-centred form."
    )


def _coarse_axes(lattice: Lattice, part: GaussianPart) -> Array:
    coarse = np.zeros(len(lattice.axes.steps), dtype=bool)
    for j in range(len(coarse)):
        coarse[j] = lattice.ripple(j) > _RIPPLE or lattice.lumpiness(j) > ALLOWED
    coarse |= moments.too_coarse(lattice)
    if coarse.any() or (irregular := part.joint.irregular) is None:
        return coarse

    def at(w: Array) -> Array:
        return spikes.too_coarse(lattice, lambda theta: irregular(part.x(theta, w))[:, 0])

    # A spike shows at any w. A potential such as −w²/2τ² is a cliff as τ → 0, unless w is zero.
    coarse = at(part.base)
    return coarse & at(np.zeros_like(part.base)) if coarse.any() else coarse


def _check_covered(lattice: Lattice, part: GaussianPart) -> None:
    """Refuse a rule that ends, or loses its digits, where there is still mass."""
    weights = lattice.weights
    blurred = weights[weights > 0] @ lattice.values.doubt[weights > 0]
    beyond = weights @ lattice.edge.any(axis=1)
    beside_unknown = lattice.edge & (lattice.neighbours >= 0)
    cut_off = weights @ beside_unknown.any(axis=(1, 2))
    if blurred <= ALLOWED and cut_off <= ALLOWED and np.all(beyond <= 10 * ALLOWED):
        return
    in_theta = part.x(beyond > ALLOWED, np.zeros(len(part.base))) > 0
    names = part.joint.named(in_theta if in_theta.any() else part.in_w)
    raise WorkbenchError(
        f"float64 loses the digits of the density in {quoted(names)} where the posterior still has "
        "mass; it may be improper. Give tighter priors, centre and scale the inputs, or write "
        "group effects in the non-centred form."
    )


def _telling_nodes(lattice: Lattice) -> Array:
    """Some values of θ from the bulk, and the farthest that matter."""
    theta = lattice.axes.theta(lattice.k)
    typical = np.random.default_rng(0).choice(len(theta), 24, p=lattice.weights)
    (some,) = np.nonzero((lattice.weights > 1e-7) & (lattice.values.doubt < ALLOWED))
    farthest = some[np.append(theta[some].argmin(axis=0), theta[some].argmax(axis=0))]
    return np.asarray(theta[np.union1d(typical, farthest)])


def _bent_chord(
    part: GaussianPart, theta: Array, hints: Array, every_direction: bool
) -> Chord | None:
    """From a mean to a point where the density is not that of the Gaussian, if there is one."""
    m = len(part.base)
    if m == 0:
        return None
    rng = np.random.default_rng(0)
    hints = hints[:: max(m // 100, 1)]  # each costs a factor
    hinted = np.where(np.isfinite(hints[:, ~part.in_w]), hints[:, ~part.in_w], theta[0])
    points = np.vstack([theta, hinted])
    laws = (Given(*one) for _, some in part.each(points) for one in zip(*some, strict=True))
    for one, hint, given in zip(points, [*[None] * len(theta), *hints], laws, strict=True):
        root, mean = given.root, given.mean
        if not given.doubt < ALLOWED:
            continue
        z = rng.standard_normal((16, m)) * np.resize([1, _FAR / 2], 16)[:, None]
        if hint is not None:
            offset = np.nan_to_num(hint[part.in_w] - mean, posinf=0, neginf=0)
            z = np.linalg.solve(root.T, offset)[None]
        elif every_direction:  # as far as each entry of w goes
            outwards = _FAR * root.T / np.linalg.norm(root, axis=0)[:, None]
            z = np.vstack([z, outwards, -outwards])
        (value,), _ = part.sloped(one[None], (mean + z @ root)[None])
        squares = np.sum(z**2, axis=1)
        allowed = (ALLOWED / 3 + 10 * given.doubt) * (1 + squares / m)
        allowed += 1e3 * EPS * np.abs(given.peak)
        excess = np.nan_to_num(np.abs(value - given.peak + squares / 2) / allowed, nan=np.inf)
        if excess.max() > 1:
            return Chord(part.x(one, mean), part.x(0 * one, z[np.argmax(excess)] @ root))
    return None


def _improper(joint: Joint, entries: Array) -> WorkbenchError:
    names = quoted(joint.named(entries))
    return WorkbenchError(
        f"The posterior is improper: its mass does not die away along {names}. "
        "Give a proper prior, such as `pm.HalfNormal` for a scale, or more rows."
    )
