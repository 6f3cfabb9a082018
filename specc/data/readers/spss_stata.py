"""SPSS and Stata files. A value that the file declares missing, such as 99 or `.a`, is missing."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from specc import limits
from specc.data.readers.labelled import StoredColumn, in_order_of_values, labelled_sheet
from specc.data.sheet import Sheet, Wanted
from specc.errors import Span, SpeccError

_SCRIPT = Path(__file__).with_name("readstat_script.py")
_PATIENCE = 600  # seconds, in case a damaged file makes the library loop


def read_spss(content: bytes, file: str, wanted: Wanted) -> Sheet:
    return _read("SPSS", content, file, wanted)


def read_stata(content: bytes, file: str, wanted: Wanted) -> Sheet:
    is_unicode = re.match(rb"<stata_dta><header><release>(11[89]|1[2-9]\d)", content)  # since Stata 14
    return replace(_read("Stata", content, file, wanted), is_unicode=bool(is_unicode))


def _read(program: str, content: bytes, file: str, wanted: Wanted) -> Sheet:
    found = _run_script(program, content, wanted)
    if "error" in found:
        advice = f"Open it in {program}, and save it again or as CSV."
        raise SpeccError(f"this cannot be read as a file of {program} ({found['error']}). {advice}", Span(file))
    if "too_large" in found:
        size = f"{limits.DATA_BYTES:,} bytes or {limits.ARRAY_CELLS:,} cells"
        raise SpeccError(f"the file unpacks to more than {size}, the limit", Span(file))
    headers, columns = found["headers"], found["columns"]
    if any(headers[at] not in columns for at in wanted.positions(headers)):  # the script matches names less leniently
        return _read(program, content, file, replace(wanted, everything=True))
    variables = {at: _variable(**columns[header]) for at, header in enumerate(headers) if header in columns}
    return labelled_sheet(headers, variables, found["rows"], file, program)


def _run_script(program: str, content: bytes, wanted: Wanted) -> dict[str, Any]:
    asked = {
        "program": program,
        "wanted": None if wanted.everything else sorted(wanted.keys),
        "most_bytes": limits.DATA_BYTES,
        "most_cells": limits.ARRAY_CELLS,
    }
    given = json.dumps(asked).encode() + b"\n" + content
    try:
        done = subprocess.run([sys.executable, "-P", _SCRIPT], input=given, capture_output=True, timeout=_PATIENCE)
        return dict(json.loads(done.stdout))
    except (subprocess.TimeoutExpired, ValueError):
        return {"error": "it seems to be damaged"}


def _variable(values: list[Any], labels: list[Any], is_ordered: bool) -> StoredColumn:
    names = dict(labels)
    return StoredColumn(values, {value: names[value] for value in in_order_of_values(names)}, is_ordered)
