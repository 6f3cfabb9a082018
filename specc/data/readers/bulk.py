"""A large, regular text file in one pass of Arrow's parser. Anything irregular is left to the row-by-row reader."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from specc import limits
from specc.data.conversions import to_texts
from specc.data.sheet import Sheet, Wanted
from specc.data.spelling import tidy
from specc.errors import Span


def read_regular(body: bytes, separator: str, header: list[str], span: Span, wanted: Wanted) -> Sheet | None:
    """`body` is UTF-8, and begins on the line after the header's. Regular means one full row on each line."""
    lines = body.count(b"\n") + (not body.endswith(b"\n"))
    kept = wanted.positions(header)
    stray_quotes = b'"' in body and (body.count(b'"') % 2 or f'{separator} "'.encode() in body or b'\n "' in body)
    if separator == " " or stray_quotes or lines * len(kept) > limits.ARRAY_CELLS:
        return None
    types = {str(at): pa.string() for at in (0, *kept)}
    try:
        table = csv.read_csv(
            pa.BufferReader(body),
            csv.ReadOptions(column_names=[str(at) for at in range(len(header))], use_threads=False),
            csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=types, include_columns=list(types)),
        )
    except pa.ArrowInvalid:
        return None
    blank_or_header = pc.is_in(pc.utf8_trim_whitespace(table["0"]), to_texts(["", header[0].strip()]))
    if len(table) != lines or pc.any(blank_or_header).as_py():
        return None
    columns = {at: table[str(at)] for at in kept}
    return Sheet([tidy(cell) for cell in header], columns, span.line + np.arange(1, lines + 1), span, "text")
