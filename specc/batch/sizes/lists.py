"""Which levels had the same list: the same items, each in the same condition.

No column has to say so, and rows may be in any order or lost. Nor is it known which column holds the items and which
the conditions, so every pair is tried. A column that differs from trial to trial, such as the order of presentation,
gives every level a list of its own, which shows that it is no part of the design.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from specc.arrays import Array, row_kinds

_MOST_LISTS = 64
_SAME_ITEMS = 0.75  # two levels have the same items if they share this much; the rest are lost trials
_ENOUGH_TO_COMPARE = 0.3  # of a level's items
_COMPLETE = 0.6  # of its list's items, the average level must have so many
_SLIPS = 0.2  # of the items that come in several conditions, so many may differ within a list
_REPEATED = 0.1  # of a level's items, so many may come in more than one condition


@dataclass(frozen=True)
class _Cells:
    """One entry for each item that a level had."""

    level: Array
    item: Array
    condition: Array
    levels: int

    def count(self, which: Array) -> Array:
        return np.bincount(self.level[which], minlength=self.levels)

    @property
    def varies(self) -> Array:
        """Whether the entry's item comes in several conditions, unlike a filler."""
        some = np.zeros(self.item.max() + 1, int)
        some[self.item] = self.condition
        return np.isin(self.item, self.item[self.condition != some[self.item]])


def find_lists(level: Array, columns: Sequence[Array], count: int) -> Array:
    """A number for each of `count` levels. `level` and the columns, which are numbered from 0, run over rows."""
    found = [same_values(level, item, count) for item in columns]
    for item, condition in permutations(columns, 2):
        cells = _cells(level, item, condition, count)
        combinations = row_kinds([level, item, condition], len(level)).max() + 1
        if combinations <= (1 + _REPEATED) * len(cells.level) and cells.varies.any():
            found.append(_sort(cells, _ENOUGH_TO_COMPARE))
    return row_kinds(found, count)


def same_values(level: Array, column: Array, count: int) -> Array:
    """Like `find_lists`, but only by which of one column's values a level had."""
    return _sort(_cells(level, column, np.zeros_like(column), count), _SAME_ITEMS)


def _cells(level: Array, item: Array, condition: Array, count: int) -> _Cells:
    first = np.unique(level * (item.max() + 1) + item, return_index=True)[1]
    return _Cells(level[first], item[first], condition[first], count)


def _sort(cells: _Cells, overlap: float) -> Array:
    """The fullest level that is left starts a list, with all that agree with it. All 0 if these are no lists."""
    alike = np.zeros(cells.levels, int)
    sizes, varies = np.bincount(cells.level, minlength=cells.levels), cells.varies
    lists, examples = np.full(cells.levels, -1), list[int]()
    while (left := lists < 0).any():
        if len(examples) == _MOST_LISTS:
            return alike
        example = int(np.argmax(np.where(left, sizes, -1)))
        expected = np.full(cells.item.max() + 1, -1)
        expected[cells.item[cells.level == example]] = cells.condition[cells.level == example]
        shared = expected[cells.item] >= 0
        differences = cells.count(shared & (expected[cells.item] != cells.condition))
        agrees = (cells.count(shared) >= overlap * sizes) & (differences <= _SLIPS * cells.count(shared & varies))
        lists[left & agrees] = len(examples)
        examples.append(example)
    if np.mean(sizes / np.maximum(1, sizes[examples][lists])) < _COMPLETE:
        return alike  # a level with few rows agrees with anything
    return lists if 2 * len(examples) <= cells.levels or _is_latin_square(cells, examples) else alike


def _is_latin_square(cells: _Cells, examples: list[int]) -> bool:
    """Whether these levels give each item every condition equally often, as with one subject for each list."""
    which = np.isin(cells.level, examples) & cells.varies
    if not which.any():
        return False
    repeats = np.bincount(row_kinds([cells.item[which], cells.condition[which]], int(which.sum())))
    return bool(repeats.max() * len(np.unique(cells.condition[which])) <= len(examples))
