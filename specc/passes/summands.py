"""Finding the parameters that a model only ever adds together, such as an intercept and its group effects.

Unlike `linear`, this reads the spec's own model, and looks inside links, families and recurrences. What it finds
guides a choice of coordinates, which is valid whatever it finds.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache

from specc.ir import Coding, Model, bare, constant, simplify
from specc.ir import expr as e

_MOST_SUMMANDS = 100  # definitions that each add up the last one twice would have no end of them


@dataclass(frozen=True)
class Summand:
    """`number * data * ref[places]`. Of a non-centred parameter it is only the deviation from its prior's location."""

    ref: e.Ref
    indices: tuple[e.Expr, ...]  # one for each dimension: a factor, one label, or that dimension's own position
    number: float = 1
    data: frozenset[e.Expr] = frozenset()

    @property
    def places(self) -> dict[str, e.Expr]:
        return dict(zip(self.ref.dims, self.indices, strict=True))

    def taken(self, mapping: dict[str, e.Expr]) -> "Summand":
        def moved(expr: e.Expr) -> e.Expr:
            return bare(simplify(e.take(expr, mapping)))

        return replace(self, indices=tuple(map(moved, self.indices)), data=frozenset(map(moved, self.data)))

    def times(self, weight: e.Expr) -> "Summand":
        if (number := constant(weight)) is not None:
            return replace(self, number=self.number * number)
        return replace(self, data=self.data | {bare(weight)})


Sum = tuple[Summand, ...]


def sums_in(model: Model, noncentred: Collection[str]) -> list[Sum]:
    """Every use of a parameter is in one of them, alone if need be. The weights in one sum differ in sign at most."""

    @cache
    def summands(expr: e.Expr) -> Sum | None:
        """None if the expression is no sum."""
        found = _summands(model, noncentred, expr, lambda part: summands(part) or ())
        return found if found is not None and len(found) <= _MOST_SUMMANDS else None

    for define in model.definitions.values():  # in order, so that a long chain of them needs no deep recursion
        summands(define.value)
    wholes = [observe.dist for observe in model.observations.values()]
    wholes += [prior.dist for name, prior in model.priors.items() if name not in noncentred]
    locations = {name: location_of(model.priors[name].dist) for name in noncentred}
    roots = [arg for name in noncentred for arg in model.priors[name].dist.args if arg is not locations[name]]
    for expr in model.walk_through(*wholes, *roots, *filter(None, locations.values())):
        if isinstance(expr, e.Dist) and expr.traits.coding is Coding.RATING:
            roots.append(expr.args[0] - expr.args[1])  # a rating depends on the distances to the cuts
        elif summands(expr) is None:
            roots += model.operands(expr)
    return list(dict.fromkeys(alike for root in roots for alike in _by_weight(summands(root) or ())))


def location_of(dist: e.Dist) -> e.Expr | None:
    """Of a family whose values are a location plus a deviation."""
    if dist.family in ("MvNormal", "MvNormalCov"):
        return dist.args[0]
    return dist.args[-2] if dist.traits.symmetric else None


def _summands(model: Model, noncentred: Collection[str], expr: e.Expr, of: Callable[[e.Expr], Sum]) -> Sum | None:
    def weighted(value: e.Expr, weight: e.Expr) -> Sum:
        while isinstance(weight, e.Ref) and weight.name in model.definitions:
            if not isinstance(behind := bare(model.definitions[weight.name].value), e.Stack | e.Ref | e.Const):
                break
            weight = behind
        if isinstance(weight, e.Stack):  # a design matrix, whose columns may each go with other parameters
            labels = [e.Const(at, e.factor(weight.dim)) for at in range(len(weight.items))]
            columns = zip(labels, weight.items, strict=True)
            return tuple(part.taken({weight.dim: label}).times(item) for label, item in columns for part in of(value))
        return tuple(part.times(weight) for part in of(value))

    def is_data(*parts: e.Expr) -> bool:
        return all(part.stage is not e.Stage.PARAMETER for part in parts)

    match expr:
        case _ if is_data(expr):
            return ()
        case e.Ref(name) if name in model.definitions:
            return of(model.definitions[name].value)
        case e.Ref(name) if name in model.parameters:
            location = location_of(model.priors[name].dist) if name in noncentred else None
            return (*(of(location) if location else ()), Summand(expr, tuple(map(e.Position, expr.dims))))
        case e.Expand(value) | e.Reduce("sum", value, _, None):
            return of(value)
        case e.Take(value, _, indices) if is_data(*indices):
            return tuple(part.taken(expr.mapping) for part in of(value))
        case e.Call("add", (a, b)):
            return of(a) + of(b)
        case e.Call("sub", (a, b)):
            return of(a) + weighted(b, e.Const(-1))
        case e.Call("neg", (a,)):
            return weighted(a, e.Const(-1))
        case e.Call("mul", (a, b)) if is_data(a) or is_data(b):
            return weighted(b, a) if is_data(a) else weighted(a, b)
        case e.Call("div", (a, b)) if is_data(b):
            return weighted(a, 1 / b)
    return None


def _by_weight(summands: Sum) -> Iterator[Sum]:
    alike = defaultdict(list)
    for summand in dict.fromkeys(summands):
        if summand.number != 0:
            alike[abs(summand.number), summand.data].append(summand)
    return map(tuple, alike.values())
