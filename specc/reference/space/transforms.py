"""Maps from unconstrained numbers onto one event of a parameter. The event lies along the last axis, or two."""

from typing import Protocol

import numpy as np
from scipy import special

from specc.arrays import Array
from specc.reference.families.matrices import correlation_from_partials, partials_from_correlation


class Bijection(Protocol):
    def forward(self, u: Array) -> tuple[Array, Array]:
        """The event, and the log Jacobian of each coordinate of `u`."""

    def inverse(self, x: Array) -> Array: ...


class Interval:
    def __init__(self, low: Array, high: Array) -> None:
        self.low, self.high = low, high
        below, above = low != -np.inf, high != np.inf
        self.cases = [below & above, below, above]

    def forward(self, u: Array) -> tuple[Array, Array]:
        low, high = self.low, self.high
        if not (self.cases[1].any() or self.cases[2].any()):
            return u, np.zeros_like(u)
        between = np.where(u < 0, low + (high - low) * special.expit(u), high - (high - low) * special.expit(-u))
        squeeze = np.log(high - low) + special.log_expit(u) + special.log_expit(-u)
        x = np.select(self.cases, [between, low + np.exp(u), high - np.exp(-u)], u)
        return x, np.select(self.cases, [squeeze, u, -u], 0.0)

    def inverse(self, x: Array) -> Array:
        up, down = np.log(x - self.low), np.log(self.high - x)
        return np.select(self.cases, [up - down, up, -down], x)


class Increasing:
    """Each element lies between the one before it and the lowest upper bound still to come."""

    def __init__(self, low: Array, high: Array) -> None:
        self.low, self.high = low, np.minimum.accumulate(high[..., ::-1], axis=-1)[..., ::-1]
        # The origin spreads the elements evenly over a finite range.
        self.offset = np.where(np.isfinite(self.high), np.log(np.arange(high.shape[-1], 0, -1)), 0.0)

    def forward(self, u: Array) -> tuple[Array, Array]:
        x, log_jacobian, previous = np.empty_like(u), np.empty_like(u), np.asarray(-np.inf)
        for k in range(u.shape[-1]):
            interval = Interval(np.maximum(self.low[..., k], previous), self.high[..., k])
            x[..., k], log_jacobian[..., k] = interval.forward(u[..., k] - self.offset[..., k])
            previous = x[..., k]
        return x, log_jacobian

    def inverse(self, x: Array) -> Array:
        previous = np.concatenate([np.full_like(x[..., :1], -np.inf), x[..., :-1]], axis=-1)
        return Interval(np.maximum(self.low, previous), self.high).inverse(x) + self.offset


class Simplex:
    """Log ratios to the last element. Densities are those of all elements but the last."""

    def forward(self, u: Array) -> tuple[Array, Array]:
        logs = special.log_softmax(np.concatenate([u, np.zeros((*u.shape[:-1], 1))], axis=-1), axis=-1)
        return np.exp(logs), logs[..., :-1] + logs[..., -1:] / max(1, u.shape[-1])

    def inverse(self, x: Array) -> Array:
        return np.log(x[..., :-1]) - np.log(x[..., -1:])


class Correlation:
    """tanh gives partial correlations. Densities are those of the matrix's lower triangle."""

    def __init__(self, size: int) -> None:
        self.size = size

    def forward(self, u: Array) -> tuple[Array, Array]:
        log_sech_squared = 2 * (np.log(2) - np.logaddexp(u, -u))
        powers = (self.size - np.tril_indices(self.size, -1)[1]) / 2
        return correlation_from_partials(np.tanh(u), self.size), powers * log_sech_squared

    def inverse(self, x: Array) -> Array:
        return np.arctanh(partials_from_correlation(x))
