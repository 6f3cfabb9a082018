"""A file's columns: their cells as numbers or as positions among labels, checked against their types."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from specc import limits
from specc.arrays import Array
from specc.data.conversions import to_arrow, to_numpy, to_texts
from specc.data.lists import has_several_items, only_item
from specc.data.numbers import could_be_either, parse_numbers, uses_decimal_commas
from specc.data.readers.sources import Source, read_source
from specc.data.sheet import NOT_UNICODE, SAVE_AS_UTF8, Cells, FileLevels, Wanted, cell_text
from specc.data.spelling import MISSING, SPACE_BAR, Lookup, is_number, listed, loose, quoted, sorted_labels, tidy
from specc.data.stack import StackedSheets
from specc.errors import SpeccError
from specc.ir import Column, Dataset, Rows
from specc.words import did_you_mean

ABSENT, UNKNOWN = -1, -2
_WRITE_THE_SPACE_BAR = ("jsPsych", "JSON", "PCIbex", "Ibex")  # as " ", which in other files is an empty cell


class Coded(NamedTuple):
    """Row `i` has the label `labels[codes[i]]`. A label may be listed twice."""

    labels: list[str]
    codes: Array

    def present(self) -> list[str]:
        return list(dict.fromkeys(label for label in self.labels if label not in MISSING))

    def positions(self, known: Sequence[str] | range, exact: bool = False) -> NDArray[np.int64]:
        """Each row's position among `known`, or ABSENT, or UNKNOWN."""
        if isinstance(known, range):
            found = [_numbered(label, known) for label in self.labels]
        else:
            find = Lookup(known)
            found = [_named(label, find, exact) for label in self.labels]
        return np.array(found, np.int64)[self.codes]


def parse_labels(cells: Cells, comma_file: bool = False) -> Coded:
    encoded = cells.combine_chunks().dictionary_encode()
    labels = [tidy(str(value)) for value in encoded.dictionary.to_pylist()]
    if comma_file and cells.type == pa.string() and all(text in MISSING or _as_number(text) for text in labels):
        labels = [_as_number(text) or text for text in labels]
    return Coded(labels, to_numpy(encoded.indices))


def _as_number(label: str) -> str | None:
    """A number as a spec would spell it."""
    text = label.replace(",", ".").replace("−", "-")
    return tidy(text) if is_number(text) else None


def _numbered(label: str, known: range) -> int:
    if label in MISSING:
        return ABSENT
    text = _as_number(label) or label
    return known.index(int(text)) if re.fullmatch(r"[1-9][0-9]{0,17}", text) and int(text) in known else UNKNOWN


def _named(label: str, find: Lookup, exact: bool) -> int:
    if label in find.exact:
        return find.exact[label][0]
    if label in MISSING:
        return ABSENT
    found = [] if exact else find(label) or find(_as_number(label) or label)
    return found[0] if len(found) == 1 else UNKNOWN


_EXPECTED = {"real": "a number", "int": "a whole number", "bool": "0, 1, true or false"}


