"""Weighted sums of densities, and of tails."""

from functools import reduce
from math import inf

from specc.ir import expr as e
from specc.ir import maths as m
from specc.ir import ordinal, simplify
from specc.lower.draft import Draft
from specc.lower.formulas.tools import FormulaTools
from specc.lower.margins import closed_ends


def weighted_sum(c: FormulaTools, mixture: e.Dist, logs: dict[int, e.Expr], guarded: bool = False) -> e.Expr:
    """The log of the sum of weight times exp(log), for the arms whose places are the keys of `logs`.

    A sum of nothing but -inf has no gradient. It is `guarded` where the model's density may be above 0 all the same.
    """
    over, weights = mixture.over, [mixture.weights[at] for at in logs]

    def across(op: str, value: e.Expr, weight: e.Expr) -> e.Expr:
        return e.Reduce(op, e.expand(value, [over]), over) if over in weight.dims and over else value  # type: ignore[arg-type]

    parts = [c.logs.log(weight) + log for weight, log in zip(weights, logs.values(), strict=True)]
    if len(parts) == 1 and mixture.points and over not in weights[0].dims:
        return parts[0]
    parts = [c.name(f"{ordinal(at)}_arm", part) for at, part in zip(logs, parts, strict=True)]
    pairs = list(zip(parts, weights, strict=True))
    largest = reduce(m.maximum, (across("max", part, weight) for part, weight in pairs))
    if len(parts) == 1:
        total = across("logsumexp", parts[0], weights[0])
    elif len(parts) == 2 and over is None:
        total = m.logaddexp(*parts)
    else:
        # One shift for all arms: a sum taken arm by arm would meet -inf twice.
        largest = c.name("top_arm", largest)
        total = largest + m.log(reduce(e.Expr.__add__, (across("sum", m.exp(p - largest), w) for p, w in pairs)))
    if guarded and all(map(c.draft.spells_infinity, parts)):
        return m.where(largest > -inf, total, -inf)
    return total


def same_support(draft: Draft, mixture: e.Dist) -> bool:
    """Whether a value that is possible in one arm is possible in all, whatever the parameters."""
    supports = {tuple(map(simplify, draft.support(arm))) for arm in mixture.inner}
    fixed = all(
        end.stage is not e.Stage.PARAMETER and mixture.over not in end.dims for ends in supports for end in ends
    )
    alike = len(supports) == len({arm.traits.open_support for arm in mixture.inner}) == 1
    return alike and fixed and not any(arm.inner or arm.points or closed_ends(arm) for arm in mixture.inner)
