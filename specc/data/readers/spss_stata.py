"""SPSS and Stata files. A value that the file declares missing, such as 99 or `.a`, is missing."""

import io
import re
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pyreadstat

from specc import limits
from specc.data.readers.labelled import Variable, labelled_sheet
from specc.data.readers.records import Value
from specc.data.sheet import Sheet, Wanted, check_cell_count
from specc.errors import Span, SpeccError


def read_spss(content: bytes, file: str, wanted: Wanted) -> Sheet:
    return _read(pyreadstat.read_sav, "SPSS", content, file, wanted)


def read_stata(content: bytes, file: str, wanted: Wanted) -> Sheet:
    is_unicode = re.match(rb"<stata_dta><header><release>(11[89]|1[2-9]\d)", content)  # since Stata 14
    return replace(_read(pyreadstat.read_dta, "Stata", content, file, wanted), is_unicode=bool(is_unicode))


def _read(reader: Any, program: str, content: bytes, file: str, wanted: Wanted) -> Sheet:
    try:
        with warnings.catch_warnings(action="ignore"):  # about repeated names, which get an ending
            _, about = reader(io.BytesIO(content), metadataonly=True, output_format="dict")
            headers = list(about.column_names)
            positions = wanted.positions(headers)
            names = [headers[at] for at in positions] or headers[:1]
            most = _most_rows(about, names, file)
            table, _ = reader(io.BytesIO(content), usecols=names, row_limit=most + 1, output_format="dict")
            rows = len(table[names[0]])
            variables = {at: _variable(table[headers[at]], headers[at], about) for at in positions}
    except SpeccError:
        raise
    except Exception as problem:  # a damaged file raises many kinds
        advice = f"Open it in {program}, and save it again or as CSV."
        raise SpeccError(f"this cannot be read as a file of {program} ({problem}). {advice}", Span(file)) from None
    if rows > most:
        raise _too_large(file)
    return labelled_sheet(headers, variables, rows, file, program)


def _most_rows(about: Any, names: list[str], file: str) -> int:
    """The rows may be compressed, and their number need not be stated."""
    row_bytes = sum(max(1, width) for width in about.variable_storage_width.values())
    most = min(limits.DATA_BYTES // row_bytes, limits.ARRAY_CELLS // len(names))
    check_cell_count(about.number_rows or 0, len(names), file)
    if (about.number_rows or 0) > most:
        raise _too_large(file)
    return about.number_rows or most


def _too_large(file: str) -> SpeccError:
    return SpeccError(f"the file unpacks to more than {limits.DATA_BYTES:,} bytes, the limit", Span(file))


def _variable(column: Any, header: str, about: Any) -> Variable:
    is_single = about.readstat_variable_types[header] == "float"
    values = [_value(value, is_single) for value in column]
    labels = {_value(value, False): label for value, label in about.variable_value_labels.get(header, {}).items()}
    order = sorted((value for value in labels if value is not None), key=lambda value: (isinstance(value, str), value))
    return Variable(values, {value: labels[value] for value in order}, about.variable_measure.get(header) == "ordinal")


def _value(value: Any, is_single: bool) -> Value:
    if value is None or value != value:
        return None
    if isinstance(value, int | float):
        return float(str(np.float32(value))) if is_single else float(value)  # 0.1 as it is shown, not 0.10000000149
    return str(value)
