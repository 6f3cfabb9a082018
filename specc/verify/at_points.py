"""Holding one backend's emitted code to the reference, point by point: density, gradient, support and outputs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from specc.arrays import Array, Points, quietly, rows_of
from specc.errors import SpeccError
from specc.inference import Executable, find_starts
from specc.inference.agreement import TOLERANCE, cell_tolerance, enormous_drifts, expect, relative_error, wobble
from specc.plugins import Probe
from specc.problem import Problem
from specc.reference import Unconstrained, slope
from specc.seeds import stream
from specc.verify.joint_jacobian import JointJacobian
from specc.words import first_of

_SLOPE_FACTOR = 100  # a slope is allowed so many times the error of the density
_NEAREST, _FARTHEST = 0.05, 12.0  # in unconstrained units: at the far end a scale is 160,000 times its start
_REACHES = (-_FARTHEST, _FARTHEST)
_STRETCHES = (-1e4, -20.0, 20.0, 1e4)  # to get past a distant bound, on a plain scale and on a log scale
_VAGUE_SLOPE = 1e-3  # differences with a larger relative error say nothing
_JACOBIAN_TOLERANCE = 1e-6
_VAGUE_JACOBIAN = 0.05  # a log determinant with a larger error says too little
_JACOBIAN_DIRECTIONS = 500  # past two points, no more are tried once differences were taken in so many directions
_VALUES_SHOWN = 6


class Mismatch(Exception):
    """A failed check: `density`, `gradient`, `support`, `outputs`, `observations`, `jacobian` or `undecided`."""

    def __init__(self, check: str, message: str) -> None:
        super().__init__(message)
        self.check = check


@dataclass
class Verdict:
    """What `verify` found for one backend. Its fields are the keys of the command's JSON."""

    engine: str | None = None
    ok: bool = True
    check: str | None = None  # what failed: `load`, `agreement` with another backend, `posterior`, or a `Mismatch`'s
    failure: str | None = None
    line: int | None = None  # of the statement that the failure was traced to
    points: int = 0
    set_aside: int = 0  # points at which rounding alone could decide
    density_error: float | None = None
    gradient_error: float | None = None
    observations: int = 0  # log likelihoods of single observations that the readable program was held to
    differences: list[str] = field(default_factory=list)  # where a library's own family is known to differ

    def add(self, readable: "Verdict") -> None:
        self.points += readable.points
        self.set_aside += readable.set_aside
        self.density_error = max(self.density_error or 0.0, readable.density_error or 0.0)
        self.gradient_error = max(self.gradient_error or 0.0, readable.gradient_error or 0.0)
        self.observations, self.differences = readable.observations, readable.differences

    def fail(self, check: str, problem: object) -> None:
        worded = isinstance(problem, str | SpeccError | Mismatch)
        self.ok, self.check = False, check
        self.failure = str(problem) if worded else f"{type(problem).__name__}: {problem}"


Slopes = dict[int, tuple[float, float]]  # the derivative along each curve that could be judged, and its error


class Curves:
    """Straight lines in the reference's coordinates, through points from near the starts to far from them.

    The `extremes` each take one coordinate near an end of its range, where a bound that is too tight shows.
    """

    def __init__(self, problem: Problem, count: int, seed: int, starts: Points | None = None) -> None:
        rng = stream(seed, "curves")
        self.reference = problem.reference
        self.space = Unconstrained(self.reference)
        self.starts = starts or find_starts(self.reference, min(count, 4), rng)
        origins = np.resize(self.space.unconstrain(self.starts), (count, self.space.size))
        self.centres = origins + _spread(rng, _NEAREST, origins.shape)
        self.directions = rng.normal(size=origins.shape) / np.sqrt(self.space.size)
        self.points = self.space.constrain(self.centres)[0]
        self.extremes = self.space.constrain(origins[0] + _single_steps(rng, count, origins.shape[1], _REACHES))[0]
        self.reference_slope = cache(partial(self.slope_of, self.reference.log_density))

    def slope_of(self, function: Callable[[Points], Array], curve: int) -> tuple[float, float]:
        centre, direction = self.centres[curve], self.directions[curve]
        value, error = slope(lambda t: function(self.space.constrain(centre + t[:, None] * direction)[0]))
        return float(value), float(error)


def slopes_differ(one: tuple[float, float], other: tuple[float, float], tolerance: float = TOLERANCE) -> bool:
    return not abs(one[0] - other[0]) <= _SLOPE_FACTOR * tolerance * max(1, abs(other[0])) + one[1] + other[1]


