"""Reads one SPSS or Stata file, in a process of its own: a damaged file can crash the C library that parses it.

It takes a line of JSON and then the file on standard input, and prints JSON.
To start quickly, it imports nothing of specc.
"""

import io
import json
import sys
import unicodedata
from typing import Any

import numpy as np


def read(content: bytes, program: str, wanted: list[str] | None, most_bytes: int, most_cells: int) -> dict[str, Any]:
    import pyreadstat  # here, so that a broken installation is reported like any other error

    reader = pyreadstat.read_sav if program == "SPSS" else pyreadstat.read_dta
    _, about = reader(io.BytesIO(content), metadataonly=True, output_format="dict")
    headers = list(about.column_names)
    names = [name for name in headers if wanted is None or unicodedata.normalize("NFC", name).casefold() in wanted]
    names = names or headers[:1]

    # The rows may be compressed, and their number need not be stated.
    row_bytes = sum(max(1, width) for width in about.variable_storage_width.values())
    most = min(most_bytes // row_bytes, most_cells // len(names))
    if (about.number_rows or 0) > most:
        return {"too_large": True}
    table, _ = reader(io.BytesIO(content), usecols=names, row_limit=most + 1, output_format="dict")
    rows = len(table[names[0]])
    if rows > most or sum(len(x) for name in names for x in table[name] if isinstance(x, str)) > most_bytes:
        return {"too_large": True}
    return {"headers": headers, "rows": rows, "columns": {name: _column(table[name], name, about) for name in names}}


def _column(values: Any, name: str, about: Any) -> dict[str, Any]:
    is_single = about.readstat_variable_types[name] == "float"
    labels = about.variable_value_labels.get(name, {})
    return {
        "values": [_plain(value, is_single) for value in values],
        "labels": [(_plain(value, is_single), label) for value, label in labels.items() if value == value],
        "is_ordered": about.variable_measure.get(name) == "ordinal",
    }


def _plain(value: Any, is_single: bool) -> str | float | None:
    if value is None or value != value:
        return None
    if isinstance(value, int | float):
        return float(str(np.float32(value))) if is_single else float(value)  # 0.1 as it is shown, not 0.10000000149
    return str(value)


if __name__ == "__main__":
    asked = json.loads(sys.stdin.buffer.readline())
    try:
        found = read(sys.stdin.buffer.read(), **asked)
    except Exception as problem:  # a damaged file raises many kinds
        found = {"error": str(problem)}
    sys.stdout.write(json.dumps(found))
