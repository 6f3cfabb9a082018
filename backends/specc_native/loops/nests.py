"""What a program becomes: stages that fill buffers and add up the density.

A nest is a flat list of points, such as rows, and one graph that is computed at each. Short dimensions are unrolled
inside the graph. Its leaves are tables of data, and loads from buffers at addresses that are tables too.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from specc.arrays import Array
from specc.ir.expr import Dims
from specc_native.loops.lanes import Lanes
from specc_native.loops.tables import positions, table
from specc_native.machine.graph import TRUE, Value, in_order, make


@dataclass(eq=False)
class Buffer:
    """Numbers that rest on the parameters. Each has an adjoint: the density's derivative with respect to it."""

    name: str
    dims: Dims
    places: Array  # of its cells, from its own start; one axis for each of `dims`
    size: int
    start: int = 0  # in the memory of a chain, which is given out last
    blank: float | None = None  # what it must hold before it is filled
    has_gradient: bool = True
    has_spare_lanes: bool = False  # so a lane that has run out may store its number too
    unrolled: Dims = ()  # of a recurrence's history: the dimensions whose cells are separate states
    source: "Producer | None" = None  # None for a parameter

    def address(self, where: dict[str, Value]) -> Value:
        return table(self.places[tuple(positions(where[dim]) for dim in self.dims)], "int")

    def load(self, where: dict[str, Value]) -> Value:
        return make("load", [self.address(where)], "real", self)


def plain_buffer(name: str, dims: Dims, shape: tuple[int, ...]) -> Buffer:
    size = int(np.prod(shape))
    return Buffer(name, dims, np.arange(size).reshape(shape), size)


@dataclass(frozen=True)
class Sink:
    """Where a value goes at each point. A `store` has an address for each point; `add` and `max` gather several."""

    how: Literal["store", "add", "max"]
    buffer: Buffer
    address: Value
    value: Value


@dataclass(frozen=True)
class DensityPart:
    """Adds `value` to the density at the points `where` a table says so."""

    value: Value
    where: Value = TRUE


@dataclass(frozen=True)
class StateCell:
    """One number of a recurrence. `now` is its load from the history, and `start` is the same at all steps."""

    now: Value
    start: Value
    next: Value


@dataclass(frozen=True)
class Recurrence:
    """Its points are the steps of each group, and its lanes are those groups."""

    lanes: Lanes
    states: tuple[StateCell, ...]
    has_next: Value


@dataclass(frozen=True, eq=False)
class Nest:
    name: str
    points: int
    sinks: tuple[Sink, ...] = ()
    summands: tuple[DensityPart, ...] = ()
    recurrence: Recurrence | None = None
    writes: tuple[Buffer, ...] = ()

    @property
    def roots(self) -> list[Value]:
        states = self.recurrence.states if self.recurrence else ()
        return [
            *(part for sink in self.sinks for part in (sink.address, sink.value)),
            *(part for summand in self.summands for part in (summand.where, summand.value)),
            *(part for state in states for part in (state.now, state.start, state.next)),
        ]

    @cached_property
    def nodes(self) -> list[Value]:
        return in_order(self.roots)

    @property
    def reads(self) -> list[Buffer]:
        loaded = dict.fromkeys(node.detail for node in self.nodes if node.op == "load")
        return [buffer for buffer in loaded if buffer not in self.writes]


@dataclass(frozen=True, eq=False)
class MatrixStep:
    """An operation on whole vectors or matrices that are too long to unroll."""

    op: str
    length: int
    writes: tuple[Buffer, ...]
    reads: list[Buffer]
    firsts: Array  # [case, buffer]: where the result and each operand begin


@dataclass(eq=False)
class Producer:
    """A buffer's source, or terms of the density. Its work is put in later, so that long chains need no recursion."""

    work: Nest | MatrixStep
