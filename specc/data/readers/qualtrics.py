"""Qualtrics puts each question's text below the header, and in a text file a row of import names below that."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from specc.data.conversions import to_numpy
from specc.data.sheet import Sheet
from specc.data.spelling import loose

_IMPORT_NAME = r"""^\s*\{["']ImportId["']\s*:"""
_RESPONSE_HEADERS = ("responseid", "v1")


def with_extra_headers(sheet: Sheet, header: Sequence[str], first_rows: Sequence[Sequence[str]]) -> Sheet:
    """Marks those rows, if `first_rows`, the two below the header, show that the sheet has them."""
    count = _extra_rows(header, first_rows)
    if not count:
        return sheet
    extra = np.arange(len(sheet.lines)) < count
    for cells in sheet.columns.values():  # exports that were pasted together have them again
        if cells.type == pa.string():
            for row in np.flatnonzero(to_numpy(pc.match_substring_regex(cells, _IMPORT_NAME))):
                extra[max(0, row - count + 1) : row + 1] = True
    return replace(sheet, format="Qualtrics", extra_headers=extra)


def _extra_rows(header: Sequence[str], rows: Sequence[Sequence[str]]) -> int:
    for at, row in enumerate(rows):
        if any(re.match(_IMPORT_NAME, cell) for cell in row[:3]):
            return at + 1
    # Workbooks and older exports have only the questions, in the survey's language: "Response ID", "Antwort-ID".
    below = dict(zip(map(loose, header), map(loose, rows[0] if rows else ()), strict=False))
    response = next((below[name] for name in _RESPONSE_HEADERS if name in below), "")
    is_title = re.search(r"(^|\W|response)id($|\W)", response) and not re.search(r"\d", response)
    if "v1" in below and "responseid" not in below:
        is_title = response == "responseid"  # R's default names are V1, V2 too
    return int(bool(is_title) or below.get("startdate") == "start date")
