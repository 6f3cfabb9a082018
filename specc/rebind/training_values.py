"""The statistics of `crossval`. All rows are at hand, so a statistic picks the training ones.

Which they are is data, so that one compiled program serves any split.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from specc.arrays import Array, as_column
from specc.errors import Span
from specc.ir import Column, Constant, Dataset, Model, Statement, Table, added_header, map_children
from specc.ir import expr as e
from specc.problem import Problem
from specc.rebind.frozen_statistics import Freezer
from specc.rebind.leaks import refuse_untrained_group
from specc.rebind.statistics import find_statistics, groupings, same_cell
from specc.reference import Named, evaluate_data


class TrainingValues(NamedTuple):
    """What a frozen model needs to be told of each split."""

    table: str
    inputs: dict[e.Ref, e.Expr]  # the statistics of data, in order, since a later one may read an earlier one
    pointers: dict[str, e.Ref]
    grouped: list[tuple[e.Reduce, e.Expr, Span]]  # the reductions of the table by group, each with its rows' groups

    def trained_on(self, whole: Problem, train: Array) -> Problem:
        """The whole table, with the statistics of the rows where `train` holds."""
        model, old = whole.model, whole.dataset
        dataset = replace(old, labels=dict(old.labels), columns=dict(old.columns), constants=dict(old.constants))
        for dim, pointer in self.pointers.items():
            dataset.columns[pointer.name] = members = self._members(model, dataset, dim, train)
            dataset.labels[pointer.dims[0]] = range(1, len(members) + 1)
        for ref, value in self.inputs.items():
            values = Named(value.dims, evaluate_data(model, dataset, value)).on(ref.dims)
            if ref.name in model.constants:
                dataset.constants[ref.name] = float(values)
            else:
                dataset.columns[ref.name] = as_column(values, ref.type.kind == "factor")
        trained = replace(whole, dataset=dataset)
        for reduction, group, span in self.grouped:
            groups = trained.evaluate(group)
            untrained = np.setdiff1d(groups[~np.isnan(groups)], groups[train])
            if untrained.size and group.type.dim:
                refuse_untrained_group(trained, self.table, reduction, {group.type.dim: int(untrained[0])}, span)
        return trained

    def _members(self, model: Model, dataset: Dataset, dim: str, train: Array) -> Array:
        if dim == self.table:
            return np.flatnonzero(train)
        levels = np.unique(dataset.columns[_found_levels(model, self.table)[dim]][train])
        return levels[levels >= 0]


def _found_levels(model: Model, table: str) -> dict[str, str]:
    """Each dimension whose labels are those that occur in a column of the table, with that column."""
    owners = {c.ref.type.dim or "": c.ref.name for c in model.tables[table].columns if c.owns_levels}
    return {dim: name for dim, name in owners.items() if model.dim(dim).labels is None}


class TrainingFreezer(Freezer):
    """A statistic of data becomes an input if it can, because rows that are alike can then be scored once."""

    def __init__(self, model: Model, table: str, given: Collection[str]) -> None:
        """`given` are the constants that the user has set."""
        self.computed = {name: constant.value for name, constant in model.constants.items() if name not in given}
        changed = {table, *_found_levels(model, table)}
        super().__init__(model, changed, find_statistics(model, changed, list(self.computed.values())))
        self.values = TrainingValues(table, {}, self.pointers, [])
        self.as_written: dict[e.Expr, e.Expr] = {}  # for what stands in the program for a statistic, its `live`
        self.operands: list[tuple[Span, tuple[e.Expr, ...]]] = []  # of the inputs

    def rewritten(self) -> Model:
        model = super().rewritten()
        spans = {pointer: model.dim(dim).span for dim, pointer in self.pointers.items()}
        tables = (Table(ref.dims[0], "", (Column(ref, ref.name, span),), span) for ref, span in spans.items())
        return replace(model, statements=(*tables, *model.statements))

    def _statement(self, statement: Statement) -> Statement:
        """A constant that is computed from a statistic is one too."""
        if isinstance(statement, Constant) and statement.ref.name in self.computed:
            value = self.rewrite(statement.value)
            if self.model.names_behind(value) & {ref.name for ref in self.values.inputs}:
                self.values.inputs[statement.ref] = value
        return super()._statement(statement)

    def _rewrite(self, expr: e.Expr) -> e.Expr:
        """Rows and levels keep their numbers in any split, so `index(t) / size(t)` must keep its divisor."""
        if isinstance(expr, e.Call) and len(expr.args) == 2:
            for counting, other in (expr.args, expr.args[::-1]):
                if not other.dims and self._sizes_in(other) & self._positions_in(counting):
                    return expr.with_children(self._inlined(x) if x == other else self.rewrite(x) for x in expr.args)
        return super()._rewrite(expr)

    def _positions_in(self, expr: e.Expr) -> set[str | None]:
        calls = (node for node in same_cell(self.model, expr) if isinstance(node, e.Call))
        return {call.args[0].type.dim for call in calls if call.op == "position"}

    def _sizes_in(self, expr: e.Expr) -> set[str]:
        """None if it also has a reduction, as `sum(x, t) / size(t)` does."""
        nodes = set(self.model.walk_through(expr))
        for name in reversed(self.computed):
            if self.model.constants[name].ref in nodes:
                nodes |= set(self.model.walk_through(self.computed[name]))
        statistics = nodes & set(self.statistics)
        sizes = {node.dim for node in statistics if isinstance(node, e.Size)}
        return sizes if len(sizes) == len(statistics) else set()

    def _inlined(self, expr: e.Expr) -> e.Expr:
        """Without the names that stand for a size, whose own statements are frozen."""
        if isinstance(expr, e.Ref) and self._sizes_in(expr):
            return self._inlined(self.computed.get(expr.name) or self.model.definitions[expr.name].value)
        return map_children(expr, self._inlined)

    def _frozen(self, statistic: e.Expr, live: e.Expr) -> e.Expr:
        table = self.values.table
        if isinstance(statistic, e.Size):
            return self._as_input("size", e.Size(self._pointer(statistic.dim).dims[0]), live)
        if not (isinstance(statistic, e.Reduce) and isinstance(live, e.Reduce)):
            return live  # a `cumsum` sees its true neighbours, as a `lag` does
        value = self._over_members(statistic, live)
        for grouping in groupings(self.model, statistic, self.changed) if e.base(statistic.dim) == table else ():
            self.values.grouped.append((live, self.rewrite(grouping.of_members), self.span))
        if statistic.stage < e.Stage.PARAMETER and table not in map(e.base, statistic.dims):
            return self._as_input(statistic.op, value, live)
        self.as_written[value] = live
        return value

    def _as_input(self, stem: str, value: e.Expr, live: e.Expr) -> e.Ref:
        """A single number is a constant. Anything else is the one column of a table that has no file."""
        ref, span = e.Ref(self.fresh(f"training_{stem}"), live.dims, live.type, e.Stage.DATA), self.span
        if ref.dims or ref.type.dim:
            self.statements.append(Table(ref.name, "", (Column(ref, added_header(ref), span, optional=True),), span))
        else:
            ref = replace(ref, type=e.REAL)
            self.statements.append(Constant(ref, live, span))
        self.values.inputs[ref] = value
        self.operands.append((span, live.children))
        return ref
