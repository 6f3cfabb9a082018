"""Fold constants and drop what changes nothing, keeping every expression's dimensions.

Before: `if 1 > 0 then (x - 0) * 1 else y`        After: `x`, expanded to the dimensions of `y`
"""

import math
import operator
from collections.abc import Callable
from functools import lru_cache

from specc.ir.expr import (
    BOOL,
    Call,
    Const,
    Expand,
    Expr,
    Position,
    Reduce,
    Size,
    Stack,
    Stage,
    Take,
    call,
    expand,
    take,
    without,
)
from specc.ir.functions import FUNCTIONS
from specc.ir.traverse import map_children

_ON_NUMBERS: dict[str, Callable[..., float]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "lt", "le", "gt", "ge", "eq", "ne")},
    **{name: getattr(math, name) for name in ("exp", "log", "log10", "log1p", "expm1", "sqrt", "floor", "lgamma")},
    **{name: getattr(math, name) for name in ("pow", "sin", "cos", "tanh", "atan")},
    **{"div": operator.truediv, "abs": abs, "minimum": min, "maximum": max, "position": float},
    **{"finite": math.isfinite, "missing": math.isnan, "not": operator.not_, "square": lambda x: x * x},
    "sign": lambda x: (x > 0) - (x < 0),
}
_SHORT = 8  # a folded number with more characters than this reads worse than `log(2)`


def constant(expr: Expr) -> float | None:
    """The number that an expression of literals stands for."""
    if isinstance(expr, Const):
        return expr.value
    if isinstance(expr, Expand):
        return constant(expr.value)
    if not (isinstance(expr, Call) and expr.stage is Stage.CONSTANT and expr.op in _ON_NUMBERS):
        return None
    args = [constant(arg) for arg in expr.args]
    if None in args:
        return None
    if expr.op == "log" and args[0] == 0:
        return -math.inf
    try:
        return float(_ON_NUMBERS[expr.op](*args))
    except ZeroDivisionError:
        return (args[0] or 0) * math.inf
    except OverflowError:
        return math.inf
    except ValueError:
        return math.inf if expr.op in ("pow", "lgamma") and args[0] == 0 else math.nan


def bare(expr: Expr) -> Expr:
    return expr.value if isinstance(expr, Expand) else expr


@lru_cache(maxsize=100_000)
def simplify(expr: Expr) -> Expr:
    expr = map_children(expr, simplify)
    match expr:
        case Call(op, args):
            return expand(_call(op, tuple(map(bare, args))), expr.dims)
        case Expand(value, along):
            return expand(value, along)
        case Take():
            return expand(_take(expr), expr.dims)
        case Reduce("sum", Expand(value, along), dim, None):
            summed = simplify(Size(dim) * value) if dim in along else Reduce("sum", value, dim)
            return expand(summed, expr.dims)
        case Reduce("min" | "max" | "mean" | "unique" as op, Expand(value, along), dim, None):
            return expand(value if dim in along else Reduce(op, value, dim), expr.dims)
        case Stack(_, items) if len(set(items)) == 1:
            return expand(items[0], expr.dims)
    return expr


def _take(expr: Take) -> Expr:
    value, mapping = bare(expr.value), {dim: bare(index) for dim, index in expr.mapping.items()}
    if isinstance(value, Stack) and isinstance(index := mapping.get(value.dim), Const):
        return simplify(take(value.items[int(index.value)], mapping))
    if isinstance(value, Take):
        inner = {dim: simplify(take(index, mapping)) for dim, index in value.mapping.items()}
        return simplify(take(value.value, mapping | inner))
    return take(value, mapping)


def _call(op: str, args: tuple[Expr, ...]) -> Expr:
    whole = Call(op, args)
    value = constant(whole)
    if value is not None and (len(repr(value).removesuffix(".0")) <= _SHORT or FUNCTIONS[op].step):
        return Const(value, whole.type)
    first, last = args[0], args[-1]
    match op, constant(first), constant(last):
        case "if", None, _:
            return _choice(*args)
        case "if", condition, _:
            return args[1] if condition else last
        case ("and", 0, _) | ("and", _, 0):
            return Const(0, BOOL)
        case ("or", 1, _) | ("or", _, 1):
            return Const(1, BOOL)
        case ("add" | "or", 0, _) | ("mul" | "and", 1, _):
            return last
        case ("add" | "sub" | "or", _, 0) | ("mul" | "div" | "pow" | "and", _, 1):
            return first
        case ("sub", 0, _) | ("mul", -1, _):
            return _call("neg", (last,))
        case "pow", _, 2:
            return call("square", first)
        case "add" | "sub", _, float(number) if number < 0 and isinstance(last, Const):
            return call("sub" if op == "add" else "add", first, -number)
    match whole:
        case Call("neg", (Call("neg", (inner,)),)) | Call("log", (Call("exp", (inner,)),)):
            return inner
        case Call("add" | "sub", (_, Call("neg", (inner,)))):
            return call("sub" if op == "add" else "add", first, inner)
        case Call("add", (_, Call("mul", (Const(weight), inner)))) if weight < 0:
            return call("sub", first, -weight * inner)
        case Call("mul", (Const(0), Size())):
            return first
        case Call("sub", (Call("add", (inner, Const(added))), Const(taken))) if added == taken:
            return inner
        case Call("not", (Call("not", (inner,)),)) if inner.type == BOOL:
            return inner
        case Call("and", _) if first == call("not", last) or last == call("not", first):
            return Const(0, BOOL)
        case Call("eq", (Position(one), Position(other))) if one == other:
            return Const(1, BOOL)
    return whole


def _choice(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    if isinstance(otherwise, Call) and otherwise.op == "if" and otherwise.args[0] == call("not", condition):
        otherwise = otherwise.args[1]
    if condition.type == BOOL and {then, otherwise} == {Const(0, BOOL), Const(1, BOOL)}:
        return condition if then == Const(1, BOOL) else _call("not", (condition,))
    return otherwise if then == otherwise else call("if", condition, then, otherwise)


def reduce_all(op: str, value: Expr, keep: tuple[str, ...] = ()) -> Expr:
    for dim in reversed(without(value.dims, keep)):
        value = Reduce(op, value, dim)  # type: ignore[arg-type]
    return simplify(value)
