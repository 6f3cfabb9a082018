"""`recur`: one pass over the steps, with all groups and all draws advancing together."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from specc.arrays import Array
from specc.ir import Dependence, Recur
from specc.ir.expr import Expr, union
from specc.reference.evaluate.named import Named
from specc.reference.evaluate.operations import group_order

if TYPE_CHECKING:
    from specc.reference.evaluate.evaluator import Evaluator


def _groups(evaluator: Evaluator, block: Recur) -> tuple[Array, Array]:
    columns = [evaluator.array(evaluator.value(column), (block.table,)) for column in block.by]
    return group_order(columns, evaluator.size(block.table))


def previous_rows(evaluator: Evaluator, block: Recur) -> Array:
    """The row before each row in its group; -1 for the first."""
    order, depth = _groups(evaluator, block)
    return np.where(depth > 0, np.roll(order, 1), -1)[np.argsort(order)]


def run_recurrence(evaluator: Evaluator, block: Recur) -> dict[Expr, Named]:
    """Each state's value before each row."""
    table = block.table
    order, depth = _groups(evaluator, block)
    openings = np.flatnonzero(depth == 0)
    lengths = np.diff(openings, append=len(order))
    # With the longest groups first, those still running are always a prefix.
    openings = openings[np.argsort(-lengths, kind="stable")]
    steps = [order[openings[:running] + step] for step, running in enumerate(np.bincount(depth))]

    states = {state.ref for state in block.states}
    live = Dependence(evaluator.model.definitions, states.__contains__)
    history = [[evaluator.value(state.start).pick(table, order[openings]) for state in block.states]]
    for rows, following in pairwise(steps):
        known: dict[Expr, Named] = {state.ref: now for state, now in zip(block.states, history[-1], strict=True)}
        step = evaluator.at_rows(table, rows, live, known)
        history.append([step.value(state.next).pick(table, slice(len(following))) for state in block.states])

    results: dict[Expr, Named] = {}
    for state, values in zip(block.states, zip(*history, strict=True), strict=True):
        dims = union([table], *(value.dims for value in values))
        results[state.ref] = Named(dims, np.empty(evaluator.shape(dims)))
        for rows, value in zip(steps, values, strict=False):
            results[state.ref].array[rows] = value.on(dims)
    return results
