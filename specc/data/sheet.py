"""A table's cells before the spec's types are applied."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from specc.arrays import Array
from specc.data.spelling import Lookup, listed, loose, quoted, tidy
from specc.errors import Span, SpeccError
from specc.ir import Rows
from specc.words import did_you_mean

Cells: TypeAlias = pa.ChunkedArray  # text without nulls, or float64 with NaN where the source stores numbers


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


@dataclass(frozen=True)
class Sheet:
    """One file. `columns` holds the wanted ones, by position among `headers`; `span` is the header's place."""

    headers: list[str]
    columns: dict[int, Cells]
    lines: Array
    span: Span
    stem: str | None = None
    comma_file: bool = False  # some column has decimal commas, though perhaps not a wanted one

    @cached_property
    def _find(self) -> Lookup:
        return Lookup(self.headers)

    def position(self, header: str, others: Sequence[str] = ()) -> int:
        """A header that one of `others` spells exactly is not taken for this one in another letter case."""
        found = [at for at in self._find(header) if self.headers[at] == header or self.headers[at] not in others]
        if len(found) > 1:
            places = " and ".join(str(at + 1) for at in found[:5])
            raise SpeccError(f"columns {places} are each headed {quoted(header)}. Rename all but one.", self.span)
        if not found:
            present = [text for text in self.headers if text]
            message = f"there is no column headed {quoted(header)}.{did_you_mean(header, present[:2000])}"
            raise SpeccError(f"{message} The headers are {listed(present)}.", self.span)
        return found[0]

    def has(self, header: str) -> bool:
        return bool(self._find(header))

    def from_path(self, header: str) -> str | None:
        """What `file` or `folder` holds, unless the file has such a column of its own."""
        if self.stem is None or loose(header) not in ("file", "folder") or self.has(header):
            return None
        folder = os.fsencode(Path(self.span.file).absolute().parent.name).decode(errors="replace")
        return self.stem if loose(header) == "file" else folder

    def column(self, header: str, others: Sequence[str] = (), spare: bool = False) -> Cells:
        if (name := self.from_path(header)) is not None:
            return pa.chunked_array([pa.repeat(name, len(self.lines))])
        if spare and all(self.headers[at] != header and self.headers[at] in others for at in self._find(header)):
            return pa.chunked_array([pa.repeat("", len(self.lines))])
        return self.columns[self.position(header, others)]


@dataclass(frozen=True)
class StackedSheets:
    """The sheets of one table, one below the other."""

    name: str
    sheets: list[Sheet]
    wanted: Wanted

    @cached_property
    def rows(self) -> Rows:
        starts = np.cumsum([0] + [len(sheet.lines) for sheet in self.sheets[:-1]])
        lines = np.concatenate([sheet.lines for sheet in self.sheets])
        return Rows(self.name, lines, 0, tuple(sheet.span.file for sheet in self.sheets), tuple(starts.tolist()))

    def tells_apart(self, header: str) -> bool:
        """Whether `file` or `folder` differs between the files."""
        return len({sheet.from_path(header) for sheet in self.sheets}) > 1

    @property
    def comma_file(self) -> bool:
        return any(sheet.comma_file for sheet in self.sheets)

    def column(self, header: str) -> Cells:
        named = loose(header) == "file" and self.sheets[0].from_path(header)
        if named and len(self.sheets) > 1 and not self.tells_apart(header):
            raise SpeccError(
                f"all these files are called {quoted(named)}, so the column 'file' would merge them. The column "
                "'folder' holds the name of each one's folder.",
                Span(self.name),
            )
        parts = [sheet.column(header, self.wanted.headers, header in self.wanted.spare) for sheet in self.sheets]
        if len({part.type for part in parts}) > 1:
            parts = [part.cast(pa.string()) for part in parts]
        return pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)


def cell_text(cells: Cells, row: int) -> str:
    return tidy(str(cells[int(row)].as_py()))
