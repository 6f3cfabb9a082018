"""What a null hypothesis fixes, the model that it leaves, and whether a density ratio can weigh it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from specc.arrays import Array, Points, quietly
from specc.ir import Prior, wrapping_angles
from specc.ir.expr import Stage
from specc.problem import Problem, find_element, fix_parameters
from specc.reference import DRAW, Unconstrained, check_data, term_cells

_MOST_AT_ONCE = 8  # beyond so many, hardly any draw is near the null in all


class Null(NamedTuple):
    """One element of a parameter, at the value that is tested."""

    name: str
    cell: tuple[int, ...]
    value: float
    log_prior: float  # its density there
    room: float  # to the nearer bound of its prior

    def of(self, points: Points) -> Array:
        """Its values in a batch of points, as a view that can be written to."""
        index: tuple[slice | int, ...] = (slice(None), *self.cell)
        return points[self.name][index]


def null_text(null: Mapping[str, float]) -> str:
    return " and ".join(f"{name} = {value:.12g}" for name, value in null.items())


def null_problem(problem: Problem, null: Mapping[str, float]) -> Problem:
    """The same data, and the spec with these values fixed."""
    spec = fix_parameters(problem.spec, null, problem.dataset.labels)
    declared = {name: dim.labels for name, dim in spec.model.dims.items() if dim.labels is not None}
    dataset = replace(problem.dataset, labels={**problem.dataset.labels, **declared})
    check_data(spec.model, dataset)
    return Problem(spec, dataset, problem.inputs)


def at_nulls(points: Points, nulls: Sequence[Null]) -> Points:
    changed = points | {null.name: points[null.name].copy() for null in nulls}
    for null in nulls:
        null.of(changed)[:] = null.value
    return changed


def nulls_for_ratio(problem: Problem, null: Mapping[str, float]) -> list[Null] | None:
    """None unless each tested element has a proper prior of its own, without parameters, and the null lies inside it.

    Only then is the null model the full one given those values. Other priors and bounds may read them freely.
    """
    found = []
    for text, value in null.items():
        prior, position = find_element(problem, text)
        is_plain = prior.dist.proper and prior.dist.stage is not Stage.PARAMETER and not prior.dist.event_dims
        if not is_plain or prior.ordered or prior.ref.name in wrapping_angles(problem.model):
            return None
        log_prior, room = _prior_at(problem, prior, float(value))
        for cell in [position] if position else np.ndindex(room.shape):
            found.append(Null(prior.ref.name, cell, float(value), float(log_prior[cell]), float(room[cell])))
    is_inside = all(each.room > 0 and np.isfinite(each.log_prior) for each in found)
    return found if is_inside and len(found) <= _MOST_AT_ONCE else None


@quietly
def _prior_at(problem: Problem, prior: Prior, value: float) -> tuple[Array, Array]:
    """For each element, the log density of `value`, and how far inside the bounds it is."""
    reference, frame = problem.reference, (DRAW, *prior.ref.dims)
    point = {prior.ref.name: np.full((1, *problem.dataset.shape(prior.ref.dims)), value)}
    evaluator = next(reference.evaluators(point, [prior.density]))
    bounds = Unconstrained(reference).parts[prior.ref.name].bounds
    low, high = (evaluator.array(evaluator.value(end), frame)[0] for end in bounds)
    log_prior = evaluator.array(term_cells(evaluator, prior), frame)[0]
    return np.asarray(log_prior), np.asarray(np.minimum(value - low, high - value))
