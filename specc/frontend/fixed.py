"""`--fix`: a parameter, or some of its elements, becomes a number and loses its prior.

With `b[load]` fixed, the parameter `b` runs over a new dimension that holds the other labels, so that its elements keep
their names. The statements below it read a definition that has all the elements.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import product
from operator import or_

from specc import limits
from specc.errors import SpeccError
from specc.frontend.scope import Scope
from specc.ir import Define, Dim, FreshNames, LabelUse, Prior, Statement, map_children, substitute, written_name
from specc.ir import expr as e

Cell = tuple[str, ...]  # a label for each of a parameter's dimensions


@dataclass(frozen=True)
class FixedValues:
    """For each parameter, the value of each fixed cell. The empty cell stands for all of them."""

    values: Mapping[str, Mapping[Cell, float]] = field(default_factory=dict)
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of the dimensions of the fixed cells

    def by_name(self) -> dict[str, float]:
        """As a summary names them."""
        return {
            f"{name}[{','.join(cell)}]" if cell else name: value
            for name, cells in self.values.items()
            for cell, value in cells.items()
        }


NOTHING_FIXED = FixedValues()


def with_fixed(scope: Scope, fixed: FixedValues, statement: Statement) -> list[Statement]:
    """What stands for a statement that was just declared in `scope`."""
    if not (fixed.values and isinstance(statement, Prior)):
        return [statement]
    if cells := fixed.values.get(statement.ref.name):
        check_fixable(statement, whole=() in cells)
        if () in cells:
            return [_redefined(scope, statement, statement.ref.name, e.Const(cells[()]))]
        return _some_elements(scope, statement, cells, fixed.labels)
    return _without_spread(scope, fixed, statement)


def check_fixable(prior: Prior, whole: bool) -> None:
    name, dist = prior.ref.name, prior.dist
    if dist.discrete:
        raise SpeccError(f"'{name}' is discrete, so it is summed out and cannot be fixed.", prior.span)
    joint = "'ordered'" if prior.ordered else written_name(dist.core.family)
    if prior.ordered or dist.core.traits.values or (dist.event_dims and not whole):
        raise SpeccError(
            f"the elements of '{name}' have a joint prior ({joint}), so fixing one would change what the prior says "
            "of the others. Write the model that you mean as a spec of its own.",
            prior.span,
        )


def _redefined(scope: Scope, prior: Prior, name: str, value: e.Expr) -> Define:
    """From here on, the parameter's name means `value`."""
    value = e.expand(value, prior.ref.dims)
    ref = e.Ref(name, prior.ref.dims, e.REAL, value.stage)
    scope.values[prior.ref.name] = ref
    scope.definitions[name] = value
    scope.causes[name] = scope.causes_of(value)
    scope.depths[ref] = scope.depth(value) + 1
    return Define(ref, value, prior.span)


def _fresh(scope: Scope, wish: str) -> str:
    return FreshNames({*scope.lines, *scope.values, *scope.definitions, *scope.dims})(wish.replace("'", "_prime"))


