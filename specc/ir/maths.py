"""Shorthand for writing formulas in the IR, used as in `from specc.ir import maths as m`."""

from functools import partial, reduce
from math import inf
from math import pi as _pi

from specc.ir.expr import Const, Expr, Operand, Position, as_expr, call, take, twin
from specc.ir.missing import ALWAYS
from specc.ir.simplify import constant, simplify

exp, expm1, log, log1p, sqrt, square = (partial(call, op) for op in ("exp", "expm1", "log", "log1p", "sqrt", "square"))
lgamma, log_Phi, log1mexp, softplus = (partial(call, op) for op in ("lgamma", "log_Phi", "log1mexp", "softplus"))
minimum, maximum, logaddexp, absolute = (partial(call, op) for op in ("minimum", "maximum", "logaddexp", "abs"))
equal = partial(call, "eq")

pi = Const(_pi)
LOG_ROOT_TWO_PI = 0.5 * log(2 * pi)


def where(condition: Expr, then: Operand, otherwise: Operand) -> Expr:
    return simplify(call("if", condition, then, otherwise))


def clipped(value: Expr, low: Expr, high: Expr) -> Expr:
    value = value if constant(low) == -inf else maximum(value, low)
    return value if constant(high) == inf else minimum(value, high)


def wrapped(angle: Expr) -> Expr:
    """The same angle between -π and π."""
    return angle - 2 * pi * call("floor", angle / (2 * pi) + 0.5)


def all_of(conditions: list[Expr]) -> Expr:
    return simplify(reduce(Expr.__and__, conditions, as_expr(ALWAYS)))


def log_indicator(condition: Expr) -> Expr:
    return where(condition, 0, -inf)


def log_difference(larger: Expr, smaller: Expr) -> Expr:
    """log(exp(larger) - exp(smaller))."""
    return larger + log1mexp(smaller - larger)


def log_logistic(x: Expr) -> Expr:
    return -softplus(-x)


def log_beta(a: Operand, b: Operand) -> Expr:
    return lgamma(a) + lgamma(b) - lgamma(as_expr(a) + b)


def log_choose(n: Expr, k: Expr) -> Expr:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def position(dim: str) -> Expr:
    """0, 1, … along a dimension, as numbers."""
    return call("position", Position(dim))


def renamed(value: Expr, old: str, new: str) -> Expr:
    return take(value, {old: Position(new)})


def diagonal(matrix: Expr, dim: str) -> Expr:
    return renamed(matrix, twin(dim), dim)
