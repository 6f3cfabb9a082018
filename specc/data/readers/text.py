"""Delimited text. The headers that the spec names tell which line is the header and what separates the cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from specc import limits
from specc.data.numbers import uses_decimal_commas
from specc.data.readers.bulk import read_regular
from specc.data.readers.eprime import flag_lines
from specc.data.readers.grid import Collector, Row, RowBatch, filled_width, find_header
from specc.data.readers.qualtrics import with_extra_headers
from specc.data.sheet import Sheet, Wanted, tally
from specc.data.spelling import is_number
from specc.errors import Span, SpeccError
from specc.process import shared_by_threads

_SEPARATORS = "\t;,| "  # the earlier wins a tie
_MARKS = {
    "PsychoPy": [{"psychopyVersion"}, {"expName", "date"}],
    "jsPsych": [{"trial_type", "trial_index", "time_elapsed"}],
    "E-Prime export": [{"ExperimentName", "Subject"}],
    "BIDS": [{"onset", "duration"}],
}
_NO_SEPARATOR = "\x1f"
_BLOCK_ROWS = 512  # few enough to be freed before the garbage collector looks at them
_BULK_BYTES = 200_000
_LINE_END = re.compile(r"\r\n?|\n")
_SPLIT_HINT = (
    " A cell that holds the separator, such as a decimal comma in a comma-separated file, needs double quotes."
)


@shared_by_threads
@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    before = csv.field_size_limit(limits.DATA_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(before)


@_cells_of_any_length
def read_text(text: str, file: str, wanted: Wanted) -> Sheet:
    content = text.encode()
    stream = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    head = list(islice(stream, limits.HEADER_LINES))
    if not "".join(head).strip():
        raise SpeccError("the file is empty", Span(file))
    if head[0].count("\0") > len(head[0]) / 4:
        raise SpeccError("this is not text, or is UTF-16 without its mark. Save it as CSV, in UTF-8.", Span(file))
    separator, start = ("\t", flags) if (flags := flag_lines(head)) else _layout(head, wanted)
    reader = _reader(head[start:], separator)
    header = next(reader)
    below = head[start + reader.line_num :]
    if filled_width(header) == 1 and len(header) == 1:
        separator = _lone_separator(below)
    if _has_row_names(header, below, separator):
        header = ["", *header]
    commas = separator == ";" and _commas_elsewhere(below, set(wanted.positions(header)))
    if len(content) > _BULK_BYTES and reader.line_num == 1 and header and header[-1].strip():
        body = content[len("".join(head[: start + 1]).encode()) :]
        if sheet := read_regular(body, separator, header, Span(file, start + 1), wanted):
            titles = tally({"above the header": range(1, start + 1)}, file)
            sheet = replace(sheet, format=_program(header), set_aside=titles, comma_file=commas)
            return with_extra_headers(sheet, header, _split(below[:2], separator))
    blocks = _blocks(chain(below, stream), separator, Span(file, start + reader.line_num), len(header))
    sheet = Collector(header, Span(file, start + 1), wanted, _SPLIT_HINT).collect(blocks, _program(header))
    return replace(sheet, comma_file=commas)


def _program(header: Row) -> str:
    """For `check` to name. These files are read like any other."""
    return next((name for name, marks in _MARKS.items() for mark in marks if mark <= set(header)), "text")


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").lstrip(" ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split(lines: list[str], separator: str) -> list[Row]:
    """Each line on its own, so that a stray quote in a title does no harm."""
    return [next(_reader([line], separator)) for line in lines]


def _layout(head: list[str], wanted: Wanted) -> tuple[str, int]:
    """The separator, and the position of the header among the lines."""
    text = "".join(head)
    options: list[tuple[tuple[int, bool, bool, int], str, int]] = []
    for separator in [_NO_SEPARATOR, *(mark for mark in _SEPARATORS if mark in text)]:
        rows = _split(head, separator)
        (names, _, width), start = find_header(rows, wanted)
        if options and not names and start and all(is_number(cell.strip()) for cell in rows[start]):
            continue  # the halves of a decimal comma, below a single header
        whole_rows = _reader(head[start + 1 :], separator)  # a quoted cell may run over many lines
        splits = len(rows[start]) > 1 and any(_fit(rows[start], each) for each in (rows[start + 1 :], whole_rows))
        options.append(((names, splits and separator != " ", splits, width), separator, start))
    _, separator, start = max(options, key=lambda option: option[0])
    return separator, start


def _fit(header: Row, rows: Iterable[Row]) -> bool:
    following = [row for row in rows if row]
    return 2 * sum(filled_width(header) <= len(row) <= len(header) + 1 for row in following) >= len(following)


def _commas_elsewhere(lines: list[str], wanted: set[int]) -> bool:
    """A decimal comma in a column that the spec ignores still shows that `1.234` could be over a thousand."""
    cells = [cell for row in _split(lines, ";") for at, cell in enumerate(row) if at not in wanted]
    return uses_decimal_commas([pa.chunked_array([cells], pa.string())])


def _lone_separator(lines: list[str]) -> str:
    """Below a single header a whole line is one cell, unless R's row names or an empty column come with it."""
    first = lines[0] if lines else ""
    found = re.match(r'"[^"]*"([\t;,| ])\S', first) or re.match(r"1(\t)\S", first) or re.search(r"([;,|])\s*$", first)
    return found[1] if found else _NO_SEPARATOR


def _has_row_names(header: Row, lines: list[str], separator: str) -> bool:
    """R's write.table leaves the row names without a header. Unquoted, they could be half of a decimal comma."""
    filled = [line for line in lines if line.strip()]
    rows = _split(filled, separator)
    if not rows or any(len(row) != len(header) + 1 for row in rows) or not any(row[-1].strip() for row in rows):
        return False
    names = [row[0] for row in rows]
    numbered = all(name.isdecimal() for name in names) and (separator != "," or all("." in line for line in filled))
    return len(set(names)) == len(names) and (numbered or all(line.startswith('"') for line in filled))


def _blocks(lines: Iterable[str], separator: str, header_end: Span, width: int) -> Iterator[RowBatch]:
    # The added line comes out as an empty row unless an open quote swallows it.
    reader = _reader(chain(lines, ["\n"]), separator)
    done, last, last_line = header_end.line, [], 0
    while rows := list(islice(reader, _BLOCK_ROWS)):
        starts = np.arange(done + 1, done + 1 + len(rows))
        if header_end.line + reader.line_num - done > len(rows):
            pieces = [_LINE_END.split(separator.join(row)) for row in rows]
            starts[1:] += np.cumsum([len(piece) - 1 for piece in pieces[:-1]], dtype=int)
            for piece, line in zip(pieces, starts, strict=True):
                if sum(part.count(separator) == width - 1 for part in piece) >= max(2, len(piece) - 2):
                    raise _open_quote(Span(header_end.file, int(line)))
        done, last, last_line = header_end.line + reader.line_num, rows[-1], int(starts[-1])
        if last and last[-1].endswith("\n") and len(rows) < _BLOCK_ROWS:
            break
        yield rows, starts
    if last:
        raise _open_quote(Span(header_end.file, last_line))


def _open_quote(span: Span) -> SpeccError:
    return SpeccError(
        'a cell begins with a double quote that this row never closes. Inside a quoted cell, write "" for a quote.',
        span,
    )
