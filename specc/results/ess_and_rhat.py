"""Bulk ESS, tail ESS and R-hat, after Vehtari et al. (2021). Draws are [..., chain, draw], for many quantities at once.

They give ArviZ's values, and tests hold them to that. Importing ArviZ would be a third of a small fit's whole time.
"""

from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.special import ndtri

from specc.arrays import Array

_NEAR_LAGS = 12  # most chains forget within so many draws, and so few products cost less than a Fourier transform


def ess_and_r_hat(draws: Array) -> tuple[Array, Array]:
    """Each chain counts as two halves, so a lone chain has an R-hat too."""
    halves = _halves(draws)
    pooled = halves.reshape(-1, halves.shape[-2] * halves.shape[-1])
    order = _flat_order(pooled)
    ranked = pooled.ravel()[order]
    middle = ranked.shape[1] // 2
    distances = np.abs(ranked - ranked[:, middle - 1 : middle + 1].mean(axis=1, keepdims=True))
    outwards = _flat_order(distances, kind="stable")  # they fall and then rise, so this sort only merges two runs
    bulk = _normal_scores(ranked, order).reshape(halves.shape)
    tails = _normal_scores(distances.ravel()[outwards], order.ravel()[outwards]).reshape(halves.shape)
    return _ess(bulk), np.fmax(_r_hat(bulk), _r_hat(tails))


def tail_ess(draws: Array) -> Array:
    """The smaller ESS of the 5% and the 95% quantile."""
    ends = quantiles(draws.reshape(*draws.shape[:-2], -1), (0.05, 0.95))
    beyond = _halves(draws <= ends[..., None, None])
    mixed = beyond.any(axis=(-2, -1)) & ~beyond.all(axis=(-2, -1))
    found = np.full(mixed.shape, float(beyond.shape[-2] * beyond.shape[-1]))
    found[mixed] = _ess(beyond[mixed].astype(float))
    return found.min(axis=0)


def quantiles(values: Array, shares: tuple[float, ...]) -> Array:
    """Along the last axis. NumPy sorts in vector code, and then finds them several times sooner."""
    return np.quantile(np.sort(values), shares, axis=-1, overwrite_input=True)


def _halves(draws: Array) -> Array:
    half = draws.shape[-1] // 2
    return np.concatenate([draws[..., :half], draws[..., -half:]], axis=-2)


def _flat_order(rows: Array, kind: Literal["stable"] | None = None) -> Array:
    """What sorts each row, as positions in the flattened array."""
    return np.argsort(rows, kind=kind) + np.arange(0, rows.size, rows.shape[1])[:, None]


def _normal_scores(ranked: Array, order: Array) -> Array:
    """Of rows that `order` has sorted, back in their own order. Equal values share their mean rank."""
    count = ranked.shape[1]
    twice_the_rank = np.tile(np.arange(0, 2 * count, 2), len(ranked))
    tied = np.zeros(ranked.size + 1, bool)  # with the value before
    tied[:-1].reshape(ranked.shape)[:, 1:] = ranked[:, 1:] == ranked[:, :-1]
    first, last = np.flatnonzero(tied[1:] != tied[:-1]).reshape(-1, 2).T
    twice_the_rank[tied[1:] | tied[:-1]] = np.repeat(first % count + last % count, last - first + 1)
    scores = np.empty(ranked.size)
    scores[order.ravel()] = _scores_by_rank(count)[twice_the_rank]
    return scores


@lru_cache(maxsize=1)
def _scores_by_rank(count: int) -> Array:
    """For the ranks 1, 1.5, 2 and so on."""
    return ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))


def _deviations(draws: Array) -> tuple[Array, Array, Array]:
    """From each chain's mean, and then the variances within the chains and overall."""
    chains, length = draws.shape[-2:]
    means = draws.mean(axis=-1, keepdims=True)
    deviations = draws - means
    squares = np.einsum("...ij,...ij", deviations, deviations) / chains
    return deviations, squares / (length - 1), squares / length + means.var(axis=(-2, -1), ddof=1)


def _r_hat(draws: Array) -> Array:
    _, within, overall = _deviations(draws)
    return np.sqrt(overall / within)


def _ess(draws: Array) -> Array:
    chains, length = draws.shape[-2:]
    deviations, within, overall = _deviations(draws.reshape(-1, chains, length))
    lags = (length - 1) // 2 * 2

    def correlations(products: Array, rows: Array | slice) -> Array:
        found = 1 - (within[rows, None] - products / (chains * length)) / overall[rows, None]
        found[:, 0] = 1
        return found

    near = range(min(lags, _NEAR_LAGS))
    products = [np.einsum("qij,qij->q", deviations[..., lag:], deviations[..., : length - lag]) for lag in near]
    time, ended = _correlation_time(correlations(np.column_stack(products), slice(None)))
    if not ended.all():
        spectrum = np.fft.rfft(deviations[~ended], 2 * length)
        all_products = np.fft.irfft((spectrum.real**2 + spectrum.imag**2).sum(axis=1))[:, :lags]
        time[~ended] = _correlation_time(correlations(all_products, ~ended))[0]
    return (chains * length / np.maximum(time, 1 / np.log10(chains * length))).reshape(draws.shape[:-2])[()]


def _correlation_time(correlations: Array) -> tuple[Array, Array]:
    """Geyer's rule: add up pairs of lags, made non-increasing, until one is not positive. Also says if one was."""
    pairs = correlations[:, ::2] + correlations[:, 1::2]
    rows, ended = np.arange(len(pairs)), np.asarray((pairs <= 0).any(axis=1))
    last = np.where(ended, (pairs <= 0).argmax(axis=1), pairs.shape[1] - 1)
    total = np.minimum.accumulate(pairs, axis=1).sum(axis=1, where=np.arange(pairs.shape[1]) < last[:, None])
    following = correlations[rows, 2 * last]
    return 2 * total - 1 + np.where(pairs[rows, last] >= 0, following, np.maximum(following, 0)), ended
