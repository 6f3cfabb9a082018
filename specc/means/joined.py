"""A `joined` column whose part is set: with `load` set to high, a row of `s1:low` becomes one of `s1:high`."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from specc.arrays import Array
from specc.ir import Column
from specc.ir import expr as e
from specc.means.grid import GridAxis
from specc.problem import Problem
from specc.reference import Named, combine


class FollowingColumn:
    """Combinations that were never fitted become further levels, after the fitted ones."""

    def __init__(self, problem: Problem, column: Column, axes: Sequence[GridAxis]) -> None:
        self.ref, self._steps = column.ref, dict[e.Ref, int]()
        self.parts, step = problem.model.plain_parts(column), 1
        for part in self.parts:  # each combination gets one number, as digits make one
            self._steps[part] = step
            step *= problem.dataset.size(part.type.dim or "")
        digits = {part: step * problem.evaluate(part) for part, step in self._steps.items()}
        set_parts = [axis.ref for axis in axes]
        self._unset = sum((x for part, x in digits.items() if part not in set_parts), np.zeros(1))

        levels = problem.evaluate(column.ref)
        present = ~np.isnan(levels)
        fitted = np.full(problem.dataset.size(column.ref.name), -1.0)
        fitted[levels[present].astype(int)] = sum(digits.values(), np.zeros(1))[present]
        needed = np.add.outer(np.unique(self._unset), self._set(axes).array)
        unfitted = np.setdiff1d(needed[~np.isnan(needed)], fitted)
        self.unfitted = len(unfitted)
        self._numbers = np.concatenate([fitted, unfitted])

    def _set(self, axes: Sequence[GridAxis]) -> Named:
        digits = [Named((a.dim,), a.values * self._steps[a.ref]) for a in axes if a.ref and a.ref in self._steps]
        return reduce(lambda first, second: combine(np.add, first, second), digits)

    def values(self, axes: Sequence[GridAxis]) -> Named:
        unset = Named(self.ref.dims, self._unset) if len(self._unset) > 1 else Named((), self._unset.reshape(()))
        return combine(np.add, unset, self._set(axes)).map(self._level)

    def _level(self, numbers: Array) -> Array:
        order = np.argsort(self._numbers)
        places = self._numbers[order].searchsorted(np.nan_to_num(numbers))
        return np.where(np.isnan(numbers), np.nan, order[places])
