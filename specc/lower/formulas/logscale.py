"""Keep probabilities on the log scale, through definitions, look-ups and branches.

Before: `log(1 - logistic(x))`        After: `-softplus(x)`
"""

from collections.abc import Callable
from functools import cache
from math import inf

from specc.ir import Apply, constant, simplify
from specc.ir import expr as e
from specc.ir import maths as m
from specc.lower.draft import Draft

LOG_LINKS: dict[str, Callable[[e.Expr], e.Expr]] = {"logistic": m.log_logistic, "Phi": m.log_Phi}


class LogScale:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.exact = cache(self._exact)

    def link(self, p: e.Expr) -> tuple[str, e.Expr] | None:
        """The function and its argument, if `p` is `logistic`, `Phi` or `exp` of something."""
        match value := self.draft.behind(p):
            case e.Call("logistic" | "Phi" | "exp" as op, (x,)):
                return op, x
            case e.Call("sub", (one, q)) if constant(one) == 1 and (found := self.link(q)) and found[0] != "exp":
                return found[0], -found[1]
            case e.Take(inner) | e.Expand(inner) if found := self.link(inner):
                return found[0], value.with_children((found[1], *value.children[1:]))
            case Apply(written_out=e.Expr() as body):
                return self.link(body)
        return None

    def log(self, p: e.Expr) -> e.Expr:
        """log(p); where p is 0 or less it is -inf, with a gradient that is not NaN."""
        return self.exact(p, False) or self._plain(p, False)

    def log1m(self, p: e.Expr) -> e.Expr:
        return self.exact(p, True) or self._plain(p, True)

    def _plain(self, p: e.Expr, complement: bool) -> e.Expr:
        result, size = (m.log1p(-p), 1 - p) if complement else (m.log(p), p)
        if p.stage is not e.Stage.PARAMETER or self.draft.ranges(size).positive:
            return simplify(m.log(size) if p.stage is e.Stage.CONSTANT else result)
        return m.where(p < 1 if complement else p > 0, result, -inf)

    def _exact(self, p: e.Expr, complement: bool) -> e.Expr | None:
        """A form that does not go through `p` itself, if there is one."""
        either = self.log1m if complement else self.log
        match p:
            case e.Ref(name) if (value := self.draft.behind(p)) is not p:
                found = self.exact(value, complement)
                return found and self.draft.define(("log1m_" if complement else "log_") + name, simplify(found))
            case e.Call("logistic" | "Phi" as op, (x,)):
                return LOG_LINKS[op](-x if complement else x)
            case Apply(written_out=e.Expr() as body):
                return self.exact(body, complement)
            case e.Call("exp", (x,)):
                return m.log1mexp(x) if complement else x
            case e.Call("sub", (one, q)) if constant(one) == 1:
                return self.exact(q, not complement)
            case e.Along("softmax", (x,), dim):
                return self._softmax(x, dim, complement)
            case e.Take(inner) | e.Expand(inner) if found := self.exact(inner, complement):
                return p.with_children((found, *p.children[1:]))
            case e.Call("if", (condition, *sides)) if self._any_exact(sides, complement):
                return e.call("if", condition, *map(either, sides))
            case e.Stack(dim, items) if self._any_exact(list(items), complement):
                return e.Stack(dim, tuple(map(either, items)))
            case e.Call("mul" | "div" as op, (a, b)) if not complement and self._splits(a, b, op):
                return self.log(a) + self.log(b) if op == "mul" else self.log(a) - self.log(b)
        return None

    def _any_exact(self, parts: list[e.Expr], complement: bool) -> bool:
        return any(self.exact(part, complement) for part in parts)

    def _splits(self, a: e.Expr, b: e.Expr, op: str) -> bool:
        signs = (self.draft.ranges(a).low >= 0, op == "mul" and self.draft.ranges(b).low >= 0)
        return any(signs) and self._any_exact([a, b], False)

    def _softmax(self, x: e.Expr, dim: str, complement: bool) -> e.Expr:
        x = x if isinstance(x, e.Ref) else self.draft.define("score", x)
        norm = e.Reduce("logsumexp", x, dim)
        if not complement:
            return x - norm
        other = self.draft.new_dim(f"other_{dim}", self.draft.lengths[e.base(dim)], e.Size(dim))
        rest = m.where(e.call("eq", e.Position(dim), e.Position(other)), -inf, e.take(x, {dim: e.Position(other)}))
        return e.Reduce("logsumexp", rest, other) - norm
