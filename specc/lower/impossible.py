"""Keep an option that the data rule out from giving a softmax a NaN gradient.

Its score is -inf, and the slope of `gain * -inf` is infinite. Taken out of the product, the -inf is a constant.

Before: `softmax(gain * log(p), d)`
After: `softmax(gain * (if p == 0 then 0 else log(p)) + (if p == 0 then -inf else 0), d)`

An infinite score in `logistic` or `Phi` becomes a huge number in the same way, which a count of 0 can multiply.
"""

from functools import cache
from math import inf
from typing import NamedTuple

from specc.ir import NEVER, bottom_up, either
from specc.ir import expr as e
from specc.ir import maths as m
from specc.lower.draft import Draft

_AS_GOOD_AS_INFINITE = 1e100


class _Score(NamedTuple):
    """A value is -inf, or inf if that was asked for, where the data condition `out` holds, and `rest` elsewhere."""

    rest: e.Expr
    out: e.Expr = NEVER
    steep: bool = False  # whether the -inf passes through a step whose slope is then infinite


def set_aside_impossible_options(draft: Draft) -> None:
    split = _Scores(draft).split

    def rule(expr: e.Expr) -> e.Expr:
        match expr:
            case e.Along("softmax", (x,)) | e.Reduce("logsumexp", x) if (score := split(x)).steep:
                ruled_out = draft.name("ruled_out", m.where(score.out, -inf, 0))
                return expr.with_children((score.rest + ruled_out, *expr.children[1:]))
            case e.Call("logistic" | "Phi" as link, (x,)) if x.stage is e.Stage.PARAMETER and not draft.readable:
                low = split(x)
                high = split(low.rest, inf)
                if either(low.out, high.out) != NEVER:
                    sure = m.where(low.out, -_AS_GOOD_AS_INFINITE, m.where(high.out, _AS_GOOD_AS_INFINITE, 0))
                    return e.call(link, high.rest + draft.name("certainty", sure))
        return expr

    draft.rewrite(bottom_up(rule))


class _Scores:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.split, self.zero = cache(self._split), cache(self._zero)

    def _split(self, x: e.Expr, end: float = -inf) -> _Score:
        draft = self.draft
        if x.stage is not e.Stage.PARAMETER:
            is_log = isinstance(value := draft.behind(x), e.Call) and value.op == "log"
            may_reach = draft.spells_infinity(x) and not (is_log and end > 0)
            return _Score(m.where(m.equal(x, end), 0, x), m.equal(x, end)) if may_reach else _Score(x)
        match x:
            case e.Ref(name) if (value := draft.behind(x)) is not x and (inner := self.split(value, end)).out != NEVER:
                return inner._replace(rest=draft.define(f"{name}_if_possible", inner.rest))
            case e.Call("log", (p,)) if end < 0 and (out := self.zero(p)) != NEVER:
                return _Score(m.where(out, 0, x), out, True)
            case e.Call("add" | "sub" as op, (a, b)):
                one, other = self.split(a, end), self.split(b, end if op == "add" else -end)
                return _Score(e.call(op, one.rest, other.rest), either(one.out, other.out), one.steep or other.steep)
            case e.Call("mul" | "div" as op, (a, b)):
                for scaled, gain in ((a, b), (b, a))[: 1 + (op == "mul")]:
                    if draft.ranges(gain).positive and (inner := self.split(scaled, end)).out != NEVER:
                        return _Score(e.call(op, inner.rest, gain), inner.out, True)
            case e.Call("if", (condition, a, b)) if condition.stage is not e.Stage.PARAMETER:
                one, other = self.split(a, end), self.split(b, end)
                if either(one.out, other.out) != NEVER:
                    out = m.where(condition, one.out, other.out)
                    return _Score(m.where(condition, one.rest, other.rest), out, one.steep or other.steep)
            case e.Take(value) | e.Expand(value) if (
                _moved_by_data(x) and (inner := self.split(value, end)).out != NEVER
            ):
                return _Score(x.with_children((inner.rest, *x.children[1:])), _moved(x, inner.out), inner.steep)
        return _Score(x)

    def _zero(self, p: e.Expr) -> e.Expr:
        """Where the data alone make `p` exactly 0."""
        if p.stage is not e.Stage.PARAMETER:
            return NEVER if self.draft.ranges(p).positive else m.equal(p, 0)
        match value := self.draft.behind(p):
            case e.Call("mul", (a, b)):
                return either(self.zero(a), self.zero(b))
            case e.Call("div", (a, _)):
                return self.zero(a)
            case e.Call("exp", (x,)) | e.Along("softmax", (x,)):
                return self.split(x).out
            case e.Take(inner) | e.Expand(inner) if _moved_by_data(value):
                return _moved(value, self.zero(inner))
        return NEVER


def _moved_by_data(expr: e.Expr) -> bool:
    return all(index.stage is not e.Stage.PARAMETER for index in expr.children[1:])


def _moved(like: e.Expr, condition: e.Expr) -> e.Expr:
    return e.take(condition, like.mapping) if isinstance(like, e.Take) else condition
