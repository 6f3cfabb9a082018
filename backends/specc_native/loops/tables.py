"""Data as leaves of the graph: one number for each point of a nest, known while it is compiled."""

from collections.abc import Callable
from functools import cached_property
from math import inf

import numpy as np

from specc.arrays import Array
from specc_native.machine.graph import Kind, Value, constant, make

_TYPES = {"real": np.float64, "int": np.int64, "flag": np.bool_}
# Any other number stays out of the code, so that one piece of machine code serves many data sets.
_WORTH_KNOWING = (0.0, 1.0, -1.0, inf, -inf)


class PointTable:
    """Tables with the same numbers are equal. If all points have one number, it is held once."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.raw = values.view(f"u{values.itemsize}")  # in which NaN equals itself
        self._hash = hash(values.tobytes())

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PointTable) and self._hash == other._hash and np.array_equal(self.raw, other.raw)

    @property
    def is_uniform(self) -> bool:
        return len(self.values) == 1

    @cached_property
    def whole(self) -> Array:
        return self.values.astype(np.int64, copy=False)

    def at(self, points: Array) -> Array:
        return np.full(points.shape, self.values[0]) if self.is_uniform else self.values[points]


def table(values: Array | float, kind: Kind = "real") -> Value:
    flat: Array = np.ascontiguousarray(values, _TYPES[kind]).ravel()
    if flat[0] == flat[-1] and (flat == flat[0]).all():
        flat = flat[:1]
        if kind == "flag" or (kind == "real" and flat[0] in _WORTH_KNOWING):
            return constant(flat[0], kind)
    return make("table", (), kind, PointTable(flat))


def index(values: Array) -> Value:
    """Positions along a dimension. A single one is a constant, so that it can choose among unrolled values."""
    found = table(values)
    return constant(found.detail.values[0]) if found.op == "table" and found.detail.is_uniform else found


def is_known(value: Value) -> bool:
    return value.op in ("table", "constant")


def numbers(value: Value) -> Array:
    """Of a value that `is_known`."""
    return value.detail.values if value.op == "table" else np.array([value.detail])


def positions(value: Value) -> Array:
    return value.detail.whole if value.op == "table" else np.array([int(value.detail)])


def computed(function: Callable[..., Array], args: list[Value]) -> Value:
    with np.errstate(all="ignore"):
        result = function(*map(numbers, args))
    kind: Kind = "flag" if result.dtype == bool else "real"
    return table(result, kind) if any(arg.op == "table" for arg in args) else constant(result[0], kind)


def at_points(value: Value, points: Array) -> Value:
    """A table for another nest, whose points are these of its own."""
    return value if value.op != "table" or value.detail.is_uniform else table(value.detail.values[points], value.kind)
