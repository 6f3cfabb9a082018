"""Words for a cell, for messages."""

from specc.ir import Dataset, Model, number, show
from specc.ir.expr import Expr, base
from specc.reference.evaluate.named import Cell


def place(dataset: Dataset, cell: Cell) -> str:
    """Such as ` at data.csv:12, rater 3`; nothing for a scalar."""
    rows = [str(dataset.rows[base(dim)].span(at)) for dim, at in cell.items() if base(dim) in dataset.rows]
    labels = [
        f"{dim} {dataset.labels[base(dim)][at]}"
        for dim, at in cell.items()
        if base(dim) in dataset.labels and base(dim) not in dataset.rows
    ]
    return f" {'at' if rows else 'for'} {', '.join(rows + labels)}" if rows or labels else ""


def quoted_expr(model: Model, expr: Expr) -> str:
    text = show(expr, model.dims)
    return f"'{text}'" if len(text) <= 70 else f"'{text[:69]}…'"


def figure(value: float) -> str:
    return number(float(f"{value:.12g}"))
