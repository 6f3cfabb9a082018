"""Starting values that the user gives: a point, whole or partial, or an earlier fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from specc.arrays import Points, pooled_chains, quietly, rows_of
from specc.errors import Span, SpeccError
from specc.files import PathLike, expanded, is_saved_fit
from specc.inference.starts import find_starts, possible_starts
from specc.problem import Problem, read_point
from specc.reference import Unconstrained, explain_zero
from specc.results import Posterior

Init = Mapping[str, Any] | PathLike | Posterior


def given_starts(problem: Problem, init: Init, chains: int, rng: Generator) -> Points:
    """What is not given is drawn as usual. From a fit, each chain gets another of its draws."""
    place = None if isinstance(init, Mapping | Posterior) else Span(str(init))
    if not isinstance(init, Mapping | Posterior) and is_saved_fit(expanded(init)):
        from specc.results.saved import read_fit

        init = read_fit(init)
    if isinstance(init, Posterior):
        draws = _shared_draws(problem, init, place)
        total = int(np.prod(init.shape))
        points = [rows_of(draws, [((chain + 1) * total - 1) // chains]) for chain in range(chains)]
    else:
        points = [read_point(problem, init, partial=True)] * chains
    starts = [_completed(problem, point, rng, place) for point in points]
    return {name: np.concatenate([start[name] for start in starts]) for name in problem.model.parameters}


def _shared_draws(problem: Problem, fit: Posterior, place: Span | None) -> Points:
    """Of the parameters that have the same name and the same labels in both."""

    def labels(owner: Problem, name: str) -> list[list[str]]:
        return [owner.dataset.texts(dim) for dim in owner.model.parameters[name].ref.dims]

    named_alike = [name for name in problem.model.parameters if name in fit.values]
    if not (shared := [name for name in named_alike if labels(problem, name) == labels(fit.problem, name)]):
        raise SpeccError("this fit has no parameter with the name and labels of one in the spec to start from.", place)
    return pooled_chains({name: fit.values[name] for name in shared})


@quietly
def _completed(problem: Problem, given: Points, rng: Generator, place: Span | None) -> Points:
    reference = problem.reference
    space = Unconstrained(reference)
    if len(found := possible_starts(space, 1, rng, given)[0]):
        return space.constrain(found[:1])[0] | given
    point = find_starts(reference, 1, rng) | given  # it can repair what the prior alone does not make possible
    if cause := explain_zero(reference, point):
        raise SpeccError(f"the chains cannot start at the given values: {cause.message}", cause.span)
    u = space.unconstrain(point)[0]
    for name in (name for name, part in space.parts.items() if not np.isfinite(u[part.slice]).all()):
        raise SpeccError(f"'{name}' cannot start exactly on a bound. Move it a little way inside.", place)
    return point
