"""Whether values lie in a domain of the catalogue."""

from typing import Any

import numpy as np

from specc.arrays import Array
from specc.ir import SUM_TOLERANCE, Domain
from specc.reference.families.matrices import cholesky, diagonal

# How many trailing axes a domain judges together.
JOINT_AXES = {Domain.SIMPLEX: 1, Domain.INCREASING: 1, Domain.CORRELATION: 2, Domain.COVARIANCE: 2}


def in_domain(domain: Domain, x: Array) -> Any:
    finite = np.isfinite(x)
    match domain:
        case Domain.REAL:
            return finite
        case Domain.POSITIVE:
            return finite & (x > 0)
        case Domain.NONNEGATIVE:
            return finite & (x >= 0)
        case Domain.PROBABILITY:
            return (x >= 0) & (x <= 1)
        case Domain.OPEN_UNIT:
            return (x > 0) & (x < 1)
        case Domain.COUNT:
            return finite & (x >= 0) & (x == np.floor(x))
        case Domain.SIMPLEX:
            return (x >= 0).all(-1) & (np.abs(x.sum(-1) - 1) <= SUM_TOLERANCE)
        case Domain.INCREASING:
            return finite.all(-1) & (np.diff(x) > 0).all(-1)
        case Domain.COVARIANCE:
            spread = np.sqrt(diagonal(x))
            symmetric = np.abs(x - x.swapaxes(-1, -2)) <= SUM_TOLERANCE * spread[..., None] * spread[..., None, :]
            return symmetric.all((-1, -2)) & (diagonal(cholesky(x)) > 0).all(-1)
        case Domain.CORRELATION:
            return in_domain(Domain.COVARIANCE, x) & (np.abs(diagonal(x) - 1) <= SUM_TOLERANCE).all(-1)
    return ~np.isnan(x)
