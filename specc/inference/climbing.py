"""Going uphill from many points at once, by L-BFGS (Nocedal and Wright 2006, chapter 7).

SciPy's version takes a third of a second to import, and follows one point at a time. With the cheap gradients of a
small model, both would cost more than the fit.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from specc.arrays import Array, quietly

Surface = Callable[[Array], tuple[Array, Array]]  # from [point, coordinate] to heights and gradients
Arrived = Callable[[Array, Array], Array]  # from points and their heights to those that need not go on

_MEMORY = 8
_LEVEL = 1e-3  # a gain in log density that is no progress
_IDLE_STEPS = 4  # in a row, after which a point is at its top
_SHORTEST = 1e-12  # share of a step


@dataclass(frozen=True)
class Climbs:
    """Where each climb ended."""

    points: Array
    heights: Array
    at_top: Array  # False if it ran out of steps, or was stopped


def _dot(one: Array, other: Array) -> Array:
    return np.einsum("ij,ij->i", one, other)[:, None]


@quietly
def climb(surface: Surface, starts: Array, variances: Array, steps: int, arrived: Arrived) -> Climbs:
    """`variances` are each start's own scales. A climb stops early once it has `arrived`."""
    points = starts.copy()
    heights, slopes = surface(points)
    history: deque[tuple[Array, Array, Array]] = deque(maxlen=_MEMORY)
    gain = np.ones((len(points), 1))
    direction, share = variances * slopes, np.ones((len(points), 1))
    idle, active = np.zeros(len(points), int), np.isfinite(heights)
    for _ in range(steps):
        active &= (idle < _IDLE_STEPS) & (share[:, 0] > _SHORTEST) & ~arrived(points, heights)
        if not active.any():
            break
        move = share * direction
        new_heights, new_slopes = np.full(len(points), -np.inf), slopes.copy()
        new_heights[active], new_slopes[active] = surface((points + move)[active])
        rises = new_heights >= heights + 1e-4 * _dot(move, slopes)[:, 0]
        taken = (rises & active)[:, None]

        move, change = np.where(taken, move, 0), np.where(taken, slopes - new_slopes, 0)
        curvature = _dot(move, change)
        curved = curvature > 0
        history.append((move, change, np.where(curved, 1 / curvature, 0)))
        gain = np.where(curved, curvature / _dot(change, variances * change), np.where(taken, 4 * gain, gain))

        idle = np.where(taken[:, 0], np.where(new_heights - heights < _LEVEL, idle + 1, 0), idle)
        points, heights = points + move, np.where(taken[:, 0], new_heights, heights)
        slopes = np.where(taken, new_slopes, slopes)
        direction = np.where(taken, _newton_step(slopes, gain * variances, history), direction)
        share = np.where(taken, 1, share / 5)
    return Climbs(points, heights, (idle >= _IDLE_STEPS) & (_dot(slopes, variances * slopes)[:, 0] < 1))


def _newton_step(slopes: Array, gain: Array, history: deque[tuple[Array, Array, Array]]) -> Array:
    """The two-loop recursion. A remembered step whose weight is 0 changes nothing."""
    step, shares = slopes, []
    for move, change, weight in reversed(history):
        shares.append(weight * _dot(move, step))
        step = step - shares[-1] * change
    step = gain * step
    for (move, change, weight), share in zip(history, reversed(shares), strict=True):
        step = step + (share - weight * _dot(change, step)) * move
    return step
