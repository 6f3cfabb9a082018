"""Recognising an expression that is linear in values that do not vary by row."""

from dataclasses import dataclass, field, replace

from specc.ir import expr as e
from specc.lower import Draft

_ONE = e.Const(1)


@dataclass(frozen=True)
class LinearPart:
    """One summand of a linear predictor, such as `x * slope[subject]`."""

    weight: e.Expr  # data that vary by row: `x`
    value: e.Expr  # what does not vary by row: `slope`, or the constant 1 for an offset
    places: dict[str, e.Expr] = field(default_factory=dict)  # data that pick a cell of the value: `subject`
    summed: e.Dims = ()  # the dimensions that the product is summed over


def linear_parts(draft: Draft, expr: e.Expr, row: str) -> list[LinearPart] | None:
    def parts(inner: e.Expr) -> list[LinearPart]:
        if inner.stage is not e.Stage.PARAMETER:
            return [LinearPart(inner, _ONE)]
        if row not in inner.dims:
            return [LinearPart(_ONE, inner)]
        match inner:
            case e.Ref() if draft.behind(inner) is not inner:
                return parts(draft.behind(inner))
            case e.Expand(value):
                return parts(value)
            case e.Take(value, _, indices) if row not in value.dims:
                if all(index.stage is not e.Stage.PARAMETER for index in indices):
                    return [LinearPart(_ONE, value, inner.mapping)]
            case e.Call("add", (a, b)):
                return parts(a) + parts(b)
            case e.Call("sub", (a, b)):
                return parts(a) + parts(-b)
            case e.Call("neg", (a,)):
                return scaled(parts(a), e.Const(-1))
            case e.Call("div", (a, b)) if b.stage is not e.Stage.PARAMETER or row not in b.dims:
                return scaled(parts(a), 1 / b)
            case e.Call("mul", args):
                a, b = sorted(args, key=lambda arg: (arg.stage is e.Stage.PARAMETER, row in arg.dims))
                if a.stage is not e.Stage.PARAMETER or row not in a.dims:
                    return scaled(parts(b), a)
            case e.Stack(dim, items):
                chosen = (e.call("eq", e.Position(dim), e.Const(at, e.factor(dim))) for at in range(len(items)))
                return [part for item, one in zip(items, chosen, strict=True) for part in scaled(parts(item), one)]
            case e.Reduce("sum", value, dim, None) if all(dim not in part.summed for part in parts(value)):
                return [replace(part, summed=(*part.summed, dim)) for part in parts(value)]
        raise _NotLinear

    def scaled(found: list[LinearPart], factor: e.Expr) -> list[LinearPart]:
        if any(dim in (*part.summed, *part.places) for part in found for dim in factor.dims):
            raise _NotLinear
        if factor.stage is e.Stage.PARAMETER:
            return [replace(part, value=factor * part.value) for part in found]
        return [replace(part, weight=factor * part.weight) for part in found]

    try:
        return parts(expr)
    except _NotLinear:
        return None


class _NotLinear(Exception):
    pass


def coefficients(parts: list[LinearPart]) -> list[e.Expr]:
    return list(dict.fromkeys(part.value for part in parts if part.value.stage is e.Stage.PARAMETER))


def count_columns(draft: Draft, parts: list[LinearPart]) -> int | None:
    widths = [draft.cells(value.dims) for value in coefficients(parts)]
    return None if None in widths else sum(width or 0 for width in widths)