def _some_elements(
    scope: Scope, prior: Prior, cells: Mapping[Cell, float], labels: Mapping[str, Sequence[str]]
) -> list[Statement]:
    name, dims, span = prior.ref.name, prior.ref.dims, prior.span
    all_cells = list(product(*(labels[e.base(dim)] for dim in dims)))
    if len(all_cells) > limits.FIXED_AMONG:
        raise SpeccError(f"an element can be fixed only in a parameter of up to {limits.FIXED_AMONG:,}.", span)
    for dim in {e.base(dim) for dim in dims if scope.labels(dim) is None}:
        owner = f"a model with an element of '{name}' fixed"
        scope.label_uses.append(LabelUse(dim, tuple(labels[dim]), span, complete=True, owner=owner))

    numbers = dict(cells)
    statements = list[Statement]()
    if free_cells := [cell for cell in all_cells if cell not in cells]:
        free = Dim(_fresh(scope, f"{name}_free"), "dim", span, tuple(map(",".join, free_cells)))
        scope.declare_dim(free)
        places = [_places(scope, dims, cell, prior) for cell in free_cells]
        pointers = [e.Stack(free.name, along_one_dim) for along_one_dim in zip(*places, strict=True)]
        ref = replace(prior.ref, dims=(free.name,))
        dist = _at_pointers(prior.dist, dict(zip(dims, pointers, strict=True)))
        assert isinstance(dist, e.Dist)
        statements += [free, replace(prior, ref=ref, dist=dist)]
        among_free = e.total(e.call("position", e.Position(free.name)) * _is_at(dims, pointers), ref.dims)
        whole = e.take(ref, {free.name: among_free})
    else:
        whole = e.Const(numbers.popitem()[1])
    # Each cell is picked and not summed, which keeps it plain that an SD is positive.
    for value in dict.fromkeys(numbers.values()):
        tests = (_is_at(dims, _places(scope, dims, cell, prior)) for cell in numbers if numbers[cell] == value)
        whole = e.call("if", reduce(or_, tests), value, whole)
    return [*statements, _redefined(scope, prior, _fresh(scope, f"{name}_all") if free_cells else name, whole)]


def _places(scope: Scope, dims: e.Dims, cell: Cell, prior: Prior) -> list[e.Expr]:
    return [scope.position(dim, label, prior.span) for dim, label in zip(dims, cell, strict=True)]


def _is_at(dims: e.Dims, places: Sequence[e.Expr]) -> e.Expr:
    return reduce(e.Expr.__and__, (e.call("eq", e.Position(dim), at) for dim, at in zip(dims, places, strict=True)))


def _at_pointers(part: e.Expr, pointers: dict[str, e.Expr]) -> e.Expr:
    if isinstance(part, e.Dist):
        return map_children(part, lambda argument: _at_pointers(argument, pointers))
    return e.take(part, pointers)


def centre_and_spread(prior: Prior) -> tuple[str, str] | None:
    """The names of those two arguments, if its distribution has them."""
    if prior.ordered:
        return None
    return ("mean", "scale") if prior.dist.family == "MvNormal" else prior.dist.traits.symmetric


def _without_spread(scope: Scope, fixed: FixedValues, prior: Prior) -> list[Statement]:
    """Effects whose SD is fixed at 0 equal their mean. If only some do, those cells of `NAME_free` are never read."""
    dist, names = prior.dist, centre_and_spread(prior)
    if names is None:
        return [prior]
    centre, spread = (dist.arguments[name] for name in names)
    source = e.looked_up(spread)
    spreads = {name: cells for name, cells in fixed.values.items() if scope.values.get(name) == source}
    for name in (name for name, cells in spreads.items() if min(cells.values()) < 0):
        raise SpeccError(f"'{name}' is the SD of '{prior.ref.name}', so it cannot be fixed below 0.", prior.span)
    zeros = [cells for cells in spreads.values() if 0 in cells.values()]
    if not zeros:
        return [prior]
    if source.stage is not e.Stage.PARAMETER and not any(zeros[0].values()):
        return [_redefined(scope, prior, prior.ref.name, centre)]
    ref = replace(prior.ref, name=_fresh(scope, f"{prior.ref.name}_free"))
    scope.causes[ref.name], scope.depths[ref] = scope.causes[prior.ref.name], scope.depths[prior.ref]
    tests = (_is_at(source.dims, _places(scope, source.dims, cell, prior)) for cell in zeros[0] if not zeros[0][cell])
    is_zero = substitute(spread, {source: reduce(or_, tests)})
    # The floor shows that the scale is positive. Without that, it draws a warning and is never non-centred.
    arguments = dist.arguments | {names[1]: e.call("maximum", e.call("if", is_zero, 1, spread), 1e-100)}
    free = replace(prior, ref=ref, dist=replace(dist, args=tuple(arguments.values())))
    return [free, _redefined(scope, prior, prior.ref.name, e.call("if", is_zero, centre, ref))]
