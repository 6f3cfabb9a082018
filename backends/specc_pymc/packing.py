"""PyMC has one variable for SDs and their correlations: the lower triangle of the covariance's Cholesky factor."""

import numpy as np

from specc.arrays import Array, Points
from specc.ir import Program


def packed(program: Program, points: Points) -> Points:
    """That variable takes the name of the correlations' factor, and the SDs are no longer sampled."""
    result = dict(points)
    for parameter in program.parameters:
        if parameter.scale:
            factor = result.pop(parameter.scale.name)[..., None] * points[parameter.ref.name]
            result[parameter.ref.name] = factor[..., np.tri(factor.shape[-1], dtype=bool)]
    return result


def unpacked(triangles: Array, size: int) -> tuple[Array, Array]:
    """The SDs, and the Cholesky factors of the correlations."""
    factors = np.zeros((*triangles.shape[:-1], size, size))
    factors[..., np.tri(size, dtype=bool)] = triangles
    sds = np.linalg.norm(factors, axis=-1)
    return sds, factors / sds[..., None]
