"""Drawing outcomes that feed back through `recur` or `lag`: row by row, with all independent rows at once."""

from collections.abc import Callable
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from specc.arrays import Array
from specc.errors import SpeccError
from specc.ir import Dependence, Model, State, Stochastic, quoted_expr
from specc.ir import expr as e
from specc.reference import Evaluator, Named, look_up, previous_rows


class Job(NamedTuple):
    """The drawing of one statement's outcomes, which may have to wait for other outcomes."""

    term: Stochastic
    fills: tuple[e.Ref, ...]
    run: Callable[[Evaluator, dict[str, Array]], None]  # draws for an evaluator's rows, and writes into `fills`


def run_jobs(model: Model, jobs: list[Job], arrays: dict[e.Ref, Named], fresh: Callable[[], Evaluator]) -> None:
    """`fresh` gives an evaluator that sees `arrays` as they are now."""
    while jobs:
        unfilled = {ref for job in jobs for ref in job.fills}
        done = [job for job in jobs if unfilled.isdisjoint(model.walk_through(job.term.dist))]
        for job in done:
            job.run(fresh(), {})
        if not done:
            loop = _Loop(fresh(), jobs, {ref: arrays[ref] for ref in unfilled})
            loop.run()
            done = loop.jobs
        jobs = [job for job in jobs if job not in done]


class _Loop:
    """The first of `jobs`, with all the others that it waits for."""

    def __init__(self, whole: Evaluator, jobs: list[Job], unfilled: dict[e.Ref, Named]) -> None:
        self.whole, self.span, model = whole, jobs[0].term.span, whole.model
        self.jobs, behind = jobs[:1], set[e.Expr]()
        for job in self.jobs:
            behind |= set(model.walk_through(job.term.dist))
            self.jobs += [other for other in jobs if other not in self.jobs and not behind.isdisjoint(other.fills)]
        self.arrays = {ref: unfilled[ref] for job in self.jobs for ref in job.fills}
        self.states = [
            state
            for _, state in model.states.values()
            if state.ref in behind and not unfilled.keys().isdisjoint(model.walk_through(state.ref))
        ]
        self.live = Dependence(model.definitions, {*unfilled, *(state.ref for state in self.states)}.__contains__)
        moving = [expr for expr in model.walk_through(*(job.term.dist for job in self.jobs)) if expr in self.live]
        self.lags = [expr for expr in moving if isinstance(expr, e.Lag)]
        self.dim = self._direction(moving)
        self.jobs = self._in_row_order()
        self.previous = {state: previous_rows(whole, model.states[state.ref.name][0]) for state in self.states}
        self.sources = {lag: whole.lag_sources(lag) for lag in self.lags}
        # What each row hands on: a state's next value, or the value that a lag will read.
        self.handed = {
            carrier: Named(dims := e.union([self.dim], carrier.dims, whole.outer), np.full(whole.shape(dims), np.nan))
            for carrier in (*self.lags, *(state.ref for state in self.states))
        }

    def _refuse(self, reason: str) -> SpeccError:
        return SpeccError(f"this cannot be simulated row by row, because {reason}.", self.span)

    def _direction(self, moving: list[e.Expr]) -> str:
        dims = {lag.dim for lag in self.lags} | {state.ref.dims[0] for state in self.states}
        if len(dims) > 1:
            raise self._refuse(f"outcomes feed back along both {' and '.join(sorted(dims))}")
        if not dims:
            raise self._refuse("an outcome depends on its own value")
        (dim,) = dims
        for expr in moving:
            if dim in expr.mixed_dims and not isinstance(expr, e.Lag):
                raise self._refuse(f"{quoted_expr(self.whole.model, expr)} reads all of '{dim}' at once")
        for job in self.jobs:
            if dim not in job.term.density.dims:
                raise self._refuse(f"'{job.fills[0].name}' is not drawn separately for each '{dim}'")
        return dim

    def _in_row_order(self) -> list[Job]:
        needs = {job: set(self.whole.model.in_own_row(job.term.dist)) for job in self.jobs}
        graph = {job: [other for other in self.jobs if not needs[job].isdisjoint(other.fills)] for job in self.jobs}
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as cycle:
            raise self._refuse(f"'{cycle.args[1][0].fills[0].name}' depends on its own value in the same row") from None

    def _waves(self) -> list[Array]:
        """Sets of rows, each of which needs only the sets before it."""
        count = self.whole.size(self.dim)
        earlier = [rows[:, None] for rows in self.previous.values()]
        for source in self.sources.values():
            rows = self.whole.array(source, e.union([self.dim], source.dims)).reshape(count, -1)
            earlier.append(np.nan_to_num(rows, nan=-1).astype(int))
        needed = np.hstack(earlier)
        if (needed == np.arange(count)[:, None]).any():
            raise self._refuse("a lag of 0 rows reads the outcome that is being drawn")
        depth = [0] * count + [-1]  # the last entry stands for "no row"
        for row, sources in enumerate(needed.tolist()):
            depth[row] = 1 + max(depth[source] for source in sources)
        return np.split(np.argsort(depth[:-1], kind="stable"), np.cumsum(np.bincount(depth[:-1]))[:-1])

    def run(self) -> None:
        for rows in self._waves():
            carried: dict[e.Expr, Named] = {
                lag: look_up(self.handed[lag], {self.dim: source.pick(self.dim, rows)})
                for lag, source in self.sources.items()
            }
            for state in self.states:
                carried[state.ref] = self._before(state, rows, carried)
            for job in self.jobs:
                job.run(self._at(rows, carried), {self.dim: rows})
            after = self._at(rows, carried)
            for carrier, value in (*((lag, lag.value) for lag in self.lags), *((s.ref, s.next) for s in self.states)):
                self.handed[carrier].array[rows] = after.value(value).on(self.handed[carrier].dims)

    def _before(self, state: State, rows: Array, carried: dict[e.Expr, Named]) -> Named:
        previous, handed = self.previous[state][rows], self.handed[state.ref]
        values = handed.array[previous]
        if (first := previous < 0).any():
            step = self._at(rows, carried)
            values[first] = step.array(step.value(state.start), handed.dims)[first]
        return Named(handed.dims, values)

    def _at(self, rows: Array, carried: dict[e.Expr, Named]) -> Evaluator:
        drawn: dict[e.Expr, Named] = {ref: array.pick(self.dim, rows) for ref, array in self.arrays.items()}
        return self.whole.at_rows(self.dim, rows, self.live, carried | drawn)
