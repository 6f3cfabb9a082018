"""Density curves that far-off and infinite values cannot ruin."""

import numpy as np
from arviz_stats.base import array_stats

from specc.arrays import Array, quietly

ON_LOG_SCALE = "Densities are per unit of log₁₀."
_SPIKE = 0.02  # of the range
_FEWEST = 10  # values that a kernel estimate needs


def finite(values: Array) -> Array:
    return values[np.isfinite(values)]


@quietly
def window(values: Array, log: bool = False) -> tuple[float, float]:
    """All of a bell, but only the bulk of a heavy tail."""
    if log:
        low, high = np.exp(window(np.log(values)))
        return low, high
    least, low, high, most = np.quantile(finite(values), [0, 0.05, 0.95, 1], method="nearest")
    reach = 0.75 * (high - low) or np.inf
    return max(least, low - reach), min(most, high + reach)


@quietly
def curve(values: Array, low: float, high: float, tails: bool = False, log: bool = False) -> tuple[Array, Array]:
    """The density from `low` to `high`. Values far outside count towards the total, and do not widen the kernel.

    It ends at the outermost values, unless `tails` lets it fade out where those are stragglers and not at a bound.
    With `log` it is the density of log₁₀ of the values, so that areas are still probabilities on a log axis.
    """
    if log:
        grid, density = curve(np.log10(values), np.log10(low), np.log10(high), tails)
        return 10**grid, density
    width = high - low
    near = (values[(values >= low - width) & (values <= high + width)] - low) / width
    share = len(near) / len(values)
    if len(near) < _FEWEST:
        return np.array([low, high]), np.full(2, share / (3 * width))
    if np.ptp(near) < 1e-9:  # one value: a spike that holds its share
        return low + width * (near[0] + _SPIKE * np.array([-1, 0, 1])), np.array([0, share / (_SPIKE * width), 0])
    rule = "silverman" if np.subtract(*np.percentile(near, [75, 25])) else "scott"
    grid, density, _ = array_stats.kde(near, bw=rule, custom_lims=_ends(near) if tails else None)
    inside = (grid >= 0) & (grid <= 1)
    return low + width * grid[inside], density[inside] * share / width


def _ends(values: Array) -> tuple[float, float]:
    least, low, first, third, high, most = np.quantile(values, [0, 0.05, 0.25, 0.75, 0.95, 1])
    # Towards a bound, the last twentieth of the values is as crowded as the fifth before it.
    reach = (third - first) / 2
    return least - reach * (low - least > 0.4 * (first - low)), most + reach * (most - high > 0.4 * (high - third))
