"""Starting values: dispersed as the priors are, possible, and not hopeless."""

import numpy as np
from numpy.random import Generator

from specc.arrays import Array, Points, quietly
from specc.errors import SpeccError
from specc.inference.scatter import scatter
from specc.reference import ParameterSlice, Reference, Unconstrained, explain_zero

_POOL = 3  # candidates for each start
# Under a vague prior, most draws put a chain on a plateau that it would take hours to leave. They are drawn in.
_RADII = (1.0, 0.3, 0.1, 0.01, 1e-3, 1e-4)
_HOPELESS = 2.0  # for each observation and parameter: a log density so far below that at the priors' centre
_SHIFTS = np.outer([0.5, 1, 2, 4, 8, 32, 256, 2048], [1, -1]).ravel()
_ELEMENTS = 40  # tried one by one in a round of repair
_ROUNDS = 60
_PATIENCE = 3


@quietly
def find_starts(reference: Reference, count: int, rng: Generator) -> Points:
    space = Unconstrained(reference)
    found, nearest = possible_starts(space, count, rng)
    if len(found) >= count:
        return space.constrain(found[:count])[0]
    starts = list(found)
    failures: list[Array] = []
    for candidate in nearest:
        if len(starts) >= count or len(failures) >= 2:
            break
        repaired, left = _repair(space, candidate, rng)
        (failures if left else starts).append(repaired)
    if not starts:
        cause = explain_zero(reference, space.constrain(failures[0][None])[0])
        detail, span = (f" At the best values tried, {cause.message}", cause.span) if cause else ("", None)
        raise SpeccError(f"found no starting values at which the data are possible.{detail}", span)
    starts += [_nearby(space, starts[at % len(starts)], rng) for at in range(count - len(starts))]
    return space.constrain(np.array(starts))[0]


@quietly
def possible_starts(
    space: Unconstrained, count: int, rng: Generator, given: Points | None = None
) -> tuple[Array, list[Array]]:
    """The best of the most dispersed points that will do, and else the impossible ones that come nearest."""
    reference = space.reference
    cells = sum(reference.dataset.cells(term.density.dims) for term in reference.model.stochastics)
    found: list[tuple[float, Array]] = []
    nearest: list[tuple[int, Array]] = []
    for radius in _RADII:
        pool = scatter(space, np.append(0, np.full(_POOL * count, radius)), rng, given)
        impossible, density = _score(space, pool)
        floor = -np.inf if impossible[0] else density[0] - _HOPELESS * (cells + 10)
        order = 1 + np.lexsort((-density[1:], impossible[1:]))
        found += [(density[at], pool[at]) for at in order if not impossible[at]]
        nearest += [(impossible[at], pool[at]) for at in order[:count] if impossible[at]]
        if sum(height >= floor for height, _ in found) >= count or (impossible[0] and radius < _RADII[1]):
            break
    if len(found) < count:  # the support may lie far out
        pool = scatter(space, np.ones(_POOL * count), rng, given, tails=True)
        for point, left, height in zip(pool, *_score(space, pool), strict=True):
            if left:
                nearest.append((left, point))
            else:
                found.append((height, point))
    found.sort(key=lambda candidate: -candidate[0])
    nearest.sort(key=lambda candidate: candidate[0])
    return np.array([point for _, point in found]).reshape(len(found), space.size), [point for _, point in nearest]


def _score(space: Unconstrained, u: Array) -> tuple[Array, Array]:
    points, log_jacobian = space.constrain(u)
    impossible, density = space.reference.shortfall(points)
    return impossible + ~np.isfinite(log_jacobian), density + log_jacobian


def _repair(space: Unconstrained, u: Array, rng: Generator) -> tuple[Array, int]:
    """Greedily cut the number of impossible cells, by moving whole parameters or, failing that, single elements."""
    left, stalled = int(_score(space, u[None])[0][0]), 0
    for _ in range(_ROUNDS):
        if not left or stalled >= _PATIENCE or not space.size:
            break
        moves = [u[None]] if stalled else [_block_moves(u, part) for part in space.parts.values()]
        moved, fewer = _best(space, moves)
        if fewer >= left:
            moved, fewer = _move_elements(space, u, left, rng)
        u, left, stalled = (moved, fewer, 0) if fewer < left else (u, left, stalled + 1)
    return u, left


def _best(space: Unconstrained, batches: list[Array]) -> tuple[Array, int]:
    impossible, density = np.concatenate([_score(space, batch) for batch in batches], axis=1)
    best = np.lexsort((-density, impossible))[0]
    return np.concatenate(batches)[best], int(impossible[best])


def _block_moves(u: Array, part: ParameterSlice) -> Array:
    own = u[part.slice]
    options = [*(own + _SHIFTS[:, None]), np.abs(own), -np.abs(own), own / 10]
    moves = np.tile(u, (len(options), 1))
    moves[:, part.slice] = options
    return moves


def _move_elements(space: Unconstrained, u: Array, left: int, rng: Generator) -> tuple[Array, int]:
    for element in rng.permutation(space.size)[:_ELEMENTS]:
        moves = np.tile(u, (len(_SHIFTS), 1))
        moves[:, element] += _SHIFTS * rng.uniform(0.5, 1, len(_SHIFTS))
        moved, fewer = _best(space, [moves])
        if fewer < left:
            u, left = moved, fewer
        if not left:
            break
    return u, left


def _nearby(space: Unconstrained, start: Array, rng: Generator) -> Array:
    """The farthest possible point among a few ever closer to `start`, which is the last of them."""
    scales = np.append(0.5 ** np.arange(12), 0)
    moves = start + scales[:, None] * rng.uniform(-1, 1, (len(scales), space.size))
    return moves[np.argmin(_score(space, moves)[0])]
