"""A member's place in its population as a z-score, and the value that lies at such a place.

This makes every prior behave as if it were written non-centred: scores that are spread evenly give an even sample of
the population, and a subject who keeps its score moves along when its population does.
"""

from collections.abc import Callable, Iterable

import numpy as np
from scipy import special

from specc.arrays import Array
from specc.ir import Event
from specc.ir import expr as e
from specc.reference.families import laws
from specc.reference.families.bounded import Truncated
from specc.reference.families.matrices import cholesky, solve_lower

_HALVINGS = 50
_REACH = 50.0  # of a search, in asinh of the value


def _symmetric(lower_half: Callable[..., Array]) -> Callable[..., Array]:
    """From the standard quantile of a share below 1/2, which stays exact far into both tails."""

    def value(z: Array, *arguments: Array) -> Array:
        *shape, location, scale = arguments
        return location - scale * np.sign(z) * lower_half(*shape, special.ndtr(-np.abs(z)))

    return value


def _gamma(z: Array, shape: Array) -> Array:
    return special.gammainccinv(shape, special.ndtr(-z))


def _dirichlet(z: Array, concentration: Array) -> Array:
    parts = np.maximum(_gamma(z, concentration), np.finfo(float).tiny)
    return parts / parts.sum(-1, keepdims=True)


_VALUES: dict[str, Callable[..., Array]] = {
    "Normal": lambda z, mean, sd: mean + sd * z,
    "LogNormal": lambda z, mean, sd: np.exp(mean + sd * z),
    "StudentT": _symmetric(special.stdtrit),
    "Cauchy": _symmetric(lambda share: -1 / np.tan(np.pi * share)),
    "Laplace": _symmetric(lambda share: np.log(2 * share)),
    "Logistic": _symmetric(special.logit),
    "HalfNormal": lambda z, sd: -sd * special.ndtri(special.ndtr(-z) / 2),
    "HalfCauchy": lambda z, scale: scale / np.tan(np.pi / 2 * special.ndtr(-z)),
    "Exponential": lambda z, rate: -special.log_ndtr(-z) / rate,
    "Weibull": lambda z, shape, scale: scale * (-special.log_ndtr(-z)) ** (1 / shape),
    "Gamma": lambda z, shape, rate: _gamma(z, shape) / rate,
    "InverseGamma": lambda z, shape, scale: scale / _gamma(-z, shape),
    "Beta": lambda z, a, b: np.clip(special.betaincinv(a, b, special.ndtr(z)), 1e-300, np.nextafter(1, 0)),
    "Uniform": lambda z, low, high: low + (high - low) * special.ndtr(z),
    "Dirichlet": _dirichlet,
}
_FACTORS: dict[str, Callable[..., Array]] = {
    "MvNormal": lambda scale, corr: scale[..., None] * cholesky(corr),
    "MvNormalCov": cholesky,
}


def has_scores(dist: e.Dist) -> bool:
    """Whether `score_of` can place a value."""
    scalar = dist.traits.event is Event.SCALAR and dist.traits.has_cdf and all(map(has_scores, dist.inner))
    return scalar or dist.family in _FACTORS


def has_values(dist: e.Dist) -> bool:
    """Whether `value_at` or `state_at` can give one."""
    return has_scores(dist) or dist.family in _VALUES or dist.discrete


def value_at(law: laws.Law, z: Array) -> Array:
    match law:
        case laws.Plain(family, arguments) if family in _VALUES:
            return _VALUES[family](z, *arguments)
        case laws.Plain(family, (mean, *spread)) if family in _FACTORS:
            factor = _FACTORS[family](*spread)
            return sum((factor[..., k] * z[..., k, None] for k in range(z.shape[-1])), mean)
        case laws.Shifted(inner, shift):
            return value_at(inner, z) + shift
        case Truncated(inner, lower, upper):
            below, above = special.log_ndtr(z), special.log_ndtr(-z)
            ends = zip(inner.tails(lower), inner.tails(upper), strict=True)
            tails = [np.logaddexp(above + at_lower, below + at_upper) for at_lower, at_upper in ends]
            return np.clip(value_at(inner, _score(*tails)), lower, upper)
    return _searched(law, z)


def score_of(law: laws.Law, value: Array) -> Array:
    if isinstance(law, laws.Plain) and law.family in _FACTORS:
        mean, *spread = law.arguments
        return solve_lower(_FACTORS[law.family](*spread), value - mean)
    return _score(*law.tails(value))


def state_at(law: laws.Law, z: Array, states: Iterable[int]) -> Array:
    """`value_at` for a latent, which has these consecutive states."""
    first, *later = states
    share, below, value = special.ndtr(z), np.zeros(()), np.full(z.shape, float(first))
    for state in later:
        below = below + np.exp(law.logpdf(np.full((1,) * z.ndim, state - 1.0)))
        value = value + (share > below)
    return value


def _score(log_below: Array, log_above: Array) -> Array:
    return np.where(log_below < log_above, 1, -1) * special.ndtri_exp(np.minimum(log_below, log_above))


def _searched(law: laws.Law, z: Array) -> Array:
    wanted, middle, step = special.log_ndtr(z), np.zeros(z.shape), _REACH
    for _ in range(_HALVINGS):
        step /= 2
        middle = middle + np.where(law.tails(np.sinh(middle))[0] < wanted, step, -step)
    return np.sinh(middle)
