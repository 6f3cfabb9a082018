"""A file read without a spec: every column that has a header."""

from collections.abc import Iterable

from specc.data.columns import FileColumn
from specc.data.numbers import uses_decimal_commas
from specc.data.readers.sources import Source, read_source
from specc.data.sheet import Wanted
from specc.errors import SpeccError


def read_columns(source: Source, hints: Iterable[str] = ()) -> tuple[list[FileColumn], list[str]]:
    """The columns in file order, and the headers that only some of several files have. `hints` help to find them."""
    stack = read_source(source, Wanted(tuple(hints), everything=True))
    first = stack.sheets[0]
    if not len(stack.rows.lines):
        raise SpeccError("there are no rows below the header", first.span)
    headers, cells, partial = first.headers, list(first.columns.values()), []
    if len(stack.sheets) > 1:
        named = dict.fromkeys(header for sheet in stack.sheets for header in sheet.headers if header)
        partial = [header for header in named if not all(sheet.has(header) for sheet in stack.sheets)]
        headers = [header for header in first.headers if header and header not in partial]
        headers += filter(stack.tells_apart, ("file", "folder"))
        cells = [stack.column(header) for header in headers]
    commas = uses_decimal_commas(cells)
    return [FileColumn(*each, stack.rows, commas) for each in zip(headers, cells, strict=True)], partial
