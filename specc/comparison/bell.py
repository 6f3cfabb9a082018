"""A Normal distribution that is close to a posterior of hundreds or thousands of coordinates.

The covariance of n draws in d coordinates is off by about d² / 4n nats, which is 11 for 300 coordinates and 2,000
draws. With the gradients at those draws it is exact for a Normal posterior, so only the posterior's skew is left.
"""

import numpy as np

from specc.arrays import Array
from specc.inference import dense_metric, diagonal_metric

_LARGEST_DENSE = 1000
_DIRECTIONS = 50  # of a larger posterior, the longest so many and the steepest so many get a width of their own


class Bell:
    """The distribution of `positions(z)`, for a standard Normal z."""

    def __init__(self, draws: Array, gradients: Array) -> None:
        count, size = draws.shape
        spread, variance = draws - draws.mean(0), draws.var(0)
        # A smooth density makes this product at least 1. Between hard bounds, only the draws tell the width.
        gradients = np.where(variance * gradients.var(0) < 0.5, -spread / variance, gradients)
        slopes = gradients - gradients.mean(0)
        self.scale = np.sqrt(diagonal_metric(spread, slopes, variance))
        spread, slopes = spread / self.scale, slopes * self.scale
        if size <= min(_LARGEST_DENSE, count / 2):
            basis = np.eye(size)
        else:
            basis = np.linalg.qr(np.hstack([_leading(spread), _leading(slopes)]))[0]
        covariance = dense_metric(spread @ basis, slopes @ basis, np.ones(basis.shape[1]))[0]
        variances, axes = np.linalg.eigh(covariance)
        self._axes, self._widths = basis @ axes, np.sqrt(np.maximum(variances, 1e-12))
        self._square = self._along_axes(np.eye(size), self._widths) if len(variances) == size else None
        self.log_volume = float(np.log(self.scale * np.sqrt(2 * np.pi)).sum() + np.log(self._widths).sum())
        # The posterior's mean gradient is 0, so that of the draws tells how far off their mean is.
        self.mean = draws.mean(0) + self.covariance_times(gradients.mean(0))

    def _along_axes(self, z: Array, factors: Array) -> Array:
        return np.asarray(z + (z @ self._axes * (factors - 1)) @ self._axes.T)

    def _widened(self, z: Array) -> Array:
        return self._along_axes(z, self._widths) if self._square is None else z @ self._square

    def positions(self, z: Array) -> Array:
        return np.asarray(self.mean + self.scale * self._widened(z))

    def standardised(self, positions: Array) -> Array:
        return self._along_axes((positions - self.mean) / self.scale, 1 / self._widths)

    def standardised_gradients(self, gradients: Array) -> Array:
        return self._widened(gradients * self.scale)

    def covariance_times(self, rows: Array) -> Array:
        return np.asarray(self.scale * self._along_axes(rows * self.scale, self._widths**2))


def _leading(rows: Array) -> Array:
    """As columns, the directions in which the rows vary most."""
    rows = rows[:: -(-len(rows) // _LARGEST_DENSE)]
    count = min(_DIRECTIONS, len(rows) // 8)
    return np.asarray(rows.T @ np.linalg.eigh(rows @ rows.T)[1][:, len(rows) - count :])
