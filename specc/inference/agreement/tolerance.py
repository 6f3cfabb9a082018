"""When two computations of one number count as the same."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from specc.arrays import Array, Points, batch_size
from specc.inference.executable import Executable
from specc.ir import ALWAYS, Model, Stochastic, constant, walk
from specc.ir.expr import Dist, Expr, call
from specc.ir.maths import absolute
from specc.problem import Problem

TOLERANCE = 1e-8
INTEGRAL_TOLERANCE = 1e-6  # for each observation whose density is an integral with no closed form
_REMOTE, _REMOTE_ERROR = -20.0, 0.01  # a log probability, and the share of it by which a lower one may be off
STRONGEST_DRIFT = 50.0  # times the boundary
_WITH_TAILS = "Truncated", "Censored", "Deadline", "Silent"
_NUDGES = 3
_NUDGE = 4 * np.finfo(float).eps


def with_integrals(model: Model) -> list[Stochastic]:
    """The statements whose density the backends and the reference each find by a quadrature of their own."""
    return [term for term in model.stochastics if any(map(_is_integral, walk(term.dist)))]


def _is_integral(part: object) -> bool:
    if not isinstance(part, Dist):
        return False
    inside = [inner.traits for inner in walk(*part.inner) if isinstance(inner, Dist)]
    if _is_silent_race(part):
        return True  # the chance that one runner wins
    if part.family in _WITH_TAILS:
        return any(family.integrated for family in inside)  # its tails, even where its density has a closed form
    return any(constant(part.arguments[name]) != 0 for name in part.traits.integrated)


def _is_silent_race(part: object) -> bool:
    if not (isinstance(part, Dist) and part.family == "Silent"):
        return False
    return any(inner.traits.competing and inner.traits.coding for inner in walk(part) if isinstance(inner, Dist))


def remote_error(problem: Problem, points: Points) -> Array:
    """How far the backends' log density may be off at points that no posterior holds."""
    return _unlikely_wins(problem, points) + _starts_on_a_boundary(problem, points)


def _cells_at(problem: Problem, expr: Expr, points: Points) -> Array:
    """A row for each point."""
    return problem.reference.evaluate(expr, points, rng=np.random.default_rng(0)).reshape(batch_size(points), -1)


def enormous_drifts(problem: Problem, points: Points) -> Array:
    """At which points the density turns too sharply over a range of starts for fixed nodes to follow.

    It is no part of `remote_error`, because a fit whose draws are off for this reason must fail its check.
    """
    found = np.zeros(batch_size(points), dtype=bool)
    for observe in problem.model.observations.values():
        for given in (part.arguments for part in walk(observe.dist) if isinstance(part, Dist)):
            if "bias_range" in given and constant(given["bias_range"]) != 0:
                strongest = (absolute(given["drift"]) + 3 * given["drift_sd"]) * given["boundary"]
                found |= (_cells_at(problem, strongest, points) > STRONGEST_DRIFT).any(axis=1)
    return found


def _starts_on_a_boundary(problem: Problem, points: Points) -> Array:
    """A diffusion's tail is a difference, which loses as many digits as the start has zeros."""
    error = np.zeros(batch_size(points))
    for observe in problem.model.observations.values():
        parts = [part for part in walk(observe.dist) if isinstance(part, Dist)]
        if any(part.family in _WITH_TAILS for part in parts):
            for bias in (part.arguments["bias"] for part in parts if "bias" in part.arguments):
                starts = _cells_at(problem, bias, points)
                error += np.nansum(_NUDGE / np.maximum(np.minimum(starts, 1 - starts), _NUDGE), axis=1)
    return error


def _unlikely_wins(problem: Problem, points: Points) -> Array:
    """Fixed nodes crowd where the runners finish, and a silent win against all odds lies far out in their tails."""
    error = np.zeros(batch_size(points))
    for observe in problem.model.observations.values():
        if any(map(_is_silent_race, walk(observe.dist))):
            late = (observe.used or ALWAYS) & (observe.density.values[0] >= observe.dist.args[1])
            logs = _cells_at(problem, call("if", late, observe.density, 0), points)
            remote = np.where((logs < _REMOTE) & np.isfinite(logs), -logs, 0)
            error += _REMOTE_ERROR * remote.sum(axis=1)
    return error


def cell_tolerance(model: Model) -> float:
    return INTEGRAL_TOLERANCE if with_integrals(model) else TOLERANCE


def tolerance_at(problem: Problem, log_density: Array) -> Array:
    """The relative error that is allowed. The errors of integrals add up even where their log densities cancel."""
    cells = sum(problem.dataset.cells(term.density.dims) for term in with_integrals(problem.model))
    return cell_tolerance(problem.model) * np.fmax(1, cells / np.maximum(1, np.abs(log_density)))


def relative_error(got: Array, expected: Array) -> Array:
    """Absolute below 1. Equal infinities agree, and NaN agrees with nothing."""
    with np.errstate(all="ignore"):
        error = np.abs(got - expected) / np.maximum(1, np.abs(expected))
    return np.where(got == expected, 0.0, np.where(np.isnan(error), np.inf, error))


def wobble(function: Callable[[Points], Array], points: Points, rng: np.random.Generator) -> Array:
    """How far a result moves, relatively, when its inputs move by their last digits."""
    centre = function(points)
    nudged = ({n: x * (1 + rng.uniform(-_NUDGE, _NUDGE, x.shape)) for n, x in points.items()} for _ in range(_NUDGES))
    return np.max([relative_error(function(other), centre) for other in nudged], axis=0)


@dataclass(frozen=True)
class Expected:
    """The reference's log density at some points, and the relative `noise` that rounding alone puts into it."""

    log_density: Array
    noise: Array
    tolerance: Array

    @property
    def decidable(self) -> Array:
        return self.noise <= self.tolerance / 4


def expect(executable: Executable, points: Points, rng: np.random.Generator) -> Expected:
    reference = executable.problem.reference
    log_density = reference.log_density(points)
    possible = np.isfinite(log_density)
    with np.errstate(all="ignore"):
        # The emitted code computes the sum of both, so the adjustment's rounding counts too.
        size = np.maximum(1, np.abs(executable.adjustment(points)))
        in_adjustment = size * (wobble(executable.adjustment, points, rng) + _NUDGE)
        noise = reference.rounding_error(points, rng) + np.where(possible, in_adjustment, 0)
        noise = noise + remote_error(executable.problem, points)
        noise = noise / np.where(possible, np.maximum(1, np.abs(log_density)), 1)
    return Expected(
        log_density, np.where(np.isnan(noise), np.inf, noise), tolerance_at(executable.problem, log_density)
    )
