"""The ways in which a grouping's levels differ by design: their lists, and the groups that they fall into."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from specc.arrays import Array, row_kinds
from specc.batch.sizes.belonging import NOBODY, Owners
from specc.batch.sizes.lists import find_lists
from specc.problem import Problem

# Kinds are meant to be equal if the largest is less than so many times the smallest. Groups of 3 to 2 may be planned.
# Lists never are, but a very rare one is more likely a mistake in the file than a list to fill up.
_EQUAL_GROUPS = 1.5
_EQUAL_LISTS = 5
_MOST_DOSES = 6  # a number with more values than this, such as age, forms no groups
_MOST_COLUMNS = 12  # of one table, in which to look for lists; the work grows with the square


@dataclass(frozen=True)
class Kinds:
    """One way to sort the levels."""

    column: str | None  # None for the lists
    of_levels: Array  # numbered from 0

    @property
    def counts(self) -> Array:
        return np.bincount(self.of_levels)

    @property
    def equal(self) -> bool:
        return bool(self.counts.max() < (_EQUAL_GROUPS if self.column else _EQUAL_LISTS) * self.counts.min())

    @property
    def shares(self) -> Array:
        """What each kind should have of a design of any size."""
        weights = np.ones(len(self.counts)) if self.equal else self.counts
        return np.asarray(weights / weights.sum())


def find_kinds(problem: Problem, owners: Owners, count: int) -> tuple[list[Kinds], list[Array]]:
    """The kinds of `count` levels, and numbers in which levels of one kind still differ, such as their age."""
    lists, groups, traits = [], [], []
    for table in (name for name in problem.model.tables if name in owners):
        rows = np.flatnonzero(owners[table] != NOBODY)
        level, within = owners[table][rows], []
        for name, values, is_factor in _design_columns(problem, table, owners, rows):
            of_levels = np.full(count, -1)
            of_levels[level] = values
            if (of_levels[level] != values).any():
                within.append((not is_factor, values))
            elif is_factor or values.max() < _MOST_DOSES:
                groups.append(Kinds(name, np.unique(of_levels, return_inverse=True)[1]))
            else:
                traits.append(of_levels)
        factors_first = [values for _, values in sorted(within, key=lambda column: column[0])]
        lists.append(find_lists(level, factors_first[:_MOST_COLUMNS], count))
        traits.append(np.bincount(level, minlength=count))
    listed = Kinds(None, row_kinds(lists, count))
    kinds = [listed, *(each for each in groups if not _names_the_lists(problem, each, listed))]
    return [each for each in kinds if len(each.counts) > 1], traits


def _design_columns(problem: Problem, table: str, owners: Owners, rows: Array) -> Iterator[tuple[str, Array, bool]]:
    """Each with its values numbered in increasing order. Outcomes are left out, and so are the levels' own names."""
    model = problem.model
    for column in model.tables[table].columns:
        name, dim = column.ref.name, column.ref.type.dim
        if name not in model.outcome_columns and dim not in owners and len(rows):
            values = problem.dataset.columns[name][rows]
            values = values if values.ndim == 1 else row_kinds([values], len(rows))
            yield name, np.unique(values, return_inverse=True)[1], dim is not None


def _names_the_lists(problem: Problem, group: Kinds, lists: Kinds) -> bool:
    """A column such as `list`, which follows from the lists and which the likelihood does not read."""
    model = problem.model
    both = row_kinds([group.of_levels, lists.of_levels], len(lists.of_levels))
    read = model.priors_behind(*(observe.density for observe in model.observations.values()))
    return both.max() == lists.of_levels.max() and group.column not in read
