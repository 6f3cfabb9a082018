"""JSON and JSON Lines, as jsPsych saves them: an object for each trial.

The trials may stand in a list, in several lists (JATOS writes one for each participant), or alone on their lines.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from specc.data.readers.records import NamedRows, Value
from specc.data.sheet import Sheet, Wanted
from specc.data.spelling import listed, quoted
from specc.errors import Span, SpeccError

JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
_DEEPEST = 4  # levels of nested objects that become columns such as `response.Q0`
_SPACE = re.compile(r"\s*")
_HALF_A_LETTER = re.compile("[\ud800-\udfff]")  # JavaScript makes these by cutting an emoji in two
_SHAPE = 'A table in JSON is a list of trials, such as [{"rt": 512}, {"rt": 634}].'


def looks_like_json(text: str) -> bool:
    return re.match(r'\s*(\[\s*){0,2}\{\s*"(?!ImportId)[^"\n]*"\s*:', text) is not None


def read_json(text: str, file: str, wanted: Wanted) -> Sheet:
    records, scanner = NamedRows(file, wanted), _Scanner(text, file)
    list_of_trial = []
    try:
        for line, trial in scanner.trials():
            records.add(line, _flat(trial, Span(file, line)))
            list_of_trial.append(scanner.lists)
    except json.JSONDecodeError as problem:
        cause = "it ends too soon" if problem.pos >= len(text.rstrip()) else f"{problem.msg}, at column {problem.colno}"
        advice = " If the recording was cut short, delete the unfinished trial." * bool(records.lines)
        raise SpeccError(f"this is not valid JSON ({cause}).{advice}", Span(file, problem.lineno)) from None
    except (RecursionError, ValueError, OverflowError):
        raise SpeccError("this JSON is nested too deeply, or has an endless number.", scanner.span()) from None
    if not records.lines:
        raise SpeccError(f"there are no trials. {_SHAPE}", Span(file))
    sheet = records.sheet("jsPsych" if "trial_type" in records.columns else "JSON")
    sheet = replace(sheet, results=np.unique(list_of_trial, return_inverse=True)[1] + 1)
    if len(set(records.lines)) < len(records.lines):  # trials that share a line are told apart by their numbers
        return replace(sheet, lines=np.arange(1, len(records.lines) + 1))
    return sheet


class _Scanner:
    """Steps through the outer lists itself, to know each trial's line and to hold only one in memory."""

    def __init__(self, text: str, file: str) -> None:
        self.text, self.file = re.sub(r"\r\n?", "\n", text), file
        self.decoder = json.JSONDecoder(strict=False)
        self.at, self.line = 0, 1
        self.lists = 0

    def span(self) -> Span:
        return Span(self.file, self.line)

    def trials(self) -> Iterator[tuple[int, dict[str, Any]]]:
        first = True
        while self._next_letter():
            if self._next_letter() == "[":
                yield from self._list()
            else:
                line, value = self._object()
                yield from self._unwrapped(line, value, alone=first and not self._next_letter())
            first = False

    def _list(self) -> Iterator[tuple[int, dict[str, Any]]]:
        self.lists += 1
        self._move(self.at + 1)
        while self._next_letter() != "]":
            if self._next_letter() == "[":
                yield from self._list()
            else:
                yield from self._unwrapped(*self._object(), alone=False)
            if self._next_letter() == ",":
                self._move(self.at + 1)
            elif self._next_letter() != "]":
                raise json.JSONDecodeError("Expecting ',' or ']'", self.text, self.at)
        self._move(self.at + 1)

    def _object(self) -> tuple[int, dict[str, Any]]:
        line = self.line
        value, end = self.decoder.raw_decode(self.text, self.at)
        if not isinstance(value, dict):
            raise SpeccError(f"{quoted(self.text[self.at : end])} is not a trial. {_SHAPE}", self.span())
        self._move(end)
        return line, value

    def _unwrapped(self, line: int, value: dict[str, Any], alone: bool) -> Iterator[tuple[int, dict[str, Any]]]:
        """An object such as `{"subject": 4, "trials": […]}` is no trial. Its trials share its other values."""
        lists = [key for key, item in value.items() if isinstance(item, list) and item]
        tables = [key for key in lists if all(isinstance(each, dict) for each in value[key])]
        tables = [key for key in tables if key in ("trials", "data")] or (tables if alone else [])
        if "trial_type" in value or not (tables or (alone and lists)):
            yield line, value
            return
        if not tables:
            raise SpeccError(f"this is one object. {_SHAPE}", Span(self.file, line))
        if len(tables) > 1:
            raise SpeccError(f"{listed(tables)} could each be the table. Save one of them.", Span(self.file, line))
        self.lists += 1
        shared = {key: item for key, item in value.items() if not isinstance(item, list)}
        yield from ((line, shared | trial) for trial in value[tables[0]])

    def _next_letter(self) -> str:
        if self.text[self.at : self.at + 1].isspace():
            self._move(_SPACE.match(self.text, self.at).end())  # type: ignore[union-attr]
        return self.text[self.at : self.at + 1]

    def _move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to


def _flat(trial: dict[str, Any], place: Span, prefix: str = "", depth: int = 1) -> dict[str, Value]:
    """A nested object is a cell of JSON, as in jsPsych's CSV files, and each of its parts a column of its own."""
    row: dict[str, Value] = {}
    for key, value in trial.items():
        header = prefix + _whole_letters(key)
        cells = {header: _cell(value)}
        value = _as_object(value)
        if isinstance(value, dict) and depth < _DEEPEST:
            cells |= _flat(value, place, f"{header}.", depth + 1)
        if twice := row.keys() & cells:
            raise SpeccError(f"two values would be headed {quoted(min(twice))}. Rename one of them.", place)
        row |= cells
    return row


def _as_object(value: Any) -> Any:
    """In a CSV file, and before jsPsych 7 also in JSON, a survey's answers are an object written as text."""
    if isinstance(value, str) and value.startswith('{"'):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def with_objects_of(wanted: Wanted) -> Wanted:
    """For `response.Q0`, a CSV file's column `response` must be read."""
    return replace(wanted, headers=(*wanted.headers, *(header.partition(".")[0] for header in wanted.headers)))


def with_answers(sheet: Sheet, wanted: Wanted) -> Sheet:
    """A CSV file gets the columns that the same trials would have in JSON."""
    texts = {sheet.headers[at]: cells for at, cells in sheet.columns.items()}
    surveys = {
        header: cells.to_pylist() for header, cells in texts.items() if pc.any(pc.starts_with(cells, '{"')).as_py()
    }
    parts = NamedRows(sheet.span.file, wanted)
    for row, line in enumerate(sheet.lines.tolist() if surveys else ()):
        found = _flat({header: cells[row] for header, cells in surveys.items()}, Span(sheet.span.file, line))
        parts.add(line, {header: value for header, value in found.items() if not sheet.has(header)})
    more = parts.sheet(sheet.format)
    columns = {len(sheet.headers) + at: cells for at, cells in more.columns.items()}
    return replace(sheet, headers=[*sheet.headers, *more.headers], columns=sheet.columns | columns)


def _cell(value: Any) -> Value:
    if value is None or isinstance(value, float):
        return value
    if type(value) is int and abs(value) < 2**53:  # a longer one is somebody's number, and must keep its digits
        return float(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return _whole_letters(text)


def _whole_letters(text: str) -> str:
    return text if text.isascii() else _HALF_A_LETTER.sub("\ufffd", text)
