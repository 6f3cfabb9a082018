"""A `Scan` as one nest, whose lanes are its groups, and the terms that can join its loop."""

from dataclasses import replace
from itertools import product
from math import inf, prod

import numpy as np

from specc.arrays import Array
from specc.ir import Scan, bare, refs, walk
from specc.ir import expr as e
from specc_native.loops.algebra import rebuilt
from specc_native.loops.cells import SHORT, CellGraphs, Surroundings, Where, checked_points
from specc_native.loops.lanes import Lanes
from specc_native.loops.nests import Buffer, DensityPart, Nest, Recurrence, StateCell
from specc_native.loops.tables import at_points, index, table
from specc_native.machine import graph as g
from specc_native.machine.graph import Value

_STEP_COSTS = {1: 4.6, 2: 4.8, 4: 5.0}  # beside 8 for eight lanes
_FULL = 0.4  # of its lanes. In an emptier loop a term is quicker as a nest of its own.


class Steps:
    """Where each step of each group lies, and so where the histories keep it. That rests on the data alone."""

    def __init__(self, scan: Scan, around: Surroundings, width: int) -> None:
        self.scan, self.around = scan, around
        self.goes_on = self._goes_on()
        self.groups = self._group_dims()
        shape = tuple(map(around.size, self.groups))
        count = around.size(scan.dim)
        lengths = self._lengths(shape, count)
        self.points = checked_points(int(lengths.sum()))
        lane = np.repeat(np.arange(len(lengths)), lengths)
        firsts = np.cumsum(lengths) - lengths
        step = np.arange(len(lane)) - firsts[lane]
        if not self.points:
            self.histories = [self._empty(state.history) for state in scan.states]
            return
        self.lanes = Lanes(lane, step, _width_for(lengths, width))
        self.has_next = table(step < lengths[lane] - 1, "flag")
        places = np.unravel_index(lane, shape) if shape else ()
        self.where = dict(zip(self.groups, map(index, places), strict=True)) | {scan.dim: index(step)}
        # A group that has ended keeps its last state.
        point = (firsts + np.minimum(np.arange(count)[:, None], lengths - 1)).reshape(count, *shape)
        self.histories = [self._history(state.history, point) for state in scan.states]

    def _goes_on(self) -> e.Ref | None:
        """The data that lowering guards every state with, as in `if goes_on then … else the state`."""
        wholes, found = dict(self.scan.slices), set()
        for state in self.scan.states:
            match bare(state.next):
                case e.Call("if", (e.Ref() as test, _, kept)) if bare(kept) == state.current and test in wholes:
                    found.add(test)
                case other if other != state.current:
                    return None
        return found.pop() if [wholes[test].stage for test in found] == [e.Stage.DATA] else None

    def _group_dims(self) -> e.Dims:
        """Those along which no state reads another cell. Short ones stay unrolled, for a softmax to run over."""
        scan = self.scan
        inner = {*(state.current for state in scan.states), *(define.ref for define in scan.body)}
        parts = walk(*(state.next for state in scan.states), *(define.value for define in scan.body))
        mixed = {dim for part in parts if part.mixed_dims and inner & {*refs(part)} for dim in part.mixed_dims}
        common = [dim for dim in scan.states[0].current.dims if all(dim in s.current.dims for s in scan.states)]
        guarded = self.goes_on.dims if self.goes_on else ()
        return tuple(dim for dim in e.without(common, mixed) if dim in guarded or self.around.size(dim) > SHORT)

    def _lengths(self, shape: tuple[int, ...], count: int) -> Array:
        """Where a group ends. Otherwise the guard stays in the loop, which then runs through all steps."""
        if self.goes_on and set(self.goes_on.dims) == set(self.groups):
            whole = dict(self.scan.slices)[self.goes_on]
            data = self.around.data(whole)
            assert data is not None
            goes_on = data.transpose([whole.dims.index(dim) for dim in (*self.groups, self.scan.dim)]) != 0
            lengths = np.minimum(goes_on.sum(axis=-1) + 1, count)
            if np.array_equal(goes_on, np.arange(count) < lengths[..., None] - 1):
                return np.ravel(lengths)
        self.goes_on = None
        return np.full(prod(shape), count)

    def _empty(self, ref: e.Ref) -> Buffer:
        return Buffer(ref.name, ref.dims, np.zeros(tuple(map(self.around.size, ref.dims)), int), 0)

    def _history(self, ref: e.Ref, point: Array) -> Buffer:
        """Vector after vector, as the loop makes them."""
        own = e.without(ref.dims, (self.scan.dim, *self.groups))
        shape, width = tuple(map(self.around.size, own)), self.lanes.width
        cells = prod(shape)
        first = self.lanes.vector[point] * (cells * width) + self.lanes.column[point]
        places = np.add.outer(first, width * np.arange(cells).reshape(shape))
        size = self.lanes.grid.size * cells
        return Buffer(ref.name, (self.scan.dim, *self.groups, *own), places, size, has_spare_lanes=True, unrolled=own)

    def nest(self) -> Nest:
        name = f"recurrence of {', '.join(state.name for state in self.scan.states)}"
        if not self.points:
            return Nest(name, 0, writes=tuple(self.histories))
        cells, states = _StepCells(self), []
        for state, history in zip(self.scan.states, self.histories, strict=True):
            for place in product(*(range(self.around.size(dim)) for dim in history.unrolled)):
                where = self.where | dict(zip(history.unrolled, map(g.constant, place), strict=True))
                start, following = cells.number(state.start, where), cells.number(state.next, where)
                states.append(StateCell(history.load(where), start, following))
        recurrence = Recurrence(self.lanes, tuple(states), self.has_next)
        return Nest(name, self.points, recurrence=recurrence, writes=tuple(self.histories))


