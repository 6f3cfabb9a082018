"""Rewriting a model so that its statistics are taken over the fitted rows and levels only.

    z = x - mean(x, row)    becomes    z = x - mean(<the fitted x>, <the fitted rows>)

Otherwise a row's prediction would depend on which other rows came with it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, reduce

from specc.errors import Span
from specc.ir import ALWAYS, Constant, Dim, Model, Statement, Table, map_children, map_expressions
from specc.ir import expr as e
from specc.rebind.statistics import groupings, has_rows


class Freezer(ABC):
    """The fitted members of a dimension get a dimension of their own. A subclass says where their values come from."""

    def __init__(self, model: Model, changed: Collection[str], statistics: Collection[e.Expr]) -> None:
        self.model, self.changed, self.statistics = model, changed, statistics
        self.fresh = model.fresh_names()
        self.pointers: dict[str, e.Ref] = {}  # for a changed dimension, the position of each fitted member in it
        self.statements: list[Statement] = []  # those rewritten so far
        self.span = Span(model.name)  # of the statement that is being rewritten
        self.rewrite: Callable[[e.Expr], e.Expr] = cache(self._rewrite)

    def rewritten(self) -> Model:
        for statement in self.model.statements:
            self.span = statement.span
            done = self._statement(statement)  # it may add the statements that this one reads
            self.statements.append(done)
        added = [Dim(pointer.dims[0], "rows", self.model.dim(dim).span) for dim, pointer in self.pointers.items()]
        dims = self.model.dims | {dim.name: dim for dim in added}
        return replace(self.model, dims=dims, statements=tuple(self.statements))

    def _statement(self, statement: Statement) -> Statement:
        """Tables, sizes and constants are settled when the data is read."""
        return statement if isinstance(statement, Table | Dim | Constant) else map_expressions(statement, self.rewrite)

    def _rewrite(self, expr: e.Expr) -> e.Expr:
        if expr not in self.statistics:
            return map_children(expr, self.rewrite)
        if isinstance(expr, e.Along) and expr.op == "softmax":
            return self._softmax(expr, self.rewrite(expr.args[0]))
        return self._frozen(expr, map_children(expr, self.rewrite))

    def _softmax(self, softmax: e.Along, scores: e.Expr) -> e.Expr:
        """Only its divisor is a statistic."""
        total = e.Reduce("logsumexp", softmax.args[0], softmax.dim)
        return e.call("exp", scores - self._frozen(total, map_children(total, self.rewrite)))

    @abstractmethod
    def _frozen(self, statistic: e.Expr, live: e.Expr) -> e.Expr:
        """What stands for a statistic. `live` takes it over all the members that are present now."""

    def _pointer(self, dim: str) -> e.Ref:
        if (dim := e.base(dim)) not in self.pointers:
            members = self.fresh(f"fitted_{dim}")
            self.pointers[dim] = e.Ref(self.fresh(f"{members}_at"), (members,), e.factor(dim), e.Stage.DATA)
        return self.pointers[dim]

    def _at_members(self, expr: e.Expr, dim: str) -> e.Expr:
        """`expr` along the fitted members of `dim`. This version needs them all to be present still."""
        return e.take(self.rewrite(expr), {dim: self._pointer(dim)})

    def _over_members(self, statistic: e.Reduce, live: e.Expr) -> e.Expr:
        """A group that has no fitted members, such as a new subject, can only take the statistic from its own."""
        dim, (members,) = statistic.dim, self._pointer(statistic.dim).dims
        group = statistic.group and self._at_members(statistic.group, dim)
        fitted = e.Reduce(statistic.op, self._at_members(statistic.value, dim), members, group)
        known = []
        for grouping in groupings(self.model, statistic, self.changed):
            counted = e.Reduce("sum", ALWAYS, members, self._at_members(grouping.of_members, dim))
            known.append(e.take(has_rows(counted), {counted.levels[0]: self.rewrite(grouping.of_result)}))
        return e.call("if", reduce(e.Expr.__and__, known), fitted, live) if known else fitted
