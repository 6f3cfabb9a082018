"""Which coordinates the objective depends on, and how many things the data can tell apart."""

from collections.abc import Collection

import numpy as np

from specc.arrays import Array, Points, chunks_of
from specc.inference import Executable
from specc.ir import Prior, constant
from specc.ir.expr import base
from specc.optimize.ascent import NUDGE
from specc.optimize.objective import Objective

_DEPENDENT = 1e-6


def reaching(executable: Executable, starts: Array, candidates: Array) -> Array:
    """Of the `candidates`, those that matter at some start. Without priors, a population's mean and SD do not."""
    everything = Objective(executable, starts[0], np.ones(starts.shape[1], bool))
    free = candidates & np.nan_to_num(everything.slopes(starts)).any(axis=0)
    # A threshold has no slope either, but moving it changes the density.
    heights, others = everything.heights(starts), np.roll(starts, 1, axis=0)

    def matters(moved: Array) -> bool:
        return not np.allclose(everything.heights(np.where(moved, others, starts)), heights, rtol=1e-12, atol=1e-12)

    if matters(idle := candidates & ~free):
        for axis in np.flatnonzero(idle):
            free[axis] = matters(np.arange(len(free)) == axis)
    return free


def distinct_effects(objective: Objective, position: Array, widths: Array) -> int:
    """How many coordinates change the observations' likelihoods in ways of their own. Of `a + b`, only one does."""
    problem, moves = objective.executable.problem, np.diag(NUDGE * widths)

    def cells(positions: Array) -> Array:
        return np.hstack([part.values for part in problem.reference.pointwise(objective.points(positions)).values()])

    parts = (cells(position + moves[chunk]) - cells(position - moves[chunk]) for chunk in chunks_of(len(moves), 10**5))
    changes = np.nan_to_num(np.vstack(list(parts)), posinf=0, neginf=0)
    sizes = np.linalg.norm(changes, axis=1)
    moving = sizes > 1e-8 * sizes.max()
    rank = np.linalg.matrix_rank(changes[moving] / sizes[moving, None], _DEPENDENT) if moving.any() else 0
    return int(rank + np.sum(~moving))  # a threshold matters, although a small step does not show it


def is_deviation(prior: Prior, dims: Collection[str]) -> bool:
    """Whether it is a level's distance from something, as `z[subject] ~ Normal(0, 1)` may be."""
    dist = prior.dist
    centre = dist.traits.symmetric[0] if dist.traits.symmetric else "mean" if dist.traits.uses_twin else None
    if centre not in dist.arguments or prior.ordered:
        return False
    return any(base(own) in dims for own in prior.ref.dims) and constant(dist.arguments[centre]) == 0


def coordinates_of(executable: Executable, starts: Points, name: str) -> Array:
    """As a mask, for a parameter whose values may be halved."""
    first = {each: values[:1] for each, values in starts.items()}
    return np.asarray(executable.positions(first)[0] != executable.positions(first | {name: first[name] / 2})[0])
