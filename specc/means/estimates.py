"""The result: each cell's mean and each pair's difference, as arrays, records and a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from specc.arrays import Array
from specc.means.averaged import Measured
from specc.means.grid import GridAxis

if TYPE_CHECKING:
    from pandas import DataFrame

ESTIMATE = ("mean", "sd", "lower", "upper")
Record = dict[str, Any]


@dataclass(frozen=True)
class MarginalMeans:
    axes: Sequence[GridAxis]
    parts: Sequence[Measured]
    estimates: Sequence[Array]  # for each part, [*axes, the part's own, ESTIMATE]
    pairs: list[Record]
    description: str
    interval: float
    seed: int
    tip: str  # on what else to ask for, which has no place in a paper's caption

    @property
    def interval_name(self) -> str:
        return f"{100 * self.interval:g}% interval"

    @property
    def means(self) -> list[Record]:
        return [
            {"of": part.name, "at": at, **dict(zip(ESTIMATE, row, strict=True))}
            for part, estimates in zip(self.parts, self.estimates, strict=True)
            for at, row in zip(cells(self.axes, part), estimates.reshape(-1, len(ESTIMATE)).tolist(), strict=True)
        ]

    def result(self) -> Record:
        curves = {axis.name: axis.labels for axis in self.axes if axis.kind == "grid"}
        about = {"description": f"{self.description} {self.tip}".strip(), "interval": self.interval, "seed": self.seed}
        return {"means": self.means, "pairs": self.pairs, "curves": curves, **about}

    def table(self) -> DataFrame:
        """The means and then the pairs, whose column reads such as `high - low`."""
        from pandas import DataFrame

        names = [*(axis.name for axis in self.axes), *(part.column for part in self.parts if part.column)]
        names = list(dict.fromkeys([*names, *(pair["column"] for pair in self.pairs)]))  # an interaction has its own
        numbers = [*ESTIMATE, *(["p_positive"] if self.pairs else [])]
        records = [*self.means, *self.pairs]
        table = DataFrame([{key: record.get(key) for key in numbers} for record in records], dtype=float)
        places = [record["at"] | _difference(record) for record in records]
        for position, name in enumerate(names):
            header = f"{name}_" if name in (*numbers, "of") else name
            table.insert(position, header, np.array([place.get(name) for place in places], object))
        if len(self.parts) > 1:
            table.insert(0, "of", [record["of"] for record in records])
        return table.infer_objects()


def _difference(record: Record) -> dict[str, str]:
    return {record["column"]: f"{record['later']} - {record['earlier']}"} if "column" in record else {}


def cells(axes: Sequence[GridAxis], part: Measured) -> Iterator[dict[str, str | float]]:
    """In the order of the arrays."""
    labels = {axis.name: axis.labels for axis in axes} | ({part.column: part.labels} if part.column else {})
    return (dict(zip(labels, cell, strict=True)) for cell in product(*labels.values()))


def estimates_of(draws: Array, interval: float) -> Array:
    """`ESTIMATE` along a last axis, in the place of the draws along the first."""
    ends = np.quantile(draws, [(1 - interval) / 2, (1 + interval) / 2], axis=0)
    moved = draws - draws[0]  # so that a constant keeps its digits, and has an SD of exactly 0
    return np.stack([draws[0] + moved.mean(0), moved.std(0, ddof=int(len(draws) > 1)), *ends], axis=-1)
