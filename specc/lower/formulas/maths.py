"""Shorthand for writing formulas in the IR."""

from functools import partial, reduce
from math import inf
from math import pi as _pi

from specc.ir import bare, constant, simplify
from specc.ir.expr import BOOL, Call, Const, Expr, Operand, Position, Ref, Stack, Stage, Take, as_expr, call, take, twin
from specc.lower.draft import Draft

exp, expm1, log, log1p, sqrt, square = (partial(call, op) for op in ("exp", "expm1", "log", "log1p", "sqrt", "square"))
lgamma, log_Phi, log1mexp, softplus = (partial(call, op) for op in ("lgamma", "log_Phi", "log1mexp", "softplus"))
minimum, maximum, logaddexp, absolute = (partial(call, op) for op in ("minimum", "maximum", "logaddexp", "abs"))
equal = partial(call, "eq")

pi = Const(_pi)
LOG_ROOT_TWO_PI = 0.5 * log(2 * pi)
TRUE: Expr = Const(1, BOOL)


def where(condition: Expr, then: Operand, otherwise: Operand) -> Expr:
    return simplify(call("if", condition, then, otherwise))


def all_of(conditions: list[Expr]) -> Expr:
    return simplify(reduce(Expr.__and__, conditions, TRUE))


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


def finite(draft: Draft, bound: Expr) -> Expr:
    """Where a bound is finite, as a condition on data alone."""
    if (number := constant(bound)) is not None:
        return Const(abs(number) != inf, BOOL)
    known = draft.ranges(bound)
    if known.low > -inf and known.high < inf:
        return TRUE
    value = bare(draft.behind(bound))
    if bound.stage is not Stage.PARAMETER and not (isinstance(value, Call) and value.op == "if"):
        return call("finite", bound)
    match value:
        case Call("if", (condition, then, otherwise)) if condition.stage is not Stage.PARAMETER:
            return where(condition, finite(draft, then), finite(draft, otherwise))
        case Call("minimum" | "maximum", (one, other)):
            return simplify(finite(draft, one) | finite(draft, other))
        case Call("add" | "sub" | "mul" | "neg", args):
            return all_of([finite(draft, arg) for arg in args])
        case Call("div", (numerator, _)):
            return finite(draft, numerator)
        case Take(inner):
            return simplify(take(finite(draft, inner), value.mapping))
        case Stack(dim, items):
            return simplify(Stack(dim, tuple(finite(draft, item) for item in items)))
        case Ref() if value != bound:
            return finite(draft, value)
    return TRUE
