"""A dataset in which each level of a grouping stands some number of times, with all that belongs to it.

First come the rows of every level's first copy, as the file has them, then those of the second, and so on. So a
history keeps its order: a new subject runs through its model's trials, and new items follow a subject's old ones.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from specc import limits
from specc.arrays import Array
from specc.batch.sizes.belonging import NOBODY, Owners
from specc.errors import SpeccError
from specc.ir import Constant, Dataset, Dim, Model, Rows
from specc.ir.expr import base
from specc.problem import Problem
from specc.reference import evaluate_data


@dataclass(frozen=True)
class _Axis:
    """For each new position along a dimension, the old one that it repeats, and which copy of it this is."""

    old: Array
    copy: Array
    old_size: int

    def position(self, old: Array, copy: Array) -> Array:
        found = np.searchsorted(self.copy * self.old_size + self.old, copy * self.old_size + old)
        return np.where(old >= 0, found, old)


def copied(problem: Problem, owners: Owners, copies: Array, given: Collection[str]) -> Dataset:
    """`given` are the constants that the user has set."""
    model, dataset = problem.model, problem.dataset
    repeats = {dim: np.where(owner == NOBODY, 1, copies[owner]) for dim, owner in owners.items()}
    _check_size(problem, {dim: int(counts.sum()) for dim, counts in repeats.items()})
    axes = {dim: _axis(counts) for dim, counts in repeats.items()}
    columns = {}
    for name, column in model.columns.items():
        values, dims = dataset.columns[name], [base(dim) for dim in column.ref.dims]
        for number, dim in enumerate(dims):
            values = values.take(axes[dim].old, number) if dim in axes else values
        levels = axes.get(column.ref.type.dim or "")
        columns[name] = values if levels is None else levels.position(values, axes[dims[0]].copy)
    labels = {dim: _labels(dataset.labels[dim], axis) for dim, axis in axes.items()}
    rows = {dim: _rows(dataset.rows[dim], axis.old) for dim, axis in axes.items() if dim in dataset.rows}
    resized = Dataset(dataset.labels | labels, columns, dict(dataset.constants), dataset.rows | rows)
    _recompute(model, resized, given)
    return resized


def _check_size(problem: Problem, sizes: dict[str, int]) -> None:
    for name, table in problem.model.tables.items():
        widths = [
            int(np.prod([sizes.get(dim, problem.dataset.size(dim)) for dim in c.ref.dims[1:]])) for c in table.columns
        ]
        rows = sizes.get(name, problem.dataset.size(name))
        if not rows:
            raise SpeccError(f"the table '{name}' would have no rows.", table.span)
        if (count := rows * max(widths, default=1)) > max(limits.DESIGN_ROWS, problem.dataset.size(name)):
            raise SpeccError(
                f"a column of '{name}' would have {count:,} values, and the limit is {limits.DESIGN_ROWS:,}.",
                table.span,
            )


def _axis(repeats: Array) -> _Axis:
    old = np.repeat(np.arange(len(repeats)), repeats)
    copy = np.arange(len(old)) - (repeats.cumsum() - repeats)[old]
    order = np.lexsort([old, copy])
    return _Axis(old[order], copy[order], len(repeats))


def _labels(labels: Sequence[str] | range, axis: _Axis) -> Sequence[str] | range:
    """The second copy of `ann` is `ann#2`."""
    if isinstance(labels, range):
        return range(1, len(axis.old) + 1)
    mark = "#"
    while any(mark in label for label in labels):
        mark += "#"
    return [
        f"{labels[old]}{mark}{copy + 1}" if copy else labels[old] for old, copy in zip(axis.old, axis.copy, strict=True)
    ]


def _rows(rows: Rows, old: Array) -> Rows:
    """A message about a new row names the line that it repeats."""
    file = np.searchsorted(rows.starts, old, side="right") - 1
    starts = np.flatnonzero(np.diff(file, prepend=-1))
    files = tuple(rows.files[at] for at in file[starts])
    return replace(rows, lines=rows.lines[old], files=files, starts=tuple(starts.tolist()))


def _recompute(model: Model, dataset: Dataset, given: Collection[str]) -> None:
    """Constants and sizes that come from the data, such as `size(subject) - 1`, unless a column is laid out by them."""
    in_columns = {dim for column in model.columns.values() for dim in (*column.ref.dims, column.ref.type.dim)}
    outcomes = model.outcome_columns.keys()
    for statement in model.statements:
        match statement:
            case Constant(ref, value) if ref.name not in given and outcomes.isdisjoint(model.names_behind(value)):
                dataset.constants[ref.name] = float(evaluate_data(model, dataset, value))
            case Dim(name, labels=None, size=size) if size is not None and name not in in_columns:
                count = float(evaluate_data(model, dataset, size))
                if not (1 <= count <= limits.ARRAY_CELLS and count.is_integer()):
                    raise SpeccError(f"'{name}' cannot have {count:g} labels.", statement.span)
                dataset.labels[name] = range(1, int(count) + 1)
