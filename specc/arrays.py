"""Plain arrays as every part of specc passes them round, and the few operations on them that all need."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specc import limits

Array = NDArray[Any]
Points = dict[str, Array]  # for each parameter, a batch axis and then the parameter's own

quietly = np.errstate(all="ignore")  # a decorator, for code in which NaN and inf are ordinary values


def batch_size(points: Points) -> int:
    return len(next(iter(points.values()))) if points else 1


def rows_of(points: Points, rows: Any) -> Points:
    return {name: values[rows] for name, values in points.items()}


def spaced(points: Points, most: int) -> Points:
    """At most so many of the points, evenly spaced."""
    count = batch_size(points)
    return points if count <= most else rows_of(points, np.arange(most) * count // most)


def chunks_of(count: int, cells: int, most: int | None = None) -> list[slice]:
    """Splits `count` items of so many `cells` each into chunks that are small enough to hold at once."""
    step = max(1, (most or limits.STORED_CELLS) // max(1, cells))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def pooled_chains(draws: Points) -> Points:
    """Arrays that start with (chain, draw), as one batch of points."""
    return {name: values.reshape(-1, *values.shape[2:]) for name, values in draws.items()}


def varies(draws: Array) -> Array:
    """Whether values differ along the first axis by more than rounding. A correlation matrix's diagonal does not."""
    return np.ptp(draws, axis=0) > 1e-14 * np.abs(draws[0])


def circular_mean(angles: Array) -> Array:
    return np.arctan2(np.sin(angles).mean(0), np.cos(angles).mean(0))


def wrapped_angle(angles: Array) -> Array:
    """Moved by whole turns to between -π and π."""
    return np.asarray((angles + np.pi) % (2 * np.pi) - np.pi)


def unwrapped(angles: Array) -> Array:
    """Draws along the first axis, each moved by whole turns to within half a turn of their circular mean."""
    centre = circular_mean(angles)
    return np.asarray(centre + (angles - centre + np.pi) % (2 * np.pi) - np.pi)


def row_kinds(columns: Sequence[Array], count: int) -> Array:
    """A number for each of `count` rows, the same for rows that agree in every column, in order of appearance."""
    kinds = np.zeros(count, int)
    for cells in (part for column in columns for part in column.reshape(count, -1).T):
        if kinds.max() + 1 < count:  # once all rows differ, no column can add anything
            values, codes = np.unique(cells, return_inverse=True)
            kinds = np.unique(kinds * len(values) + codes, return_inverse=True)[1] if kinds.any() else codes
    first_rows = np.full(count, count)
    np.minimum.at(first_rows, kinds, np.arange(count))
    is_first = first_rows[kinds] == np.arange(count)
    return (is_first.cumsum() - 1)[first_rows[kinds]]


def numbered(groups: Array) -> Array:
    """`row_kinds` of one column."""
    return row_kinds([groups], len(groups)) if len(groups) else groups


def is_missing(column: Array) -> Array:
    """A factor's positions are integers, with -1 where one is missing; all else is floats, with NaN."""
    return column < 0 if column.dtype.kind == "i" else np.isnan(column)


def as_column(values: Array, is_factor: bool) -> Array:
    """Values that the reference computed, which are all floats, in the form that a dataset holds."""
    return np.nan_to_num(values, nan=-1).astype(np.int64) if is_factor else values
