"""Evaluating an expression on chosen rows only: the tool behind masks, collapsed rows and recurrences."""

from functools import cache

from specc.ir import Apply, Derive, bare, map_children, simplify
from specc.ir import expr as e
from specc.lower.draft import ROWS, Draft


def at(
    draft: Draft, expr: e.Expr, mapping: dict[str, e.Expr], suffix: str, known: dict[e.Expr, e.Expr] | None = None
) -> e.Expr:
    """`take(expr, mapping)` with the look-up pushed down to parameters and data.

    No other cell is then computed at all, so a NaN there cannot reach a gradient. Definitions on the way get a copy
    whose name ends in `suffix`. `known` has shorter forms of some values at the chosen cells.
    """
    touched = {*mapping, *e.union(*(index.dims for index in mapping.values()))}

    @cache
    def push(inner: e.Expr) -> e.Expr:
        if not mapping.keys() & set(inner.dims):
            return inner
        if known and inner in known:
            return known[inner]
        if isinstance(inner, e.Dist | e.LogDensity):
            return map_children(inner, push)
        if inner.stage is not e.Stage.PARAMETER:
            return e.take(inner, mapping)
        match inner:
            case e.Ref(name) if (value := draft.behind(inner)) is not inner:
                moved = simplify(push(value))
                if isinstance(bare(moved), e.Ref | e.Take):
                    return moved
                copy = draft.define(f"{name}_{suffix}", moved)
                if name in draft.vouched:
                    draft.vouched.add(copy.name)
                return copy
            case e.Take(value, axes, indices) if touched.isdisjoint(axes):
                return e.Take(push(value), axes, tuple(map(push, indices)))
            case e.Take(value, axes, _) if not mapping.keys().isdisjoint(axes):  # a lag
                return at(draft, value, mapping | {dim: push(index) for dim, index in inner.mapping.items()}, suffix)
            case e.Call():
                return map_children(inner, push)
            case Apply() if touched.isdisjoint(inner.mixed_dims):
                return map_children(inner, push)
            case e.Expand(value):
                return e.expand(push(value), e.take(inner, mapping).dims)
            case e.Reduce(dim=dim) | e.Along(dim=dim) | e.Stack(dim=dim) if not _mixes(inner, dim, touched):
                return map_children(inner, push)
        return e.take(inner, mapping)

    return simplify(push(expr))


def _mixes(expr: e.Expr, dim: str, touched: set[str]) -> bool:
    grouped = isinstance(expr, e.Reduce) and expr.group is not None
    return grouped or dim in touched or (isinstance(expr, e.Along) and e.twin(dim) in touched)


def cells_where(
    draft: Draft, condition: e.Expr, subject: str, suffix: str, dims: e.Dims | None = None
) -> tuple[str, dict[str, e.Expr]]:
    """A new dimension with the cells in which a data condition holds, and each cell's place along the old ones."""
    dims = dims or draft.longest_first(condition.dims)
    name = f"observed_{subject}" if draft.readable else f"{subject}_{suffix}"
    argument = (e.expand(condition, dims), dims)
    for derive in draft.derived if draft.readable else ():  # its likelihood and its predictions share the cells
        if (derive.new_dims, derive.arguments) == ((name,), (argument,)):
            return name, dict(zip(dims, derive.outputs, strict=True))
    cell = draft.new_dim(name, ROWS + 1)
    if (count := draft.cells(dims)) is not None:
        draft.sizes[cell] = count
    hint = f"{{}}_of_{subject}" if draft.readable else f"{subject}_{suffix}_{{}}"
    places = {dim: draft.output(hint.format(e.base(dim)), (cell,), dim, selects=suffix) for dim in dims}
    draft.derived.append(Derive("cells_where", (argument,), tuple(places.values()), (cell,), draft.span))
    return cell, dict(places)


