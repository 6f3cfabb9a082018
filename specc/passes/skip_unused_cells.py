"""Compute a ragged sum on its real cells only. The density is unchanged.

Before: `sum(if index(use) < exposures then f else 0, use)` over 16 x 27,225 cells
After: `f` on the 66,000 cells where the condition holds, summed by band
"""

from specc.ir import bottom_up, constant
from specc.ir import expr as e
from specc.lower import Draft, at, cells_where

_FEWEST_CELLS = 1000


def skip_unused_cells(draft: Draft) -> None:
    states = {state.ref for block in draft.recurrences for state in block.states}

    def rule(expr: e.Expr) -> e.Expr:
        match expr:
            case e.Reduce("sum", e.Call("if", (condition, then, otherwise)), dim, None) if constant(otherwise) == 0:
                kept = e.without(condition.dims, [dim])
                shaped = condition.stage is e.Stage.DATA and dim in condition.dims and len(kept) <= 1
                pays = then.stage is e.Stage.PARAMETER and (draft.cells(condition.dims) or 0) >= _FEWEST_CELLS
                if not (shaped and pays):
                    return expr
                # Inside a recurrence a row cannot see the others.
                if not states.isdisjoint(draft.refs_behind(then)) or any(e.base(d) != d for d in kept):
                    return expr
                draft.note("skip unused cells", True, f"the sum over {dim} runs only where its condition holds")
                cell, places = cells_where(draft, condition, e.base(dim), "used", (*kept, dim))
                cells = e.expand(at(draft, then, places, "used"), [cell])
                return e.expand(e.Reduce("sum", cells, cell, places[kept[0]] if kept else None), expr.dims)
        return expr

    draft.rewrite(bottom_up(rule))
