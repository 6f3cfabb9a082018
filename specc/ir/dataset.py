"""A model's data, validated and encoded."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from specc.errors import Span
from specc.ir.expr import Dims, base
from specc.words import path_text

if TYPE_CHECKING:
    from specc.arrays import Array


class SetAside(NamedTuple):
    """A file's rows of one kind that are not data, such as titles."""

    kind: str
    rows: int
    first: Span


@dataclass(frozen=True)
class Rows:
    """Where a table's kept rows came from, so that a message can name a file and a line."""

    file: str  # the table as a whole: a path, a pattern, or `<DataFrame name>`
    lines: Array  # the 1-based line of each kept row
    dropped: int  # by `where`
    files: tuple[str, ...]
    starts: tuple[int, ...]  # the row at which each of `files` begins
    format: str = ""  # a saved fit keeps neither this nor `set_aside`
    set_aside: tuple[SetAside, ...] = ()
    doubts: tuple[str, ...] = ()  # that the files were read as their author meant

    def span(self, row: int) -> Span:
        return Span(self.files[bisect_right(self.starts, row) - 1], int(self.lines[row]))

    @property
    def short_names(self) -> tuple[str, ...]:
        """The files, without the folders that they share."""
        paths = [Path(file).absolute() for file in self.files]
        shared = os.path.commonpath([path.parent for path in paths])
        return tuple(path_text(path.relative_to(shared).as_posix()) for path in paths)

    @property
    def file_of_row(self) -> Array:
        """Positions among `files`."""
        import numpy as np  # compiling a spec needs none

        return np.repeat(np.arange(len(self.files)), np.diff([*self.starts, len(self.lines)]))

    @property
    def places(self) -> Array:
        """A number for each row that rises with its file, and then with its line."""
        return self.file_of_row * 2**32 + self.lines

    def kept(self, rows: Array) -> Rows:
        starts = tuple(rows.searchsorted(self.starts).tolist())
        return replace(self, lines=self.lines[rows], dropped=len(self.lines) - len(rows), starts=starts)


@dataclass(frozen=True)
class Dataset:
    """A model's data as arrays of numbers, by the spec's own names. `is_missing` says how a column marks a gap."""

    labels: dict[str, Sequence[str] | range] = field(default_factory=dict)  # for each dimension but twins
    columns: dict[str, Array] = field(default_factory=dict)  # with the axes of the column's dimensions
    constants: dict[str, float] = field(default_factory=dict)  # every `const`, after `--set`
    rows: dict[str, Rows] = field(default_factory=dict)

    @property
    def files(self) -> list[Path]:
        return [Path(file).absolute() for rows in self.rows.values() for file in rows.files]

    @property
    def doubts(self) -> list[str]:
        return [doubt for rows in self.rows.values() for doubt in rows.doubts]

    def size(self, dim: str) -> int:
        return len(self.labels[base(dim)])

    def shape(self, dims: Dims) -> tuple[int, ...]:
        return tuple(map(self.size, dims))

    def cells(self, dims: Dims) -> int:
        return prod(self.shape(dims))

    def place(self, cell: dict[str, int]) -> str:
        """A cell in a message, such as ` at data.csv:12, rater 3`; nothing for a scalar."""
        known = [(dim, base(dim), at) for dim, at in cell.items()]
        rows = [str(self.rows[own].span(at)) for _, own, at in known if own in self.rows]
        labelled = self.labels.keys() - self.rows
        labels = [f"{dim} {self.labels[own][at]}" for dim, own, at in known if own in labelled]
        return f" {'at' if rows else 'for'} {', '.join(rows + labels)}" if rows or labels else ""

    def texts(self, dim: str) -> list[str]:
        return [str(label) for label in self.labels[base(dim)]]
