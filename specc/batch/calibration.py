"""Whether true values fall evenly within their posteriors: simulation-based calibration (Talts et al. 2018).

If all is right, the number of replicates whose rank lies below a quantile q is Binomial(n, q). Each of 19 quantiles
is tested exactly, and Bonferroni's rule joins them, so a quantity fails just when its curve leaves the plotted band.
"""

import numpy as np
from numpy.random import Generator
from scipy.special import bdtr, bdtrc

from specc.arrays import Array

FALSE_ALARMS = 0.01  # at most, for a whole run
QUANTILES = np.arange(1, 20) / 20
_TIE = 1e-12


def fractional_ranks(truth: Array, draws: Array, rng: Generator) -> Array:
    """For [cell] and [draw, cell]. Ties fall at random, so it is uniform for any number of independent draws."""
    ties = np.isclose(draws, truth, rtol=_TIE, atol=0)
    below = ((draws < truth) & ~ties).sum(axis=0)
    ranks = (below + rng.random(len(truth)) * (ties.sum(axis=0) + 1)) / (len(draws) + 1)
    return np.where(np.isnan(truth) | np.isnan(draws).any(axis=0), np.nan, ranks)


def counts_below(ranks: Array) -> Array:
    """From [replicate, cell] to [quantile, cell]."""
    return np.array([(ranks < quantile).sum(axis=0) for quantile in QUANTILES])


def _chance(counts: Array, replicates: int) -> Array:
    """For [quantile, any]: the two-sided tail, times the number of quantiles."""
    q = QUANTILES[:, None]
    return 2 * len(QUANTILES) * np.minimum(bdtr(counts, replicates, q), bdtrc(counts - 1, replicates, q))


def p_values(ranks: Array) -> Array:
    """For each cell, at least the chance that uniform ranks stray as far."""
    return np.minimum(1, _chance(counts_below(ranks), len(ranks)).min(axis=0))


def band(replicates: int, level: float) -> tuple[Array, Array]:
    """At each quantile, the fewest and the most ranks below it that keep the p-value at `level` or above."""
    allowed = _chance(np.arange(replicates + 1)[None], replicates) >= level
    return allowed.argmax(axis=1), replicates - allowed[:, ::-1].argmax(axis=1)


def fault(ranks: Array) -> str:
    """In words, for one cell that failed: whether the ranks' mean or their spread is further from a uniform's."""
    x = 2 * ranks - 1
    shift, spread = np.sqrt(3) * x.mean(), np.sqrt(5) * (3 * x**2 - 1).mean() / 2
    if abs(shift) > abs(spread) or abs(shift) > 1:  # ranks piled at one end are also far from the middle
        return "too low" if shift > 0 else "too high"
    return "too narrow" if spread > 0 else "too wide"
