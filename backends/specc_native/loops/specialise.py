"""Split a nest into kinds of rows, where a branch on data lets some skip much of the work.

Before: every row computes five arms of a mixture, and then drops those whose slot is missing
After: one nest for the rows with no such arm, one for those with one, and so on
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from specc.arrays import Array, row_kinds
from specc_native.loops.algebra import rebuilt
from specc_native.loops.costs import cost_of
from specc_native.loops.nests import DensityPart, Nest
from specc_native.loops.tables import at_points
from specc_native.machine.graph import FALSE, TRUE, Value, rewriter

_FEWEST_POINTS = 256
_MOST_TRIED, _MOST_KINDS = 24, 8  # each kind is more code to compile
_LEAST_SAVING, _LEAST_IN_ALL = 0.03, 0.12  # shares of the work


def specialised(nest: Nest) -> list[Nest]:
    if nest.recurrence or nest.points < _FEWEST_POINTS:
        return [nest]
    tests = dict.fromkeys(node.args[0] for node in nest.nodes if node.op == "select" and node.args[0].op == "table")
    savings = {test: _saving(nest, test) for test in list(tests)[:_MOST_TRIED]}
    kinds = np.zeros(nest.points, int)
    for test in sorted(savings, key=lambda test: -savings[test]):
        if savings[test] >= _LEAST_SAVING:
            finer = row_kinds([kinds, test.detail.values], nest.points)
            kinds = finer if finer.max() < _MOST_KINDS else kinds
    if not kinds.any():
        return [nest]
    parts = [_on_points(nest, np.flatnonzero(kinds == kind), kind) for kind in range(kinds.max() + 1)]
    return parts if sum(map(_work, parts)) <= (1 - _LEAST_IN_ALL) * _work(nest) else [nest]


def _work(nest: Nest) -> int:
    return nest.points * sum(map(cost_of, nest.nodes))


def _with_leaves(nest: Nest, leaf: Callable[[Value], Value]) -> Nest:
    new = rewriter(lambda value, args: rebuilt(value, args) if args else leaf(value))
    sinks = tuple(replace(sink, address=new(sink.address), value=new(sink.value)) for sink in nest.sinks)
    return replace(nest, sinks=sinks, summands=tuple(DensityPart(new(each.value)) for each in nest.summands))


def _saving(nest: Nest, test: Value) -> float:
    def work_if(truth: Value) -> int:
        return _work(_with_leaves(nest, lambda leaf: truth if leaf is test else leaf))

    share = test.detail.values.mean()
    return float(1 - (share * work_if(TRUE) + (1 - share) * work_if(FALSE)) / _work(nest))


def _on_points(nest: Nest, points: Array, kind: int) -> Nest:
    part = _with_leaves(nest, lambda leaf: at_points(leaf, points))
    return replace(part, name=f"{nest.name} (kind {kind + 1})", points=len(points))
