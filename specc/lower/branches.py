"""Make `if` a real branch: the side not taken gives no NaN, in value or gradient.

An array library computes both sides, and 0 times NaN is NaN. Passing each parameter through the same condition on its
way into a side stops whatever that side sends back.

Before: `if c then log(a * x) else 0`        After: `if c then log((if c then a else 0.5) * x) else 0`
"""

from dataclasses import replace
from functools import cache
from math import isfinite

from specc.ir import FUNCTIONS, Apply, Define, Domain, map_children, walk
from specc.ir import expr as e
from specc.lower.draft import Draft
from specc.lower.rows import at

_HARMLESS = 0.5  # inside the domain of every function


class Branches:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.risky = cache(self._risky)
        self.opened = cache(self._opened)

    def _risky(self, expr: e.Expr) -> bool:
        """Whether some cell may be NaN or infinite although the parameters are finite."""
        match expr:
            case e.Ref(name) if name in self.draft.model.columns:
                return self.draft.model.columns[name].optional
            case e.Ref(name):
                value = self.draft.behind(expr)
                return name not in self.draft.vouched and value is not expr and self.risky(value)
            case e.Const(value):
                return not isfinite(value)
            case Apply(written_out=e.Expr() as body):
                return self.risky(body)
            case e.LogDensity() | Apply():
                return True
            case e.Call("missing" | "finite"):
                return False
            case e.Call(op, args) if not FUNCTIONS[op].total:
                critical = args[-1] if op == "div" else args[0]
                if op in ("logit", "probit", "log1mexp") or not self.draft.ranges(critical).positive:
                    return True
        return any(map(self.risky, expr.children))

    def _opened(self, side: e.Expr) -> e.Expr:
        """A side with its risky definitions written out, so that they are computed inside the branch."""
        if side.stage is not e.Stage.PARAMETER or not self.risky(side):
            return side
        if isinstance(side, e.Ref):
            return self.opened(self.draft.behind(side))
        if isinstance(side, e.Take):
            moved = at(self.draft, self.opened(side.value), side.mapping, "chosen")
            return moved if isinstance(moved, e.Take | e.Expand) else map_children(moved, self.opened)
        return map_children(side, self.opened)

    def _inert(self, expr: e.Expr) -> bool:
        """Whether a gradient of 0 stays 0 on its way back through `expr`."""
        if expr.stage is not e.Stage.PARAMETER or isinstance(expr, e.Ref | e.Take):
            return True
        linear = isinstance(expr, e.Expand | e.Stack) or (isinstance(expr, e.Call) and _is_linear(expr))
        return linear and all(map(self._inert, expr.children))

    def shielded(self, side: e.Expr, condition: e.Expr, taken_if: bool) -> e.Expr:
        side = self.opened(side)
        if self._inert(side):
            return side

        def unless_taken(expr: e.Expr, harmless: e.Operand) -> e.Expr:
            return e.call("if", condition, *((expr, harmless) if taken_if else (harmless, expr)))

        @cache
        def shield(expr: e.Expr) -> e.Expr:
            if expr.stage is not e.Stage.PARAMETER:
                return expr
            if isinstance(expr, e.Dist) and _ends_in_matrix(expr) and expr.args[-1].stage is e.Stage.PARAMETER:
                # A matrix of equal entries has no Cholesky factor.
                identity = e.call("eq", *map(e.Position, expr.bound))
                return expr.with_children((*map(shield, expr.args[:-1]), unless_taken(expr.args[-1], identity)))
            captures = isinstance(expr, e.Reduce | e.Along | e.Stack) and expr.dim in condition.dims
            captures |= isinstance(expr, Apply) and not set(expr.mixed_dims).isdisjoint(condition.dims)
            grouped = isinstance(expr, e.Reduce) and expr.group is not None
            if self._inert(expr) or captures or grouped:
                return unless_taken(expr, _HARMLESS)
            return map_children(expr, shield)

        return shield(side)

    def _choice(self, condition: e.Expr, then: e.Expr, otherwise: e.Expr) -> e.Expr:
        """PyMC turns `a * (if c then x else 0)` into `if c then a * x else 0` before it differentiates, which lets
        a NaN in x reach a's gradient. A mask gives the same 0, and stays where it is."""

        def exposed(side: e.Expr, other: e.Expr) -> bool:
            if self.draft.readable and (isinstance(side, e.Const) or not self.draft.idioms.moves_products):
                return False
            return isinstance(other, e.Const) and other.value == 0 and self.risky(side)

        if exposed(then, otherwise):
            return e.call("mul", e.call("if", condition, then, 1), condition)
        if exposed(otherwise, then):
            return e.call("mul", e.call("if", condition, 1, otherwise), e.call("not", condition))
        return e.call("if", condition, then, otherwise)

    def protect(self) -> None:
        lazy = self.draft.dialect.lazy_branches

        @cache
        def visit(expr: e.Expr) -> e.Expr:
            if expr.stage is not e.Stage.PARAMETER:
                return expr
            if isinstance(expr, e.Call) and expr.op == "if":
                condition = visit(expr.args[0])
                then, otherwise = (visit(self.opened(side)) for side in expr.args[1:])
                if lazy:
                    return e.call("if", condition, then, otherwise)
                then, otherwise = self.shielded(then, condition, True), self.shielded(otherwise, condition, False)
                return self._choice(condition, then, otherwise)
            return map_children(expr, visit)

        before = dict(self.draft.definitions)
        self.draft.rewrite(visit)
        if self.draft.readable:
            self._explain(before)

    def _explain(self, before: dict[str, Define]) -> None:
        """The first definition that has got a stand-in says why."""
        for name, old in before.items():
            new = self.draft.definitions[name]
            if e.Const(_HARMLESS) in {*walk(new.value)} - {*walk(old.value)}:
                note = f"{_HARMLESS} stands in on the side not taken, and keeps the gradient finite."
                self.draft.definitions[name] = replace(new, comment=f"{new.comment}\n{note}".strip())
                return


def _ends_in_matrix(dist: e.Dist) -> bool:
    return not {Domain.CORRELATION, Domain.COVARIANCE}.isdisjoint(dist.traits.arguments.values())


def _is_linear(call: e.Call) -> bool:
    if call.op == "mul":
        return any(arg.stage is e.Stage.CONSTANT for arg in call.args)
    return call.op in ("add", "sub", "neg", "if") or call.type == e.BOOL


def holds_density(expr: e.Expr) -> bool:
    return any(isinstance(inner, e.LogDensity) for inner in walk(expr))
