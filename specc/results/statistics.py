"""The columns of a summary, from draws shaped (chain, draw, cell)."""

from math import prod

import numpy as np

from specc.arrays import Array, chunks_of, circular_mean, quietly, unwrapped, varies
from specc.results.ess_and_rhat import ess_and_r_hat, tail_ess

COLUMNS = ("mean", "sd", "lower", "upper", "ess_bulk", "r_hat", "ess_tail")
FEWEST_DRAWS = 8  # in a chain, for ESS and R-hat


@quietly
def describe_draws(draws: Array, interval: float, hdi: bool) -> Array:
    """One row of `COLUMNS` for each cell."""
    blocks = (np.asarray(draws[..., chunk], float) for chunk in chunks_of(draws.shape[2], prod(draws.shape[:2])))
    return np.concatenate([np.empty((0, len(COLUMNS))), *(_describe(block, interval, hdi) for block in blocks)])


def describe_angles(draws: Array, interval: float, hdi: bool) -> Array:
    """The circular mean, and everything else from the draws as they lie around it."""
    pooled = draws.reshape(-1, draws.shape[2])
    rows = describe_draws(unwrapped(pooled).reshape(draws.shape), interval, hdi)
    rows[:, 0] = circular_mean(pooled)
    return rows


def describe_states(probabilities: Array, states: Array, interval: float, hdi: bool) -> Array:
    """The first four columns for discrete cells, from each one's probabilities of the `states`."""
    mean = probabilities @ states
    sd = np.sqrt(np.sum(probabilities * (states - mean[:, None]) ** 2, axis=1))
    if hdi:
        order = np.argsort(-probabilities, axis=1)
        ranked = np.take_along_axis(probabilities, order, axis=1)
        kept = np.where(ranked.cumsum(axis=1) - ranked < interval, states[order], np.nan)
        return np.column_stack([mean, sd, np.nanmin(kept, axis=1), np.nanmax(kept, axis=1)])
    below = probabilities.cumsum(axis=1)
    ends = [states[(below[:, :-1] < share).sum(axis=1)] for share in _tails(interval)]
    return np.column_stack([mean, sd, *ends])


@quietly
def ess_and_r_hat_by_cell(draws: Array) -> Array:
    """As [2, cell]. Draws that are constant, or too few, have neither."""
    found = np.full((2, draws.shape[2]), np.nan)
    if draws.shape[1] >= FEWEST_DRAWS:
        for cell in np.flatnonzero(varies(draws.reshape(-1, draws.shape[2]))):
            found[:, cell] = ess_and_r_hat(draws[..., cell])
    return found


def _tails(interval: float) -> tuple[float, float]:
    return (1 - interval) / 2, (1 + interval) / 2


def _hdi(pooled: Array, interval: float) -> Array:
    from arviz_stats.base import array_stats

    return array_stats.hdi(pooled, interval, axis=0).T


def _describe(draws: Array, interval: float, hdi: bool) -> Array:
    pooled = draws.reshape(-1, draws.shape[2])
    ends = _hdi(pooled, interval) if hdi else np.quantile(pooled, _tails(interval), axis=0)
    sd = pooled.std(axis=0, ddof=int(len(pooled) > 1))
    ess, r_hat = np.where(np.isfinite(sd), ess_and_r_hat_by_cell(draws), np.nan)
    tails = [np.nan if np.isnan(bulk) else tail_ess(draws[..., cell]) for cell, bulk in enumerate(ess)]
    return np.column_stack([pooled.mean(axis=0), sd, *ends, ess, r_hat, tails])
