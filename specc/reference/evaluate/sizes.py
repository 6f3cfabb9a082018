"""How large a model's values are, known from the dimensions alone."""

from collections.abc import Iterable, Iterator

from specc import limits
from specc.errors import Span, SpeccError
from specc.ir import Dataset, Define, Model, Observe, Prior, Recur, term_roots
from specc.ir.expr import Dims, Dist, Expr, LogDensity, union


def statement_roots(model: Model) -> Iterator[tuple[Span, tuple[Expr, ...]]]:
    """The expressions of each statement that computes something, in source order."""
    for statement in model.statements:
        match statement:
            case Define():
                yield statement.span, (statement.value,)
            case Prior() | Observe():
                yield statement.span, term_roots(statement)
            case Recur():
                yield from ((define.span, (define.value,)) for define in statement.definitions)
                yield from ((state.span, (state.start, state.next)) for state in statement.states)


def working_dims(expr: Expr) -> Dims:
    """A density is computed for every arm or accumulator before they are combined."""
    if not isinstance(expr, LogDensity):
        return expr.dims

    def consumed(dist: Dist) -> Dims:
        return union(dist.bound if dist.traits.competing else dist.event_dims, *map(consumed, dist.inner))

    return union(expr.dims, consumed(expr.dist))


def cell_count(dataset: Dataset, expr: Expr) -> int:
    return dataset.cells(working_dims(expr))


def refuse_large(model: Model, dataset: Dataset, exprs: Iterable[Expr], span: Span | None, states: int = 1) -> None:
    """Without a span, the error points at the longest dimension."""
    for expr in exprs:
        cells = cell_count(dataset, expr) * states
        if cells > limits.ARRAY_CELLS:
            dims = working_dims(expr)
            sizes = [f"{dataset.size(dim):,} {dim}" for dim in dims]
            sizes += [f"{states:,} summed-out states"] * (states > 1)
            raise SpeccError(
                f"this needs a value with {cells:,} cells ({' × '.join(sizes)}), and the limit is "
                f"{limits.ARRAY_CELLS:,}. Is a subscript missing, or a dimension larger than you meant?",
                span or model.dim(max(dims, key=dataset.size)).span,
            )
