"""Derivatives by Richardson's extrapolation of differences, with an estimate of their error."""

from collections.abc import Callable

import numpy as np

from specc.arrays import Array

_RATIO = 1.93  # halving would round alike at every step, and so hide the noise
_STEPS = 0.11 / _RATIO ** np.arange(23)
_ORDERS = 4
_SAFETY = 4.0
_FEW = _STEPS[3:7]
FEW_STEPS = np.concatenate([_FEW, -_FEW])


@np.errstate(all="ignore")
def slope(function: Callable[[Array], Array], rounding: float = 0.0) -> tuple[Array, Array]:
    """The derivative at 0 of a function that maps a vector of steps to values [steps, …], and a bound on its error.

    At a kink the error covers both one-sided slopes. At a jump it is large, and at an edge of the domain infinite.
    `rounding` is how far the values are known to be off, apart from what they show themselves.
    """
    values = np.asarray(function(np.concatenate([_STEPS, -_STEPS, [0.0]])), dtype=float)
    ahead, behind, centre = values[: len(_STEPS)], values[len(_STEPS) : -1], values[-1]
    steps = _STEPS.reshape(-1, *(1,) * centre.ndim)
    noise = np.maximum(np.finfo(float).eps * np.maximum(np.abs(ahead), np.abs(behind)), _noise(ahead, behind))
    noise = (noise + rounding) / steps
    value, error = _extrapolate((ahead - behind) / (2 * steps), noise, first_power=2)
    # Half the gap between the one-sided slopes, which tends to 0 unless there is a kink.
    kink, doubt = _extrapolate((ahead + behind - 2 * centre) / (2 * steps), 2 * noise, first_power=1)
    error = error + np.where(np.abs(kink) > doubt, np.abs(kink) + doubt, 0.0)
    known = np.isfinite(error) & np.isfinite(centre)
    return np.where(known, value, np.nan)[()], np.where(known, error, np.inf)[()]


def rough_slopes(values: Array) -> Array:
    """Three estimates of a smooth function's derivative at 0, from its values at `FEW_STEPS`.

    Their spread shows their error. This costs a sixth of `slope`.
    """
    ahead, behind = np.split(values, 2)
    return _refined((ahead - behind) / (2 * _FEW.reshape(-1, *(1,) * (values.ndim - 1))), power=2)


def _refined(estimates: Array, power: int) -> Array:
    """From estimates at ever smaller steps, ones without the error that goes with this power of the step."""
    gain = _RATIO**power
    return np.asarray((gain * estimates[1:] - estimates[:-1]) / (gain - 1))


def _noise(ahead: Array, behind: Array) -> Array:
    """The function's own rounding: what is left at the smallest steps once terms up to the fourth power are gone."""
    odd = (ahead - behind)[-8:] / 2
    for power in (1, 3):
        odd = odd[1:] - odd[:-1] / _RATIO**power
    return np.nan_to_num(np.abs(odd), posinf=0).max(0)


def _extrapolate(estimates: Array, noise: Array, first_power: int) -> tuple[Array, Array]:
    """The entry of Richardson's table with the least error among those that smaller steps do not contradict."""
    values, errors = [], []
    for order in range(_ORDERS):
        better = _refined(estimates, first_power + 2 * order)
        error = _SAFETY * (np.abs(better - estimates[1:]) + noise[order + 1 :])
        error = np.where(np.isnan(error), np.inf, error)
        # Large steps can agree with each other and still step over a narrow feature.
        finer = np.arange(len(better)) > np.arange(len(better))[:, None]
        gaps = np.abs(better[:, None] - better) - error
        gaps = np.where(finer.reshape(finer.shape + (1,) * (better.ndim - 1)), np.nan_to_num(gaps, nan=np.inf), 0.0)
        values.append(better)
        errors.append(np.maximum(error, 2 * gaps.max(1)))
        estimates = better
    value, error = np.concatenate(values), np.concatenate(errors)
    best = np.argmin(error, axis=0)[None]
    return np.take_along_axis(value, best, 0)[0], np.take_along_axis(error, best, 0)[0]
