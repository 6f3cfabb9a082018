"""Put what a draft's terms and outputs need into running order, and drop the rest."""

from collections.abc import Iterable

from specc.ir import Coordinates, Define, Derive, Dim, Model, Program, Readable, Scan, Step, without_calls
from specc.ir import expr as e
from specc.lower.draft import Draft
from specc.lower.hoist import Hoist
from specc.lower.order import Item, Order, dims_in, expressions
from specc.lower.readable import ReadableHoist, functions_in


def _is_data(item: Item) -> bool:
    if isinstance(item, Define | Scan):
        return (item.ref if isinstance(item, Define) else item.states[0].history).stage is not e.Stage.PARAMETER
    return isinstance(item, Derive | Dim)


def _in_order(draft: Draft, roots: Iterable[Step], outputs: Iterable[e.Ref]) -> Order:
    order = Order(draft)
    for root in sorted(roots, key=lambda root: root.span.order):
        order.add(root)
    for ref in outputs:
        order.need(ref)
    return order


def _steps(items: Iterable[Item]) -> list[Step]:
    return [item for item in items if not _is_data(item)]  # type: ignore[misc]


def assemble(draft: Draft, source: Model, reports: list[e.Ref]) -> Program:
    model = draft.model
    public = [prior.ref for prior in model.parameters.values()]
    outputs = tuple(dict.fromkeys([*(parameter.ref for parameter in draft.parameters), *public, *reports]))
    order = _in_order(draft, [*draft.parameters, *draft.requirements, *draft.terms, *draft.observed], outputs)
    if draft.readable:  # each value then stands where the spec has it, and not where it is first needed
        order = _in_order(draft, _steps(order.items), outputs)
    hoist = ReadableHoist(draft) if draft.readable else Hoist(draft)
    steps, count = tuple(map(hoist.step, _steps(order.items))), len(order.items)
    for drawn in draft.drawn:
        if drawn.outcome:
            order.add(drawn)
    predictions = tuple(map(hoist.step, _steps(order.items[count:])))
    inputs = tuple(hoist.inputs.values())

    needed = Order(draft)
    for expr in (given.value for given in inputs):
        needed.need(expr)
    read = [expr for step in (*steps, *predictions) for expr in expressions(step)]
    for dim in e.union(*map(dims_in, read)):
        needed.need(e.Size(dim))
    readable = Readable(source, *functions_in(read), predictions, tuple(draft.cautions)) if draft.readable else None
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
        coordinates=_coordinates(draft),
        notes=tuple(draft.notes),
        dense_metric=draft.dense_metric,
        optimized=draft.optimize and not draft.readable,
        readable=readable,
    )


def _coordinates(draft: Draft) -> Coordinates:
    sampled = {name: (dims, without_calls(value)) for name, (dims, value) in draft.sampled.items()}
    inverses = [without_calls(draft.adjustment), *(value for _, value in sampled.values())]
    added = tuple(draft.dims[name] for name in e.without(e.union(*map(dims_in, inverses)), draft.model.dims))
    return Coordinates(sampled, inverses[0], added, frozenset(draft.turning), frozenset(draft.noncentred))
