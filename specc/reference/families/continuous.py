"""The scalar continuous families."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import special

from specc.arrays import Array
from specc.reference.families import special as sp
from specc.reference.families.formulas import Formulas
from specc.reference.families.special import Tails

_LOG_2 = np.log(2)


def _location_scale(
    logpdf: Callable[[Array], Array], draw: Callable[..., Array], tails: Callable[[Array], Tails]
) -> Formulas:
    return Formulas(
        lambda y, location, scale: logpdf((y - location) / scale) - np.log(scale),
        lambda rng, size, location, scale: location + scale * draw(rng, size=size),
        lambda y, location, scale: tails((y - location) / scale),
    )


def _from_survival(log_hazard: Array) -> Tails:
    """The tails of a survival function exp(-exp(log_hazard))."""
    upper = -np.exp(log_hazard)
    return np.where(log_hazard < -40, log_hazard, sp.log1mexp(upper)), upper


def _log1p_square(z: Array) -> Array:
    return np.where(np.abs(z) > 1e100, 2 * np.log(np.abs(z)), np.log1p(z * z))


def _symmetric(z: Array, far: Array) -> Tails:
    near = sp.log1mexp(far)
    return np.where(z < 0, far, near), np.where(z < 0, near, far)


def _cauchy(z: Array) -> Array:
    return -np.log(np.pi) - _log1p_square(z)


def _half_cauchy_tails(y: Array, scale: Array) -> Tails:
    return sp.balanced(np.log(np.arctan2(y, scale) * 2 / np.pi), np.log(np.arctan2(scale, y) * 2 / np.pi))


def _student(y: Array, df: Array, mean: Array, scale: Array) -> Array:
    constant = sp.log_rising(df / 2, np.asarray(0.5)) - 0.5 * np.log(df * np.pi) - np.log(scale)
    return constant - (df + 1) / 2 * _log1p_square((y - mean) / scale / np.sqrt(df))


def _student_tails(y: Array, df: Array, mean: Array, scale: Array) -> Tails:
    z = (y - mean) / scale / np.sqrt(df)
    beyond, _ = sp.beta_tails(df / 2, np.asarray(0.5), -_log1p_square(z), -_log1p_square(1 / z))
    return _symmetric(z, beyond - _LOG_2)


def _gamma(y: Array, shape: Array, rate: Array) -> Array:
    return shape * np.log(rate) + special.xlogy(shape - 1, y) - rate * y - special.gammaln(shape)


def _inverse_gamma(y: Array, shape: Array, scale: Array) -> Array:
    return shape * np.log(scale) - (shape + 1) * np.log(y) - scale / y - special.gammaln(shape)


def _weibull(y: Array, shape: Array, scale: Array) -> Array:
    return np.log(shape / scale) + special.xlogy(shape - 1, y / scale) - (y / scale) ** shape


def _von_mises(y: Array, mean: Array, kappa: Array) -> Array:
    return -2 * kappa * np.sin((y - mean) / 2) ** 2 - np.log(2 * np.pi * special.i0e(kappa))


def _exponential_part(z: Array, ratio: Array) -> Array:
    """log(tau * density) of an ex-Gaussian, where `ratio` is sd / tau."""
    direct = ratio * (ratio / 2 - z) + special.log_ndtr(z - ratio)
    return np.where(z > ratio, direct, sp.log_phi(z) + sp.log_mills(ratio - z))


def _ex_gaussian_tails(y: Array, mean: Array, sd: Array, tau: Array) -> Tails:
    z = (y - mean) / sd
    upper = np.logaddexp(special.log_ndtr(-z), _exponential_part(z, sd / tau))
    return sp.balanced(sp.log_mills_gap(-z, sd / tau), upper)


def _wald(y: Array, mean: Array, shape: Array) -> Array:
    return 0.5 * np.log(shape) - 1.5 * np.log(y) + sp.log_phi(np.sqrt(shape / y) * (y - mean) / mean)


def _wald_tails(y: Array, mean: Array, shape: Array) -> Tails:
    root = np.sqrt(shape) / np.sqrt(y)
    z = root * (y - mean) / mean
    lower = np.logaddexp(special.log_ndtr(z), sp.log_phi(z) + sp.log_mills(z + 2 * root))
    return sp.balanced(lower, sp.log_mills_gap(z, 2 * root))


def first_passage(rng: Generator, size: tuple[int, ...], drift: Array) -> Array:
    """When a unit diffusion with `drift` ≥ 0 first reaches 1 (Michael, Schucany and Haas, without cancellation)."""
    half = rng.standard_normal(size) ** 2 / 2
    early = 1 / (drift + half + np.sqrt(half * (2 * drift + half)))
    return np.where(rng.random(size) * (1 + drift * early) <= 1, early, 1 / (drift * drift * early))


def _above_zero(draws: Array) -> Array:
    """A draw that underflows stays inside the support."""
    return np.maximum(draws, np.finfo(float).tiny)


_NORMAL = _location_scale(sp.log_phi, Generator.standard_normal, sp.normal_tails)

CONTINUOUS: dict[str, Formulas] = {
    "Normal": _NORMAL,
    "HalfNormal": Formulas(
        lambda y, sd: _LOG_2 + _NORMAL.logpdf(y, 0, sd),
        lambda rng, size, sd: sd * np.abs(rng.standard_normal(size)),
        lambda y, sd: sp.balanced(np.log(special.erf(y / sd / np.sqrt(2))), _LOG_2 + special.log_ndtr(-y / sd)),
    ),
    "StudentT": Formulas(
        _student, lambda rng, size, df, mean, scale: mean + scale * rng.standard_t(df, size), _student_tails
    ),
    "Cauchy": _location_scale(
        _cauchy, Generator.standard_cauchy, lambda z: _symmetric(z, np.log(np.arctan2(1, np.abs(z)) / np.pi))
    ),
    "HalfCauchy": Formulas(
        lambda y, scale: _LOG_2 + _cauchy(y / scale) - np.log(scale),
        lambda rng, size, scale: scale * np.abs(rng.standard_cauchy(size)),
        _half_cauchy_tails,
    ),
    "LogNormal": Formulas(
        lambda y, mean, sd: _NORMAL.logpdf(np.log(y), mean, sd) - np.log(y),
        lambda rng, size, mean, sd: _above_zero(rng.lognormal(mean, sd, size)),
        lambda y, mean, sd: sp.normal_tails((np.log(y) - mean) / sd),
    ),
    "Exponential": Formulas(
        lambda y, rate: np.log(rate) - rate * y,
        lambda rng, size, rate: rng.standard_exponential(size) / rate,
        lambda y, rate: _from_survival(np.log(rate) + np.log(y)),
    ),
    "Gamma": Formulas(
        _gamma,
        lambda rng, size, shape, rate: _above_zero(rng.standard_gamma(shape, size) / rate),
        lambda y, shape, rate: sp.gamma_tails(shape, rate * y, np.log(rate) + np.log(y)),
    ),
    "InverseGamma": Formulas(
        _inverse_gamma,
        lambda rng, size, shape, scale: 1 / _above_zero(rng.standard_gamma(shape, size) / scale),
        lambda y, shape, scale: sp.gamma_tails(shape, scale / y, np.log(scale) - np.log(y))[::-1],
    ),
    "Beta": Formulas(
        lambda y, a, b: special.xlogy(a - 1, y) + special.xlog1py(b - 1, -y) - sp.log_beta(a, b),
        lambda rng, size, a, b: np.minimum(_above_zero(rng.beta(a, b, size)), np.nextafter(1, 0)),
        lambda y, a, b: sp.beta_tails(a, b, np.log(y), np.log1p(-y)),
    ),
    "Uniform": Formulas(
        lambda y, low, high: -np.log(high - low),
        lambda rng, size, low, high: low + (high - low) * rng.random(size),
        lambda y, low, high: sp.balanced(np.log((y - low) / (high - low)), np.log((high - y) / (high - low))),
    ),
    "Weibull": Formulas(
        _weibull,
        lambda rng, size, shape, scale: _above_zero(scale * rng.weibull(shape, size)),
        lambda y, shape, scale: _from_survival(shape * np.log(y / scale)),
    ),
    "Laplace": _location_scale(
        lambda z: -np.abs(z) - _LOG_2, Generator.laplace, lambda z: _symmetric(z, -np.abs(z) - _LOG_2)
    ),
    "Logistic": _location_scale(lambda z: np.add(*sp.logistic_tails(z)), Generator.logistic, sp.logistic_tails),
    "VonMises": Formulas(
        _von_mises, lambda rng, size, mean, kappa: (mean + rng.vonmises(0, kappa, size) + np.pi) % (2 * np.pi) - np.pi
    ),
    "Flat": Formulas(np.zeros_like, None),
    "Density": Formulas(lambda *values_then_logp: values_then_logp[-1], None),
    "ExGaussian": Formulas(
        lambda y, mean, sd, tau: _exponential_part((y - mean) / sd, sd / tau) - np.log(tau),
        lambda rng, size, mean, sd, tau: rng.normal(mean, sd, size) + rng.exponential(tau, size),
        _ex_gaussian_tails,
    ),
    "Wald": Formulas(_wald, lambda rng, size, mean, shape: shape * first_passage(rng, size, shape / mean), _wald_tails),
}
