"""Tables whose cells a reader has as Python values: by column, or as rows that each name their own columns."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from specc import limits
from specc.data.conversions import to_arrow, to_texts
from specc.data.sheet import Cells, Sheet, Wanted, check_cell_count
from specc.data.spelling import tidy
from specc.errors import Span, SpeccError

Value: TypeAlias = str | float | None


class CellMaker:
    """Keeps count of the text, since a small file can repeat one long label in every row."""

    def __init__(self, file: str) -> None:
        self.file, self.letters = file, 0

    def __call__(self, values: Sequence[Value]) -> Cells:
        if not any(isinstance(value, str) for value in values):
            return pa.chunked_array([to_arrow(np.array(values, np.float64))])
        texts = [value if isinstance(value, str) else "" if value is None else repr(value) for value in values]
        self.letters += sum(map(len, texts))
        if self.letters > limits.DATA_BYTES:
            raise SpeccError(f"the table has more than {limits.DATA_BYTES:,} letters, the limit", Span(self.file))
        return pa.chunked_array([to_texts(texts)])


class NamedRows:
    """Gathers the wanted columns. A row that lacks one has an empty cell there."""

    def __init__(self, file: str, wanted: Wanted) -> None:
        self.file, self.wanted = file, wanted
        self.columns: dict[str, list[Value] | None] = {}  # None if it is not wanted
        self.kept = 0
        self.lines: list[int] = []

    def add(self, line: int, row: Mapping[str, Value]) -> None:
        for header, value in row.items():
            if header not in self.columns:
                self._add_column(header, line)
            if (column := self.columns[header]) is not None:
                column += [None] * (len(self.lines) - len(column))
                column.append(value)
        self.lines.append(line)
        check_cell_count(len(self.lines), self.kept, self.file)

    def _add_column(self, header: str, line: int) -> None:
        if len(self.columns) >= limits.FILE_COLUMNS:
            raise SpeccError(f"there are more than {limits.FILE_COLUMNS:,} columns, the limit", Span(self.file, line))
        is_wanted = bool(self.wanted.positions([header]))
        self.columns[header] = [] if is_wanted else None
        self.kept += is_wanted
        check_cell_count(len(self.lines), self.kept, self.file)

    def sheet(self, format: str) -> Sheet:
        cells, count = CellMaker(self.file), len(self.lines)
        columns = {
            at: cells(column + [None] * (count - len(column)))
            for at, column in enumerate(self.columns.values())
            if column is not None
        }
        headers = [tidy(header) for header in self.columns]
        return Sheet(headers, columns, np.array(self.lines, np.int64), Span(self.file), format, sparse=True)
