"""What a censored cell's score is the probability of. Two scores can be compared only if that is the same."""

import numpy as np

from specc.arrays import Array, Points, quietly
from specc.ir import Observe
from specc.ir import expr as e
from specc.problem import Problem
from specc.reference import Named, combine


@quietly
def censoring(problem: Problem, observe: Observe, points: Points | None = None) -> tuple[Named, Named]:
    """For the lower and the upper side, the bound in each cell that is censored there, and NaN in the others.

    A bound that depends on parameters has no one value. It is given as infinite, in the cells that it censors at any
    of the `points`, or without them in all.
    """
    if observe.dist.family != "Censored":
        return Named((), np.asarray(np.nan)), Named((), np.asarray(np.nan))
    _, lower, upper = observe.dist.args
    return _side(problem, observe, "le", lower, points), _side(problem, observe, "ge", upper, points)


def _side(problem: Problem, observe: Observe, op: str, bound: e.Expr, points: Points | None) -> Named:
    reference, reached = problem.reference, e.call(op, observe.outcomes[0], bound)
    if bound.stage is e.Stage.PARAMETER:
        ever = np.ones(problem.dataset.shape(reached.dims), bool)
        if points is not None:
            ever = (reference.evaluate(reached, points, rng=np.random.default_rng(0)) == 1).any(0)
        return Named(reached.dims, np.where(ever, np.inf, np.nan))

    def where_reached(holds: Array, end: Array) -> Array:
        if observe.dist.discrete:  # a count of 4.5 or more is one of 5 or more
            end = np.floor(end) if op == "le" else np.ceil(end)
        return np.where(holds == 1, end, np.nan)

    return combine(where_reached, reference.data.value(reached), reference.data.value(bound))
