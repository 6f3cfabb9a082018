"""Which cells a missing value reaches, whatever the parameters are, and where it came from."""

from functools import reduce

import numpy as np

from specc.errors import Span
from specc.ir import expr as e
from specc.reference.check.gap_advice import explain_gap
from specc.reference.evaluate.evaluator import Evaluator
from specc.reference.evaluate.named import Cell, Named, combine, look_up, scalar
from specc.reference.evaluate.recurrence import previous_rows

_UNKNOWN = 0.5  # between false and true, so `and`, `or` and `not` work on it unchanged


def _blurred(*values: Named) -> Named:
    gaps = (value.map(lambda x: np.where(np.isnan(x), np.nan, _UNKNOWN)) for value in values)
    return reduce(lambda a, b: combine(np.maximum, a, b), gaps, scalar(_UNKNOWN))


class Reach(Evaluator):
    """A value that depends on parameters is NaN where something missing can reach it, and otherwise unknown."""

    def compute(self, expr: e.Expr) -> Named:
        match expr:
            case e.Ref(name) if name in self.model.priors:
                return scalar(_UNKNOWN)
            case e.Call("if", args):
                condition, then, otherwise = parts = list(map(self.value, args))
                either = _blurred(*parts)
                return combine(
                    lambda c, a, b, u: np.select([c == 1, c == 0], [a, b], u), condition, then, otherwise, either
                )
            case e.Call("and" | "or" | "not" | "missing"):
                return super().compute(expr)
            case e.Take(value):
                open_axes = [dim for dim, index in expr.mapping.items() if index.stage is e.Stage.PARAMETER]
                fixed = {dim: self.value(index) for dim, index in expr.mapping.items() if dim not in open_axes}
                if open_axes:
                    anywhere = look_up(self.value(value).collapse(np.max, open_axes), fixed)
                    return _blurred(anywhere, *map(self.value, expr.indices))
            case e.Call():
                return _blurred(*map(self.value, expr.children))
            case e.Reduce(op, value):
                return _blurred(self.reduce(expr, op, _blurred(self.value(value))))
            case e.Along(op, args, dim) if op != "cumsum":
                return _blurred(*map(self.value, args)).collapse(np.max, (dim, e.twin(dim)))
            case e.Along():
                return _blurred(super().compute(expr))
            case e.LogDensity():
                return self.density(expr)
        return super().compute(expr)

    def density(self, expr: e.LogDensity) -> Named:
        values = _blurred(*map(self.value, expr.values)).collapse(np.max, expr.dist.event_dims)
        return _blurred(self._operand(expr.dist), values)

    def _operand(self, expr: e.Expr) -> Named:
        if isinstance(expr, e.Dist):
            return _blurred(*map(self._operand, expr.args)).collapse(np.max, expr.bound)
        return self.value(expr)

    def cause(self, expr: e.Expr, cell: Cell) -> str:
        return self.explain(expr, cell)[0]

    def explain(self, expr: e.Expr, cell: Cell) -> tuple[str, Span | None]:
        """Follow a missing cell back to its origin. The place is that of a `recur` which is to blame."""
        trail = [expr]
        while step := self._step_back(trail[-1], cell):
            operand, cell = step
            trail.append(operand)
        return explain_gap(self, trail, cell)

    def _step_back(self, expr: e.Expr, cell: Cell) -> tuple[e.Expr, Cell] | None:
        for part, at in self._sources(expr, cell):
            at = {dim: position for dim, position in at.items() if dim in part.dims}
            value = self.density(part) if isinstance(part, e.LogDensity) else self._operand(part)
            if (rest := value.at(at).map(np.isnan).first()) is not None:
                return part, dict.fromkeys(part.dims, 0) | at | rest
        return None

    def _sources(self, expr: e.Expr, cell: Cell) -> list[tuple[e.Expr, Cell]]:
        """The operands that a cell reads, each with as much of the cell that it reads as is fixed."""

        def here(value: Named) -> float:
            return float(value.at(cell).array.flat[0])

        def moved(changes: dict[str, float]) -> Cell:
            whole = {dim: int(at) for dim, at in changes.items() if at % 1 == 0}
            return {dim: at for dim, at in cell.items() if dim not in changes} | whole

        match expr:
            case e.Ref(name) if name in self.model.definitions:
                return [(self.model.definitions[name].value, cell)]
            case e.Ref(name) if name in self.model.states:
                block, state = self.model.states[name]
                previous, row = previous_rows(self, block), cell[block.table]
                gaps = np.isnan(self.array(self.value(expr).at(moved({block.table: np.nan})), (block.table,)))
                while previous[row] >= 0 and gaps[previous[row]]:
                    row = previous[row]
                part, row = (state.start, row) if previous[row] < 0 else (state.next, previous[row])
                return [(part, moved({block.table: row}))]
            case e.Call("if", (condition, then, otherwise)) if here(self.value(condition)) in (0, 1):
                return [(then if here(self.value(condition)) else otherwise, cell)]
            case e.Take(value, _, indices):
                read = moved({dim: here(self.value(index)) for dim, index in expr.mapping.items()})
                return [*((index, cell) for index in indices), (value, read)]
            case e.Stack(dim, items):
                return [(items[cell[dim]], cell)]
            case e.Lag(value, dim):
                source = here(self.lag_sources(expr))
                if np.isnan(source):
                    return [(part, cell) for part in expr.children[1:]]
                return [(value, moved({dim: source}))]
            case e.Reduce(_, value, dim, group) if group is not None:
                gaps = self.array(self.value(value).at(moved({dim: np.nan})).map(np.isnan), (dim,))
                rows = np.flatnonzero(gaps & (self.array(self.value(group), (dim,)) == cell[expr.levels[0]]))
                return [(value, moved({dim: row})) for row in rows[:1]]
            case e.Along(_, args, dim):
                return [(arg, moved({dim: np.nan})) for arg in args]
        return [(child, cell) for child in expr.children]


def anything_missing(data: Evaluator, root: e.Expr) -> bool:
    """A quick test that spares most models the search."""
    for expr in data.model.walk_through(root):
        if expr.stage is e.Stage.PARAMETER:
            if isinstance(expr, e.Lag | e.Reduce):
                return True
        elif not isinstance(expr, e.Dist) and np.isnan(data.value(expr).array).any():
            return True
    return False
