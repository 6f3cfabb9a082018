"""One file's cells before the spec's types are applied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

import pyarrow as pa

from specc import limits
from specc.arrays import Array
from specc.data.spelling import Lookup, listed, loose, quoted, tidy
from specc.errors import Span, SpeccError
from specc.ir import SetAside
from specc.words import did_you_mean

Cells: TypeAlias = pa.ChunkedArray  # text without nulls, or float64 with NaN where the source stores numbers

NOT_UNICODE = "The file is not in UTF-8, so its encoding was taken to be Windows-1252"
SAVE_AS_UTF8 = "save the file as 'CSV UTF-8'"


@dataclass(frozen=True)
class Wanted:
    """The headers that a reader should look for, and whether to keep the other columns too."""

    headers: tuple[str, ...] = ()
    everything: bool = False
    optional: bool = False  # a row with nothing in it could be data
    spare: frozenset[str] = frozenset()  # headers that a file may lack; their cells are then empty

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(map(loose, self.headers))

    def positions(self, headers: Sequence[str]) -> list[int]:
        return [at for at, header in enumerate(headers) if self.everything or loose(header) in self.keys]


class FileLevels(NamedTuple):
    """A column that SPSS, Stata or R stores with labels: each row's label, and all of them in the file's order."""

    cells: Cells
    order: tuple[str, ...]
    is_ordered: bool
    renumbers: bool = False  # a label is another number than the one that it stands for


@dataclass(frozen=True)
class Sheet:
    """`columns` holds the wanted ones, by position among `headers`; `span` is the header's place."""

    headers: list[str]
    columns: dict[int, Cells]
    lines: Array
    span: Span
    format: str
    set_aside: tuple[SetAside, ...] = ()

    # What only some formats have.
    comma_file: bool = False  # some column has decimal commas, though perhaps not a wanted one
    is_unicode: bool = True
    levels: Mapping[int, FileLevels] = field(default_factory=dict)
    sparse: bool = False  # each row names its own columns, so a file may well lack one that the others have
    extra_headers: Array | None = None  # a flag for each row: it is more of the header, and no data
    faults: Mapping[int, str] = field(default_factory=dict)  # by line, why a row is refused unless `where` drops it
    sound: frozenset[str] = frozenset()  # loose headers of the columns that can be trusted even in such a row
    results: Array | None = None  # the number, from 1, of the list in which each row stands
    # By loose header, the line at which each row's value was logged. Several rows may share one.
    logged_at: Mapping[str, Array] = field(default_factory=dict)

    # What its path says.
    stem: str | None = None
    names: Mapping[str, str] = field(default_factory=dict)  # for each `{name}` of the pattern
    doubt: str = ""  # about those

    @cached_property
    def find(self) -> Lookup:
        return Lookup(self.headers)

    def has(self, header: str) -> bool:
        return bool(self.find(header))

    def position(self, header: str, others: Sequence[str] = ()) -> int:
        """A header that one of `others` spells exactly is not taken for this one in another letter case."""
        found = [at for at in self.find(header) if self.headers[at] == header or self.headers[at] not in others]
        if len(found) > 1:
            places = " and ".join(str(at + 1) for at in found[:5])
            raise SpeccError(f"columns {places} are each headed {quoted(header)}. Rename all but one.", self.span)
        if not found:
            present = [*self.names, *(text for text in self.headers if text)]
            message = f"there is no column headed {quoted(header)}.{did_you_mean(header, present[:2000])}"
            message += f" The headers are {listed(present)}."
            if not self.is_unicode and not (header + "".join(present)).isascii():
                message += f" {NOT_UNICODE}. If that garbles them, {SAVE_AS_UTF8}."
            raise SpeccError(message, self.span)
        return found[0]


def tally(lines: Mapping[str, Sequence[int]], file: str) -> tuple[SetAside, ...]:
    """From the lines of each kind that are not data."""
    return tuple(SetAside(kind, len(found), Span(file, int(found[0]))) for kind, found in lines.items() if len(found))


def check_cell_count(rows: int, columns: int, file: str) -> None:
    if rows * max(1, columns) > limits.ARRAY_CELLS:
        raise SpeccError(f"the table has more than {limits.ARRAY_CELLS:,} cells, the limit", Span(file))


def cell_text(cells: Cells, row: int) -> str:
    return tidy(str(cells[int(row)].as_py()))
