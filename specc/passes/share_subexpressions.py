"""Compute a repeated expression once. The density is unchanged.

Before: `exp(a * x) / (1 + exp(a * x))`        After: `exp_a_times_x / (1 + exp_a_times_x)`
"""

from collections import Counter
from dataclasses import replace
from functools import cache

from specc.ir import OPERATORS, Apply
from specc.ir import expr as e
from specc.lower import Draft, name_for


def share_subexpressions(draft: Draft) -> None:
    def open_children(expr: e.Expr) -> tuple[e.Expr, ...]:
        """What a lazy branch guards must stay inside it."""
        guarded = draft.dialect.lazy_branches and isinstance(expr, e.Call) and expr.op == "if"
        return expr.children[:1] if guarded else expr.children

    roots = [term.value for term in draft.terms] + [required.condition for required in draft.requirements]
    roots += [observed.dist for observed in draft.observed]
    reports = [report.ref for report in draft.model.reports.values() if draft.readable]
    needed = [
        draft.definitions[ref.name] for ref in draft.refs_behind(*roots, *reports) if ref.name in draft.definitions
    ]
    uses: Counter[e.Expr] = Counter()
    pending = roots + [define.value for define in needed]
    while pending:
        expr = pending.pop()
        uses[expr] += 1
        if uses[expr] == 1 and expr.stage is e.Stage.PARAMETER:
            pending.extend(open_children(expr))
    names = {define.value: define.ref for define in reversed(needed) if define.ref.name not in draft.model.priors}
    values: dict[e.Expr, e.Expr] = {define.ref: define.value for define in needed}

    def inside(expr: e.Expr) -> e.Expr:
        shared = open_children(expr)
        return expr.with_children((*map(visit, shared), *expr.children[len(shared) :])) if shared else expr

    @cache
    def visit(expr: e.Expr) -> e.Expr:
        if expr.stage is not e.Stage.PARAMETER:
            return expr
        if draft.readable and isinstance(expr, e.Ref) and expr.name not in draft.model.names:
            twin = names.get(values.get(expr, expr), expr)  # two of specc's own steps may have come out the same
            return twin if twin.dims == expr.dims else expr
        if uses[expr] < 2 or not (_worth_reading(expr) if draft.readable else _worth_a_name(expr)):
            return inside(expr)
        draft.note("share subexpressions", True, "an expression that occurs more than once is computed once")
        return names.get(expr) or draft.define(name_for(expr, draft), inside(expr))

    for define in needed:
        draft.span = define.span
        # The definition that lends its name to a value must not be replaced by that name.
        own = names.get(define.value, define.ref) == define.ref
        draft.definitions[define.ref.name] = replace(define, value=(inside if own else visit)(define.value))
    draft.rewrite_density(visit)


def _worth_a_name(expr: e.Expr) -> bool:
    if isinstance(expr, e.Take):
        return any(not isinstance(index, e.Position) and index.dims for index in expr.indices)
    return isinstance(expr, e.Call | e.Reduce | e.Along) and expr.type == e.REAL and (bool(expr.dims) or expr.nodes > 5)


def _worth_reading(expr: e.Expr) -> bool:
    """Nobody names `1 - p` or `b[subject]`."""
    if isinstance(expr, e.Call) and expr.op in (*OPERATORS, "neg", "square", "abs", "if"):
        return expr.type == e.REAL and expr.nodes > 5
    return isinstance(expr, e.Call | e.Reduce | e.Along | Apply) and expr.type == e.REAL