def _spread(rng: np.random.Generator, nearest: float, shape: tuple[int, ...]) -> Array:
    return np.geomspace(nearest, _FARTHEST, shape[0])[:, None] * rng.uniform(-1, 1, shape)


def _single_steps(rng: np.random.Generator, count: int, size: int, lengths: tuple[float, ...]) -> Array:
    """For up to `count` coordinates and each length, a step that is short in all the other coordinates."""
    chosen = np.repeat(rng.permutation(size)[:count], len(lengths))
    steps = rng.uniform(-0.1, 0.1, (len(chosen), size))
    steps[np.arange(len(steps)), chosen] = np.resize(lengths, len(steps))
    return steps


class Comparison:
    def __init__(self, executable: Executable, curves: Curves, seed: int) -> None:
        self.executable, self.curves, self.rng = executable, curves, stream(seed, "probes")
        self.problem, self.runner = executable.problem, executable.runner
        self.verdict = Verdict(executable.engine, density_error=0.0, gradient_error=0.0)
        self.slopes: Slopes = {}
        self.tolerance = cell_tolerance(self.problem.model)

    @quietly
    def run(self) -> None:
        """Raises `Mismatch` at the first difference."""
        count = len(self.curves.centres)
        judged = np.flatnonzero(self._density(self.curves.points, self.executable.log_density(self.curves.points)))
        self._density(self.curves.extremes, self.executable.log_density(self.curves.extremes))
        unconstrained = self._unconstrain(rows_of(self.curves.points, judged)) if len(judged) else np.empty((0, 0))
        inside = np.isfinite(unconstrained).all(axis=1)
        if inside.any():
            self._along_curves(judged[inside], unconstrained[inside])
            self._at_own_points(count, unconstrained.shape[1])
        if len(self.slopes) < max(1, count // 5):
            raise _undecided(len(self.slopes), count)
        if not self._jacobian(judged):
            raise _undecided(0, count)

    def _unconstrain(self, public: Points) -> Array:
        return self.runner.unconstrain(self.executable.sampled(public))

    def _density(self, public: Points, got: Array) -> Array:
        """Returns which points were judged and have a finite density."""
        expected = expect(self.executable, public, self.rng)
        errors = np.where(expected.decidable, relative_error(got, expected.log_density), 0)
        for row in np.flatnonzero(errors > expected.tolerance):
            message = f"the log density is {got[row]:.12g}, and the reference's is {expected.log_density[row]:.12g}"
            self._differs("density", message, public, row)
        agreed = expected.decidable & (errors <= expected.tolerance)
        self.verdict.points += int(agreed.sum())
        self.verdict.set_aside += int((~agreed).sum())
        self.verdict.density_error = max(self.verdict.density_error or 0.0, float(errors.max(initial=0, where=agreed)))
        return agreed & np.isfinite(expected.log_density)

    def _along_curves(self, curves: Array, unconstrained: Array) -> None:
        public, probe = rows_of(self.curves.points, curves), self.runner.probe(unconstrained)
        self._finite_gradient(public, probe.gradient)
        self._returned(probe)
        for row, curve in enumerate(curves.tolist()):
            expected = self.curves.reference_slope(curve)
            if not (
                np.isfinite(expected[1]) and np.isfinite(probe.gradient[row]).all()
            ):  # as at an edge of the support
                continue
            got = self.curves.slope_of(partial(self._tangent, unconstrained[row], probe.gradient[row]), curve)
            size = max(1, abs(expected[0]))
            if not got[1] + expected[1] <= _VAGUE_SLOPE * size:
                continue
            if slopes_differ(got, expected, self.tolerance):
                message = f"the density's slope is {got[0]:.9g}, and the reference's is {expected[0]:.9g}"
                self._differs("gradient", f"{message} ± {expected[1]:.1g}", public, row)
                continue
            self.slopes[curve] = got
            self.verdict.gradient_error = max(self.verdict.gradient_error or 0.0, abs(got[0] - expected[0]) / size)

    def _tangent(self, centre: Array, gradient: Array, public: Points) -> Array:
        """Along any curve through `centre`, this has the slope that the backend's gradient claims for the spec."""
        return (self._unconstrain(public) - centre) @ gradient - self.executable.adjustment(public)

    def _jacobian(self, curves: Array) -> int:
        """The other checks take the adjustment on trust. Returns at how many points it could be judged."""
        numerical, adjustment = JointJacobian(self.executable, self.curves.space), self.executable.adjustment
        judged = 0
        for curve in curves:
            public = rows_of(self.curves.points, [curve])
            got, (expected, error) = float(adjustment(public)[0]), numerical.at(self.curves.centres[curve])
            error += 4 * max(1, abs(got)) * float(wobble(adjustment, public, self.rng)[0])
            if not error <= _VAGUE_JACOBIAN:
                continue
            if not abs(got - expected) <= _JACOBIAN_TOLERANCE + error:
                message = f"the log Jacobian is {got:.9g}, and a numerical determinant gives {expected:.9g}"
                raise self._mismatch("jacobian", f"{message} ± {error:.1g}", public, 0)
            judged += 1
            if judged >= 2 and judged * len(numerical.directions) >= _JACOBIAN_DIRECTIONS:
                break
        return judged

    def _finite_gradient(self, public: Points, gradient: Array) -> None:
        for row in np.flatnonzero(~np.isfinite(gradient).all(axis=1)):
            self._differs("gradient", "the gradient is not finite, although the density is", public, row)

    def _returned(self, probe: Probe) -> None:
        """From the parameters that the backend returns, the reference must get its sampled values and its reports."""
        returned = probe.values
        public, reports = self.executable.public(returned), self.problem.model.reports
        laws = {name: partial(self._sampled, name) for name in self.executable.program.coordinates.sampled}
        laws |= {n: partial(self.problem.reference.evaluate, reports[n].ref) for n in returned if n in reports}
        for name, evaluate in laws.items():
            got, expected = returned[name], evaluate(public)
            if name in self.executable.program.coordinates.turning:
                got = got - 2 * np.pi * np.round((got - expected) / (2 * np.pi))
            allowed = TOLERANCE + 4 * wobble(evaluate, public, self.rng)
            for cell in map(tuple, np.argwhere(relative_error(got, expected) > allowed)):
                message = f"'{name}' is returned as {got[cell]:.12g}, and the reference has {expected[cell]:.12g}"
                raise self._mismatch("outputs", message, public, cell[0])

    def _sampled(self, name: str, public: Points) -> Array:
        return self.executable.sampled(public)[name]

    def _at_own_points(self, count: int, size: int) -> None:
        """Wherever its sampler can go, the backend must stay in the support and have the reference's density."""
        far = _single_steps(self.rng, count, size, _STRETCHES)
        probe = self.runner.probe(np.concatenate([_spread(self.rng, 1.0, (count, size)), far]))
        public = self.executable.public(probe.values)
        moderate = np.all([(np.abs(x) < 1e9).all(axis=tuple(range(1, x.ndim))) for x in public.values()], axis=0)
        if moderate.any():
            self._support(rows_of(public, moderate))
        if len(rows := np.flatnonzero(moderate[:count])):
            public = rows_of(public, rows)
            judged = self._density(public, self.executable.without_adjustment(probe.log_density[rows], public))
            self._finite_gradient(rows_of(public, judged), probe.gradient[rows][judged])

    def _support(self, public: Points) -> None:
        # Rounding can put a value a last digit past its bound, so it must still be outside after a step inwards.
        inwards = {name: x + 1e-9 * (self.curves.starts[name][0] - x) for name, x in public.items()}
        # A bound that rests on another parameter moves with that one, so each also takes its step alone.
        tried = [public, inwards, *(public | {name: x} for name, x in inwards.items())]
        outside = [np.isnan(self.curves.space.unconstrain(points)).any(axis=1) for points in tried]
        for row in np.flatnonzero(np.all(outside, axis=0)):
            raise self._mismatch("support", "the sampler can reach values that the priors rule out", public, row)

    def _differs(self, check: str, message: str, public: Points, row: int | np.integer) -> None:
        """A difference in density or gradient, which is a fault unless the point is past a stated limit."""
        if not self._past_a_limit(public, row):
            raise self._mismatch(check, message, public, row)

    def _past_a_limit(self, public: Points, row: int | np.integer) -> bool:
        """At an SD of 1,000, `exp` of an effect is infinite, and what follows differs by library."""
        point = rows_of(public, [row])
        return self.problem.reference.overflows(point) or bool(enormous_drifts(self.problem, point)[0])

    def _mismatch(self, check: str, message: str, public: Points, row: int | np.integer) -> Mismatch:
        latest = list(public.items())[-_VALUES_SHOWN:]
        return Mismatch(check, f"{message}, at {', '.join(f'{name} = {_show(x[row])}' for name, x in latest)}.")


def _undecided(judged: int, count: int) -> Mismatch:
    return Mismatch(
        "undecided",
        f"only {judged} of {count} points could be judged, which is too few. At the others "
        "the density is 0, or rounding alone could decide. Centring and scaling the data usually helps.",
    )


def _show(values: Array) -> str:
    shown = first_of(values.ravel(), _VALUES_SHOWN, "{:.6g}".format)
    return f"[{shown}]" if values.ndim else shown