def row_data(draft: Draft, expr: e.Expr, row: str) -> list[e.Expr] | None:
    """The data through which `expr` varies along `row`; None if it also varies through a parameter or other rows."""
    found: dict[e.Expr, None] = {}

    @cache
    def search(inner: e.Expr) -> bool:
        if row not in inner.dims:
            return True
        is_value = not isinstance(inner, e.Dist | e.LogDensity)
        if inner.stage is not e.Stage.PARAMETER and is_value and not _saturates(draft, inner):
            if row in bare(inner).dims:
                found[bare(inner)] = None
            return True
        match inner:
            case e.Ref():
                return draft.behind(inner) is not inner and search(draft.behind(inner))
            case e.Take(value, axes, indices):
                return all(map(search, indices)) and (row in axes or search(value))
            case e.Reduce(group=e.Expr()):
                return False
            case e.Along(dim=dim) | e.Stack(dim=dim) if e.base(dim) == row:
                return False
        return all(map(search, inner.children))

    return list(found) if search(expr) else None


def _saturates(draft: Draft, data: e.Expr) -> bool:
    """Whether rows can round to one probability, although the likelihood reads their logarithms, which differ."""
    ops = (part.op for part in draft.walk_behind(data) if isinstance(part, e.Call | e.Along))
    return isinstance(draft.behind(data), e.Call | e.Along) and not {"logistic", "Phi", "softmax"}.isdisjoint(ops)


def count_distinct(draft: Draft, keys: list[e.Expr], row: str) -> int | None:
    """An upper bound, from the plan, on how many distinct rows the keys have."""
    rows = draft.sizes.get(row)
    if draft.plan.distinct is None or rows is None:
        return None
    names, columns = set(), {column.ref for column in draft.model.columns.values()}
    pending, seen = list(keys), set()
    while pending:
        key = pending.pop()
        if key in seen or not key.dims:
            continue
        seen.add(key)
        if isinstance(key, e.Ref) and key.name in draft.model.columns:
            names.add(key.name)
        elif isinstance(key, e.Call) and key.op == "missing" and key.args[0] in columns:
            names.add(f"{key.args[0].name}?")  # type: ignore[attr-defined]
        elif isinstance(key, e.Take) and row not in key.value.dims and not _on_table_rows(draft, key):
            pending.extend(key.indices)
        elif isinstance(key, e.Take):
            pending.append(key.value)
        elif draft.behind(key) is not key:
            pending.append(draft.behind(key))
        elif not key.children and any(draft.lengths[e.base(dim)] >= ROWS for dim in key.dims):
            return rows
        else:
            pending.extend(key.children)
    return min(rows, draft.plan.distinct(frozenset(names)))


def _on_table_rows(draft: Draft, take: e.Take) -> bool:
    """Whether this look-up only picks some of a table's rows, as a mask does."""
    masks = (derive for derive in draft.derived if derive.helper == "cells_where" and len(derive.outputs) == 1)
    picks = {mask.outputs[0] for mask in masks}
    return all(index in picks for index in take.indices)


def distinct_rows(draft: Draft, keys: list[e.Expr], row: str, count: int) -> tuple[str, e.Ref, e.Ref]:
    """A new dimension with one cell for each distinct row of the keys; each cell's first row; each row's cell."""
    arguments = tuple((key, (row, *e.without(key.dims, [row]))) for key in keys or [e.expand(e.Const(0), [row])])
    for derive in draft.derived:
        if derive.helper == "distinct_rows" and set(derive.arguments) == set(arguments):
            return derive.new_dims[0], derive.outputs[0], derive.outputs[1]
    cell = draft.new_dim("cell", ROWS - 1)
    draft.sizes[cell] = count
    first = draft.output(f"first_of_{cell}", (cell,), row, selects="by_cell")
    member = draft.output(f"{cell}_of_row", (row,), cell)
    draft.derived.append(Derive("distinct_rows", arguments, (first, member), (cell,), draft.span))
    return cell, first, member
