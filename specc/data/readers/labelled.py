"""Columns of SPSS, Stata and R, whose numbers may stand for labels and whose labels have an order."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from specc.data.readers.records import CellMaker, Value
from specc.data.sheet import FileLevels, Sheet
from specc.data.spelling import is_number, tidy
from specc.errors import Span


class StoredColumn(NamedTuple):
    values: Sequence[Value]
    labels: Mapping[Value, str] = {}  # in their order, by the value that each stands for
    is_ordered: bool = False


def labelled_sheet(headers: list[str], variables: dict[int, StoredColumn], rows: int, file: str, format: str) -> Sheet:
    """`variables` are the wanted ones, by position. Lines are row numbers, from 1."""
    cells = CellMaker(file)
    columns = {at: cells(variable.values) for at, variable in variables.items()}
    levels = {}
    for at, variable in variables.items():
        if variable.labels:
            names = _names(variable)
            texts = cells([names.get(value) for value in variable.values])
            levels[at] = FileLevels(texts, tuple(dict.fromkeys(names.values())), variable.is_ordered, _renumbers(names))
    return Sheet(
        [tidy(header) for header in headers], columns, np.arange(1, rows + 1), Span(file), format, levels=levels
    )


def in_order_of_values(values: Iterable[Value]) -> list[Value]:
    return sorted((value for value in values if value is not None), key=lambda value: (isinstance(value, str), value))


def _renumbers(names: dict[Value, str]) -> bool:
    """As when an R factor with the levels 2, 4 and 6 was saved for SPSS as 1, 2 and 3."""
    return any(isinstance(value, float) and is_number(name) and float(name) != value for value, name in names.items())


def _names(variable: StoredColumn) -> dict[Value, str]:
    """A value without a label stands for itself. Values that share a label stay apart, as `other (8)`, `other (9)`."""
    given = {value for value in variable.values if value is not None and value != ""}
    values = list(variable.labels)
    if unlabelled := given - variable.labels.keys():
        values = in_order_of_values([*values, *unlabelled])
    names = {value: tidy(variable.labels.get(value, "")) or tidy(str(value)) for value in values}
    uses = Counter(name for value, name in names.items() if value in given)
    return {value: f"{name} ({tidy(str(value))})" if uses[name] > 1 else name for value, name in names.items()}
