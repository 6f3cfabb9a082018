"""A model's data, validated and encoded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import TYPE_CHECKING

from specc.errors import Span
from specc.ir.expr import Dims, base

if TYPE_CHECKING:
    from specc.arrays import Array


@dataclass(frozen=True)
class Rows:
    """Where a table's kept rows came from."""

    file: str
    lines: Array  # the 1-based line of each kept row
    dropped: int = 0  # by `where`

    def span(self, row: int) -> Span:
        return Span(self.file, int(self.lines[row]))


@dataclass(frozen=True)
class Dataset:
    """`labels` has every dimension (twins aside): texts, or `range(1, n + 1)` for numbered rows and sizes.

    `columns` have their axes in the order of the column's dimensions. Factors are int64 positions, -1 where
    missing; everything else is float64, NaN where missing. `constants` has every `const`, after `--set`.
    """

    labels: dict[str, Sequence[str] | range] = field(default_factory=dict)
    columns: dict[str, Array] = field(default_factory=dict)
    constants: dict[str, float] = field(default_factory=dict)
    rows: dict[str, Rows] = field(default_factory=dict)

    def size(self, dim: str) -> int:
        return len(self.labels[base(dim)])

    def shape(self, dims: Dims) -> tuple[int, ...]:
        return tuple(map(self.size, dims))

    def cells(self, dims: Dims) -> int:
        return prod(self.shape(dims))

    def texts(self, dim: str) -> list[str]:
        return [str(label) for label in self.labels[base(dim)]]
