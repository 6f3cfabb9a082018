"""What can be proved, without data, about the values that an expression takes."""

import math
from collections.abc import Callable, Iterable
from math import inf
from typing import NamedTuple

from specc.ir import expr as e
from specc.ir.calls import Apply
from specc.ir.families import Domain
from specc.ir.functions import FUNCTIONS
from specc.ir.model import Model
from specc.ir.supports import support


class Range(NamedTuple):
    """The values that an expression can take."""

    low: float = -inf
    high: float = inf
    zero: bool = True  # whether exactly 0 is more than a fluke, as in `if c then 0 else p`

    @property
    def positive(self) -> bool:
        return self.low > 0 or (self.low == 0 and not self.zero)

    def within(self, domain: Domain) -> bool:
        """Whether every value is in the domain, as far as single values decide it."""
        match domain:
            case Domain.POSITIVE:
                return self.positive
            case Domain.NONNEGATIVE | Domain.COUNT:
                return self.low >= 0
            case Domain.PROBABILITY | Domain.SIMPLEX:
                return self.low >= 0 and self.high <= 1
            case Domain.OPEN_UNIT:
                return self.positive and self.high <= 1
        return True


_INCREASING: dict[str, Callable[[float], float]] = {
    "exp": lambda x: math.exp(x) if x < 700 else inf,
    "log": lambda x: math.log(x) if x > 0 else -inf,
    "sqrt": lambda x: math.sqrt(max(x, 0)),
    "tanh": math.tanh,
    "logistic": lambda x: 0.5 + 0.5 * math.tanh(x / 2),
}


def hull(ranges: list[Range]) -> Range:
    return Range(min(r.low for r in ranges), max(r.high for r in ranges), any(r.zero for r in ranges))


def _product(a: Range, b: Range) -> Range:
    corners = [0 if 0 in (x, y) else x * y for x in a[:2] for y in b[:2]]
    return Range(min(corners), max(corners), a.zero or b.zero)


def _sum(a: Range, b: Range) -> Range:
    low, high = a.low + b.low, a.high + b.high
    if math.isnan(low) or math.isnan(high):
        return Range()
    return Range(low, high, not (a.low >= 0 and b.low >= 0 and (a.positive or b.positive)))


