"""Reasons to think that a table was not read as its author meant. Each is a warning of `check` and of a fit."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from specc.data.columns import FileColumn, several_values
from specc.data.lists import has_several_items
from specc.data.numbers import parse_numbers
from specc.data.sheet import NOT_UNICODE, SAVE_AS_UTF8
from specc.data.spelling import SPACE_BAR, listed, quoted
from specc.errors import Span
from specc.words import PARTS_OF_WORDS


def about_labels(part: FileColumn, exact: bool) -> Iterator[str]:
    """At most one for a column. A label that the spec names has shown that it was read rightly."""
    unusual = [label for label in part.coded.present() if not label.isascii()]
    if misspelt := list(about_spelling(part, exact)):
        yield from misspelt
    elif lost := [label for label in unusual if "\ufffd" in label]:
        yield (
            f"{_at(part, lost[0])} has {quoted(lost[0])}, whose '\ufffd' is a letter that was lost in a change of "
            "encoding. Labels that differed in it are now one. Export the data again, in UTF-8."
        )
    elif guessed := _guessed(part, [label for label in unusual if label not in part.named]):
        yield (
            f"{_at(part, guessed)} has {quoted(guessed)}. {NOT_UNICODE}. If the label is garbled, {SAVE_AS_UTF8}; "
            "that also ends this warning."
        )
    elif absent := [label for label in part.levels_like_missing if label not in part.named]:
        yield (
            f"{part.rows.file}: column {quoted(part.header)} has the level {quoted(absent[0])}, which is read as a "
            "missing value. If it is a condition, declare the column's levels, this one among them."
        )
    elif several := unnamed_lists(part):
        yield f"{_at(part, several[0])} {several_values(several[0])} It became a level of its own."


def about_numbers(part: FileColumn) -> Iterator[str]:
    if part.levels and part.levels.renumbers:
        yield (
            f"{part.rows.file}: column {quoted(part.header)} is read as its stored numbers, but they stand for other "
            f"numbers: its labels are {listed(part.levels.order)}. For those, declare it a factor and use value()."
        )


def about_spelling(part: FileColumn, exact: bool) -> Iterator[str]:
    """Those doubts that matter in the rows that `where` drops, too."""
    if pair := _spelt_twice(part.coded.present(), exact):
        first, second, cause = pair
        yield f"{_at(part, second)} has both {quoted(first)} and {quoted(second)}, as two labels. {cause}"
    if SPACE_BAR not in part.named and part.space_bars.any():
        yield (
            f"{part.rows.span(int(part.space_bars.argmax()))}: column {quoted(part.header)} has presses of the space "
            f'bar, which are read as missing. Name the label "{SPACE_BAR}", in its levels or in a `where`.'
        )


def unnamed_lists(part: FileColumn) -> list[str]:
    """Labels such as `['f', 'j']` among lists of one."""
    if not part.has_lists_of_one:
        return []
    return [label for label in part.coded.present() if has_several_items(label) and label not in part.named]


def _spelt_twice(labels: list[str], exact: bool) -> tuple[str, str, str] | None:
    known, unusual = set(labels), [label for label in labels if not label.isascii()]
    for label in unusual:
        with suppress(UnicodeError):  # what UTF-8 looks like when it is read as Windows-1252
            if (meant := unicodedata.normalize("NFC", label.encode("cp1252").decode())) in known:
                return meant, label, "The rows were saved in two encodings. Spell them alike, and save as UTF-8."
    visible = defaultdict(list)
    for label in labels if unusual and not exact else ():
        visible["".join(c for c in label if c in PARTS_OF_WORDS or unicodedata.category(c) != "Cf")].append(label)
    for first, *others in visible.values():
        if others:
            return first, others[0], "They differ in an invisible character. Spell them alike."
    return None


def _guessed(part: FileColumn, labels: list[str]) -> str | None:
    """The first of these labels that comes from a file whose encoding was assumed."""
    if not (labels and part.guessed_files):
        return None
    is_guessed = np.array([file in part.guessed_files for file in part.rows.files])[part.rows.file_of_row]
    found = np.flatnonzero(is_guessed & (part.coded.positions(labels, exact=True) >= 0))
    return part.coded.labels[part.coded.codes[found[0]]] if len(found) else None


def _at(part: FileColumn, label: str) -> str:
    row = int(np.argmax(part.coded.positions([label], exact=True) == 0))
    return f"{part.rows.span(row)}: column {quoted(part.header)}"


def about_eprime_outcome(part: FileColumn, first_repeat: Span | None) -> Iterator[str]:
    column = f"column {quoted(part.header)}"
    is_time = part.header.partition("[")[0].upper().endswith(".RT")
    if is_time and (zeros := np.flatnonzero(parse_numbers(part.cells).values == 0)).size:
        yield (
            f"{part.rows.span(int(zeros[0]))}: {column} is 0 in {len(zeros):,} of the rows, which E-Prime writes where "
            "no response came. They count as response times unless a `where` drops them."
        )
    if first_repeat:
        yield (
            f"{first_repeat}: {column} was logged once for several rows, so one observation counts several times. "
            "Keep one row of each, as with `where SubTrial == 1`."
        )