def _width_for(lengths: Array, widest: int) -> int:
    """Each step waits for the one before, so a narrower vector pays only if it leaves far fewer lanes empty."""
    longest_first = np.sort(lengths)[::-1]

    def cost(width: int) -> float:
        return float(longest_first[::width].sum() * _STEP_COSTS.get(width, width))

    return min((2**power for power in range(widest.bit_length())), key=cost)


class _StepCells(CellGraphs):
    def __init__(self, steps: Steps) -> None:
        super().__init__(steps.around, steps.points)
        scan, self.steps = steps.scan, steps
        self.wholes = dict(scan.slices)
        self.body = {define.ref: define.value for define in scan.body}
        self.histories = {state.current: each for state, each in zip(scan.states, steps.histories, strict=True)}

    def must_unroll(self, expr: e.Expr) -> bool:
        return any(ref in self.wholes or ref in self.body or ref in self.histories for ref in refs(expr))

    def named(self, ref: e.Ref, where: Where) -> Value:
        step = {self.steps.scan.dim: self.steps.where[self.steps.scan.dim]}
        if ref == self.steps.goes_on:
            return g.TRUE  # what follows a group's last step is never read
        if ref in self.wholes:
            if self.steps.lanes.width == 1 and self.around.data(self.wholes[ref]) is None:
                self.around.hold(self.wholes[ref])  # outside the loop it can use all lanes
            return self.at(self.wholes[ref], where | step)
        if ref in self.body:
            return self.at(self.body[ref], where)
        if ref in self.histories:
            return self.read(self.histories[ref], where | step, most=inf)
        return super().named(ref, where)


def joined(loop: Nest, terms: Nest) -> Nest | None:
    """The terms inside the recurrence's loop, if each of their points reads the states of a step of its own."""
    recurrence = loop.recurrence
    assert recurrence is not None
    lanes = recurrence.lanes
    if terms.points < _FULL * lanes.live.size or (lanes.width == 1 and terms.points > SHORT):
        return None
    states, step = {}, None
    for load in (node for node in terms.nodes if node.op == "load" and node.detail in loop.writes):
        own = [state.now for state in recurrence.states if state.now.detail is load.detail]
        place, column = np.divmod(load.args[0].detail.at(np.arange(terms.points)), lanes.width)
        vector, cell = np.divmod(place, len(own))
        at = lanes.grid[vector, column]
        if (cell != cell[0]).any() or not (step is None or np.array_equal(step, at)):
            return None
        states[load], step = own[cell[0]], at
    if step is None or np.bincount(step).max() > 1:
        return None
    # A step without a term borrows the data of one in its own lane, so that what a lane shares stays shared.
    in_lane = np.zeros(loop.points, int)
    in_lane[lanes.first[step]] = np.arange(terms.points)
    point = in_lane[lanes.first]
    point[step] = np.arange(terms.points)
    has_term = table(np.bincount(step, minlength=loop.points), "flag")

    def rule(value: Value, args: list[Value]) -> Value:
        return states[value] if value in states else rebuilt(value, args) if args else at_points(value, point)

    moved = g.rewriter(rule)
    summands = (DensityPart(moved(summand.value), has_term) for summand in terms.summands)
    return replace(loop, name=f"{loop.name}, with {terms.name}", summands=(*loop.summands, *summands))
