"""Where to cut the circle, so that angles on both sides of ±π are drawn as one hump."""

import numpy as np

from specc.arrays import Array, circular_mean

TURN = 2 * np.pi
_AIMLESS = 0.1  # angles whose mean vector is shorter than this have no direction worth centring on


def around(angles: Array, centre: Array | float) -> Array:
    """Each moved by whole turns to within half a turn of `centre`."""
    return np.asarray(angles - TURN * np.round((angles - centre) / TURN))


def middle(angles: Array) -> float:
    """The centre of the turn that shows these angles best. It keeps the numbers that they have, where it can."""
    if np.abs(np.exp(1j * angles).mean()) < _AIMLESS:
        return float(np.pi * np.round(angles.mean() / np.pi))
    centre = circular_mean(angles)
    low, high = np.quantile(np.round((angles - centre) / TURN), [0.1, 0.9], method="nearest")
    return float(centre + TURN * np.clip(0, low, high))
