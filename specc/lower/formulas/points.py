"""The density of a mixture with a `Point`, as a choice by the outcome.

Before: `Hurdle(p, LogNormal(mu, sigma))`
After: `if y == 0 then log(p) else log(1 - p) + logpdf(LogNormal(…), y)`
"""

from collections.abc import Callable
from math import inf

from specc.ir import beside_points, constant, on_point, simplify
from specc.ir import expr as e
from specc.ir import maths as m
from specc.lower.draft import Draft
from specc.lower.formulas.mixtures import weighted_sum
from specc.lower.formulas.tools import FormulaTools
from specc.lower.margins import interior, is_always_valid

ArmDensity = Callable[
    [e.Dist, e.Expr, bool], e.Expr
]  # of an arm, a value, and whether that is inside the arm's support


def lone_arm(mixture: e.Dist) -> tuple[e.Expr, e.Dist] | None:
    """The weight and the arm, if a mixture is Points and one other arm. The data check holds all other cells to it."""
    others = beside_points(mixture) if mixture.weights and mixture.points and mixture.over is None else []
    return others[0] if len(others) == 1 else None


def with_points(c: FormulaTools, mixture: e.Dist, y: e.Expr, density: ArmDensity, checked: bool) -> e.Expr:
    """For continuous arms, or a lone discrete one. With `checked`, a value on no Point is a value of a lone arm."""
    draft, on, lone = c.draft, on_point(mixture, y), lone_arm(mixture)
    mass = _mass_of_points(c, mixture, y, density)

    def others(value: e.Expr, inside: bool) -> e.Expr:
        logs = {at: density(arm, value, inside) for at, arm in enumerate(mixture.inner) if not arm.only_points}
        return weighted_sum(c, mixture, logs, guarded=not checked) if logs else e.Const(-inf)

    if lone and mixture.discrete and shares_points(draft, mixture, lone[1]):
        rest = c.name("log_rest", others(y, _holds_points(draft, mixture, lone[1])))
        return m.where(on, m.logaddexp(mass, rest), rest)
    if not (lone and checked) or lone[1].points:
        return m.where(on, mass, others(y, False))
    if draft.dialect.lazy_branches and _is_one_call(c, lone[1]):
        return m.where(on, mass, others(y, True))
    # Steps of the arm's formula are computed on the Points too, where it may have no density, and then dropped.
    harmless = interior(draft, *draft.support(lone[1]), mixture.discrete)
    return m.where(on, mass, others(c.name("off_point", m.where(on, harmless, y)), True))


def _is_one_call(c: FormulaTools, arm: e.Dist) -> bool:
    """Whether a readable program has the arm's density from its library, truncated or not."""
    plain = arm.inner[0] if arm.family == "Truncated" else arm
    return c.calls is not None and plain.family in c.draft.dialect.families and is_always_valid(c.draft, plain)


def _mass_of_points(c: FormulaTools, mixture: e.Dist, y: e.Expr, density: ArmDensity) -> e.Expr:
    """For a `y` that is on one. A discrete arm that has Points of its own counts them itself."""
    if points := distinct_points(mixture):
        *earlier, (last, _) = points
        mass = c.logs.log(last)
        for weight, x in reversed(earlier):
            mass = m.where(m.equal(y, x), c.logs.log(weight), mass)
        return mass
    logs = {
        at: m.where(on_point(arm, y), density(arm, y, False), -inf)
        for at, arm in enumerate(mixture.inner)
        if arm.points and not arm.discrete
    }
    return weighted_sum(c, mixture, logs) if logs else e.Const(-inf)


def distinct_points(mixture: e.Dist) -> list[tuple[e.Expr, e.Expr]] | None:
    """The weight and the place of each Point, if they are all arms of its own and no two can meet."""
    found = [(w, arm.args[0]) for w, arm in zip(mixture.weights, mixture.inner, strict=True) if arm.family == "Point"]
    places = {constant(x) for _, x in found}
    apart = len(found) == 1 or (None not in places and len(places) == len(found))
    return found if apart and len(found) == len(mixture.points) and mixture.over is None else None


def shares_points(draft: Draft, mixture: e.Dist, arm: e.Dist) -> bool:
    """Whether the arm may add a probability of its own to that of one of the mixture's Points."""
    if not arm.discrete:
        return bool(arm.points)
    low, high = map(draft.ranges, draft.support(arm))
    return not all(x.high < low.low or x.low > high.high for x in map(draft.ranges, mixture.points))


def _holds_points(draft: Draft, mixture: e.Dist, arm: e.Dist) -> bool:
    """Whether all the mixture's Points are sure to be values of a discrete arm."""
    (low, high), at_most = map(simplify, draft.support(arm)), draft.ranges.at_most
    return not arm.inner and all(x in (low, high) or (at_most(low, x) and at_most(x, high)) for x in mixture.points)
