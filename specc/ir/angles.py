"""Which values are angles, and which parameters may go round the circle without changing the model.

Add a full turn to an angle. A value computed from it then stays as it is, as `cos(mu)` does; or moves by whole turns,
as `mu + offset` does; or changes in some other way, as `mu / 2` does.
"""

from enum import IntEnum
from functools import cache

from specc.ir import expr as e
from specc.ir.model import Model, term_roots
from specc.ir.simplify import constant


class Response(IntEnum):
    """What a full turn of an angle does to a value."""

    NONE = 0
    WHOLE_TURNS = 1
    OTHER = 2


def response_to_turn(model: Model, angle: str, *roots: e.Expr) -> Response:
    """The strongest among the roots."""

    @cache
    def response(expr: e.Expr) -> Response:
        if expr.stage is not e.Stage.PARAMETER:
            return Response.NONE
        if isinstance(expr, e.Ref) and expr.name in model.states:
            return Response.OTHER if angle in model.names_behind(expr) else Response.NONE
        if isinstance(expr, e.Ref) and expr.name == angle:
            return Response.WHOLE_TURNS
        return _combined(expr, [response(operand) for operand in model.operands(expr)])

    return max(map(response, roots), default=Response.NONE)


def _combined(expr: e.Expr, operands: list[Response]) -> Response:
    strongest = max(operands, default=Response.NONE)
    if strongest is not Response.WHOLE_TURNS:
        return strongest
    first, *others = operands
    match expr:
        case e.Call("sin" | "cos"):
            return Response.NONE
        case e.Dist() if expr.traits.circular and not any(others):
            return Response.NONE
        case e.Call("add" | "sub" | "neg") | e.Reduce(op="sum") | e.Along(op="cumsum"):
            return strongest
        case e.Call("mul", (one, other)) if _is_whole(other if first else one) and not all(operands):
            return strongest
        case e.Call("if") if not first:
            return strongest
        case e.Ref() | e.Take() | e.Expand() | e.Stack() | e.Lag():
            return strongest
    return Response.OTHER


def _is_whole(expr: e.Expr) -> bool:
    number = constant(expr)
    return expr.type in (e.INT, e.BOOL) if number is None else float(number).is_integer()


def wrapping_angles(model: Model) -> set[str]:
    """The parameters with a circular prior that the density reads only in periodic ways. Reports have no say."""
    found = set()
    for name, prior in model.parameters.items():
        if prior.dist.traits.circular and not prior.ordered:
            roots = [root for term in model.stochastics if term is not prior for root in term_roots(term)]
            if response_to_turn(model, name, *roots) is Response.NONE:
                found.add(name)
    return found


def is_angle(model: Model, expr: e.Expr) -> bool:
    """Whether it is known only up to whole turns, as a wrapping angle is, or a sum or difference of such."""
    responses = [response_to_turn(model, name, expr) for name in wrapping_angles(model)]
    return max(responses, default=Response.NONE) is Response.WHOLE_TURNS
