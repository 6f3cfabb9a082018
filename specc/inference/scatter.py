"""Points scattered as the priors are, in the reference's coordinates. They follow any change of unit or offset."""

import numpy as np
from numpy.random import Generator

from specc.arrays import Array, Points, quietly
from specc.reference import DRAW, Evaluator, Named, ParameterSlice, Unconstrained, draw, term_cells

_PRIOR_DRAWS = 5
_FARTHEST = 2.5  # from the centre, on a log or logit scale: half of Gamma(0.001, 0.001) lies below 1e-300
_WIDE = 3.0  # how much farther `tails` go, there and for a Flat prior


@quietly
def scatter(
    space: Unconstrained, radii: Array, rng: Generator, given: Points | None = None, tails: bool = False
) -> Array:
    """One point for each radius: 0 is the priors' centre, and 1 their own spread, without `tails` unless asked for.

    Parameters in `given`, a batch of one, keep their values.
    """
    model, count, given = space.reference.model, len(radii), given or {}
    u = np.empty((count, space.size))
    evaluator = space.reference.data.at({}, {DRAW: count})
    for name, part in space.parts.items():
        shape = (count, *part.shape)
        centre, offset = np.zeros(shape), rng.uniform(-1, 1, shape) * (_WIDE if tails else 1)
        if name in given:
            centre = part.unconstrain(evaluator, Named(part.prior.ref.dims, given[name][0]))
            offset[:] = 0
        elif part.prior.dist.proper and not model.reads_latent(part.prior.dist):
            draws = np.array([_prior_draw(evaluator, part, rng) for _ in range(_PRIOR_DRAWS)])
            centre = _likeliest(evaluator, part, [centre, *_location(evaluator, part, shape), *draws])
            drawn = (draws[0] if tails else np.median(draws[:3], axis=0)) - centre
            farthest = np.where(_on_log_scale(evaluator, part, shape), _FARTHEST * (_WIDE if tails else 1), np.inf)
            offset = np.where(np.abs(drawn) < farthest, drawn, offset)
        own = centre + radii.reshape(-1, *(1,) * len(part.shape)) * offset
        u[:, part.slice] = own.reshape(u[:, part.slice].shape)
        evaluator.given[name] = part.constrain(evaluator, own)[0]
    return u


def _prior_draw(evaluator: Evaluator, part: ParameterSlice, rng: Generator) -> Array:
    (value,) = draw(evaluator, part.prior.dist, part.prior.ref.dims, rng)
    value = evaluator.along(np.sort, value, part.event) if part.prior.ordered else value
    return part.unconstrain(evaluator, value)


def _location(evaluator: Evaluator, part: ParameterSlice, shape: tuple[int, ...]) -> list[Array]:
    """A bell's exact centre. Of a vague one, even the nearest draw is far from it."""
    dist = part.prior.dist.core
    if not (name := dist.traits.symmetric[0] if dist.traits.symmetric else dist.traits.uses_twin and "mean"):
        return []
    if name not in dist.arguments or part.prior.dist.weights:
        return []
    location = evaluator.spread(evaluator.value(dist.arguments[name]), part.event)
    return [np.broadcast_to(part.unconstrain(evaluator, location), shape)]


def _likeliest(evaluator: Evaluator, part: ParameterSlice, options: list[Array]) -> Array:
    """For each cell, the option with the highest prior density; the first where none has any."""
    heights = np.fmax([_prior_density(evaluator, part, option) for option in options], -np.inf)
    return np.take_along_axis(np.array(options), heights.argmax(axis=0)[None, ..., None], axis=0)[0]


def _on_log_scale(evaluator: Evaluator, part: ParameterSlice, shape: tuple[int, ...]) -> Array:
    """The coordinates that a bound transforms. Unlike the others, they have no unit."""
    return part.transform(evaluator).forward(np.full(shape, 0.5))[1] != 0


def _prior_density(evaluator: Evaluator, part: ParameterSlice, u: Array) -> Array:
    """In unconstrained coordinates, as [draw, *cells]."""
    value, log_jacobian = part.constrain(evaluator, u)
    evaluator.values[part.prior.ref] = value
    cells: Named = evaluator.spread(term_cells(evaluator, part.prior), part.prior.density.dims)
    del evaluator.values[part.prior.ref]
    return cells.collapse(np.sum, part.event).on((DRAW, *part.cells)) + log_jacobian
