"""A recurrence as people write it where loops are cheap: row by row, in the file's own order."""

from dataclasses import replace

from specc.ir import Define, Dependence, Derive, Recur, RowLoop
from specc.ir import expr as e
from specc.lower.draft import Draft
from specc.lower.order import Order
from specc.lower.rows import distinct_rows


def add_row_loop(draft: Draft, block: Recur) -> None:
    """The definitions through which a state reaches the next row move into the loop."""
    carrying = Dependence(draft.definitions, {state.ref for state in block.states}.__contains__)
    order = Order(draft)
    for state in block.states:
        order.need(state.next)
    inside = [item for item in order.items if isinstance(item, Define) and item.ref in carrying]
    draft.loops.append(
        RowLoop(block.table, _previous(draft, block), block.states, tuple(inside), block.span, block.comment)
    )


def _previous(draft: Draft, block: Recur) -> e.Expr | None:
    row = block.table
    if not block.by:
        return None
    group = block.by[0] if len(block.by) == 1 else distinct_rows(draft, list(block.by), row, 0)[2]
    arguments = ((group, (row,)), (e.expand(e.Const(1), [row]), (row,)))
    same = [d.outputs[0] for d in draft.derived if (d.helper, d.arguments) == ("earlier_rows", arguments)]
    earlier = same[0] if same else draft.output(f"earlier_{row}", (row,))
    if not same:
        draft.derived.append(Derive("earlier_rows", arguments, (earlier,), (), draft.span))
    previous = draft.define(f"previous_{row}", e.call("position", earlier) + 1)
    comment = f"The previous row with the same {' and '.join(ref.name for ref in block.by)}, or 0 if there is none."
    draft.definitions[previous.name] = replace(draft.definitions[previous.name], comment=comment)
    return previous
