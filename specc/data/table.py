"""One `table` statement: read the source, apply `where`, and add its columns and levels to the dataset."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from specc.arrays import Array
from specc.data.columns import ABSENT, FileColumn, file_headers, infer_levels, joined
from specc.data.filtering import Evaluate, RowFilter
from specc.data.joined_factors import join_factors
from specc.data.numbers import uses_decimal_commas
from specc.data.readers.sources import Source, read_source
from specc.data.sheet import StackedSheets, Wanted
from specc.errors import Span, SpeccError
from specc.ir import Column, Dataset, Model, Rows, Table
from specc.ir.expr import base


@dataclass
class TableLoader:
    model: Model
    table: Table
    dataset: Dataset
    evaluate: Evaluate
    levels: Mapping[str, Sequence[str]]
    folder: Path
    replacement: "Source | None"
    spare: Collection[str]

    def load(self) -> None:
        table, dataset = self.table, self.dataset
        for header in self.stack.wanted.headers:
            self.stack.column(header)  # a wrong header is reported before any wrong cell
        if not len(self.stack.rows.lines):
            raise SpeccError("there are no rows below the header", self.stack.sheets[0].span)
        kept = None if table.where is None else self._filter().kept(table.where)
        rows = dataset.rows[table.name] = self.stack.rows if kept is None else self.stack.rows.kept(kept)

        def read(header: str) -> FileColumn:
            return self._read(header, rows, kept)

        dataset.labels[table.name] = range(1, len(rows.lines) + 1) if table.key is None else read(table.key).keys()
        for column in table.file_columns:
            parts = [read(header) for header in file_headers(column, dataset)]
            convert = self._factor if column.ref.type.dim else self._numbers
            dataset.columns[column.ref.name] = joined(column, convert(column, parts))
        for column in (column for column in table.columns if column.parts):
            name = column.ref.name
            found = join_factors(self.model, dataset, column, self.levels.get(name, ()))
            dataset.labels[name], dataset.columns[name] = found
            if not dataset.labels[name]:
                raise SpeccError(f"'{name}' has no levels: no row has all of its parts", Span(self.stack.name))

    @cached_property
    def stack(self) -> StackedSheets:
        table = self.table
        # A column may run across a dimension that this very table gives, and then its headers are not known yet.
        known = [c for c in table.file_columns if all(base(dim) in self.dataset.labels for dim in c.ref.dims[1:])]
        headers = [header for column in known for header in file_headers(column, self.dataset)]
        wanted = Wanted(
            tuple(dict.fromkeys(headers if table.key is None else [table.key, *headers])),
            everything=len(known) < len(table.file_columns),
            optional=table.key is None and table.where is None and all(c.optional for c in table.columns),
            spare=frozenset(h for c in known if c.ref.name in self.spare for h in file_headers(c, self.dataset)),
        )
        if self.replacement is None:
            return read_source(table.path, wanted, self.folder)
        return read_source(self.replacement, wanted, name=table.name)

    @cached_property
    def comma_file(self) -> bool:
        factors = {column.header for column in self.table.file_columns if column.ref.type.dim} | {self.table.key}
        numbers = (self.stack.column(header) for header in self.stack.wanted.headers if header not in factors)
        return self.stack.comma_file or uses_decimal_commas(numbers)

    def _read(self, header: str, rows: Rows, kept: Array | None = None) -> FileColumn:
        cells = self.stack.column(header)
        return FileColumn(header, cells if kept is None else cells.take(kept), rows, self.comma_file)

    def _numbers(self, column: Column, parts: list[FileColumn]) -> list[Array]:
        kind = column.ref.type.kind
        low, high = [float(self.evaluate(self.dataset, end)) for end in column.bounds or ()] or (-np.inf, np.inf)
        converted = [part.numbers(kind) for part in parts]
        for part, values in zip(parts, converted, strict=True):
            part.check_numbers(values, kind, low, high)
            _require(column, part, np.isnan(values))
        return converted

    def _factor(self, column: Column, parts: list[FileColumn]) -> list[Array]:
        dim, labels = str(column.ref.type.dim), self.dataset.labels
        if dim not in labels:
            labels[dim] = infer_levels(parts, self.levels.get(dim, ()), column.exact)
        converted = [part.positions(dim, labels[dim], column.exact) for part in parts]
        for part, positions in zip(parts, converted, strict=True):
            _require(column, part, positions == ABSENT)
        if not labels[dim]:
            raise SpeccError(f"'{column.ref.name}' has no levels: all its cells are missing", Span(self.stack.name))
        return converted

    def _filter(self) -> RowFilter:
        rows = self.stack.rows
        filtered = self.levels or getattr(self.replacement, "attrs", {}).get("filtered")
        absent: Literal["error", "warning", "expected"] = "expected" if filtered else "warning"
        absent = "error" if self.replacement is None else absent
        return RowFilter(self.table, self.dataset, self.evaluate, rows, lambda header: self._read(header, rows), absent)


def _require(column: Column, part: FileColumn, missing: Array) -> None:
    if not column.optional:
        part.refuse(
            missing, lambda _: f"has a missing value. To allow that, put ? after the type of {column.ref.name}."
        )
