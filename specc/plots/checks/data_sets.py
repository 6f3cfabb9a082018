"""Any expression's value in the real data, or in each of many simulated data sets."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from specc.arrays import Array, Points, batch_size, chunks_of, quietly
from specc.ir import Observe
from specc.ir import expr as e
from specc.plots.checks.columns import Outcomes
from specc.problem import Problem
from specc.reference import DRAW, Evaluator, Named, combine, look_up
from specc.results import is_per_row

_NEUTRAL = {"sum": 0.0, "min": np.inf, "max": -np.inf, "logsumexp": -np.inf}


@dataclass(frozen=True)
class DataSets:
    """In a row's own outcomes, a cell that the likelihood leaves out is missing. `lag` and `recur` still see it."""

    problem: Problem
    points: Points  # a draw for each data set; none for the data alone
    observations: list[Observe]
    own: Outcomes
    earlier: Outcomes  # what lags and states read; the real data wherever this is silent

    @cached_property
    def counted(self) -> Named:
        """The cells that any of the observations uses."""
        used = [self.problem.reference.data.used_cells(each) for each in self.observations]
        return reduce(lambda a, b: combine(np.logical_or, a, b), used) if used else Named((), np.array(True))

    @quietly
    def values(self, expr: e.Expr, dims: e.Dims, within: Named | None = None) -> Array:
        """As [data set, *dims], with one data set if all agree. Reductions take only the rows `within`, if given."""
        found: list[Array] = []
        for chunk in self._chunks(expr):
            evaluator = self._evaluator(expr, chunk, within)
            value = evaluator.value(expr)
            if not found and DRAW not in value.dims and isinstance(chunk, slice):
                return evaluator.array(value, dims)[None]
            found.append(evaluator.array(value, (DRAW, *dims)))
        return np.concatenate(found)

    def _chunks(self, expr: e.Expr) -> Iterator[slice | int]:
        """A grouping by an outcome differs between the data sets, which then go one at a time."""
        model, count = self.problem.model, batch_size(self.points)
        nodes = list(model.walk_through(expr))
        groupings = [x.group for x in nodes if isinstance(x, e.Reduce | e.Lag) and x.group is not None]
        groupings += [x for block in model.recurrences for x in block.by if block.states[0].ref in nodes]
        if any(DRAW in self.own[x].dims for x in model.walk_through(*groupings) if x in self.own):
            return iter(range(count))
        return iter(chunks_of(count, sum(self.problem.dataset.cells(node.dims) for node in nodes)))

    def _evaluator(self, expr: e.Expr, chunk: slice | int, within: Named | None) -> Evaluator:
        model, dataset = self.problem.model, self.problem.dataset

        def cut(value: Named) -> Named:
            return value.pick(DRAW, chunk) if isinstance(chunk, slice) else value.at({DRAW: chunk})

        past, present = Evaluator(model, dataset), _SkippingGaps(model, dataset)
        for evaluator, outcomes in ((past, self.earlier), (present, self.own)):
            evaluator.outer = {DRAW: chunk.stop - chunk.start if isinstance(chunk, slice) else 1}
            evaluator.given = {x: cut(Named((DRAW, *model.priors[x].ref.dims), v)) for x, v in self.points.items()}
            evaluator.values = {outcome: cut(value) for outcome, value in outcomes.items()}
        past.values |= self._fitted_statistics
        for node in model.in_own_row(expr, until=list(self.own)):
            if model.is_carrier(node) or self._is_settled(node):
                present.values[node] = past.value(node)
        present.rows = self.counted if within is None else combine(np.logical_and, self.counted, cut(within))
        present.row_dims = {dim for each in self.observations for dim in each.dims} | set(present.rows.dims)
        present.narrow_sizes(model.in_own_row(expr))
        return present

    def _is_settled(self, node: e.Expr) -> bool:
        """Whether it is a definition that no row's own outcome changes, such as `ndt = share * min(rt, trial)`."""
        model = self.problem.model
        if not (isinstance(node, e.Ref) and node.name in model.definitions):
            return False
        is_estimated = node.stage is e.Stage.PARAMETER and node in self._modelled
        return self.own.keys().isdisjoint(model.in_own_row(node, until=list(self._fitted_statistics) * is_estimated))

    @cached_property
    def _modelled(self) -> set[e.Expr]:
        model = self.problem.model
        return set(model.walk_through(*(each.dist for each in model.observations.values())))

    @cached_property
    def _fitted_statistics(self) -> Outcomes:
        """What the model computes from the real rows. The data sets were simulated with these values."""
        reductions = (x for x in self._modelled if isinstance(x, e.Reduce) and x.stage is not e.Stage.PARAMETER)
        data, model = self.problem.reference.data, self.problem.model
        return {x: data.value(x) for x in reductions if is_per_row(model, (x.dim,))}


class _SkippingGaps(Evaluator):
    """Its reductions leave missing values out, such as the first row's `lag`, and take only some of the rows."""

    rows: Named
    row_dims: set[str]

    def narrow_sizes(self, nodes: list[e.Expr]) -> None:
        """`size` counts what the reductions take, so that `sum(x, trial) / size(trial)` is a mean in each group.

        Beside `index`, as in `index(trial) > size(trial) / 2`, it is a place in the whole dimension.
        """
        for node in (x for x in nodes if isinstance(x, e.Reduce) and x.dim in self.row_dims):
            kept = self.rows.collapse(np.any, e.without(self.rows.dims, [DRAW, node.dim]))
            for dim in (x for x in (node.dim, *node.levels) if e.Size(x) in nodes and e.Position(x) not in nodes):
                rows = Evaluator.reduce(self, node, "sum", kept.map(lambda x: 1.0 * x)) if dim != node.dim else kept
                if dim in rows.dims:
                    self.values[e.Size(dim)] = rows.collapse(np.count_nonzero, [dim])

    def reduce(self, node: e.Reduce, op: str, value: Named) -> Named:
        if node.dim in self.row_dims and node.dim in node.value.dims:
            rows = self.rows.collapse(np.any, e.without(self.rows.dims, [DRAW, *node.value.dims]))
            value = combine(lambda x, kept: np.where(kept, x, np.nan), value, rows)
        count = super().reduce(node, "sum", value.map(lambda x: 1.0 - np.isnan(x)))

        def filled(how: str, cells: Named) -> Named:
            return Evaluator.reduce(self, node, how, cells.map(lambda x: np.where(np.isnan(x), _NEUTRAL[how], x)))

        if op in ("mean", "sd"):
            result = combine(np.divide, filled("sum", value), count)
        else:
            result = filled("max" if op == "unique" else op, value)
        if op == "sd":
            centre = result if node.group is None else look_up(result, {node.levels[0]: self.value(node.group)})
            squares = filled("sum", combine(lambda x, mean: (x - mean) ** 2, value, centre))
            result = combine(lambda total, n: np.sqrt(total / (n - 1)), squares, count)
        return combine(lambda x, n: np.where(n > 0, x, np.nan), result, count)


def reduced_dims(problem: Problem, expr: e.Expr) -> set[str]:
    """The dimensions that the expression sums or averages over."""
    return {node.dim for node in problem.model.in_own_row(expr) if isinstance(node, e.Reduce)}
