"""A table of objects, each with a criterion and cues."""

from dataclasses import dataclass

import numpy as np

from specc.arrays import Array
from specc.data.columns import FileColumn, read_columns
from specc.data.readers.sources import Source
from specc.data.spelling import MISSING, Lookup, listed, loose, quoted
from specc.errors import Span, SpeccError
from specc.ir import FreshNames
from specc.words import did_you_mean

PAIR_HEADERS = ("a", "b", "choice")


@dataclass(frozen=True)
class Objects:
    names: list[str]
    criterion: Array
    cues: Array  # [object, cue]
    cue_names: list[str]  # distinct, and fit to be both labels and headers
    headers: list[str]  # of the cues, in the file
    file: str


def read_objects(source: Source, criterion: str, cues: str) -> Objects:
    """The first column names the objects, unless it is the criterion or a cue; then they are numbered."""
    written = [criterion, *(end for part in cues.split(",") for end in part.split(".."))]
    columns, partial = read_columns(source, [text for text in written if text.strip() and not text.strip().isdecimal()])
    if partial:
        raise SpeccError(f"only some of these files have {listed(partial)}", Span(str(source)))
    target = _position(criterion, columns)
    chosen = _cue_positions(cues, columns)
    place = Span(columns[0].rows.file)
    if target in chosen:
        raise SpeccError(f"the criterion {quoted(columns[target].header)} is also among the cues", place)
    scores = _values(columns[target])
    first = columns[0].coded
    named = 0 not in (target, *chosen)
    names = [first.labels[code] if named else str(row + 1) for row, code in enumerate(first.codes)]
    headers = [columns[at].header for at in chosen]
    labels = [f"cue_{at + 1}" if header in MISSING else header for at, header in zip(chosen, headers, strict=True)]
    values = np.stack([_values(columns[at]) for at in chosen], axis=1)
    return Objects(names, scores, values, list(map(FreshNames(PAIR_HEADERS, key=loose), labels)), headers, place.file)


def _cue_positions(text: str, columns: list[FileColumn]) -> list[int]:
    """`FIRST..LAST`, either end open, or several ranges and columns between commas."""
    find = Lookup(column.header for column in columns)
    chosen: list[int] = []
    for part in [text] if find(text) else text.split(","):
        first, dots, last = (part, "", "") if find(part) else part.partition("..")
        start = _position(first, columns) if first.strip() or not dots else 0
        stop = start if not dots else _position(last, columns) if last.strip() else len(columns) - 1
        if stop < start:
            raise SpeccError(f"--cues {part}: the first column comes after the last in the file.")
        chosen += range(start, stop + 1)
    return list(dict.fromkeys(chosen))


def _position(text: str, columns: list[FileColumn]) -> int:
    headers, place = [column.header for column in columns], Span(columns[0].rows.file)
    text = text.strip()
    found = set(Lookup(headers)(text)) if text else set()
    if text.isdecimal() and len(text) < 10 and 1 <= int(text) <= len(headers):
        found = {int(text) - 1}
    if len(found) > 1:
        raise SpeccError(f"several columns are headed {quoted(text)}. Give the position of the one you mean.", place)
    if not found:
        known = f"The {len(headers)} headers are {listed(headers)}."
        raise SpeccError(f"there is no column {quoted(text)}.{did_you_mean(text, headers)} {known}", place)
    return found.pop()


def _values(column: FileColumn) -> Array:
    values = column.numbers(truth=True)
    column.refuse(~np.isfinite(values), lambda _: "has no finite value, and every object needs one.")
    return values
