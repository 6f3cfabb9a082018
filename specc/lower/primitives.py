"""Rewrite the language's conveniences in terms of the few operations that every backend has."""

from dataclasses import replace
from math import inf

from specc.ir import NEVER, Derive, MissingCells, bottom_up, constant
from specc.ir import expr as e
from specc.ir import maths as m
from specc.lower.draft import Draft

_OF_NOTHING = {"min": inf, "max": -inf, "logsumexp": -inf}


def inline_literals(draft: Draft) -> None:
    """A definition that is only a number needs no variable."""

    def rule(expr: e.Expr) -> e.Expr:
        return inlined(draft.behind(expr)) if isinstance(expr, e.Ref) and expr.stage is e.Stage.CONSTANT else expr

    inlined = bottom_up(rule)
    draft.rewrite(inlined)


def mark_missing_groups(draft: Draft) -> None:
    """A row whose group is missing belongs to none, so it gets a negative group, and for `lag` one of its own."""
    columns = draft.model.columns

    def behind(ref: e.Ref) -> e.Expr | bool:
        return value if (value := draft.behind(ref)) is not ref else ref.name in columns and columns[ref.name].optional

    missing = MissingCells(behind)

    def rule(expr: e.Expr) -> e.Expr:
        if not isinstance(expr, e.Reduce | e.Lag) or (group := expr.group) is None or missing(group) == NEVER:
            return expr
        if isinstance(expr, e.Lag):
            return replace(expr, group=m.where(missing(group), -1 - m.position(expr.dim), group))
        return replace(expr, group=m.where(missing(group), e.Const(-1, group.type), group))

    draft.rewrite(bottom_up(rule))


def lower_lags(draft: Draft) -> None:
    """`lag` becomes a look-up of earlier rows, which the data preparation finds."""
    sources: dict[tuple[e.Expr, str, e.Expr | None], e.Ref] = {}

    def rule(expr: e.Expr) -> e.Expr:
        if not isinstance(expr, e.Lag):
            return expr
        key = (expr.steps, expr.dim, expr.group)
        if key not in sources:
            dims = e.union([expr.dim], expr.steps.dims)
            sources[key] = draft.output(f"earlier_{e.base(expr.dim)}", dims, expr.dim)
            groups = e.expand(expr.group or e.Const(0), [expr.dim])
            arguments = ((groups, (expr.dim,)), (e.expand(expr.steps, dims), dims))
            draft.derived.append(Derive("earlier_rows", arguments, (sources[key],), (), draft.span))
        earlier = e.take(expr.value, {expr.dim: m.maximum(sources[key], 0)})
        if expr.stage is e.Stage.PARAMETER:
            return earlier  # The data check has shown that no used cell reads a row that is not there.
        absent = e.Const(-1, expr.type) if expr.type.kind == "factor" else e.Const(float("nan"))
        return e.call("if", e.call("missing", sources[key]), absent, earlier)

    draft.rewrite(bottom_up(rule))


def lower_conveniences(draft: Draft) -> None:
    def rule(expr: e.Expr) -> e.Expr:
        match expr:
            case e.Along("softmax", (x,), dim):
                x = x if isinstance(x, e.Ref) or x.nodes < 4 else draft.define("score", x)
                return m.exp(x - rule(e.Reduce("logsumexp", x, dim)))
            case _ if expr.stage is not e.Stage.PARAMETER:
                return expr
            case e.Reduce():
                return _reduction(draft, expr)
            case e.Take(value, _, (index,)) if _looks_up_by_drawn_label(draft, value, index):
                return expr
            case e.Take(value, axes, indices) if any(index.stage is e.Stage.PARAMETER for index in indices):
                for axis, index in zip(axes, indices, strict=True):
                    option = draft.new_dim(f"{axis}_option", draft.lengths[e.base(axis)], e.Size(axis))
                    value = m.where(m.equal(e.Position(option), index), e.take(value, {axis: e.Position(option)}), 0)
                    value = e.total(value, [option])
                return value
            case e.Call("pow" | "sqrt") if draft.noises:  # a draw has no gradient to protect
                return expr
            case e.Call("pow", (x, power)) if x.stage is e.Stage.PARAMETER and not draft.ranges(x).positive:
                steep = (constant(power) or 0) < 1
                return m.where(m.equal(x, 0), e.call("pow", 0, power), expr) if steep else expr
            case e.Call("sqrt", (x,)) if draft.ranges(x).low == 0 and not draft.ranges(x).positive:
                return m.where(m.equal(x, 0), 0, expr)
        return expr

    draft.rewrite(bottom_up(rule))


def _looks_up_by_drawn_label(draft: Draft, value: e.Expr, index: e.Expr) -> bool:
    """A prediction in an array library can subscript a parameter by a latent that it has drawn."""
    label = index.value if isinstance(index, e.Take) else index
    is_drawn = any(drawn.ref == label and label.type.kind == "factor" for drawn in draft.drawn)
    return is_drawn and value.stage is e.Stage.PARAMETER and not draft.idioms.row_loops


def _reduction(draft: Draft, expr: e.Reduce) -> e.Expr:
    """What is left for a backend: sums, also by group, and minima, maxima and logsumexp of a whole axis."""
    value, dim, group = expr.value, expr.dim, expr.group
    if group is not None and expr.op in _OF_NOTHING and expr.levels == (dim,):  # rows grouped by other rows
        row = draft.new_dim(f"{dim}_member", draft.lengths[e.base(dim)], e.Size(dim))
        value, group, dim = m.renamed(value, dim, row), m.renamed(group, dim, row), row

    def summed(part: e.Expr) -> e.Expr:
        match group:
            case e.Call("if", (absent, e.Const(-1), _)) if part.stage is e.Stage.PARAMETER:
                part = m.where(absent, 0, part)  # the model reads a missing level as the first
        return e.Reduce("sum", e.expand(part, [dim]), dim, group)

    def by_row(result: e.Expr) -> e.Expr:
        return e.take(result, dict.fromkeys(expr.levels, group) if group is not None else {})

    count = e.Size(dim) if group is None else m.maximum(summed(e.Const(1)), 1)
    match expr.op:
        case "sum" if group is not None:
            return summed(value)
        case "mean" | "unique":
            return summed(value) / count
        case "sd":
            return m.sqrt(summed(m.square(value - by_row(summed(value) / count))) / m.maximum(count - 1, 1))
        case "min" | "max" | "logsumexp" if isinstance(group, e.Ref) and draft.dialect.own_loops:
            return e.Reduce(expr.op, value, dim, group)  # no group is missing, and its loops gather by group
        case "min" | "max" if group is not None:
            member = m.equal(group, e.Position(expr.levels[0]))
            return e.Reduce(expr.op, m.where(member, value, _OF_NOTHING[expr.op]), dim)
        case "logsumexp" if group is None and isinstance(value, e.Ref) and _has_two_labels(draft, dim):
            return m.logaddexp(*(e.take(value, {dim: e.Const(at, e.factor(dim))}) for at in (0, 1)))
        case "logsumexp" if group is not None:
            top = _reduction(draft, e.Reduce("max", value, dim, group))
            return top + m.log(summed(m.exp(value - by_row(top))) + m.equal(summed(e.Const(1)), 0))
    return expr


def _has_two_labels(draft: Draft, dim: str) -> bool:
    declared = draft.dims[e.base(dim)]
    return len(declared.labels or ()) == 2 or (declared.size is not None and constant(declared.size) == 2)
