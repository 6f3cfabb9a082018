"""Holding an engine's density to the reference's at the points of a result, and what to do if they differ."""

from numpy.random import Generator

from specc.arrays import Array, Points, spaced
from specc.inference.agreement.tolerance import STRONGEST_DRIFT, enormous_drifts, expect, relative_error, tolerance_at
from specc.inference.executable import Executable
from specc.problem import Problem

_READ = 100  # points that are searched for a known cause


def wrong_density(executable: Executable, got: Array, points: Points, rng: Generator) -> str | None:
    """The first difference, in words. `got` is the spec's log density at the points, as the engine computes it."""
    exact = executable.problem.reference.log_density(points)
    if (relative_error(got, exact) <= tolerance_at(executable.problem, exact)).all():
        return None
    expected = expect(executable, points, rng)  # it costs twenty densities, to learn how much is rounding
    wrong = relative_error(got, expected.log_density) > expected.tolerance + 4 * expected.noise
    if not wrong.any():
        return None
    first = wrong.argmax()
    return f"it gives the log density {got[first]:.12g}, and the reference {expected.log_density[first]:.12g}"


def cure_for_disagreement(problem: Problem, points: Points) -> str:
    """Under enormous drifts all backends share the error, and `verify` sets such points aside."""
    if enormous_drifts(problem, spaced(points, _READ)).any():
        return (
            "A Wiener with a bias_range is accurate only while (abs(drift) + 3 * drift_sd) * boundary stays below "
            f"{STRONGEST_DRIFT:g}, on any backend, and this result goes past that. Check that the times are in "
            "seconds, narrow the priors of those arguments, or drop the bias_range."
        )
    return "'specc verify' finds the statement; another backend or engine may fit it."
