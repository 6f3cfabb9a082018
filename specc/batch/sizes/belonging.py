"""What is repeated along with a level: its rows, and the levels of any grouping that is nested in it."""

from collections.abc import Iterator

import numpy as np

from specc.arrays import Array
from specc.errors import Span, SpeccError
from specc.ir import Column, Model, group_effects, term_roots
from specc.ir import expr as e
from specc.problem import Problem
from specc.words import did_you_mean

NOBODY = -1
Owners = dict[str, Array]  # for some dimensions, the level that each position belongs to, or NOBODY


def why_not_repeated(model: Model, dim: str) -> str | None:
    """Levels can be repeated only if they are interchangeable, as subjects are and conditions are not."""
    if model.dim(dim).labels is not None or model.dim(dim).origin == "dim":
        return f"the spec declares the levels of '{dim}', so it cannot have others"
    if model.dim(dim).origin == "rows":
        pointed_at = (column.ref.type.dim for column in model.tables[dim].columns)
        if grouping := next(filter(_groupings(model).__contains__, filter(None, pointed_at)), None):
            return f"the rows of '{dim}' belong to levels of '{grouping}', so they are not repeated one by one"
    if any(column.ref.type.dim == dim for column in model.outcome_columns.values()):
        return f"'{dim}' holds the possible outcomes"
    for node in _nodes(model):
        if isinstance(node, e.Label) and e.base(node.dim) == dim:
            return f"the spec names the level '{node.label}' of '{dim}', so its levels are not interchangeable"
        if isinstance(node, e.LabelValues) and e.base(node.dim) == dim:
            return f"the spec reads the labels of '{dim}' as numbers, and new levels would have none"
    return None


def find_owners(problem: Problem, name: str, known: Owners) -> Owners:
    """`known`, and all that follows from it. `name` is the grouping that is being resized."""
    model, owners = problem.model, dict(known)
    while found := next(_newly_owned(problem, owners), None):
        owners[found[0]] = found[1]
    for column in model.columns.values():
        axes = [dim for dim in map(e.base, column.ref.dims) if dim in owners]
        if len(axes) > 1 or (column.ref.type.dim in owners and _is_shared(problem, column, owners)):
            raise SpeccError(
                f"'{column.ref.name}' ties one '{name}' to another, so neither can be repeated alone. "
                "Write a design of the size that you want, and give it with --data.",
                column.span,
            )
    return owners


def _newly_owned(problem: Problem, owners: Owners) -> Iterator[tuple[str, Array]]:
    factors = [column for column in problem.model.columns.values() if column.ref.type.dim and len(column.ref.dims) == 1]
    for column in factors:
        table, dim, positions = column.ref.dims[0], str(column.ref.type.dim), problem.dataset.columns[column.ref.name]
        if dim in owners and table not in owners:
            yield table, _looked_up(owners[dim], positions)
        elif table in owners and dim not in owners and _may_be_nested(problem, column, owners):
            of_levels = np.full(problem.dataset.size(dim), NOBODY)
            of_levels[positions[positions >= 0]] = owners[table][positions >= 0]
            if (of_levels[positions] == owners[table])[positions >= 0].all():
                yield dim, of_levels


def _may_be_nested(problem: Problem, column: Column, owners: Owners) -> bool:
    """In a file with one subject for each condition, a condition also belongs to one subject. It must not multiply."""
    model, dim = problem.model, str(column.ref.type.dim)
    if column.parts:
        return any(model.columns[part].ref.type.dim in owners for part in column.parts)
    count = len(np.unique(owners[column.ref.dims[0]]))
    if count < 2 or why_not_repeated(model, dim):
        return False
    return problem.dataset.size(dim) > count or dim in _groupings(model)


def _is_shared(problem: Problem, column: Column, owners: Owners) -> bool:
    """Whether a factor leads from the rows of one level to another level."""
    if len(column.ref.dims) > 1:
        return True
    positions = problem.dataset.columns[column.ref.name]
    theirs = _looked_up(owners[str(column.ref.type.dim)], positions)
    return bool((theirs != owners[column.ref.dims[0]])[positions >= 0].any())


def _looked_up(owners: Array, positions: Array) -> Array:
    return np.where(positions >= 0, owners[positions], NOBODY)


def _groupings(model: Model) -> set[str | None]:
    """The dimensions whose levels have effects or histories of their own."""
    histories = [column for block in model.recurrences for column in block.by]
    lagged = [node.group for node in _nodes(model) if isinstance(node, e.Lag) and node.group is not None]
    return {*group_effects(model), *(group.type.dim for group in (*histories, *lagged))}


def _nodes(model: Model) -> Iterator[e.Expr]:
    roots = [root for term in model.stochastics for root in term_roots(term)]
    return model.walk_through(*roots, *(report.ref for report in model.reports.values()))


def grouping_named(model: Model, name: str, file: str) -> str:
    """The dimension that `--size NAME=…` means: that of a factor, or the rows of a table."""
    by_header = {column.header: column for column in model.columns.values()}
    keyed = {table.key: table.name for table in model.tables.values()}
    column = model.columns.get(name) or by_header.get(name)
    dim = name if name in model.dims else (column.ref.type.dim if column else keyed.get(name))
    if dim is None and column:
        raise SpeccError(
            f"--size: '{name}' holds numbers, so it has no levels to repeat. If they name subjects or items, declare "
            f"it as '{column.ref.name}: factor'.",
            column.span,
        )
    if dim is None:
        known = [each for each in model.dims if not why_not_repeated(model, each)]
        raise SpeccError(
            f"--size: the spec has no factor '{name}'.{did_you_mean(name, known)} Declare it in the table, as in "
            f"'{name}: factor'.",
            Span(file),
        )
    if cause := why_not_repeated(model, dim):
        raise SpeccError(f"--size: {cause}. It takes a grouping, such as subjects or items.", model.dim(dim).span)
    return dim
