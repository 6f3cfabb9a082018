"""Bulk ESS, tail ESS and R-hat of one quantity's draws, shaped (chain, draw), after Vehtari et al. (2021).

They give ArviZ's values, and tests hold them to that. Importing ArviZ would be a third of a small fit's whole time.
"""

import numpy as np
from scipy.special import ndtri

from specc.arrays import Array


def ess_and_r_hat(draws: Array) -> tuple[float, float]:
    """Each chain counts as two halves, so a lone chain has an R-hat too."""
    halves = _halves(draws)
    bulk, tails = _normal_scores(halves), _normal_scores(np.abs(halves - np.median(halves)))
    return _ess(bulk), np.fmax(_r_hat(bulk), _r_hat(tails))


def tail_ess(draws: Array) -> float:
    """The smaller ESS of the 5% and the 95% quantile."""
    beyond = (_halves(draws <= end).astype(float) for end in np.quantile(draws, [0.05, 0.95]))
    return min(_ess(each) if np.ptp(each) else each.size for each in beyond)


def _halves(draws: Array) -> Array:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _normal_scores(draws: Array) -> Array:
    _, which, ties = np.unique(draws, return_inverse=True, return_counts=True)
    ranks = ties.cumsum() - (ties - 1) / 2
    return ndtri((ranks - 3 / 8) / (draws.size + 1 / 4))[which].reshape(draws.shape)


def _variances(draws: Array) -> tuple[float, float]:
    """Within the chains, and overall."""
    return draws.var(axis=1, ddof=1).mean(), draws.var(axis=1).mean() + draws.mean(axis=1).var(ddof=1)


def _r_hat(draws: Array) -> float:
    within, overall = _variances(draws)
    return np.sqrt(overall / within)


def _ess(draws: Array) -> float:
    length = draws.shape[1]
    within, overall = _variances(draws)
    spectrum = np.fft.rfft(draws - draws.mean(axis=1, keepdims=True), 2 * length)
    covariance = np.fft.irfft((np.abs(spectrum) ** 2).mean(axis=0))[:length] / length
    correlation = np.append(1, 1 - (within - covariance[1:]) / overall)
    # Geyer's rule: add up pairs of lags, made non-increasing, until one is no longer positive.
    pairs = correlation[: (length - 1) // 2 * 2].reshape(-1, 2).sum(axis=1)
    last = np.append(pairs[:-1] <= 0, True).argmax()
    remainder = correlation[2 * last] if pairs[last] >= 0 else max(correlation[2 * last], 0)
    time = 2 * np.minimum.accumulate(pairs[:last]).sum() - 1 + remainder
    return draws.size / max(time, 1 / np.log10(draws.size))