class Ranges:
    """Call it on an expression for its `Range`. `lookup` gives a name's definition, distribution or known range."""

    def __init__(self, lookup: Callable[[e.Ref], e.Expr | Range | None]) -> None:
        self.lookup = lookup
        self.known: dict[e.Expr, Range] = {}

    def __call__(self, expr: e.Expr) -> Range:
        if expr not in self.known:
            found = self._infer(expr)
            self.known[expr] = found if found.low <= 0 <= found.high else found._replace(zero=False)
        return self.known[expr]

    def at_most(self, one: e.Expr, other: e.Expr) -> bool:
        """Whether no value of one is above any value of the other."""
        return self(one).high <= self(other).low

    def _infer(self, expr: e.Expr) -> Range:
        match expr:
            case e.Const(value) if not math.isnan(value):
                return Range(value, value)
            case _ if expr.type == e.BOOL:
                return Range(0, 1)
            case e.Size():
                return Range(1, inf)
            case e.Ref():
                behind = self.lookup(expr)
                return self(behind) if isinstance(behind, e.Expr) else behind or Range()
            case e.Take(value) | e.Expand(value) | e.Lag(value) | e.Reduce("min" | "max" | "mean" | "unique", value):
                return self(value)
            case e.Reduce("sum", value, _, group):
                inner = self(value)
                repeats = Range(1, inf, False) if group is None else Range(0, inf)
                return _product(inner, repeats) if inner.low >= 0 else Range()
            case e.Reduce("sd"):
                return Range(0, inf)
            case e.Along("softmax"):
                return Range(0, 1, False)
            case e.Along("cumsum", (value,)) if self(value).low >= 0:
                return self(value)._replace(high=inf)
            case e.Stack(_, items):
                return hull([self(item) for item in items])
            case e.Call(op, args):
                return self._call(op, args)
            case Apply(written_out=e.Expr() as body):
                return self(body)
            case e.Dist():
                low, high = support(expr)
                return Range(self(low).low, self(high).high, zero=expr.discrete)
        return Range()

    def _call(self, op: str, args: tuple[e.Expr, ...]) -> Range:
        a, b = self(args[0]), self(args[-1])
        match op:
            case "if":
                return hull([self(args[1]), b])
            case "add":
                return _sum(a, b)
            case "sub":
                difference = _sum(a, Range(-b.high, -b.low, b.zero))
                complement = a.low == a.high == b.high and self._below_its_top(args[1])
                return difference._replace(zero=False) if complement else difference
            case "neg":
                return Range(-a.high, -a.low, a.zero)
            case "mul":
                return _product(a, b)
            case "div" if b.positive:
                return _product(a, Range(1 / b.high, 1 / b.low if b.low else inf, False))
            case "pow" if a.low >= 0:
                shrinks = (a.high <= 1 and b.low >= 0) or (a.low >= 1 and b.high <= 0)
                return Range(0, 1 if shrinks else inf, a.zero)
            case "pow" if b.low == b.high and b.low % 2 == 0:
                return Range(0, inf, a.zero)
            case "floor":
                low, high = (float(math.floor(end)) if math.isfinite(end) else end for end in (a.low, a.high))
                return Range(low, high)
            case "abs" | "square":
                return Range(0, inf, a.zero)
            case "minimum" | "maximum":
                pick = min if op == "minimum" else max
                return Range(pick(a.low, b.low), pick(a.high, b.high), a.zero or b.zero)
            case _ if op in _INCREASING:
                zero = op == "log" or (a.zero and op in ("sqrt", "tanh"))
                return Range(_INCREASING[op](a.low), _INCREASING[op](a.high), zero)
        return Range(*FUNCTIONS[op].bounds, zero=op not in ("Phi", "softplus"))

    def _below_its_top(self, expr: e.Expr) -> bool:
        """Whether it only approaches the top of its range, as `logistic(x)` does and `minimum(1, x)` does not."""
        match expr:
            case e.Ref() if isinstance(behind := self.lookup(expr), e.Expr):
                return self._below_its_top(behind)
            case e.Take(value) | e.Expand(value) | Apply(written_out=e.Expr() as value):
                return self._below_its_top(value)
            case e.Call("mul", (a, b)) if self(a).low >= 0 and self(b).low >= 0:
                return self._below_its_top(a) or self._below_its_top(b)
            case e.Call("mul", (a, b)) if self(a).high > 0 and self(b).low >= 0:
                return self._below_its_top(b)
            case e.Call("add", (a, b)):
                return self._below_its_top(a) or self._below_its_top(b)
            case e.Call("sub", (_, b)):
                return self(b).low == 0 and self(b).positive
            case e.Call("if", (_, *sides)):
                return all(self(side).high < self(expr).high or self._below_its_top(side) for side in sides)
            case e.Dist():
                return not expr.discrete
        return isinstance(expr, e.Call) and expr.op in ("logistic", "Phi", "tanh")


def model_ranges(model: Model) -> Ranges:
    def lookup(ref: e.Ref) -> e.Expr | Range | None:
        if ref.name in model.definitions:
            return model.definitions[ref.name].value
        if ref.name in model.priors:
            return model.priors[ref.name].dist
        column = model.columns.get(ref.name)
        return Range(ranges(column.bounds[0]).low, ranges(column.bounds[1]).high) if column and column.bounds else None

    ranges = Ranges(lookup)
    return ranges


def spells_infinity(parts: Iterable[e.Expr], ranges: Ranges) -> bool:
    """Whether the spec itself shows a way to an infinite cell: `inf`, or the log of data that may be 0."""
    for part in parts:
        match part:
            case e.Const(number) if math.isinf(number):
                return True
            case e.Call("log", (x,)) if x.stage is not e.Stage.PARAMETER and not ranges(x).positive:
                return True
    return False
