"""Rows of text, from a text file or a workbook: which one is the header, and which of the rest are data."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from operator import itemgetter

import numpy as np
import pyarrow as pa

from specc.arrays import Array
from specc.data.conversions import to_texts
from specc.data.readers.qualtrics import with_extra_headers
from specc.data.sheet import Sheet, Wanted, check_cell_count, tally
from specc.data.spelling import is_number, loose, tidy
from specc.errors import Span, SpeccError

Row = list[str]
RowBatch = tuple[list[Row], Array]  # rows and their lines


def filled_width(row: Sequence[str]) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell.strip()), default=0)


def find_header(rows: Sequence[Row], wanted: Wanted) -> tuple[tuple[int, bool, int], int]:
    """The likeliest header's merit and position.

    It has the most wanted names. Among equals it is the first that spans the table, which a title does not.
    """
    widths = [filled_width(row) for row in rows]
    counts = Counter(width for width in widths if width)
    usual = max(counts, key=lambda width: (counts[width], width), default=0)

    def merit(at: int) -> tuple[int, bool, int]:
        row = rows[at]
        names = len(wanted.keys.intersection(map(loose, row))) if wanted.keys else 0
        filled = sum(1 for cell in row if cell.strip())
        words = not any(is_number(cell.strip()) for cell in row)
        spans = widths[at] >= usual and filled >= min(2, usual - 1) and 2 * filled >= usual
        above_row_names = widths[at] == usual - 1 and usual > 2 and words
        plausible = filled > 0 and (spans or above_row_names) and not row[0].startswith("# ")
        return names, plausible, min(usual, widths[at], 2)

    merits = [merit(at) for at in range(len(rows))]
    best = max(range(len(rows)), key=merits.__getitem__, default=0)
    return (merits[best] if rows else (0, False, 0)), best


class Collector:
    """Gathers the wanted columns of the rows below a header."""

    def __init__(self, header: Row, span: Span, wanted: Wanted, ragged_hint: str = "") -> None:
        self.header = header[: filled_width(header)]
        self.full_width = len(header)
        self.span = span
        self.hint = ragged_hint
        self.chunks: dict[int, list[pa.Array]] = {at: [] for at in wanted.positions(self.header)}
        self.lines: list[Array] = [np.zeros(0, np.int64)]
        self.count = 0
        self.alone = len(self.header) == 1
        self.all_optional = wanted.optional and len(self.chunks) == len(self.header)
        self.doubtful_line = 0
        self.first_rows: list[Row] = []
        self.set_aside: dict[str, list[int]] = defaultdict(list)

    def collect(self, blocks: Iterable[RowBatch], format: str) -> Sheet:
        for rows, lines in blocks:
            if not self._regular(rows):
                keep = [self._is_data(row, line) for row, line in zip(rows, lines.tolist(), strict=True)]
                rows, lines = list(compress(rows, keep)), lines[np.array(keep, bool)]
            self.count += len(rows)
            check_cell_count(self.count, len(self.chunks), self.span.file)
            self.first_rows = (self.first_rows + rows[:2])[:2]
            self.lines.append(lines)
            for at, chunks in self.chunks.items():
                chunks.append(to_texts(map(itemgetter(at), rows)))
        columns = {at: pa.chunked_array(chunks, pa.string()) for at, chunks in self.chunks.items()}
        lines = np.concatenate(self.lines)
        last = lines[-1] if len(lines) else 0
        self.set_aside["empty"] = [line for line in self.set_aside["empty"] if line < last]
        set_aside = tally({"above the header": range(1, self.span.line), **self.set_aside}, self.span.file)
        sheet = Sheet([tidy(cell) for cell in self.header], columns, lines, self.span, format, set_aside)
        return with_extra_headers(sheet, self.header, self.first_rows)

    def _regular(self, rows: list[Row]) -> bool:
        """A quick test that `_is_data` would pass every row."""
        if self.doubtful_line or set(map(len, rows)) != {self.full_width} or not self.header:
            return False
        firsts = set(map(str.strip, map(itemgetter(0), rows)))
        return "" not in firsts and self.header[0].strip() not in firsts

    def _is_data(self, row: Row, line: int) -> bool:
        width = len(self.header)
        if not "".join(row).strip() and not (self.alone and row == [""]):  # `""` is how pandas writes a lone NaN
            if self.alone or (self.all_optional and len(row) >= width):
                self.doubtful_line = self.doubtful_line or line
            self.set_aside["empty"].append(line)
            return False
        if row[:width] == self.header and width > 1:  # files that were pasted together
            self.set_aside["repeated header"].append(line)
            return False
        if len(row) < width or (len(row) > self.full_width and "".join(row[self.full_width :]).strip()):
            if row[0].startswith("# "):
                self.set_aside["comment"].append(line)
                return False
            count = len(row) if len(row) < width else filled_width(row)
            cause = (
                f"this row has {count} cell{'s' * (count != 1)}, but the header on line {self.span.line} has {width}."
            )
            advice = self.hint if count > width else " Write NA for a missing value, and delete notes below the header."
            raise SpeccError(cause + advice, Span(self.span.file, line))
        if self.doubtful_line:
            raise SpeccError(
                "this row is empty, which here could be a gap or missing data. Delete the row, or write NA in it.",
                Span(self.span.file, self.doubtful_line),
            )
        return True
