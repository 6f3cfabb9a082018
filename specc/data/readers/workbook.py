"""Excel workbooks. Lines are the sheet's row numbers."""

import io
import warnings
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any
from zipfile import ZipFile

import numpy as np
from openpyxl import load_workbook

from specc import limits
from specc.data.readers.grid import Collector, Row, RowBatch, find_header
from specc.data.sheet import Sheet, Wanted
from specc.data.spelling import listed
from specc.errors import Span, SpeccError


def read_workbook(content: bytes, file: str, wanted: Wanted) -> Sheet:
    """The one visible sheet that has the wanted headers."""
    try:
        if sum(member.file_size for member in ZipFile(io.BytesIO(content)).infolist()) > limits.DATA_BYTES:
            raise SpeccError(f"the workbook unpacks to more than {limits.DATA_BYTES:,} bytes, the limit", Span(file))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that openpyxl skips
            book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            page, start, header = _choose_page(book.worksheets, wanted, file)
            blocks = _blocks(islice(_rows(page), start + 1, None), start + 2, len(header))
            return Collector(header, Span(file, start + 1), wanted).collect(blocks, "Excel")
    except SpeccError:
        raise
    except Exception as problem:  # openpyxl has no error type of its own for a damaged file
        raise SpeccError(f"this cannot be read as an .xlsx workbook ({problem})", Span(file)) from None


def _choose_page(pages: list[Any], wanted: Wanted, file: str) -> tuple[Any, int, Row]:
    options = []
    for page in pages:
        page.reset_dimensions()  # some programs store a wrong size
        head = list(islice(_rows(page), limits.HEADER_LINES))
        (names, _, width), start = find_header(head, wanted)
        if width and page.sheet_state == "visible":
            options.append(((names, width), page, start, head[start]))
    if not options:
        raise SpeccError("the workbook is empty", Span(file))
    merit = max(option[0] for option in options)
    best = [option[1:] for option in options if option[0] == merit]
    if len(best) > 1 and (merit[0] or not wanted.headers):
        titles = listed([page.title for page, _, _ in best])
        raise SpeccError(f"the sheets {titles} could each be the table. Hide all but one.", Span(file))
    return best[0]


def _rows(page: Any) -> Iterator[Row]:
    return ([_text(value) for value in row] for row in page.iter_rows(values_only=True))


def _text(value: object) -> str:
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value).upper() if isinstance(value, bool) else str(value)


def _blocks(rows: Iterator[Row], line: int, width: int) -> Iterator[RowBatch]:
    """Cells keep their column in a workbook, so no row is ragged."""
    while block := list(islice(rows, 512)):
        fitted = [(row + [""] * width)[:width] if any(row[:width]) else [""] * (width + 1) for row in block]
        yield fitted, np.arange(line, line + len(block))
        line += len(block)
