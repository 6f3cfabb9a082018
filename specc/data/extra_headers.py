"""Qualtrics's extra header rows are set aside. A spec that deals with them itself must still mean what it says.

So a table's `where` sees them, and they stay in the table if the `where` of an `observe` is what leaves them out.
"""

from collections.abc import Callable, Iterator

from specc.arrays import Array
from specc.data.columns import FileColumn
from specc.data.spelling import MISSING
from specc.data.stack import StackedSheets
from specc.ir import Column, Dataset, Model, Table, refs, walk
from specc.ir.expr import Along, Expr, Position, Reduce, base


def spec_masks_them(
    model: Model, table: Table, dataset: Dataset, extra: Array, read: Callable[[str, Column], FileColumn]
) -> bool:
    """Whether its columns can hold these rows, and it names one of their labels or leaves rows out by their number."""
    masks = [observe.mask for observe in model.observations.values() if observe.mask is not None]
    if not masks or any(not column.ref.type.dim or column.ref.dims[1:] for column in table.file_columns):
        return False
    is_named = False
    for column in table.file_columns:
        dim, (labels, codes) = str(column.ref.type.dim), read(column.header, column).coded
        own = {labels[code] for code in codes[extra]} - {labels[code] for code in codes[~extra]} - MISSING
        if dim in dataset.labels:
            if not own <= set(dataset.texts(dim)):
                return False
            is_named |= bool(own)
        is_named |= any(use.dim == dim and own.intersection(use.labels) for use in model.label_uses)
    return is_named or _counts_rows(model, table, *masks)


def needs_real_rows(table: Table) -> bool:
    """A statistic of numbers in the table's `where`, such as `mean(age, t)`, has no value with these rows in it."""
    statistics = [e for e in walk(table.where) if isinstance(e, Reduce | Along)] if table.where is not None else []
    return any(not ref.type.dim and table.name in ref.dims for each in statistics for ref in refs(each))


def about_extra_headers(model: Model, table: Table, stack: StackedSheets, kept: Array) -> Iterator[str]:
    extra = stack.extra_headers
    if (extra & kept).any():
        yield (
            f"{stack.rows.span(int(extra.argmax()))}: Qualtrics's extra header rows count as rows here, because the "
            "`where` of an `observe` seems to be meant for them. If it is, delete it: specc sets them aside by itself."
        )
    elif (
        extra.any()
        and table.where is not None
        and not needs_real_rows(table)
        and _counts_rows(model, table, table.where)
    ):
        yield (
            f"{stack.name}: in the table's `where`, index({table.name}) counts Qualtrics's extra header rows too, so "
            f"the first response is row {int(extra.argmin()) + 1}. They are set aside without any `where`."
        )


def _counts_rows(model: Model, table: Table, *conditions: Expr) -> bool:
    return any(isinstance(e, Position) and base(e.dim) == table.name for e in model.walk_through(*conditions))
