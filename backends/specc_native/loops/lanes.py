"""How a nest's points lie in the lanes of vectors.

Each lane runs through points that have much in common: the rows of one cell, or the steps of one learner. Lanes are
sorted by length, and as many as a vector holds make a block. So there are three levels of work: once for the nest,
once for each block, and at each step.
"""

from enum import IntEnum
from functools import cache

import numpy as np

from specc.arrays import Array
from specc_native.loops.tables import PointTable


class Level(IntEnum):
    NEST = 0
    BLOCK = 1
    STEP = 2


class Lanes:
    def __init__(self, lane: Array, step: Array, width: int) -> None:
        """From each point's lane, and its step there."""
        self.width = width
        lengths = np.bincount(lane)
        longest_first = np.argsort(-lengths, kind="stable")
        block, column = np.divmod(np.argsort(longest_first), width)
        self.steps = lengths[longest_first[::width]]  # of each block
        self.starts = np.cumsum(self.steps) - self.steps  # each block's first vector
        self.vector, self.column = self.starts[block[lane]] + step, column[lane]  # of each point
        self.length = lengths[lane]  # of each point's lane
        grid = np.full((self.steps.sum(), width), -1)
        grid[self.vector, self.column] = np.arange(len(lane))
        self.live = grid >= 0
        # A lane that has run out repeats the first lane's point. Whatever it computes is dropped.
        self.grid = np.where(self.live, grid, grid[:, :1])
        self.first = grid[self.vector - step, self.column]  # point in each point's lane
        self.level_of = cache(self._level_of)

    def _level_of(self, table: PointTable) -> Level:
        if table.is_uniform:
            return Level.NEST
        return Level.BLOCK if np.array_equal(table.raw, table.raw[self.first]) else Level.STEP

    def points(self, level: Level) -> tuple[Array, Array]:
        """As [vector, lane]: the points that a table of this level is read at, and which of them count."""
        if level is Level.STEP:
            return self.grid, self.live
        rows = self.starts if level is Level.BLOCK else self.starts[:1]
        return self.grid[rows], self.live[rows]
