"""Each draw's average over the rows, for every cell of the grid, a little at a time."""

from collections.abc import Callable, Iterator
from itertools import product
from math import prod

import numpy as np

from specc import limits
from specc.arrays import Array, Points, batch_size, chunks_of, rows_of, spaced
from specc.errors import SpeccError
from specc.ir import expr as e
from specc.means.averaged import CATEGORY
from specc.means.collapse import DistinctRows, distinct_rows
from specc.means.grid import GridAxis
from specc.means.nodes import NODE, Layout, Nodes
from specc.means.scenario import Scenario
from specc.means.shortcuts import contracted
from specc.reference import DRAW, Evaluator, Named, combine
from specc.seeds import stream

_CHUNK_CELLS = 3_000_000  # of all the values of one chunk of draws together
_BLOCK_CELLS = 20_000_000  # of one draw; a larger grid is cut into blocks
_TRIAL_DRAWS = 64
_NOISE = 0.15  # that the nodes may add, as a share of the posterior SD; it widens an interval by 1%
_FEWEST_SHARED_NODES = 16
_FAINT_NOISE = 0.04  # where it costs next to nothing, since a trial on few draws underrates the noise of heavy tails
_MOST_NODES = 4096
TOLERABLE_NOISE = 0.3  # where less would take long; it widens an interval by 4%
_QUICK_WORK, _MOST_WORK = 5e8, 8e9  # cells of all operations in all draws: a second or two, and half a minute
_SLIGHT_WORK = 1e8
_FEWEST_DRAWS = 400

Averages = list[Array]  # for each part of the target, [draw, *axes, *the part's own]


