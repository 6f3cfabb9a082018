"""One `table` statement: read the source, apply `where`, and add its columns and levels to the dataset."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from specc.arrays import Array
from specc.data.columns import ABSENT, FileColumn, file_headers, infer_levels, joined, several_values
from specc.data.conversions import to_arrow
from specc.data.doubts import about_eprime_outcome, about_labels, about_numbers, unnamed_lists
from specc.data.extra_headers import about_extra_headers, needs_real_rows, spec_masks_them
from specc.data.filtering import Evaluate, RowFilter
from specc.data.joined_factors import join_factors
from specc.data.numbers import uses_decimal_commas
from specc.data.readers.sources import Source, read_source
from specc.data.sheet import Wanted
from specc.data.spelling import SPACE_BAR, quoted
from specc.data.stack import StackedSheets
from specc.errors import Span, SpeccError
from specc.ir import Column, Dataset, Model, Rows, SetAside, Table, walk
from specc.ir.expr import Expr, Label, base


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
    doubts: list[str] = field(default_factory=list)

    def load(self) -> None:
        table, dataset, stack = self.table, self.dataset, self.stack
        for header in stack.wanted.headers:
            stack.column(header)  # a wrong header is reported before any wrong cell
        self.doubts += stack.path_doubts()
        kept, rows = self._choose_rows()
        dataset.rows[table.name] = rows

        def read(header: str, column: Column | None = None) -> FileColumn:
            return self._read(header, column).kept(kept, rows)

        dataset.labels[table.name] = range(1, len(rows.lines) + 1) if table.key is None else read(table.key).keys()
        if table.key is not None:
            self.doubts += about_labels(read(table.key), exact=True)
        for column in table.file_columns:
            parts = [read(header, column) for header in file_headers(column, dataset)]
            convert = self._factor if column.ref.type.dim else self._numbers
            dataset.columns[column.ref.name] = joined(column, convert(column, parts))
            for part in parts if "E-Prime" in rows.format and self._is_plain_outcome(column) else ():
                self.doubts += about_eprime_outcome(part, stack.first_repeat(part.header, kept))
        dataset.rows[table.name] = replace(rows, doubts=tuple(dict.fromkeys(self.doubts)))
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
        if self.replacement is None and not table.path:
            raise SpeccError(
                f"the table '{table.name}' names no file. Give one with --data {table.name}=FILE (in Python, data=), "
                f'or write table {table.name} from "FILE".',
                table.span,
            )
        if self.replacement is None:
            return read_source(table.path, wanted, self.folder)
        return read_source(self.replacement, wanted, name=table.name)

    @cached_property
    def comma_file(self) -> bool:
        factors = {column.header for column in self.table.file_columns if column.ref.type.dim} | {self.table.key}
        numbers = (self.stack.column(header) for header in self.stack.wanted.headers if header not in factors)
        if (extra := self.stack.extra_headers).any():
            numbers = (cells.filter(to_arrow(~extra)) for cells in numbers)
        return self.stack.comma_file or uses_decimal_commas(numbers)

    def _choose_rows(self) -> tuple[Array, Rows]:
        """A flag for each of the files' rows, and where the kept ones are."""
        stack, where = self.stack, self.table.where
        extra = stack.extra_headers
        if extra.all():
            raise SpeccError("there are no rows below the header", stack.sheets[0].span)
        if extra.any() and spec_masks_them(self.model, self.table, self.dataset, extra, self._read):
            extra = np.zeros_like(extra)
        kept = ~extra if where is None else self._passing(where, extra)
        self.doubts += about_extra_headers(self.model, self.table, stack, kept)
        deciding = self.model.columns_behind(where).values() if where is not None else ()
        stack.refuse_faults(kept, (column.header for column in deciding if column in self.table.columns))
        rows = stack.rows.kept(np.flatnonzero(kept))
        set_aside: tuple[SetAside, ...] = ()
        if extra.any():
            set_aside = (SetAside("extra header", int(extra.sum()), stack.rows.span(int(extra.argmax()))),)
        return kept, replace(rows, dropped=int((~kept & ~extra).sum()), set_aside=(*set_aside, *rows.set_aside))

    def _read(self, header: str, column: Column | None = None) -> FileColumn:
        """In all rows, before `where`."""
        found = FileColumn.of(self.stack, header, self.comma_file)
        if column is None or not column.ref.type.dim:
            return found
        named = self._named_labels(base(column.ref.type.dim))
        if not column.optional and found.space_bars.any():
            named |= {SPACE_BAR}
        return replace(found, named=named)

    def _named_labels(self, dim: str) -> frozenset[str]:
        """By the spec, or by the fit whose new rows these are."""
        known = self.dataset.labels.get(dim, ())
        named = [*self.levels.get(dim, ()), *map(str, known[:1000] if isinstance(known, range) else known)]
        named += [label for use in self.model.label_uses if base(use.dim) == dim for label in use.labels]
        in_where = walk(self.table.where) if self.table.where is not None else ()
        return frozenset([*named, *(e.label for e in in_where if isinstance(e, Label) and base(e.dim) == dim)])

    def _numbers(self, column: Column, parts: list[FileColumn]) -> list[Array]:
        kind = column.ref.type.kind
        low, high = [float(self.evaluate(self.dataset, end)) for end in column.bounds or ()] or (-np.inf, np.inf)
        converted = [part.numbers(kind) for part in parts]
        for part, values in zip(parts, converted, strict=True):
            part.check_numbers(values, kind, low, high)
            _require(column, part, np.isnan(values))
            self.doubts += about_numbers(part)
        return converted

    def _is_plain_outcome(self, column: Column) -> bool:
        """Observed in every row."""
        unmasked = (observe for observe in self.model.observations.values() if observe.mask is None)
        return any(column.ref.name in self.model.names_behind(*observe.outcomes) for observe in unmasked)

    def _factor(self, column: Column, parts: list[FileColumn]) -> list[Array]:
        dim, labels = str(column.ref.type.dim), self.dataset.labels
        for part in parts:
            if (several := unnamed_lists(part)) and part.names_an_item:  # `press == "f"` would take them for no f
                part.refuse(part.coded.positions(several, exact=True) >= 0, several_values)
            self.doubts += about_labels(part, column.exact)
            if part.file_levels and (bare := self.stack.file_without_labels(part.header)):
                self.doubts.append(
                    f"{bare}: column {quoted(part.header)} has no value labels here, though it has in other files, so "
                    "its numbers are levels of their own. Label them too, or declare the numbers: factor(1, 2)."
                )
        if dim not in labels:
            labels[dim] = infer_levels(parts, self.levels.get(dim, ()), column.exact)
        converted = [part.positions(dim, labels[dim], column.exact) for part in parts]
        for part, positions in zip(parts, converted, strict=True):
            _require(column, part, positions == ABSENT)
        if not labels[dim]:
            raise SpeccError(f"'{column.ref.name}' has no levels: all its cells are missing", Span(self.stack.name))
        return converted

    def _passing(self, where: Expr, extra: Array) -> Array:
        """A flag for each of the files' rows."""
        seen = ~extra if needs_real_rows(self.table) else np.ones_like(extra)
        rows = self.stack.rows.kept(np.flatnonzero(seen))

        def read(header: str, column: Column | None) -> FileColumn:
            return self._read(header, column).kept(seen, rows)

        filtered = self.levels or getattr(self.replacement, "attrs", {}).get("filtered")
        absent: Literal["error", "warning", "expected"] = "expected" if filtered else "warning"
        absent = "error" if self.replacement is None else absent
        chooser = RowFilter(self.table, self.dataset, self.evaluate, rows, read, absent, extra[seen], self.doubts)
        passes = np.zeros_like(extra)
        passes[seen] = chooser.kept(where)
        return passes


def _require(column: Column, part: FileColumn, missing: Array) -> None:
    if not column.optional:
        part.refuse(
            missing, lambda _: f"has a missing value. To allow that, put ? after the type of {column.ref.name}."
        )
