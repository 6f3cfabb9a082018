"""Put what a draft's terms and outputs need into running order, and drop the rest."""

from specc import limits
from specc.errors import SpeccError
from specc.ir import Coordinates, Define, Derive, Dim, Parameter, Program, Require, Scan, Step, Term, walk
from specc.ir import expr as e
from specc.lower.draft import Draft
from specc.lower.hoist import Hoist

_Item = Step | Derive | Dim


def expressions(item: _Item) -> list[e.Expr]:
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
        case Derive():
            return [argument for argument, _ in item.arguments]
    return [] if item.size is None else [item.size]


def dims_in(expr: e.Expr) -> e.Dims:
    """Every dimension whose size or labels an expression needs."""
    parts = list(walk(expr))
    named = [part.dim for part in parts if isinstance(part, e.Size | e.Label)]
    return e.union(map(e.base, e.union(named, *(part.dims for part in parts))))


class _Order:
    """A depth-first order over the items that produce names and dimensions."""

    def __init__(self, draft: Draft) -> None:
        self.values: dict[str, _Item] = dict(draft.definitions)
        self.values |= {parameter.ref.name: parameter for parameter in draft.parameters}
        self.values |= {state.history.name: scan for scan in draft.scans for state in scan.states}
        self.values |= {ref.name: derive for derive in draft.derived for ref in derive.outputs}
        self.dims: dict[str, _Item] = {name: dim for name, dim in draft.dims.items() if name not in draft.model.dims}
        self.dims |= {name: derive for derive in draft.derived for name in derive.new_dims}
        self.items: list[_Item] = []
        self.leaves: dict[str, e.Ref] = {}
        self.seen: set[int] = set()

    def add(self, item: _Item) -> None:
        if id(item) not in self.seen:
            self.seen.add(id(item))
            for expr in expressions(item):
                if expr.nodes > limits.PROGRAM_NODES:
                    raise SpeccError(f"this expands to more than {limits.PROGRAM_NODES:,} operations.", item.span)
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


def _is_data(item: _Item) -> bool:
    if isinstance(item, Define | Scan):
        return (item.ref if isinstance(item, Define) else item.states[0].history).stage is not e.Stage.PARAMETER
    return isinstance(item, Derive | Dim)


def assemble(draft: Draft, reports: list[e.Ref]) -> Program:
    model, order = draft.model, _Order(draft)
    roots: list[Step] = [*draft.parameters, *draft.requirements, *draft.terms]
    for root in sorted(roots, key=lambda root: root.span.line):
        order.add(root)
    public = [prior.ref for prior in model.parameters.values()]
    outputs = tuple(dict.fromkeys([*(parameter.ref for parameter in draft.parameters), *public, *reports]))
    for ref in outputs:
        order.need(ref)
    hoist = Hoist(draft)
    steps = tuple(hoist.step(item) for item in order.items if not _is_data(item))  # type: ignore[arg-type]
    inputs = tuple(hoist.inputs.values())

    needed = _Order(draft)
    for expr in (given.value for given in inputs):
        needed.need(expr)
    for dim in e.union(*(dims_in(expr) for step in steps for expr in expressions(step))):
        needed.need(e.Size(dim))
    inverses = [draft.adjustment, *(value for _, value in draft.sampled.values())]
    added = tuple(draft.dims[name] for name in e.without(e.union(*map(dims_in, inverses)), model.dims))
    return Program(
        name=model.name,
        comment=model.comment,
        dims=draft.dims,
        lengths=draft.lengths,
        constants=tuple(ref for name, ref in needed.leaves.items() if name in model.constants),
        columns=tuple(ref for name, ref in needed.leaves.items() if name in model.columns),
        preparation=tuple(needed.items),  # type: ignore[arg-type]
        inputs=inputs,
        steps=steps,
        outputs=outputs,
        coordinates=Coordinates(draft.sampled, draft.adjustment, added, frozenset(draft.turning)),
        notes=tuple(draft.notes),
        dense_metric=draft.dense_metric,
        optimized=draft.optimize,
    )
