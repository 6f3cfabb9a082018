"""A problem for each level of a column, as if the data held that level's rows alone."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from specc.arrays import Array, is_missing
from specc.errors import Span, SpeccError
from specc.ir import Column, Model, figure
from specc.ir.expr import base
from specc.problem import Problem, narrowed
from specc.reference import check_data, evaluate_data
from specc.words import did_you_mean


class LevelSplit:
    """`by` is a column, by its name in the spec or in the file, or a keyed table."""

    def __init__(self, problem: Problem, by: str, given: Collection[str]) -> None:
        """`given` are the constants that the user has set. The others are computed anew from each level's rows."""
        self.problem, self.given = problem, given
        model, dataset = problem.model, problem.dataset
        columns = [column for column in model.columns.values() if len(column.ref.dims) == 1]
        named = next((column for column in columns if by in (column.ref.name, column.header)), None)
        self.dim = named.ref.type.dim if named else by if by in model.dims else None
        # The table with the named column is split by that one, even if others point at the same dimension.
        chosen = [*(c for c in reversed(columns) if self.dim and c.ref.type.dim == self.dim), *filter(None, [named])]
        self._levels = {table: self._values(column) for table, column in {c.ref.dims[0]: c for c in chosen}.items()}
        if self.dim in model.tables:
            self._levels[self.dim] = np.arange(dataset.size(self.dim))
        if not self._levels:
            known = [*(column.ref.name for column in columns), *model.tables]
            raise SpeccError(
                f"--by: no table has a column '{by}'.{did_you_mean(by, known)} The spec must declare it, as in "
                f"'{by}: factor'.",
                Span(problem.spec.file),
            )
        observed = {column.ref.dims[0]: column for column in model.outcome_columns.values()}
        if not observed:
            raise SpeccError("--by needs a spec that observes a table.", Span(problem.spec.file))
        for table, column in observed.items():
            if table not in self._levels:
                raise SpeccError(f"--by: '{column.ref.name}' is observed, but its table has no '{by}'.", column.span)
        values = np.unique(np.concatenate([self._levels[table] for table in observed]))
        texts = dataset.texts(self.dim) if self.dim else None
        self.levels = {texts[value] if texts else figure(value): value for value in values.tolist()}
        if len(self.levels) < len(values):
            raise SpeccError(f"--by needs a column of labels, and '{by}' is a measurement.", Span(problem.spec.file))
        # With `joined(subject, condition)`, a level is also one subject and one condition.
        parts = [part.type.dim for column in chosen for part in model.plain_parts(column)]
        self.dims = frozenset(filter(None, [self.dim, *parts]))
        self._nested = [dim for dim in model.dims if self._is_nested(dim)]

    def _values(self, column: Column) -> Array:
        values = self.problem.dataset.columns[column.ref.name]
        if (gaps := is_missing(values)).any():
            span = self.problem.dataset.rows[column.ref.dims[0]].span(int(gaps.argmax()))
            raise SpeccError(f"'{column.ref.name}' is missing here, so this row belongs to no level.", span)
        return values

    def _is_nested(self, dim: str) -> bool:
        """Whether a level keeps only its own labels: those of what is split by, or such as a subject's sessions."""
        model = self.problem.model
        if model.dim(dim).labels is not None or model.dim(dim).origin != "levels":
            return False
        pointers = _pointers(model, dim)
        is_named = any(base(use.dim) == dim for use in model.label_uses)
        if is_named or any(c.ref.name in model.outcome_columns or c.ref.dims[0] not in self._levels for c in pointers):
            return False
        if dim in self.dims:
            return True
        pairs = [
            np.broadcast_arrays(self.problem.dataset.columns[c.ref.name].T, self._levels[c.ref.dims[0]])
            for c in pointers
        ]
        labels = np.unique(np.hstack([np.reshape(pair, (2, -1)) for pair in pairs]), axis=1)[0]
        return bool((np.diff(labels[labels >= 0]) > 0).all())

    def alone(self, label: str) -> Problem:
        """Other factors keep all their labels, so an option that one subject never chose is still an option."""
        model, dataset = self.problem.model, self.problem.dataset
        for table, levels in self._levels.items():
            dataset = narrowed(model, dataset, table, np.flatnonzero(levels == self.levels[label]))
        for dim in self._nested:
            used = np.unique(np.concatenate([dataset.columns[c.ref.name].ravel() for c in _pointers(model, dim)]))
            if (used >= 0).any():
                dataset = narrowed(model, dataset, dim, used[used >= 0])
        dataset = replace(dataset, constants=dict(dataset.constants))
        for name, constant in model.constants.items():
            if name not in self.given:
                dataset.constants[name] = float(evaluate_data(model, dataset, constant.value))
        check_data(model, dataset)
        return replace(self.problem, dataset=dataset)


def _pointers(model: Model, dim: str) -> list[Column]:
    return [column for column in model.columns.values() if column.ref.type.dim == dim]