class Averager:
    """`points` are the fit's draws, with those of its latents."""

    def __init__(self, scenario: Scenario, points: Points, seed: int) -> None:
        self.scenario, self.points, self.seed = scenario, points, seed
        self.weights = scenario.target.weights([axis.dim for axis in scenario.axes])
        self.nodes = 2
        self.layout: Layout = self._layout(shared=False)
        if self.layout and self._rows_left(shared := self._layout(shared=True)) * 4 <= self._rows_left(self.layout):
            self.layout, self.nodes = shared, _FEWEST_SHARED_NODES
        if (work := self._work()) > limits.MEANS_WORK:
            raise SpeccError(
                f"these means would take {work:,} operations for each draw, and the limit is {limits.MEANS_WORK:,}. "
                "Choose fewer values, as in --by x=1,2,3, or use --typical, which makes rows alike."
            )

    def _layout(self, shared: bool) -> Layout:
        """If all members share their stand-ins, rows that differ only in their subject become equal.

        Members who meet in one row must vary independently, so they count as one member with all their effects.
        """
        scenario, layout = self.scenario, {}
        for name, members in scenario.effects.members.items():
            prior = scenario.effects.changed[name]
            members = members if scenario.reads_one_member(prior) else ()
            alike = shared and scenario.effects.fates[name] == "new"
            layout[name] = () if alike else members, e.without(prior.ref.dims, members)
        return layout

    def _rows_left(self, layout: Layout) -> int:
        nodes = Nodes(layout, self.scenario.dataset, 2, 1, stream(self.seed, "means"))
        rows, _ = self._plan(self.scenario.data(self._first_cell), nodes)
        return (rows.weights if rows else self.weights).array.size

    @property
    def _first_cell(self) -> list[GridAxis]:
        return [axis.only(slice(1)) if axis.ref else axis for axis in self.scenario.axes]

    def _work(self) -> int:
        """Of one draw, at most."""
        scenario, data, nodes = self.scenario, self.scenario.data(self._first_cell), self._nodes(1, 0)
        rows, cells = self._plan(data, nodes)
        whole = self._first_draw(data, nodes)
        one_cell = cells + scenario.target.extra_work(rows.evaluator(whole) if rows else whole)
        return one_cell * prod(len(axis.values) for axis in scenario.axes if axis.ref)

    def affordable_draws(self) -> Points:
        return spaced(self.points, max(_FEWEST_DRAWS, int(_MOST_WORK / self._work())))

    def choose_nodes(self, estimands: Callable[[Averages], Array]) -> float:
        """Doubles the nodes until two sets of them agree on some draws. Returns their noise, as a share of the SD."""
        if not self.layout:
            return 0.0
        some = spaced(self.points, _TRIAL_DRAWS)
        while True:
            first, second = (estimands(self.averages(some, repeat)) for repeat in (1, 2))
            noise = np.sqrt(np.mean((first - second) ** 2, axis=0) / 2)
            spread = np.sqrt(np.maximum((first.var(0) + second.var(0)) / 2 - noise**2, 0))
            negligible = 1e-3 * np.abs(first).mean(0) + 1e-12 * np.abs(first).max()
            share = float(np.nan_to_num(noise / np.maximum(spread, negligible)).max())
            doubled = 2 * self._work()
            in_all = doubled * batch_size(self.points)
            enough = TOLERABLE_NOISE if in_all > _QUICK_WORK else _NOISE if in_all > _SLIGHT_WORK else _FAINT_NOISE
            if share <= enough or self.nodes >= _MOST_NODES or doubled * _FEWEST_DRAWS > _MOST_WORK:
                return share
            self.nodes *= 2

    def averages(self, points: Points, repeat: int = 0) -> Averages:
        scenario, count = self.scenario, batch_size(points)
        nodes, shape = self._nodes(count, repeat), [len(axis.values) for axis in scenario.axes]
        results = [np.empty((count, *shape, len(part.labels) or 1)) for part in scenario.target.parts]
        for block in self._blocks(nodes):
            axes = [axis.only(part) for axis, part in zip(scenario.axes, block, strict=True)]
            data = scenario.data(axes)
            rows, cells = self._plan(data, nodes)
            for chunk in chunks_of(count, cells, _CHUNK_CELLS):
                evaluator = scenario.evaluator(data, rows_of(points, chunk), nodes.scores(chunk) if nodes else {})
                values = scenario.target.values(rows.evaluator(evaluator) if rows else evaluator)
                for result, value in zip(results, values, strict=True):
                    average = _averaged(value, rows.weights if rows else self.weights)
                    for axis in (axis for axis in axes if not axis.ref):
                        average = average.pick(axis.dim, axis.values.astype(int))
                    result[chunk, *block] = average.on((DRAW, *(axis.dim for axis in axes), CATEGORY))
        return results

    def _nodes(self, draws: int, repeat: int) -> Nodes | None:
        rng = stream(self.seed, "means", repeat)
        return Nodes(self.layout, self.scenario.dataset, self.nodes, draws, rng) if self.layout else None

    def _blocks(self, nodes: Nodes | None) -> Iterator[tuple[slice, ...]]:
        _, cells = self._plan(self.scenario.data(self._first_cell), nodes)
        parts = []
        for axis in self.scenario.axes:
            parts.append(chunks_of(len(axis.values), cells, _BLOCK_CELLS) if axis.ref else [slice(None)])
            cells *= parts[-1][0].stop or 1
        return product(*parts)

    def _first_draw(self, data: Evaluator, nodes: Nodes | None) -> Evaluator:
        return self.scenario.evaluator(data, rows_of(self.points, slice(1)), nodes.scores(slice(1)) if nodes else {})

    def _plan(self, data: Evaluator, nodes: Nodes | None) -> tuple[DistinctRows | None, int]:
        """From a trial with one draw: the rows to compute, and how many cells a draw then takes."""
        scenario = self.scenario
        tables = [dim for dim in self.weights.dims if dim in scenario.model.tables]
        probe = self._first_draw(data, nodes)
        rows = distinct_rows(probe, scenario.target.roots, tables[0], self.weights) if tables else None
        whole = self._first_draw(data, nodes)
        evaluator = rows.evaluator(whole) if rows else whole
        values = [*scenario.target.values(evaluator), *whole.given.values()]
        for each in {whole, evaluator}:
            values += [value for expr, value in each.values.items() if expr.stage is e.Stage.PARAMETER]
        return rows, sum(value.array.size for value in values)


def _averaged(value: Named, weights: Named) -> Named:
    """Over the nodes, and over the axes of `weights`, which sum to 1."""
    weights = weights.collapse(np.sum, e.without(weights.dims, value.dims))
    if not weights.array.all():  # a row that was not fitted may have no value
        value = combine(lambda cells, weight: np.where(weight > 0, cells, 0.0), value, weights)
    return contracted(value, weights, weights.dims).collapse(np.mean, [NODE])
