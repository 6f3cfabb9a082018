"""An inverse metric from draws and their gradients.

Draws estimate the covariance and gradients its inverse, so their geometric mean is exact for a Normal posterior from
very few draws. It minimises the Fisher divergence from a standard Normal, as nutpie's adaptation does.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock

import numpy as np
from threadpoolctl import ThreadpoolController

from specc.arrays import Array, quietly

_RIDGE = 1e-5
_PLAIN = 2.0  # a direction whose variance is within this factor of the diagonal's is no reason for a dense metric
LARGEST_DENSE = 400  # Stan factorises a dense metric at every iteration
_ROUNDS, _PROBES, _GROWTH = 5, 2, 30.0
_threads, _limiting = cache(ThreadpoolController), Lock()


@contextmanager
def one_thread() -> Iterator[None]:
    """Idle BLAS threads would spin beside the chains. The limit is the process's, so fits take turns to set it."""
    with _limiting, _threads().limit(limits=1):
        yield


@quietly
def local_metric(
    gradients: Callable[[Array], Array], points: Array, rng: np.random.Generator, scale: Array | None = None
) -> Array:
    """Before there are draws: for each row of `points`, variances at which a step changes every slope alike.

    `scale` is a first guess at the SDs. Nothing is taken to be of size 1, so the result follows the unit of the data.
    """
    slopes = gradients(points)
    if scale is None:
        scale = np.fmin(1 / np.abs(slopes), np.where(points == 0, 1, np.abs(points) / 10))
    for _ in range(_ROUNDS):
        signs = rng.choice([-1, 1], (_PROBES, points.shape[1]))
        change = np.sqrt(np.mean([np.square(gradients(points + sign * scale) - slopes) for sign in signs], axis=0))
        better = np.clip(np.sqrt(scale / change), scale / _GROWTH**2, scale * _GROWTH)
        scale = np.where(np.isfinite(change).all(axis=1, keepdims=True), better, scale / _GROWTH)
    return np.square(scale)


def diagonal_metric(draws: Array, gradients: Array, before: Array) -> Array:
    """Both hold deviations from a chain's mean, one row a draw. A coordinate that did not move keeps its value."""
    with np.errstate(all="ignore"):
        found = np.sqrt(np.square(draws).sum(axis=0) / np.square(gradients).sum(axis=0))
    return np.where((found > 0) & (found < np.inf), found, before)


def dense_metric(draws: Array, gradients: Array, diagonal: Array, plain: float = _PLAIN) -> tuple[Array, float]:
    """The metric, and how many times longer than wide the posterior is under the diagonal one."""
    scale = np.sqrt(diagonal)
    ridge = _RIDGE * np.eye(len(scale))
    spread, curvature = (part.T @ part / len(part) + ridge for part in (draws / scale, gradients * scale))
    values, vectors = np.linalg.eigh(curvature)
    root = vectors * np.sqrt(np.maximum(values, _RIDGE))
    inverse_root = vectors / np.sqrt(np.maximum(values, _RIDGE))
    values, vectors = np.linalg.eigh(root.T @ spread @ root)
    half = inverse_root @ vectors * np.maximum(values, _RIDGE**2) ** 0.25
    variances = np.maximum(np.linalg.eigvalsh(half @ half.T), _RIDGE**2)
    variances = np.where(np.abs(np.log(variances)) > np.log(plain), variances, 1.0)
    half = scale[:, None] * half
    return half @ half.T, float(np.sqrt(variances.max() / variances.min()))


def misfit(draws: Array, gradients: Array, metric: Array) -> float:
    """How far the posterior is from the Normal whose covariance is `metric`, a diagonal or a matrix.

    In units of the metric, that Normal's gradient is minus the draw. This is the mean square of their sum: the Fisher
    divergence for each coordinate.
    """
    scale = np.sqrt(metric if metric.ndim == 1 else np.diag(metric))
    draws, gradients = draws / scale, gradients * scale
    if metric.ndim == 2:
        values, vectors = np.linalg.eigh(metric / np.outer(scale, scale))
        roots = np.sqrt(np.maximum(values, _RIDGE**2))
        draws, gradients = draws @ vectors / roots, gradients @ vectors * roots
    return float(np.square(draws + gradients).mean())
