"""Whether true values fall evenly within their posteriors: simulation-based calibration (Talts et al. 2018).

If all is right, the number of replicates whose rank lies below a quantile q is Binomial(n, q). Each of 19 quantiles
is tested exactly, and Bonferroni's rule joins them, so a quantity fails just when its curve leaves the plotted band.
"""

import numpy as np
from numpy.random import Generator
from scipy.special import bdtr, bdtrc

from specc.arrays import Array, unwrapped
from specc.results import ess_and_r_hat_by_cell

FALSE_ALARMS = 0.01  # at most, for a whole run
QUANTILES = np.arange(1, 20) / 20
_TIE = 1e-12
_SPACING = 1.5  # draws that are one autocorrelation time apart still correlate by about 0.14


def fractional_ranks(truth: Array, draws: Array, rng: Generator) -> Array:
    """For [cell] and [draw, cell]. Ties fall at random, so it is uniform for any number of independent draws."""
    ties = np.isclose(draws, truth, rtol=_TIE, atol=0)
    below = ((draws < truth) & ~ties).sum(axis=0)
    ranks = (below + rng.random(len(truth)) * (ties.sum(axis=0) + 1)) / (len(draws) + 1)
    return np.where(np.isnan(truth) | np.isnan(draws).any(axis=0), np.nan, ranks)


def thinned_ranks(truth: Array, draws: Array, rng: Generator, angles: bool = False) -> Array:
    """For [cell] and [chain, draw, cell]. Neighbouring draws are alike, which would make any posterior look narrow."""
    pooled = draws.reshape(-1, len(truth))
    ess = ess_and_r_hat_by_cell(unwrapped(pooled).reshape(draws.shape) if angles else draws)[0]
    strides = np.maximum(1, np.nan_to_num(_SPACING * (len(pooled) / ess - 1)) + 1).round().astype(int)
    ranks = np.empty(len(truth))
    for stride in np.unique(strides):
        cells = strides == stride
        values = np.vstack([truth[cells], pooled[::stride, cells]])
        if angles:  # the true value has its say in where the circle is cut, so that it is just like the draws
            values = unwrapped(values)
        ranks[cells] = fractional_ranks(values[0], values[1:], rng)
    return np.where(np.isnan(pooled).any(axis=0), np.nan, ranks)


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
