"""Special functions on the log scale, exact where the plain value underflows or cancels."""

from collections.abc import Callable

import numpy as np
from scipy import special

from specc.arrays import Array

Tails = tuple[Array, Array]  # log P(Y ≤ y) and log P(Y > y)

LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)
_UNDERFLOW = 1e-250


def log1mexp(x: Array) -> Array:
    return np.where(x > -np.log(2), np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


def log_difference(larger: Array, smaller: Array) -> Array:
    return np.where(smaller == -np.inf, larger, larger + log1mexp(np.minimum(smaller - larger, 0)))


def laid_out_for_reducing(x: Array, axis: int = -1) -> Array:
    """The same values. NumPy reduces a short axis several times sooner if it is the outermost in memory."""
    x = np.asarray(x)
    return np.ascontiguousarray(x.swapaxes(0, axis)).swapaxes(0, axis) if x.shape[axis] <= 8 else x


def logsumexp(x: Array, axis: int = -1) -> Array:
    x = laid_out_for_reducing(x, axis)
    top = np.max(x, axis=axis, keepdims=True, initial=-np.inf)
    top = np.where(np.isfinite(top), top, 0)
    return np.log(np.exp(x - top).sum(axis=axis)) + top.squeeze(axis)


def times(count: Array, log: Array) -> Array:
    """`count * log`, where zero times anything is zero."""
    return np.where(count == 0, 0.0, count * log)


def log_phi(z: Array) -> Array:
    return -0.5 * z * z - LOG_ROOT_2PI


def normal_tails(z: Array) -> Tails:
    return special.log_ndtr(z), special.log_ndtr(-z)


def logistic_tails(z: Array) -> Tails:
    return special.log_expit(z), special.log_expit(-z)


def balanced(lower: Array, upper: Array) -> Tails:
    """Trust the smaller tail, and take the other from it."""
    return np.where(upper < lower, log1mexp(upper), lower), np.where(lower < upper, log1mexp(lower), upper)


def log_mass(start: Tails, end: Tails) -> Array:
    """The mass between two points, from the side on which it does not cancel."""
    return np.where(end[0] < start[1], log_difference(end[0], start[0]), log_difference(start[1], end[1]))


def patched(values: Array, where: Array, function: Callable[..., Array], *args: Array) -> Array:
    """`values`, with `function(*args)` computed for the chosen cells only."""
    if not np.any(where):
        return values
    values, where, *spread = np.broadcast_arrays(values, where, *args)
    values = values.copy()
    values[where] = function(*(arg[where] for arg in spread))
    return values


def _continued_fraction(first: Array, term: Callable[[int], tuple[Array, Array | float]]) -> Array:
    """first + a1 / (b1 + a2 / (b2 + …)) by Lentz's method. Far in a tail, few terms are needed."""
    value, c, d = first, first, np.zeros_like(first)
    for index in range(1, 5000):
        a, b = term(index)
        c, d = b + a / c, 1 / (b + a * d)
        value = value * c * d
        if index % 2 and not np.any(np.abs(c * d - 1) > 1e-15):
            break
    return value


def gamma_tails(shape: Array, x: Array, log_x: Array) -> Tails:
    def far_lower(a: Array, x: Array, log_x: Array) -> Array:
        return a * log_x - x - special.gammaln(a + 1) + np.log(special.hyp1f1(1, a + 1, x))

    def far_upper(a: Array, x: Array, log_x: Array) -> Array:
        fraction = _continued_fraction(x + 1 - a, lambda n: (n * (a - n), x + 2 * n + 1 - a))
        return a * log_x - x - special.gammaln(a) - np.log(fraction)

    lower, upper = special.gammainc(shape, x), special.gammaincc(shape, x)
    log_lower = patched(np.log(lower), (lower < _UNDERFLOW) | (x < _UNDERFLOW), far_lower, shape, x, log_x)
    log_upper = patched(np.log(upper), (upper < _UNDERFLOW) & (x < np.inf), far_upper, shape, x, log_x)
    return balanced(log_lower, np.where(x < _UNDERFLOW, log1mexp(log_lower), log_upper))


def beta_tails(a: Array, b: Array, log_x: Array, log_rest: Array) -> Tails:
    """The regularised incomplete beta function and its complement, given log(x) and log(1 - x)."""
    flip = log_x > log_rest
    a, b = np.where(flip, b, a), np.where(flip, a, b)
    log_x, log_rest = np.minimum(log_x, log_rest), np.maximum(log_x, log_rest)
    x = np.exp(log_x)
    lower = special.betainc(a, b, x)
    upper = patched(1 - lower, lower > 0.99, special.betaincc, a, b, x)
    log_lower = patched(np.log(lower), (lower < _UNDERFLOW) | (x < _UNDERFLOW), _far_beta, a, b, log_x, log_rest)
    log_upper = patched(np.log(upper), upper < _UNDERFLOW, _far_beta, b, a, log_rest, log_x)
    log_lower, log_upper = balanced(log_lower, np.where(x < _UNDERFLOW, log1mexp(log_lower), log_upper))
    return np.where(flip, log_upper, log_lower), np.where(flip, log_lower, log_upper)


def _far_beta(a: Array, b: Array, log_x: Array, log_rest: Array) -> Array:
    x = np.exp(log_x)

    def term(index: int) -> tuple[Array, float]:
        m = index // 2
        top = -(a + m) * (a + b + m) if index % 2 else m * (b - m)
        return top * x / ((a + index - 1) * (a + index)), 1.0

    fraction = _continued_fraction(np.ones_like(x), term)
    return a * log_x + b * log_rest - np.log(a) - log_beta(a, b) - np.log(fraction)


def log_rising(x: Array, steps: Array) -> Array:
    """lgamma(x + steps) - lgamma(x), by Stirling's series where the two would cancel."""

    def stirling(x: Array, steps: Array) -> Array:
        def correction(z: Array) -> Array:
            return (1 / 12 - (1 / 360 - 1 / (1260 * z * z)) / (z * z)) / z

        end = x + steps
        return (x - 0.5) * np.log1p(steps / x) + steps * (np.log(end) - 1) + correction(end) - correction(x)

    return patched(special.gammaln(x + steps) - special.gammaln(x), x > 100, stirling, x, steps)


def log_beta(a: Array, b: Array) -> Array:
    small = np.minimum(a, b)
    return special.gammaln(small) - log_rising(np.maximum(a, b), small)


def log_mills(x: Array) -> Array:
    """log(Phi(-x) / phi(x))."""
    scaled = np.log(special.erfcx(x / np.sqrt(2)) * np.sqrt(np.pi / 2))
    return np.where(x > 0, scaled, special.log_ndtr(-x) - log_phi(x))


def mean_excess(x: Array) -> Array:
    """E(Z - x | Z > x) for a standard normal Z."""

    def far(x: Array) -> Array:
        return 1 / _continued_fraction(x, lambda n: (np.asarray(n + 1.0), x))

    return patched(np.exp(-log_mills(x)) - x, (x > 10) & (x < np.inf), far, x)


def gauss_legendre(start: Array, width: Array) -> tuple[Array, Array]:
    """Points along a new last axis, and weights that sum to 1, for an interval on which a function changes little."""
    nodes, weights = np.polynomial.legendre.leggauss(12)
    return start[..., None] + width[..., None] * (nodes + 1) / 2, weights / 2


def log_mills_gap(x: Array, width: Array) -> Array:
    """log(phi(x) (M(x) - M(x + width))) for the Mills ratio M: the tail of an ex-Gaussian or a Wald that cancels."""

    def narrow(x: Array, width: Array) -> Array:
        points, weights = gauss_legendre(x, width)
        return -width * (mean_excess(points) @ weights)

    change = log_mills(x + width) - log_mills(x)
    change = patched(change, change > -1e-3, narrow, x, width)
    return special.log_ndtr(-x) + log1mexp(change)
