"""The ends of a distribution's support, as expressions."""

from collections.abc import Callable
from functools import reduce
from math import inf

from specc.ir import Coding
from specc.ir.expr import Const, Dist, Expr, Reduce, Size, call


def support(dist: Dist, known: Callable[[Expr], bool], wraps: bool = False) -> tuple[Expr, Expr]:
    """The narrowest interval that can be stated from arguments that are `known`; for `rt, response`, that of `rt`."""

    def ends(low: Expr, high: Expr) -> tuple[Expr, Expr]:
        return low if known(low) else Const(-inf), high if known(high) else Const(inf)

    def across(op: str, end: Expr) -> Expr:
        return Reduce(op, end, dist.over) if dist.over and dist.over in end.dims else end  # type: ignore[arg-type]

    inner = [support(arm, known, wraps) for arm in dist.inner]
    match dist.family:
        case "Truncated":
            low, high = ends(*dist.args[1:])
            return call("maximum", inner[0][0], low), call("minimum", inner[0][1], high)
        case "Shifted":
            return ends(inner[0][0] + dist.args[1], inner[0][1] + dist.args[1])
        case "Censored":
            return inner[0]
        case _ if dist.inner:  # the arms of a mixture, or the runners of a race
            lows, highs = [across("min", low) for low, _ in inner], [across("max", high) for _, high in inner]
            return reduce(lambda a, b: call("minimum", a, b), lows), reduce(lambda a, b: call("maximum", a, b), highs)
        case _ if dist.traits.circular and wraps:
            return Const(-inf), Const(inf)
        case _ if dist.discrete and dist.traits.coding is Coding.CHOICE:
            return Const(0), Size(dist.bound[0]) - 1
        case _ if dist.traits.coding is Coding.RATING:
            return Const(1), Size(dist.bound[0]) + 1
    family, named = dist.traits, dist.arguments
    low, high = ends(*(named[end] if isinstance(end, str) else Const(end) for end in family.support))
    return Const(0) if "ndt" in named and low == Const(-inf) else across("min", low), high
