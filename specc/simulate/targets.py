"""The way back from a simulated outcome to the column that it was computed from."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from specc.arrays import Array
from specc.ir import Model
from specc.ir import expr as e
from specc.reference import Named, combine

_UNDO_UNARY: dict[str, Callable[[Array], Array]] = {
    "log": np.exp,
    "log10": lambda y: 10**y,
    "log1p": np.expm1,
    "neg": np.negative,
    "not": lambda y: 1 - y,
    "position": np.asarray,
}
# By operator, and by whether the column is its first operand.
_UNDO_BINARY: dict[tuple[str, bool], Callable[[Array, Array], Array]] = {
    **dict.fromkeys([("add", True), ("add", False)], np.subtract),
    **dict.fromkeys([("mul", True), ("mul", False)], np.divide),
    ("sub", True): np.add,
    ("sub", False): lambda y, number: number - y,
    ("div", True): np.multiply,
}


class Target(NamedTuple):
    """The column that takes a simulated outcome, and the steps that lead back to it: `exp` for `log(rt)`."""

    column: e.Ref
    steps: tuple[tuple[Callable[..., Array], tuple[e.Expr, ...]], ...] = ()  # outermost first, with other operands

    def undo(self, drawn: Named, given: Callable[[e.Expr], Named]) -> Named:
        for function, operands in self.steps:
            drawn = combine(function, drawn, *map(given, operands))
        return drawn


def written_back(model: Model, outcome: e.Expr) -> Target | None:
    """None unless the outcome is one column, changed by logarithms and by numbers that all rows share."""

    def through(inner: e.Expr, function: Callable[..., Array], *operands: e.Expr) -> Target | None:
        target = written_back(model, inner)
        return target and Target(target.column, ((function, operands), *target.steps))

    match outcome:
        case e.Ref(name) if name in model.columns:
            return Target(outcome)
        case e.Ref(name) if name in model.definitions:
            return written_back(model, model.definitions[name].value)
        case e.Call(op, (inner,)) if op in _UNDO_UNARY:
            return through(inner, _UNDO_UNARY[op])
        case e.Call(op, (left, right)):
            first = bool(model.tables.keys() & set(left.dims))
            inner, number = (left, right) if first else (right, left)
            if (op, first) in _UNDO_BINARY and set(number.dims) <= set(inner.dims) - model.tables.keys():
                return through(inner, _UNDO_BINARY[op, first], number)
    return None
