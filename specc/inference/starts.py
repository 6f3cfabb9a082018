"""Starting values: dispersed, possible, and not far out in a tail."""

import numpy as np
from numpy.random import Generator

from specc.arrays import Array, Points, quietly
from specc.errors import SpeccError
from specc.reference import (
    DRAW,
    Evaluator,
    Named,
    ParameterSlice,
    Reference,
    Unconstrained,
    draw,
    explain_zero,
    term_cells,
)

_POOL = 3  # candidates for each start
_PRIOR_DRAWS = 7
_TOLERATED = 2.0  # how far the log prior at a start near the origin may lie below that at the prior's centre
_SHIFTS = np.outer([0.5, 1, 2, 4, 8, 32, 256, 2048], [1, -1]).ravel()
_ELEMENTS = 40  # tried one by one in a round of repair
_ROUNDS = 60
_PATIENCE = 3


@quietly
def find_starts(reference: Reference, count: int, rng: Generator) -> Points:
    space = Unconstrained(reference)
    found = np.empty((0, space.size))
    nearest = []
    # Narrow boxes suit models that overflow or leave a domain; wide ones, those whose support is far away.
    for radius in (1.0, 0.3, 3.0):
        pool = _candidates(space, _POOL * count, radius, rng)
        impossible, density = _score(space, pool)
        order = np.lexsort((-density, impossible))
        found = np.concatenate([found, pool[order[impossible[order] == 0]]])
        nearest += [(impossible[at], pool[at]) for at in order[:count] if impossible[at]]
        if len(found) >= count:
            return space.constrain(found[:count])[0]
    nearest.sort(key=lambda candidate: candidate[0])
    starts = list(found)
    failures: list[Array] = []
    for _, candidate in nearest:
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


def _score(space: Unconstrained, u: Array) -> tuple[Array, Array]:
    points, log_jacobian = space.constrain(u)
    impossible, density = space.reference.shortfall(points)
    return impossible + ~np.isfinite(log_jacobian), density + log_jacobian


def _candidates(space: Unconstrained, count: int, radius: float, rng: Generator) -> Array:
    """A box around the origin, except where the prior finds that unlikely: there, one around the prior's centre."""
    model = space.reference.model
    u = rng.uniform(-radius, radius, (count, space.size))
    evaluator = space.reference.data.at({}, {DRAW: count})
    for name, part in space.parts.items():
        own = u[:, part.slice].reshape(count, *part.shape)
        if part.prior.dist.proper and not model.reads_latent(part.prior.dist):
            centre, spread = _prior_centre(evaluator, part, rng)
            at_centre, in_box = (_prior_density(evaluator, part, at) for at in (centre, own))
            keep = ~np.isfinite(at_centre) | (in_box >= at_centre - _TOLERATED * part.shape[-1])
            own = np.where(keep[..., None], own, centre + own * np.minimum(spread, 1))
        u[:, part.slice] = own.reshape(u[:, part.slice].shape)
        evaluator.given[name] = part.constrain(evaluator, own)[0]
    return u


def _prior_centre(evaluator: Evaluator, part: ParameterSlice, rng: Generator) -> tuple[Array, Array]:
    draws = []
    for _ in range(_PRIOR_DRAWS):
        (value,) = draw(evaluator, part.prior.dist, part.prior.ref.dims, rng)
        value = evaluator.along(np.sort, value, part.event) if part.prior.ordered else value
        draws.append(part.unconstrain(evaluator, value))
    ranked = np.sort(draws, axis=0)
    return ranked[_PRIOR_DRAWS // 2], (ranked[-2] - ranked[1]) / 2


def _prior_density(evaluator: Evaluator, part: ParameterSlice, u: Array) -> Array:
    """In unconstrained coordinates, as [draw, *cells]."""
    value, log_jacobian = part.constrain(evaluator, u)
    evaluator.values[part.prior.ref] = value
    cells: Named = evaluator.spread(term_cells(evaluator, part.prior), part.prior.density.dims)
    del evaluator.values[part.prior.ref]
    return cells.collapse(np.sum, part.event).on((DRAW, *part.cells)) + log_jacobian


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
