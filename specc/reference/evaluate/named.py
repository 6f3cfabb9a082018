"""Arrays whose axes have names. A value that lacks a dimension is the same all along it."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from specc.arrays import Array
from specc.ir.expr import Dims, union, without

Cell = dict[str, int]

DRAW = "@draw"  # no spec can name it


class Named(NamedTuple):
    dims: Dims
    array: Array

    def on(self, frame: Sequence[str]) -> Array:
        """The array with one axis for each of `frame`, of length 1 where this value lacks it."""
        if frame == self.dims:
            return self.array
        order, index = _arrangement(self.dims, tuple(frame))
        return self.array.transpose(order)[index]

    def map(self, function: Callable[[Array], Array]) -> "Named":
        return Named(self.dims, np.asarray(function(self.array)))

    def pick(self, dim: str, index: Array | slice) -> "Named":
        if dim not in self.dims:
            return self
        return Named(self.dims, self.array[(slice(None),) * self.dims.index(dim) + (index,)])

    def collapse(self, function: Callable[..., Array], dims: Sequence[str]) -> "Named":
        """Apply a reduction that repetition does not change, such as `any` or `max`."""
        axes = tuple(axis for axis, dim in enumerate(self.dims) if dim in dims)
        return Named(without(self.dims, dims), np.asarray(function(self.array, axis=axes)))

    def at(self, cell: Cell) -> "Named":
        index = tuple(cell.get(dim, slice(None)) for dim in self.dims)
        return Named(without(self.dims, cell), np.asarray(self.array[index]))

    def first(self) -> Cell | None:
        """The first cell that is true."""
        if not self.array.any():
            return None
        return dict(zip(self.dims, map(int, np.unravel_index(self.array.argmax(), self.array.shape)), strict=True))


# A recurrence asks for the same few arrangements at every step, and working them out took longer than its arithmetic.
@lru_cache(maxsize=4096)
def _arrangement(dims: Dims, frame: Dims) -> tuple[tuple[int, ...], tuple[slice | None, ...]]:
    order = sorted(range(len(dims)), key=lambda axis: frame.index(dims[axis]))
    return tuple(order), tuple(slice(None) if dim in dims else None for dim in frame)


@lru_cache(maxsize=4096)
def _shared_frame(*all_dims: Dims) -> Dims:
    longest = max(all_dims, key=len)
    return union(longest, *all_dims)


def scalar(value: float) -> Named:
    return Named((), np.asarray(value, dtype=float))


def framed(frame: Dims, array: Array) -> Named:
    """The inverse of `Named.on`."""
    array = np.asarray(array)
    kept = tuple(dim for dim, length in zip(frame, array.shape, strict=True) if length != 1)
    return Named(kept, array.squeeze())


def combine(function: Callable[..., Any], *values: Named) -> Named:
    """Apply an elementwise function, broadcasting by name."""
    dims = _shared_frame(*[value.dims for value in values])
    return Named(dims, np.asarray(function(*[value.on(dims) if value.dims else value.array for value in values])))


def look_up(value: Named, indices: dict[str, Named]) -> Named:
    """Replace axes by indices, cell by cell where dimensions are shared. A missing index gives a missing value."""
    frame = union(*(index.dims for index in indices.values()))
    indexed = tuple(dim for dim in value.dims if dim in indices or dim in frame)
    rest = without(value.dims, indexed)
    array = value.on(indexed + rest)
    if 0 in array.shape[: len(indexed)]:  # a simplex of one value has no free ones, and their look-up counts for 0
        array = np.zeros(
            [
                max(1, length) if dim in indices else length
                for dim, length in zip(indexed + rest, array.shape, strict=True)
            ]
        )
    positions = []
    for dim, length in zip(indexed, array.shape, strict=False):
        index = indices.get(dim) or Named((dim,), np.arange(length))
        positions.append(np.fmax(index.on(frame), 0).astype(np.intp))
    found = framed(frame + rest, array[tuple(positions)]) if positions else value
    for index in indices.values():
        if np.isnan(index.array).any():
            found = combine(lambda cells, at: np.where(np.isnan(at), np.nan, cells), found, index)
    return found
