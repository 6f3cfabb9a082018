"""Outcomes that feed their own prediction through a reduction, which makes any score of them too good.

    usual = mean(y, trial, group=subject)
    observe y ~ Normal(b * usual[subject], 1)

This predicts pure noise well. A count's own total, as in `Multinomial(sum(k, option), p)`, is no such leak.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from specc.ir import Domain, Model, Observe, quoted_expr, walk
from specc.ir import expr as e
from specc.rebind.rebound import Rebound
from specc.rebind.statistics import groupings, is_history, same_cell


class Leak(NamedTuple):
    observe: Observe
    column: e.Ref
    reduction: e.Reduce | e.Along
    is_bound: bool  # such as `min(rt, trial, group=subject)` for a non-decision time

    @property
    def cure(self) -> str:
        if self.is_bound:
            return "Put a number in its place, and refit."
        return "Compute it from other data, or make it a parameter, and refit."

    def cause(self, model: Model) -> str:
        text = quoted_expr(model, self.reduction)
        for name, define in model.definitions.items():
            if define.value == self.reduction:
                return f"'{name}', which is {text},"
        return text


class _Route(NamedTuple):
    """What lies on the way from a distribution down to a node."""

    reduction: e.Reduce | e.Along | None = None  # the last one
    reduced: frozenset[str] = frozenset()
    totalled: frozenset[str] = frozenset()  # by `cumsum`, which never looks ahead
    lagged: frozenset[str] = frozenset()  # along these, only earlier cells are read
    as_bound: bool = False
    indirect: bool = False  # a prior, lag or recurrence
    pooled: bool = False  # one number for the whole table


def find_leaks(model: Model, is_sealed: Callable[[e.Expr], bool] = lambda _: False) -> list[Leak]:
    """Nothing passes a node that `is_sealed`."""
    found: dict[Leak, None] = {}
    for observe in model.observations.values():
        own = _own_columns(model, observe)
        start: tuple[e.Expr, _Route] = observe.dist, _Route()
        pending, seen = [start], {start}
        while pending:
            node, route = pending.pop()
            if isinstance(node, e.Ref) and node in own and (reduction := _leaking(node, route)):
                found[Leak(observe, node, reduction, route.as_bound and reduction.op in ("min", "max"))] = None
            for step in () if is_sealed(node) else _steps(model, node, route):
                if step not in seen:
                    seen.add(step)
                    pending.append(step)
    return list(found)


def _leaking(column: e.Ref, route: _Route) -> e.Reduce | e.Along | None:
    """A prior such as `Normal(mean(y, t), 10)`, or a centred lag, tells a row next to nothing of its own outcome."""
    dims = set(column.dims)
    reaches_own_cell = (route.reduced | route.totalled) & dims and route.lagged & dims <= route.reduced
    return route.reduction if reaches_own_cell and not (route.pooled and route.indirect) else None


def _own_columns(model: Model, observe: Observe) -> set[e.Expr]:
    """Not the groups that an outcome is centred by, nor a predictor such as the baseline in `y - baseline`."""

    def values(node: e.Expr) -> tuple[e.Expr, ...]:
        return (node.value,) if isinstance(node, e.Take | e.Reduce | e.Lag) else tuple(model.operands(node))

    found: set[e.Expr] = set()
    for outcome in observe.outcomes:
        columns = {x for x in walk(outcome, into=values) if isinstance(x, e.Ref) and x.name in model.columns}
        found |= columns - set(same_cell(model, *observe.dist.args)) or columns
    return found


def _steps(model: Model, node: e.Expr, route: _Route) -> Iterator[tuple[e.Expr, _Route]]:
    def earlier(dim: str) -> _Route:
        return route._replace(lagged=route.lagged | {e.base(dim)}, indirect=True)

    match node:
        case e.Dist() if not node.weights:
            for name, argument in node.arguments.items():
                if node.traits.arguments[name] is not Domain.COUNT:
                    is_bound = name in (*node.traits.support, "shift", "lower", "upper")
                    yield argument, route._replace(as_bound=route.as_bound or is_bound)
        case e.Ref(name) if name in model.priors:
            yield model.priors[name].dist, route._replace(indirect=True)
        case e.Ref(name) if name in model.states:
            block, state = model.states[name]
            yield state.start, route._replace(indirect=True)
            yield state.next, earlier(block.table)
        case e.Lag(value, dim):
            yield value, earlier(dim)
        case e.Call("sub", (e.Along("cumsum", (value,), dim), own)) if own == value:
            yield value, earlier(dim)
        case e.Reduce(_, value, dim) if is_history(model, node) and _looks_back(model, value):
            yield value, earlier(dim)
        case e.Along("cumsum", (value,), dim):
            yield value, route._replace(reduction=node, totalled=route.totalled | {e.base(dim)})
        case e.Reduce(_, value, dim) | e.Along(_, (value,), dim):
            reduced, pooled = route.reduced | {e.base(dim)}, route.pooled or not node.dims
            yield value, route._replace(reduction=node, reduced=reduced, pooled=pooled)
        case _:
            yield from ((operand, route) for operand in model.operands(node))


def _looks_back(model: Model, value: e.Expr) -> bool:
    """As with `index(t') < index(t)`."""
    tests = (node for node in same_cell(model, value) if isinstance(node, e.Call) and node.op in ("lt", "gt"))
    return any(isinstance(node, e.Position) for node in same_cell(model, *tests))


def leaks_into_scores(rebound: Rebound) -> list[Leak]:
    """A statistic that keeps its fitted value cannot give a new row's outcome away. That of a new group can."""
    model, problem, new = rebound.fitted.model, rebound.problem, rebound.new_tables

    def is_sealed(node: e.Expr) -> bool:
        if isinstance(node, e.Ref) and node.name in model.priors:
            return node.name not in rebound.unseen
        return node in rebound.frozen and not (isinstance(node, e.Reduce) and _has_new_group(rebound, node))

    leaks = [leak for leak in find_leaks(model, is_sealed) if leak.column.dims[0] in new]
    leaks += [leak for leak in find_leaks(model) if leak.column.dims[0] not in new and not leak.is_bound]
    return [leak for leak in leaks if problem.reference.used(problem.model.observations[leak.observe.name]).any()]


def _has_new_group(rebound: Rebound, reduction: e.Reduce) -> bool:
    for grouping in groupings(rebound.fitted.model, reduction, rebound.origins):
        before, now = (each.evaluate(grouping.of_members) for each in (rebound.fitted, rebound.problem))
        now = now[~np.isnan(now)].astype(int)
        origins = rebound.origins.get(grouping.of_members.type.dim or "")
        if not np.isin(now if origins is None else origins[now], before).all():
            return True
    return False
