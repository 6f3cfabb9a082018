"""Rows that are equal once their columns are set need computing only once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from specc.arrays import Array, row_kinds
from specc.ir import expr as e
from specc.ir import walk
from specc.reference import Evaluator, Named, reduce_groups


@dataclass(frozen=True)
class DistinctRows:
    """One row of each kind, with the weight of all that it stands for."""

    table: str
    rows: Array
    weights: Named
    by_row: set[e.Expr]  # what can be computed for these rows alone
    data: dict[e.Expr, Named]  # what that reads of them

    def evaluator(self, whole: Evaluator) -> Evaluator:
        return whole.at_rows(self.table, self.rows, self.by_row, dict(self.data))


def distinct_rows(probe: Evaluator, roots: Sequence[e.Expr], table: str, weights: Named) -> DistinctRows | None:
    """`probe` evaluates one draw. None if rows have parameters or histories of their own, or belong together.

    An evaluator leaves out an axis along which a value is constant. So the `subject` column tells no rows apart once
    all subjects have the same effect, and neither does a column that is set.
    """
    model = probe.model
    by_row: set[e.Expr] = set()
    inputs: list[e.Expr] = []

    def into(node: e.Expr) -> Sequence[e.Expr]:
        if not isinstance(node, e.Dist) and table not in probe.value(node).dims:
            return ()
        is_leaf = isinstance(node, e.Ref) and node.name not in model.definitions
        if not isinstance(node, e.Dist) and (is_leaf or node.stage < e.Stage.PARAMETER or table in node.mixed_dims):
            inputs.append(node)
            return ()
        by_row.add(node)
        if isinstance(node, e.Take):
            axes = probe.value(node.value).dims
            return [node.value, *(index for axis, index in node.mapping.items() if axis in axes)]
        return model.operands(node)

    nodes = list(walk(*roots, into=into))
    joint = any(e.twin(table) in node.dims or (isinstance(node, e.Dist) and table in node.bound) for node in nodes)
    if joint or any(node.stage is e.Stage.PARAMETER for node in inputs):
        return None
    count = probe.size(table)
    kinds = row_kinds([_rows_first(probe.value(node), table).array for node in inputs], count)
    by_table = _rows_first(weights, table)
    summed = reduce_groups("sum", by_table.array, kinds, kinds.max() + 1)
    counts = summed.reshape(len(summed), -1).any(1)
    rows = np.unique(kinds, return_index=True)[1][counts]
    data = {node: probe.value(node).pick(table, rows) for node in inputs}
    return DistinctRows(table, rows, Named(by_table.dims, summed[counts]), by_row, data)


def _rows_first(value: Named, table: str) -> Named:
    dims = e.union([table], value.dims)
    return Named(dims, value.on(dims))
