"""What each part of a program reads and makes, and the running order that follows."""

from specc import limits
from specc.errors import SpeccError
from specc.ir import Define, Derive, Dim, Drawn, Noise, Observed, Parameter, Require, RowLoop, Scan, Step, Term, walk
from specc.ir import expr as e
from specc.lower.draft import Draft

Item = Step | Derive | Dim | Noise


def expressions(item: Item) -> list[e.Expr]:
    """Everything that an item reads."""
    match item:
        case Parameter():
            return [part for part in (item.ref, item.prior, item.lower, item.upper) if part is not None]
        case Define() | Term():
            return [item.value]
        case Require():
            return [item.condition]
        case Scan():
            carried = [part for state in item.states for part in (state.start, state.next, state.history)]
            return [*(whole for _, whole in item.slices), *(define.value for define in item.body), *carried]
        case Observed():
            return [*item.values, item.dist, *map(e.Size, item.dims)]
        case Drawn() | Noise():
            return [item.dist, *map(e.Size, item.ref.dims)]
        case RowLoop():
            carried = [part for state in item.states for part in (state.start, state.next, state.ref)]
            return [*filter(None, [item.previous]), *(define.value for define in item.body), *carried]
        case Derive():
            return [argument for argument, _ in item.arguments]
    return [] if item.size is None else [item.size]


def made_by(item: Item) -> list[e.Ref]:
    """The names that an item gives values to."""
    match item:
        case Parameter() | Define() | Drawn() | Noise():
            return [item.ref]
        case Scan():
            return [state.history for state in item.states]
        case RowLoop():
            return [*(state.ref for state in item.states), *(define.ref for define in item.body)]
        case Derive():
            return list(item.outputs)
    return []


def dims_in(expr: e.Expr) -> e.Dims:
    """Every dimension whose size or labels an expression needs."""
    parts = list(walk(expr))
    named = [part.dim for part in parts if isinstance(part, e.Size | e.Label)]
    return e.union(map(e.base, e.union(named, *(part.dims for part in parts))))


class Order:
    """A depth-first order over the items that produce names and dimensions."""

    def __init__(self, draft: Draft) -> None:
        makers: list[Item] = [*draft.definitions.values(), *draft.parameters, *draft.scans, *draft.derived]
        makers += [*draft.loops, *draft.drawn, *draft.noises]
        self.values = {ref.name: item for item in makers for ref in made_by(item)}
        self.dims: dict[str, Item] = {name: dim for name, dim in draft.dims.items() if name not in draft.model.dims}
        self.dims |= {name: derive for derive in draft.derived for name in derive.new_dims}
        self.items: list[Item] = []
        self.leaves: dict[str, e.Ref] = {}
        self.seen: set[int] = set()

    def add(self, item: Item) -> None:
        if id(item) not in self.seen:
            self.seen.add(id(item))
            for expr in expressions(item):
                if expr.nodes > limits.PROGRAM_NODES:
                    span = None if isinstance(item, Noise) else item.span
                    raise SpeccError(f"this expands to more than {limits.PROGRAM_NODES:,} operations.", span)
                self.need(expr)
            self.items.append(item)

    def need(self, expr: e.Expr) -> None:
        for dim in dims_in(expr):
            if dim in self.dims:
                self.add(self.dims[dim])
        for ref in (part for part in walk(expr) if isinstance(part, e.Ref)):
            if ref.name in self.values:
                self.add(self.values[ref.name])
            else:
                self.leaves[ref.name] = ref