@dataclass(frozen=True)
class FileColumn:
    """The cells below one header, and where they came from."""

    header: str
    cells: Cells
    rows: Rows
    comma_file: bool = False
    levels: FileLevels | None = None
    guessed_files: frozenset[str] = frozenset()  # those whose encoding had to be assumed
    # The labels that the spec or a fit names for it. Where a cell has two spellings, they choose.
    named: frozenset[str] = frozenset()

    @classmethod
    def of(cls, stack: StackedSheets, header: str, comma_file: bool) -> "FileColumn":
        return cls(header, stack.column(header), stack.rows, comma_file, stack.levels(header), stack.guessed_files)

    def kept(self, flags: Array, rows: Rows) -> "FileColumn":
        if flags.all():
            return self
        positions = to_arrow(np.flatnonzero(flags))
        levels = self.levels and self.levels._replace(cells=self.levels.cells.take(positions))
        return replace(self, cells=self.cells.take(positions), levels=levels, rows=rows)

    @cached_property
    def file_levels(self) -> FileLevels | None:
        """The file's labels for its numbers, unless the spec names the numbers and none of the labels."""
        if self.levels is None or self.levels.renumbers or not self.named:
            return self.levels
        names = set(map(loose, self.named))
        labels = set(map(loose, self.levels.order))
        numbers = set(map(loose, parse_labels(self.cells).labels))
        return None if names & (numbers - labels) and not names & (labels - numbers) else self.levels

    @cached_property
    def _as_written(self) -> Coded:
        cells = self.file_levels.cells if self.file_levels else self.cells
        if SPACE_BAR in self.named and self.space_bars.any():
            cells = pc.if_else(to_arrow(self.space_bars), to_texts([SPACE_BAR])[0], cells)
        return parse_labels(cells, self.comma_file)

    @cached_property
    def space_bars(self) -> Array:
        """A flag for each row. Such a cell is missing, unless the spec names the label or allows no missing one."""
        if self.cells.type != pa.string() or self.rows.format not in _WRITE_THE_SPACE_BAR:
            return np.zeros(len(self.cells), bool)
        return to_numpy(pc.equal(self.cells, to_texts([" "])[0]))

    @cached_property
    def has_lists_of_one(self) -> bool:
        """Whether `['f']` occurs and is read as `f`. It is not if the spec names any label in that form."""
        return not any(map(only_item, self.named)) and any(map(only_item, self._as_written.labels))

    @property
    def names_an_item(self) -> bool:
        """Whether the spec names the `f` of some `['f']`."""
        items = filter(None, map(only_item, self._as_written.labels))
        return not set(map(loose, self.named)).isdisjoint(map(loose, items))

    @cached_property
    def coded(self) -> Coded:
        labels, codes = self._as_written
        return Coded([tidy(only_item(label) or label) for label in labels] if self.has_lists_of_one else labels, codes)

    @cached_property
    def order(self) -> Sequence[str]:
        """Of its labels, if the file decides it. Lists of one sort as they are written, with their brackets."""
        if self.file_levels:
            return self.file_levels.order
        if not self.has_lists_of_one or all(map(is_number, self.coded.present())):
            return ()
        return [label for _, label in sorted(zip(self._as_written.labels, self.coded.labels, strict=True))]

    @cached_property
    def levels_like_missing(self) -> list[str]:
        """Stored levels such as `null`, which count as missing unless the spec declares them."""
        stored = self.file_levels.order if self.file_levels else ()
        return [label for label in stored if label and label in MISSING and label in self.coded.labels]

    def refuse(self, wrong: Array, cause: Callable[[str], str], as_label: bool = False) -> None:
        """Stop at the first wrong row, if there is one. `cause` is given the cell's text."""
        count = int(np.count_nonzero(wrong))
        if count:
            row = int(np.argmax(wrong))
            more = f" ({count:,} rows have this problem.)" if count > 1 else ""
            text = self.coded.labels[self.coded.codes[row]] if as_label else cell_text(self.cells, row)
            if not text.isascii() and self.rows.span(row).file in self.guessed_files:
                more += f" {NOT_UNICODE}. If that garbles it, {SAVE_AS_UTF8}."
            message = f"column {quoted(self.header)} {cause(text)}{more}"
            raise SpeccError(message, self.rows.span(row))

    def numbers(self, kind: str = "real", truth: bool = False) -> NDArray[np.float64]:
        values, unreadable = parse_numbers(self.cells, self.comma_file, truth or kind == "bool")
        self.refuse(unreadable, lambda text: _unreadable(text, kind))
        return values

    def check_numbers(self, values: Array, kind: str, low: float, high: float) -> None:
        given = ~np.isnan(values)
        if kind != "real":
            fits = (values == 0) | (values == 1) if kind == "bool" else np.isfinite(values) & (values == values.round())
            self.refuse(given & ~fits, lambda text: f"has {quoted(text)}, which is not {_EXPECTED[kind]}.")
            self.refuse(abs(values) >= 2**53, lambda text: f"has {quoted(text)}, which is too large to count exactly.")
        outside = (values < low) | (values > high)
        self.refuse(outside, lambda text: f"has {quoted(text)}, which is outside [{low:.15g}, {high:.15g}].")

    def positions(self, dim: str, known: Sequence[str] | range, exact: bool = False) -> NDArray[np.int64]:
        positions = self.coded.positions(known, exact)
        self.refuse(positions == UNKNOWN, lambda text: f"has {unknown_label(text, dim, known)}", as_label=True)
        return positions

    def keys(self) -> list[str]:
        """As they are written, brackets and all."""
        distinct = self._as_written.present()
        positions = self._as_written.positions(distinct, exact=True)
        self.refuse(positions == ABSENT, lambda _: "is the key, and has no value here.")
        _, firsts = np.unique(positions, return_index=True)
        first_use = firsts[positions]
        repeated = first_use != np.arange(len(positions))
        earlier = self.rows.span(int(first_use[np.argmax(repeated)]))
        self.refuse(repeated, lambda text: f"is the key, but {quoted(text)} is already used at {earlier}.")
        return [distinct[at] for at in positions]


