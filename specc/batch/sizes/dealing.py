"""How often to repeat each level, so that every list and every group gets its share of the new size."""

from collections.abc import Sequence
from math import prod

import numpy as np

from specc.arrays import Array, row_kinds
from specc.batch.sizes.kinds import Kinds

_MOST_NODES = 200  # of the solver's search. A limit in seconds would keep a seed from repeating.
_MOST_COMBINATIONS = 2000
_GOLDEN = 0.618  # its multiples' fractions spread evenly, however many there are


def deal(kinds: Sequence[Kinds], traits: Sequence[Array], count: int, size: int) -> Array:
    """The number of copies of each of `count` levels. They add up to `size`."""
    combination = row_kinds([each.of_levels for each in kinds], count)
    if len(kinds) > 1 and combination.max() >= _MOST_COMBINATIONS:  # too fine to balance all at once
        finest = max(kinds, key=lambda each: len(each.shares))
        return deal([each for each in kinds if each is not finest], [finest.of_levels, *traits], count, size)
    totals = _totals(kinds, combination, size)
    # Levels are taken at even steps through each kind, so that a smaller design keeps the whole range of a trait.
    in_order = np.lexsort([*reversed(traits), combination])
    copies = np.zeros(count, int)
    for at, members in enumerate(np.split(in_order, np.bincount(combination).cumsum()[:-1])):
        steps = np.arange(totals[at]) + (0.5 + at * _GOLDEN) % 1
        copies[members] = np.bincount((steps * len(members) / max(1, totals[at])).astype(int), minlength=len(members))
    return copies


def _apportion(shares: Array, total: int) -> Array:
    """Whole numbers that add up to `total`. Each is its share, rounded up or down."""
    return np.diff(np.floor(np.append(0, shares.cumsum()) * total + 0.5).astype(int))


def _totals(kinds: Sequence[Kinds], combination: Array, size: int) -> Array:
    """For each combination of kinds, such as the patients who had the third list."""
    examples = np.unique(combination, return_index=True)[1]
    if len(examples) == prod(len(each.shares) for each in kinds):
        shares = prod((each.shares[each.of_levels[examples]] for each in kinds), start=np.ones(len(examples)))
    else:
        shares = np.bincount(combination) / len(combination)
    if len(kinds) < 2:
        return _apportion(shares, size)
    margins = [(each.of_levels[examples], each.shares * size) for each in kinds]
    solved = _nearest_table(margins, shares * size, size)
    return _apportion(shares, size) if solved is None else solved


def _nearest_table(margins: list[tuple[Array, Array]], cells: Array, size: int) -> Array | None:
    """Whole numbers near `cells`. It matters more that their sums over each kind are near that kind's target.

    Rounding one cell after another would leave a group two or three short, so this is an integer programme: it makes
    least the sum of the distances above and below all targets.
    """
    from scipy import sparse
    from scipy.optimize import LinearConstraint, milp

    count = len(cells)
    sums = [sparse.coo_array((np.ones(count), (kind, np.arange(count)))) for kind, _ in margins]
    targets = np.concatenate([*(target for _, target in margins), cells])
    costs = np.where(np.arange(len(targets)) < len(targets) - count, 100.0, 1.0)
    # Between the two whole numbers around a target, the distance is the straight line through theirs.
    low, part = np.floor(targets + 1e-9), targets - np.floor(targets + 1e-9)
    each = sparse.eye_array(len(targets))
    matrix = sparse.block_array(
        [[sparse.vstack([*sums, sparse.eye_array(count)]), -each, -each, each], [np.ones((1, count)), None, None, None]]
    )
    solution = milp(
        np.concatenate([np.zeros(count), costs * (1 - 2 * part), 2 * costs, 2 * costs]),
        constraints=LinearConstraint(matrix, np.append(low, size), np.append(low, size)),
        integrality=np.arange(matrix.shape[1]) < count,
        bounds=(0, np.repeat([np.inf, 1, np.inf], [count, len(targets), 2 * len(targets)])),
        options={"node_limit": _MOST_NODES},
    )
    return None if solution.x is None else np.asarray(solution.x[:count].round().astype(int))
