"""The statistics of `means`. The fitted rows stay, but some of their columns, or their subjects' effects, are set anew.

    z = x - mean(x, row)    becomes    z = x - <the fitted mean>

Otherwise setting `x` in every row would move its mean along, and `z` would always be 0.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from specc.ir import Define, Model, Recur, Statement, map_children
from specc.ir import expr as e
from specc.rebind.frozen_statistics import Freezer
from specc.rebind.statistics import find_statistics


class SetValueFreezer(Freezer):
    """What keeps its fitted value gets a name, which `fitted` explains in terms of the original model.

    So do the groups of a `recur`, `lag` or `unique`: setting a column does not join one learner's rows to another's.
    """

    def __init__(
        self, model: Model, roots: Sequence[e.Expr], along: Mapping[str, str], groupings: Collection[str]
    ) -> None:
        """`along` has each name that is set, and the dimension in all of whose rows or members it is set."""
        changed = {name for name, dim in model.dims.items() if dim.origin != "dim"} | set(groupings)
        super().__init__(model, changed, find_statistics(model, changed, roots))
        self.along = along
        self.fitted: dict[e.Ref, e.Expr] = {}
        self._names: dict[e.Expr, e.Ref] = {}

    def rewritten(self) -> Model:
        """A definition that is set is left out, since its value comes from outside as a column's does."""
        model = super().rewritten()
        return replace(model, statements=tuple(s for s in model.statements if not self._is_set(s)))

    def _is_set(self, statement: Statement) -> bool:
        return isinstance(statement, Define) and statement.ref.name in self.along

    def _statement(self, statement: Statement) -> Statement:
        done = super()._statement(statement)
        if not isinstance(done, Recur):
            return done
        definitions = tuple(define for define in done.definitions if not self._is_set(define))
        return replace(done, by=tuple(map(self._named, done.by)), definitions=definitions)

    def _rewrite(self, expr: e.Expr) -> e.Expr:
        done = super()._rewrite(expr)
        if isinstance(expr, e.Lag | e.Reduce) and isinstance(done, e.Lag | e.Reduce) and expr.group is not None:
            return replace(done, group=self._named(expr.group))
        return done

    def _frozen(self, statistic: e.Expr, live: e.Expr) -> e.Expr:
        match statistic:
            case e.Reduce("unique") | e.Along():  # a subject's own column, or a history
                return live
            case e.Reduce(_, value, dim) if self._has_other_members(value, dim):
                return replace(statistic, value=self._at_members(value, dim))
        return self._named(statistic)

    def _has_other_members(self, expr: e.Expr, dim: str) -> bool:
        return any(e.base(other) in self.changed for other in e.without(expr.dims, [dim]))

    def _at_members(self, expr: e.Expr, dim: str) -> e.Expr:
        """In `sum(abs(x - x[t']), t')`, the row's own `x` is set and those of the others are as fitted."""
        if dim not in expr.dims:
            return self.rewrite(expr)
        if not self._has_other_members(expr, dim):
            return self._named(expr)
        match expr:
            case e.Ref(name) if name in self.model.definitions and name not in self.along:
                return self._at_members(self.model.definitions[name].value, dim)
            case e.Ref(name, dims):
                return self._named(expr) if self.along.get(name, dims[0]) == dim else expr
            case e.Take(indices=indices) if all(dim in index.dims for index in indices):
                return self._named(expr)
            case e.Reduce() if expr in self.statistics and not self._has_other_members(expr.value, expr.dim):
                return self._named(expr)
        return map_children(expr, lambda child: self._at_members(child, dim))

    def _named(self, expr: e.Expr) -> e.Ref:
        if expr not in self._names:
            ref = e.Ref(self.fresh("@fitted"), expr.dims, expr.type, max(expr.stage, e.Stage.DATA))
            self._names[expr], self.fitted[ref] = ref, expr
        return self._names[expr]