def infer_levels(parts: Sequence[FileColumn], first: Sequence[str], exact: bool) -> list[str]:
    """`first`, then the other labels that occur: in the order that the file gives its levels, or else sorted."""
    seen = {label if exact else loose(label): label for label in first}
    given, new = set(seen), []
    for part in parts:
        for label in part.coded.present():
            key = label if exact else loose(label)
            if key not in seen:
                new.append(label)
            other = seen.setdefault(key, label)
            if other != label and key not in given:
                _refuse_second_spelling(part, other, label)
    return [*first, *in_order(new, parts)]


def in_order(labels: Iterable[str], parts: Sequence[FileColumn]) -> list[str]:
    order = dict.fromkeys(label for part in parts for label in part.order)
    places = {label: at for at, label in enumerate(order)}
    return sorted(sorted_labels(labels), key=lambda label: places.get(label, len(places)))


def _refuse_second_spelling(part: FileColumn, first: str, second: str) -> None:
    advice = "Spell them alike, or declare the column as factor(exact=1) if they are different levels."
    rows = part.coded.positions([second], exact=True) == 0
    part.refuse(rows, lambda _: f"has both {quoted(first)} and {quoted(second)}. {advice}")


def unknown_label(label: str, dim: str, known: Sequence[str] | range) -> str:
    near = "" if isinstance(known, range) else did_you_mean(label, known[:5000])
    return f"{quoted(label)}, which is not a label of '{dim}'.{near} Its labels are {listed(known)}."


def several_values(text: str) -> str:
    return (
        f"has {quoted(text)}, which is several values, such as two key presses. Keep the one that counts, or drop "
        "these rows with a `where` on another column."
    )


def _unreadable(text: str, kind: str) -> str:
    if has_several_items(text):
        return several_values(text)
    if could_be_either(text) and kind != "bool":
        whole, fraction = text[:-4], text[-3:]
        readings = f"{whole}{fraction} or {whole} and {int(fraction)} thousandths"
        return (
            f"has {quoted(text)}, which could be {readings}. Save the file with decimal points and no thousands marks."
        )
    return f"has {quoted(text)}, which is not {_EXPECTED[kind]}. A missing value is written NA or left empty."


def file_headers(column: Column, dataset: Dataset) -> list[str]:
    """One header, or for a wide column one for each label."""
    if len(column.ref.dims) == 1:
        return [column.header]
    across = column.ref.dims[1]
    if dataset.size(across) > limits.FILE_COLUMNS:
        raise SpeccError(f"this needs more than {limits.FILE_COLUMNS:,} columns in the file, the limit", column.span)
    return [column.header.replace(f"{{{across}}}", label) for label in dataset.texts(across)]


def joined(column: Column, parts: list[Array]) -> Array:
    return parts[0] if len(column.ref.dims) == 1 else np.stack(parts, axis=1)


def _space_bar(column: FileColumn) -> frozenset[str]:
    return frozenset([SPACE_BAR] if column.space_bars.any() else [])


def read_columns(source: Source, hints: Iterable[str] = ()) -> tuple[list[FileColumn], list[str]]:
    """Without a spec: all columns, and the headers that only some of several files have. `hints` help to find them."""
    stack = read_source(source, Wanted(tuple(hints), everything=True))
    first, data = stack.sheets[0], ~stack.extra_headers
    if not data.any():
        raise SpeccError("there are no rows below the header", first.span)
    partial = []
    added = stack.added_headers()
    if len(stack.sheets) == 1 and not added:  # then a header may be empty or repeated
        columns = [
            FileColumn(first.headers[at], cells, stack.rows, False, first.levels.get(at), stack.guessed_files)
            for at, cells in first.columns.items()
        ]
    else:
        named = dict.fromkeys(header for sheet in stack.sheets for header in sheet.headers if header)
        partial = [header for header in named if not stack.has(header)]
        own = [h for h in (named if first.sparse else first.headers) if h and h not in (*partial, *first.names)]
        columns = [FileColumn.of(stack, header, False) for header in (*own, *added)]
    rows = stack.rows.kept(np.flatnonzero(data))
    columns = [column.kept(data, rows) for column in columns]
    commas = uses_decimal_commas(column.cells for column in columns)
    return [replace(column, comma_file=commas, named=_space_bar(column)) for column in columns], partial
