"""An inverse metric from draws and their gradients.

Draws estimate the covariance and gradients its inverse, so their geometric mean is exact for a Normal posterior from
very few draws. It minimises the Fisher divergence from a standard Normal, as nutpie's adaptation does.
"""

import numpy as np

from specc.arrays import Array

_RIDGE = 1e-5
_PLAIN = 2.0  # a direction whose variance is within this factor of the diagonal's is left alone
LARGEST_DENSE = 400  # Stan factorises a dense metric at every iteration


def diagonal_metric(draws: Array, gradients: Array, before: Array) -> Array:
    """Both hold deviations from a chain's mean, one row a draw. A coordinate that did not move keeps its value."""
    with np.errstate(all="ignore"):
        found = np.sqrt(np.square(draws).sum(axis=0) / np.square(gradients).sum(axis=0))
    return np.where((found > 1e-20) & (found < 1e20), found, before)


def dense_metric(draws: Array, gradients: Array, diagonal: Array) -> tuple[Array, float]:
    """The metric, and how many times longer than wide the posterior is under the diagonal one."""
    scale = np.sqrt(diagonal)
    ridge = _RIDGE * np.eye(len(scale))
    spread, curvature = (part.T @ part / len(part) + ridge for part in (draws / scale, gradients * scale))
    values, vectors = np.linalg.eigh(curvature)
    root = vectors * np.sqrt(np.maximum(values, _RIDGE))
    inverse_root = vectors / np.sqrt(np.maximum(values, _RIDGE))
    values, vectors = np.linalg.eigh(root.T @ spread @ root)
    half = inverse_root @ vectors * np.maximum(values, _RIDGE**2) ** 0.25
    variances, directions = np.linalg.eigh(half @ half.T)
    variances = np.where(np.abs(np.log(variances)) > np.log(_PLAIN), variances, 1.0)
    half = scale[:, None] * directions * np.sqrt(variances)
    return half @ half.T, float(np.sqrt(variances.max() / variances.min()))
