"""Compute a costly function once for each distinct row of its data, then look it up. The density is unchanged.

Before: `log_i0(exp(mu[set_size] + u[subject]))` on 7,271 rows        After: on 48 cells, then `table[cell_of_row]`
"""

from dataclasses import replace
from functools import cache

from specc.ir import expr as e
from specc.ir import map_children
from specc.lower import Draft, at, count_distinct, distinct_rows, name_for, row_data
from specc.passes.likelihoods import FEWEST_ROWS

_CHEAP = {"add", "sub", "mul", "div", "neg", "abs", "square"}
_MOST_KEPT, _MOST_KEPT_OF_LONG_SUMS = 0.2, 0.8  # of the rows
_LONG_SUM = 20


def tabulate(draft: Draft) -> None:
    @cache
    def costly(expr: e.Expr, row: str, only_long_sums: bool) -> bool:
        if expr.stage is not e.Stage.PARAMETER or row not in expr.dims or isinstance(expr, e.Take):
            return False
        if isinstance(expr, e.Ref):
            return draft.behind(expr) is not expr and costly(draft.behind(expr), row, only_long_sums)
        if only_long_sums:
            own = isinstance(expr, e.Reduce) and draft.lengths[e.base(expr.dim)] >= _LONG_SUM
        else:
            own = isinstance(expr, e.Call) and expr.op not in _CHEAP
        return own or any(costly(child, row, only_long_sums) for child in expr.children)

    def most_kept(expr: e.Expr, row: str, rows: int) -> float:
        """A quadrature is worth a table however few the rows. Other functions are not, in a backend's own loops."""
        if costly(expr, row, True):
            return _MOST_KEPT_OF_LONG_SUMS * rows
        pays = rows >= FEWEST_ROWS and not draft.dialect.own_loops and costly(expr, row, False)
        return _MOST_KEPT * rows if pays else 0

    @cache
    def visit(expr: e.Expr) -> e.Expr:
        if expr.stage is not e.Stage.PARAMETER:
            return expr
        row = max(expr.dims, key=lambda dim: draft.sizes.get(dim, 0), default="")
        rows = draft.sizes.get(row, 0)
        if isinstance(expr, e.Call | e.Reduce) and (most := most_kept(expr, row, rows)):
            keys = row_data(draft, expr, row)
            distinct = count_distinct(draft, keys, row) if keys else None
            if keys and distinct and distinct <= most:
                reason = f"a function of the parameters is computed for {distinct:,} cells, not {rows:,} rows"
                draft.note("tabulate", True, reason)
                cell, first, member = distinct_rows(draft, keys, row, distinct)
                table = draft.define(f"{name_for(expr, draft)}_table", at(draft, expr, {row: first}, "by_cell"))
                return e.take(table, {cell: member})
        if isinstance(expr, e.Call) and expr.op == "if":
            return expr  # a table would be computed outside the branch that guards it
        return map_children(expr, visit)

    # A table is made from the definitions as they were written, so none is replaced until all have been visited.
    visited = {}
    for name, define in list(draft.definitions.items()):
        draft.span = define.span
        visited[name] = replace(define, value=visit(define.value))
    draft.rewrite_density(visit)
    draft.definitions |= visited
