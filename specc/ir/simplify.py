"""Fold constants and drop what changes nothing, keeping every expression's dimensions.

Before: `if 1 > 0 then (x - 0) * 1 else y`        After: `x`, expanded to the dimensions of `y`
"""

import math
import operator
from collections.abc import Callable
from functools import lru_cache

from specc.ir import expr as e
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


def constant(expr: e.Expr) -> float | None:
    """The number that an expression of literals stands for."""
    if isinstance(expr, e.Const):
        return expr.value
    if isinstance(expr, e.Expand):
        return constant(expr.value)
    if not (isinstance(expr, e.Call) and expr.stage is e.Stage.CONSTANT and expr.op in _ON_NUMBERS):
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


def bare(expr: e.Expr) -> e.Expr:
    return expr.value if isinstance(expr, e.Expand) else expr


@lru_cache(maxsize=100_000)
def simplify(expr: e.Expr) -> e.Expr:
    expr = map_children(expr, simplify)
    match expr:
        case e.Call(op, args):
            return e.expand(_call(op, tuple(map(bare, args))), expr.dims)
        case e.Expand(value, along):
            return e.expand(value, along)
        case e.Take():
            return e.expand(_take(expr), expr.dims)
        case e.Reduce("sum", e.Expand(value, along), dim, None):
            summed = simplify(e.Size(dim) * value) if dim in along else e.Reduce("sum", value, dim)
            return e.expand(summed, expr.dims)
        case e.Reduce("min" | "max" | "mean" | "unique" as op, e.Expand(value, along), dim, None):
            return e.expand(value if dim in along else e.Reduce(op, value, dim), expr.dims)
        case e.Reduce(op, e.Expand(value, along), dim, None) if dim not in along:
            return e.expand(e.Reduce(op, value, dim), expr.dims)
        case e.Stack(_, items) if len(set(items)) == 1:
            return e.expand(items[0], expr.dims)
    return expr


def _take(expr: e.Take) -> e.Expr:
    value, mapping = bare(expr.value), {dim: bare(index) for dim, index in expr.mapping.items()}
    if isinstance(value, e.Stack) and isinstance(index := mapping.get(value.dim), e.Const):
        return simplify(e.take(value.items[int(index.value)], mapping))
    if isinstance(value, e.Take):
        inner = {dim: simplify(e.take(index, mapping)) for dim, index in value.mapping.items()}
        return simplify(e.take(value.value, mapping | inner))
    return e.take(value, mapping)


def _call(op: str, args: tuple[e.Expr, ...]) -> e.Expr:
    whole = e.Call(op, args)
    value = constant(whole)
    if value is not None and (len(repr(value).removesuffix(".0")) <= _SHORT or FUNCTIONS[op].step):
        return e.Const(value, whole.type)
    first, last = args[0], args[-1]
    match op, constant(first), constant(last):
        case "if", None, _:
            return _choice(*args)
        case "if", condition, _:
            return args[1] if condition else last
        case ("and", 0, _) | ("and", _, 0):
            return e.Const(0, e.BOOL)
        case ("or", 1, _) | ("or", _, 1):
            return e.Const(1, e.BOOL)
        case ("add" | "or", 0, _) | ("mul" | "and", 1, _):
            return last
        case ("add" | "sub" | "or", _, 0) | ("mul" | "div" | "pow" | "and", _, 1):
            return first
        case ("sub", 0, _) | ("mul", -1, _):
            return _call("neg", (last,))
        case "pow", _, 2:
            return e.call("square", first)
        case "add" | "sub", _, float(number) if number < 0 and isinstance(last, e.Const):
            return e.call("sub" if op == "add" else "add", first, -number)
    match whole:
        case e.Call("neg", (e.Call("neg", (inner,)),)) | e.Call("log", (e.Call("exp", (inner,)),)):
            return inner
        case e.Call("add" | "sub", (_, e.Call("neg", (inner,)))):
            return e.call("sub" if op == "add" else "add", first, inner)
        case e.Call("add", (_, e.Call("mul", (e.Const(weight), inner)))) if weight < 0:
            return e.call("sub", first, -weight * inner)
        case e.Call("mul", (e.Const(0), e.Size())):
            return first
        case e.Call("sub", (e.Call("add", (inner, e.Const(added))), e.Const(taken))) if added == taken:
            return inner
        case e.Call("not", (e.Call("not", (inner,)),)) if inner.type == e.BOOL:
            return inner
        case e.Call("and", _) if first == e.call("not", last) or last == e.call("not", first):
            return e.Const(0, e.BOOL)
        case e.Call("eq", (e.Position(one), e.Position(other))) if one == other:
            return e.Const(1, e.BOOL)
    return whole


def _choice(condition: e.Expr, then: e.Expr, otherwise: e.Expr) -> e.Expr:
    if isinstance(otherwise, e.Call) and otherwise.op == "if" and otherwise.args[0] == e.call("not", condition):
        otherwise = otherwise.args[1]
    if condition.type == e.BOOL and {then, otherwise} == {e.Const(0, e.BOOL), e.Const(1, e.BOOL)}:
        return condition if then == e.Const(1, e.BOOL) else _call("not", (condition,))
    return otherwise if then == otherwise else e.call("if", condition, then, otherwise)


def reduce_all(op: str, value: e.Expr, keep: tuple[str, ...] = ()) -> e.Expr:
    for dim in reversed(e.without(value.dims, keep)):
        value = e.Reduce(op, value, dim)  # type: ignore[arg-type]
    return simplify(value)
