"""The conditions under which a density is not 0: arguments inside their domains, and a value inside the support."""

from dataclasses import dataclass
from math import inf

from specc.ir import ALWAYS, SUM_TOLERANCE, Domain, bare, constant, simplify
from specc.ir import expr as e
from specc.ir import maths as m
from specc.ir.maths import all_of
from specc.lower.draft import Draft


def closed_ends(dist: e.Dist) -> set[int]:
    """The ends, 0 for the lower and 1 for the upper, at which a shape of exactly 1 leaves the density finite."""
    return {end for end, shape in enumerate(dist.traits.end_shapes) if constant(dist.arguments[shape]) == 1}


def finite(draft: Draft, bound: e.Expr) -> e.Expr:
    """Where a bound is finite, as a condition on data alone."""
    if (number := constant(bound)) is not None:
        return e.Const(abs(number) != inf, e.BOOL)
    known = draft.ranges(bound)
    if known.low > -inf and known.high < inf:
        return ALWAYS
    value = bare(draft.behind(bound))
    if bound.stage is not e.Stage.PARAMETER and not (isinstance(value, e.Call) and value.op == "if"):
        return e.call("finite", bound)
    match value:
        case e.Call("if", (condition, then, otherwise)) if condition.stage is not e.Stage.PARAMETER:
            return m.where(condition, finite(draft, then), finite(draft, otherwise))
        case e.Call("minimum" | "maximum", (one, other)):
            return simplify(finite(draft, one) | finite(draft, other))
        case e.Call("add" | "sub" | "mul" | "neg", args):
            return all_of([finite(draft, arg) for arg in args])
        case e.Call("div", (numerator, _)):
            return finite(draft, numerator)
        case e.Take(inner):
            return simplify(e.take(finite(draft, inner), value.mapping))
        case e.Stack(dim, items):
            return simplify(e.Stack(dim, tuple(finite(draft, item) for item in items)))
        case e.Ref() if value != bound:
            return finite(draft, value)
    return ALWAYS


def interior(draft: Draft, low: e.Expr, high: e.Expr, discrete: bool) -> e.Expr:
    """Some value of the support at which every formula is finite."""
    if discrete:
        return m.where(finite(draft, low), low, 0)
    has_low, has_high = finite(draft, low), finite(draft, high)
    return m.where(has_low, m.where(has_high, (low + high) / 2, low + 1), m.where(has_high, high - 1, 0))


@dataclass(frozen=True)
class Margin:
    """A quantity that must be positive, or at least 0, for the density not to be 0."""

    value: e.Expr
    strict: bool
    message: str
    argument: int | None = None  # the argument to replace by a harmless value where the margin fails

    def holds(self, value: e.Expr | None = None) -> e.Expr:
        value = self.value if value is None else value
        return value > 0 if self.strict else value >= 0


def domain_margins(draft: Draft, dist: e.Dist) -> list[Margin]:
    """The conditions on a plain family's arguments that neither the data check nor the priors settle."""
    family, named = dist.traits, dist.arguments
    margins = []
    for at, (name, value) in enumerate(named.items()):
        if value.stage is e.Stage.PARAMETER:
            domain = family.arguments[name]
            message = f"{dist.family}: {name} must be {domain.value}"
            margins += [Margin(v, strict, message, at) for v, strict in _margins(draft, value, domain, dist.over or "")]
    if family.increasing and dist.stage is e.Stage.PARAMETER:
        first, second = family.increasing
        margins.append(Margin(named[second] - named[first], True, f"{dist.family}: {first} must be below {second}"))
    return [margin for margin in margins if not settled(draft, margin)]


def settled(draft: Draft, margin: Margin) -> bool:
    known = draft.ranges(simplify(margin.value))
    return known.positive if margin.strict else known.low >= 0


def _margins(draft: Draft, value: e.Expr, domain: Domain, over: str) -> list[tuple[e.Expr, bool]]:
    match domain:
        case Domain.POSITIVE | Domain.NONNEGATIVE:
            return [(value, domain is Domain.POSITIVE)]
        case Domain.PROBABILITY | Domain.OPEN_UNIT:
            return [(value, domain is Domain.OPEN_UNIT), (1 - value, domain is Domain.OPEN_UNIT)]
        case Domain.SIMPLEX if not is_simplex(draft, value, over):
            return [(value, False), (off_one(e.total(value, [over])), False)]
        case Domain.INCREASING if not _declared(draft, value, over, ordered=True):
            before = e.take(value, {over: m.maximum(m.position(over) - 1, 0)})
            return [(value - before + e.call("eq", m.position(over), 0), True)]
        case Domain.CORRELATION if not _declared(draft, value, over, family="LKJ"):
            return [(off_one(e.take(value, {e.twin(over): e.Position(over)})), False)]
    return []


def off_one(value: e.Expr) -> e.Expr:
    return SUM_TOLERANCE - m.absolute(value - 1)


def _kept_along(draft: Draft, value: e.Expr, over: str) -> tuple[e.Expr, str]:
    """What stands behind definitions, and behind look-ups that leave `over` whole; and its name for `over` there."""
    value = draft.behind(value)
    if isinstance(value, e.Expand) and over not in value.along:
        return _kept_along(draft, value.value, over)
    if isinstance(value, e.Take):
        sources = [dim for dim in value.value.dims if over in value.mapping.get(dim, e.Position(dim)).dims]
        if len(sources) == 1 and value.mapping.get(sources[0], e.Position(over)) == e.Position(over):
            return _kept_along(draft, value.value, sources[0])
    return value, over


def _declared(draft: Draft, value: e.Expr, over: str, family: str = "", ordered: bool = False) -> bool:
    value, over = _kept_along(draft, value, over)
    prior = draft.model.parameters.get(value.name) if isinstance(value, e.Ref) else None
    if prior is None:
        return False
    return prior.ordered == over if ordered else prior.dist.core.family == family and over in prior.dist.event_dims


def is_simplex(draft: Draft, value: e.Expr, over: str) -> bool:
    inner, dim = _kept_along(draft, value, over)
    is_softmax = isinstance(inner, e.Along) and (inner.op, inner.dim) == ("softmax", dim)
    return is_softmax or _declared(draft, value, over, family="Dirichlet")
