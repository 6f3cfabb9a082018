"""A table's `where`, which sees the whole file before any type or level is enforced."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pyarrow.compute as pc

from specc.arrays import Array, is_missing
from specc.data.columns import ABSENT, UNKNOWN, FileColumn, file_headers, joined, unknown_label
from specc.data.conversions import to_arrow, to_texts
from specc.data.doubts import about_numbers, about_spelling
from specc.data.spelling import loose, sorted_labels
from specc.errors import SpeccError
from specc.ir import Column, Dataset, Rows, Table, refs, walk
from specc.ir.expr import Call, Expr, Label, base

Evaluate = Callable[[Dataset, Expr], Array]


@dataclass
class RowFilter:
    table: Table
    dataset: Dataset
    evaluate: Evaluate
    rows: Rows
    read: Callable[[str, Column | None], FileColumn]
    absent_labels: Literal["error", "warning", "expected"]
    # Extra header rows. They are never kept, but a spec that drops them itself can name their labels and count them.
    ignored: Array
    doubts: list[str]  # is added to

    def kept(self, where: Expr) -> Array:
        """A flag for each row."""
        rows, name = self.rows, self.table.name
        whole = Dataset(
            {**self.dataset.labels}, {**self.dataset.columns}, self.dataset.constants, {**self.dataset.rows}
        )
        whole.rows[name] = rows
        whole.labels[name] = range(1, len(rows.lines) + 1)
        if self.table.key is not None:
            keys = self.read(self.table.key, None).coded
            whole.labels[name] = [keys.labels[code] for code in keys.codes]
        read = {ref.name for ref in refs(where)}
        parts = {
            column: [self.read(header, column) for header in file_headers(column, whole)]
            for column in self.table.file_columns
            if column.ref.name in read or (column.owns_levels and len(column.ref.dims) == 1)
        }
        for column, columns in parts.items():
            if column.ref.type.dim:
                converted = self._unfiltered_factor(column, columns, where, whole)
                for part in columns if column.ref.name in read else ():
                    self.doubts += about_spelling(part, column.exact)
            else:
                converted = [self._without_ignored(part).numbers(column.ref.type.kind) for part in columns]
                self.doubts += (doubt for part in columns for doubt in about_numbers(part))
            whole.columns[column.ref.name] = joined(column, converted)
        for label in walk(where):
            if isinstance(label, Label) and label.label not in whole.texts(label.dim):
                self._absent_label(label, whole)
        passes = np.broadcast_to(self.evaluate(whole, where), rows.lines.shape)  # 1, 0, or NaN if it cannot be told
        passes = np.where(self.ignored, 0, passes)
        for column, columns in parts.items():
            if column.ref.name in read:
                _refuse_undecided(column, columns, np.isnan(passes), whole)
        if np.isnan(passes).any():
            raise SpeccError("`where` is undefined for this row", rows.span(int(np.argmax(np.isnan(passes)))))
        if not passes.any():
            count = np.count_nonzero(~self.ignored)
            raise SpeccError(f"`where` keeps none of the {count:,} rows of {rows.file}", self.table.span)
        return np.asarray(passes != 0)

    def _without_ignored(self, part: FileColumn) -> FileColumn:
        if not self.ignored.any():
            return part
        return replace(part, cells=pc.if_else(to_arrow(self.ignored), to_texts([""])[0], part.cells.cast("string")))

    def _unfiltered_factor(self, column: Column, parts: list[FileColumn], where: Expr, whole: Dataset) -> list[Any]:
        """Labels that are not levels follow those that are, since their rows may yet be dropped."""
        dim = str(column.ref.type.dim)
        declared = whole.texts(dim) if dim in whole.labels else []
        strays = {p.coded.labels[code] for p in parts for code in p.coded.codes[p.coded.positions(declared) == UNKNOWN]}
        named = [e.label for e in walk(where) if isinstance(e, Label) and e.dim == dim]
        spelt = {} if column.exact else {loose(label): label for label in named}
        labels = declared + sorted_labels({spelt.get(loose(label), label) for label in strays})
        converted = [part.coded.positions(labels, column.exact) for part in parts]
        if _only_compared(column, where) and any((positions == ABSENT).any() for positions in converted):
            # An empty cell equals no label: `where task == "test"` drops the rows that have no task.
            converted = [np.where(positions == ABSENT, len(labels), positions) for positions in converted]
            labels.append("")
        whole.labels[dim] = labels
        return converted

    def _absent_label(self, label: Label, whole: Dataset) -> None:
        """A slip if the spec's own file lacks it. Other data, such as simulated rows, may well have none to drop."""
        known = whole.texts(label.dim)
        message = f"`where` names {unknown_label(label.label, label.dim, [text for text in known if text])}"
        if self.absent_labels == "error":
            raise SpeccError(message, self.table.span)
        if self.absent_labels == "warning":
            logging.getLogger("specc").warning("%s: %s", self.table.span, message)
        whole.labels[base(label.dim)] = [*known, label.label]


def _only_compared(column: Column, where: Expr) -> bool:
    users = [expr for expr in walk(where) if column.ref in expr.children]
    return all(isinstance(user, Call) and user.op in ("eq", "ne") for user in users)


def _refuse_undecided(column: Column, parts: list[FileColumn], undecided: Array, whole: Dataset) -> None:
    values = whole.columns[column.ref.name].reshape(len(undecided), -1)
    test = f"missing({column.ref.name})"
    advice = (
        f"To drop such rows, put ? after its type and add `and not {test}`. "
        f"To keep them, as `deadline` needs for timeouts, write `{test} or (…)`."
    )
    for part, gap in zip(parts, is_missing(values).T, strict=True):
        part.refuse(undecided & gap, lambda _: f"has no value, so `where` cannot decide. {advice}")
