"""Where the search starts, and along which coordinates it moves."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from specc import limits
from specc.arrays import Array, Points
from specc.errors import CheckFailed, Span, SpeccError
from specc.inference import Executable, find_starts
from specc.inference.scatter import scatter
from specc.optimize.objective import Objective
from specc.optimize.reach import coordinates_of, distinct_effects, is_deviation, reaching
from specc.problem import Problem
from specc.reference import Unconstrained

FEWEST_STARTS = 8  # that are drawn, to learn the coordinates' widths


@dataclass(frozen=True)
class StartingPoints:
    """Arrays have a row for each start."""

    objective: Objective  # of the coordinates that matter
    everywhere: Array  # all coordinates
    positions: Array  # the objective's, where it is finite
    widths: Array  # how far those lie apart
    held: tuple[str, ...] = ()  # the parameters that stay at 0

    def distinct_effects(self) -> int:
        return distinct_effects(self.objective, self.positions[0], self.widths)


def draw_starts(problem: Problem, executable: Executable, count: int, rng: Generator) -> Points:
    """A fit's starts, which are safe, in turn with draws from the priors' tails, which keep the search wide."""
    count = max(count, FEWEST_STARTS)
    safe, space = find_starts(problem.reference, count, rng), Unconstrained(problem.reference)
    wide = space.constrain(scatter(space, np.ones(count), rng, tails=True))[0]
    heights = executable.problem.reference.log_density(wide)
    for row in np.flatnonzero(np.isfinite(heights) & (np.arange(count) % 2 == 1)):
        for name, values in safe.items():
            values[row] = wide[name][row]
    return safe


def place_starts(problem: Problem, executable: Executable, drawn: Points, by: Collection[str]) -> StartingPoints:
    """`by` are the dimensions of which the likelihood has a single level.

    One subject's rows cannot tell `mean + sd * z[subject]` into its parts. With `z` at 0, `mean` is the subject's own.
    """
    everywhere = executable.positions(drawn)

    def holding(names: tuple[str, ...]) -> StartingPoints:
        held = np.zeros(everywhere.shape[1], bool)
        for name in names:
            held |= coordinates_of(executable, drawn, name)
        return _starts(executable, np.where(held, 0, everywhere), ~held, names)

    starts = holding(())
    deviations = [name for name, prior in problem.model.parameters.items() if is_deviation(prior, by)]
    most = starts.distinct_effects() if deviations else 0
    for names in [deviations, *([name] for name in deviations)]:  # all at once usually works, and is quicker
        if not set(names) <= set(starts.held):
            with suppress(SpeccError):  # nothing else is left to estimate, or 0 is impossible
                if (fewer := holding((*starts.held, *names))).distinct_effects() >= most:
                    starts = fewer
    return starts


def _starts(executable: Executable, positions: Array, candidates: Array, held: tuple[str, ...]) -> StartingPoints:
    file, free = Span(executable.problem.spec.file), reaching(executable, positions, candidates)
    if not free.any():
        raise SpeccError("no parameter changes the likelihood of these rows, so there is nothing to estimate.", file)
    if free.sum() > limits.OPTIMIZED:
        raise SpeccError(
            f"this has {free.sum():,} parameters to estimate together, and the limit is {limits.OPTIMIZED:,}. "
            "Use --by, or 'specc fit'.",
            file,
        )
    objective = Objective(executable, positions[0], free)
    starts = positions[:, free][np.isfinite(objective.heights(positions[:, free]))]
    if not len(starts):
        raise CheckFailed(f"the engine '{executable.engine}' has no gradient at any start. Try 'specc verify'.", file)
    widths = np.subtract(*np.quantile(starts, [0.85, 0.15], axis=0))
    return StartingPoints(objective, positions, starts, np.where(widths > 0, widths, 1), held)
