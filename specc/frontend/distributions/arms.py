"""What a mixture's arms may be, and what a Hurdle and a shift do to a `Point`."""

from dataclasses import replace
from math import inf

from specc.frontend.phrases import Phrase
from specc.ir import Coding, Event, Ranges, constant, number, on_point, simplify, support, written_name
from specc.ir.expr import Const, Dist, Expr, base, call


def check_arms(phrases: list[Phrase], arms: list[Dist]) -> None:
    """They describe one kind of outcome. A Point goes with any that is a single number."""
    spread = [(phrase, arm) for phrase, arm in zip(phrases, arms, strict=True) if not arm.only_points]
    if not spread:
        return
    _, first = spread[0]
    for phrase, arm in spread:
        if arm.discrete != first.discrete:
            raise phrase.error(
                "a Mixture cannot mix discrete and continuous distributions. For a share of outcomes that are "
                "exactly one number, make that arm a Point."
            )
        if _outcome_shape(arm) != _outcome_shape(first):
            raise phrase.error("all arms of a Mixture must describe the same kind of outcome.")
    for phrase, arm in zip(phrases, arms, strict=True):
        for x in arm.points:
            _check_beside(phrase, x, first)


def _outcome_shape(arm: Dist) -> tuple[object, ...]:
    inner = arm.outcome
    choices = base(inner.over or "") if inner.traits.coding is Coding.CHOICE else None
    return arm.outcome.traits.event, arm.event_dims, choices, inner.traits.coding is Coding.RATING


def _check_beside(phrase: Phrase, x: Expr, other: Dist) -> None:
    traits, name = other.outcome.traits, written_name(other.outcome.family)
    if traits.event is not Event.SCALAR or traits.coding is Coding.CHOICE:
        raise phrase.error(f"{name} does not describe one number, so no share of its outcomes can be a Point.")
    if other.discrete and (value := constant(x)) is not None and value % 1:
        raise phrase.error(
            f"{other.core.family} gives whole numbers, so a Point beside it must be one too, not {number(value)}."
        )


def without_zero(phrase: Phrase, dist: Dist) -> Dist:
    """What lies beyond a Hurdle. Only counts and Points have any mass at 0 to lose."""
    if not dist.discrete:
        if constant(on_point(dist, Const(0))) != 0:
            raise phrase.error("a Hurdle gives all the zeros itself, so a Point inside it must be another number.")
        return dist
    lowest = Ranges(lambda _: None)(support(dist)[0]).low
    if lowest < 0:
        raise phrase.error("a Hurdle needs counts that cannot be negative. Write 'in [0, inf]' after these.")
    if lowest > 0 or not dist.core.traits.has_cdf:
        return dist
    if dist.family == "Truncated":
        inner, lower, upper = dist.args
        return Dist("Truncated", (inner, simplify(call("maximum", lower, 1)), upper))
    return Dist("Truncated", (dist, Const(1), Const(inf)))


def shifted(dist: Dist, shift: Expr) -> Dist:
    """Points move themselves: an outcome is then compared with the very number that a simulation gives."""
    if not dist.points:
        return Dist("Shifted", (dist, shift))

    def moved(part: Expr) -> Expr:
        if isinstance(part, Dist):
            return shifted(part, shift)
        return part if dist.weights or constant(part) in (-inf, inf) else simplify(part + shift)

    return replace(dist, args=tuple(map(moved, dist.args)), alias=None)
