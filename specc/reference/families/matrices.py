"""Linear algebra on stacks of matrices, in which one bad matrix gives NaN and leaves the others alone."""

import numpy as np

from specc.arrays import Array


def diagonal(matrix: Array) -> Array:
    return np.diagonal(matrix, axis1=-2, axis2=-1)


def cholesky(matrix: Array) -> Array:
    try:
        return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        if matrix.ndim > 2:
            return np.stack([cholesky(part) for part in matrix])
        return np.full(matrix.shape, np.nan)


def solve_lower(factor: Array, vector: Array) -> Array:
    solution: Array = np.empty(np.broadcast_shapes(factor.shape[:-1], vector.shape))
    for row in range(solution.shape[-1]):
        known = (factor[..., row, :row] * solution[..., :row]).sum(-1)
        solution[..., row] = (vector[..., row] - known) / factor[..., row, row]
    return solution


def correlation_from_partials(partials: Array, size: int) -> Array:
    """The last axis holds the canonical partial correlations of the lower triangle, row by row."""
    below: Array = np.zeros((*partials.shape[:-1], size, size))
    below[..., np.tri(size, k=-1, dtype=bool)] = partials
    left = np.sqrt(np.cumprod((1 - below) * (1 + below), axis=-1))
    factor = below + np.eye(size)
    factor[..., 1:] *= left[..., :-1]
    return np.where(np.eye(size, dtype=bool), 1.0, factor @ factor.swapaxes(-1, -2))


def partials_from_correlation(matrix: Array) -> Array:
    factor = cholesky(matrix)
    left = np.cumsum(factor[..., ::-1] ** 2, axis=-1)[..., ::-1]
    return (factor / np.sqrt(left))[..., np.tri(matrix.shape[-1], k=-1, dtype=bool)]
