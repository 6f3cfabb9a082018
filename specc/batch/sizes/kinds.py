"""The ways in which a grouping's levels differ by design: the groups that they fall into, and their lists."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from specc.arrays import Array, row_kinds
from specc.batch.sizes.belonging import NOBODY, Owners
from specc.batch.sizes.lists import find_lists, same_values
from specc.ir import group_effects
from specc.ir.expr import Ref
from specc.problem import Problem

_PLANNED_RATIO = 1.5  # groups of 3 to 2 may be meant so; more equal ones have lost a few members
_RARE_RATIO = 5  # a list so much rarer than another is more likely a mistake in the file than a list to fill up
_MOST_DOSES = 6  # a number with more values than this, such as age, forms no groups
_MOST_CONDITIONS = 16
_MOST_COLUMNS = 12  # of one table, in which to look for lists; the work grows with the square


@dataclass(frozen=True)
class Kinds:
    """One way to sort the levels."""

    column: str | None  # None for the lists
    of_levels: Array  # numbered from 0
    shares: Array  # what each kind should have of a design of any size

    @property
    def equal(self) -> bool:
        return bool(np.allclose(self.shares, self.shares[0]))


def find_kinds(problem: Problem, owners: Owners, count: int) -> tuple[list[Kinds], list[Array]]:
    """The kinds of `count` levels, and numbers in which levels of one kind still differ, such as their age."""
    model, sampled = problem.model, group_effects(problem.model)
    lists, groups, traits, designs = [], [], [], []
    for table in (name for name in model.tables if name in owners):
        rows = np.flatnonzero(owners[table] != NOBODY)
        level, within = owners[table][rows], []
        for ref, values in _design_columns(problem, table, owners, rows):
            of_levels = np.full(count, -1)
            of_levels[level] = values
            if (of_levels[level] != values).any():
                within.append(values if ref.type.dim else _as_conditions(values, level))
                if ref.type.dim not in sampled and values.max() < _MOST_CONDITIONS:  # it tells fillers from other items
                    groups.append(_group(ref.name, same_values(level, values, count)))
            elif ref.type.dim or values.max() < _MOST_DOSES:
                groups.append(_group(ref.name, of_levels))
            else:
                traits.append(of_levels)
        lists.append(find_lists(level, within[:_MOST_COLUMNS], count))
        designs += [np.bincount(level, minlength=count), _signature(level, within, count)]
    listed = row_kinds(lists, count)
    # A column such as `list`, which only names the lists, must not keep them as unequal as the file has them.
    read = model.priors_behind(*(observe.density for observe in model.observations.values()))
    groups = [each for each in groups if each.column in read or not _follows(each.of_levels, listed)]
    return [each for each in (_lists(listed, groups), *groups) if len(each.shares) > 1], [*traits, *designs]


def _design_columns(problem: Problem, table: str, owners: Owners, rows: Array) -> Iterator[tuple[Ref, Array]]:
    """Factors first, each with its values numbered in order. Outcomes are left out, and the levels' own names."""
    model = problem.model
    for ref in sorted((column.ref for column in model.tables[table].columns), key=lambda ref: not ref.type.dim):
        if ref.name not in model.outcome_columns and ref.type.dim not in owners and len(rows):
            values = problem.dataset.columns[ref.name][rows]
            values = values if values.ndim == 1 else row_kinds([values], len(rows))
            yield ref, np.unique(values, return_inverse=True)[1]


def _as_conditions(values: Array, level: Array) -> Array:
    """If each item has its own low and high cloze probability, what counts is which of the two a row has."""
    pairs, pair = np.unique(level * (values.max() + 1) + values, return_inverse=True)
    owner = pairs // (values.max() + 1)
    ranks = np.arange(len(pairs)) - np.searchsorted(owner, owner)
    is_few = ranks.max() < _MOST_DOSES <= values.max() and 2 * len(pairs) <= len(values)
    return ranks[pair] if is_few else values


def _signature(level: Array, columns: list[Array], count: int) -> Array:
    """Equal for levels with the same rows, so that any such sets which are no lists still keep their proportions."""
    marks = np.random.default_rng(0).integers(2**24, size=len(level))
    return np.bincount(level, marks[row_kinds(columns, len(level))], count)


def _follows(coarse: Array, fine: Array) -> bool:
    return bool(row_kinds([coarse, fine], len(fine)).max() == fine.max())


def _group(column: str, values: Array) -> Kinds:
    _, of_levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    weights = np.ones(len(counts)) if counts.max() < _PLANNED_RATIO * counts.min() else counts
    return Kinds(column, of_levels, weights / weights.sum())


def _lists(of_levels: Array, groups: list[Kinds]) -> Kinds:
    """Lists are meant to be equal. If patients and controls have lists of their own, they are so within each group."""
    everyone = Kinds(None, np.zeros_like(of_levels), np.ones(1))
    above = (each for each in groups if _follows(each.of_levels, of_levels))
    group = max(above, key=lambda each: len(each.shares), default=everyone)
    _, examples, counts = np.unique(of_levels, return_index=True, return_counts=True)
    shares = counts.astype(float)
    for number, share in enumerate(group.shares):
        own = group.of_levels[examples] == number
        common = own & (_RARE_RATIO * counts > counts[own].max())
        shares[common] = counts[common].mean()
        shares[own] *= share / shares[own].sum()
    return Kinds(None, of_levels, shares)
