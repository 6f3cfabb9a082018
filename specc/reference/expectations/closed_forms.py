"""Each family's mean, and its mean between two bounds. Arguments come as in `Formulas`, and NaN says there is none."""

from collections.abc import Callable

import numpy as np
from scipy import special

from specc.arrays import Array
from specc.reference.families import special as sp
from specc.reference.families.laws import FORMULAS
from specc.reference.families.special import Tails


def _student(df: Array, mean: Array, scale: Array) -> Array:
    return np.where(df > 1, mean, np.nan)


def _weibull(shape: Array, scale: Array) -> Array:
    return np.exp(np.log(scale) + special.gammaln(1 + 1 / shape))


def _rating(family: str) -> Callable[[Array, Array], Array]:
    above = special.expit if family == "OrderedLogistic" else special.ndtr
    return lambda eta, cuts: 1 + above(eta[:, None] - cuts).sum(-1)


def _first(mean: Array, *_: Array) -> Array:
    return mean


MEANS: dict[str, Callable[..., Array]] = {
    **dict.fromkeys(["Normal", "Laplace", "Logistic", "Wald", "NegativeBinomial", "MvNormal", "MvNormalCov"], _first),
    **dict.fromkeys(["Cauchy", "HalfCauchy"], lambda *arguments: np.full_like(arguments[0], np.nan)),
    "HalfNormal": lambda sd: sd * np.sqrt(2 / np.pi),
    "StudentT": _student,
    "LogNormal": lambda mean, sd: np.exp(mean + sd * sd / 2),
    "Exponential": lambda rate: 1 / rate,
    "Gamma": lambda shape, rate: shape / rate,
    "InverseGamma": lambda shape, scale: np.where(shape > 1, scale / (shape - 1), np.nan),
    "Beta": lambda a, b: a / (a + b),
    "Uniform": lambda low, high: low / 2 + high / 2,
    "Weibull": _weibull,
    "ExGaussian": lambda mean, sd, tau: mean + tau,
    "Bernoulli": lambda log_p, log_q: np.exp(log_p),
    "Binomial": lambda n, log_p, log_q: n * np.exp(log_p),
    "BetaBinomial": lambda n, a, b: n * a / (a + b),
    "Poisson": np.exp,
    "Categorical": lambda log_p: np.exp(log_p) @ np.arange(log_p.shape[-1]),
    "OrderedLogistic": _rating("OrderedLogistic"),
    "OrderedProbit": _rating("OrderedProbit"),
    "Multinomial": lambda n, log_p: n[:, None] * np.exp(log_p),
    "Dirichlet": lambda concentration: concentration / concentration.sum(-1, keepdims=True),
}

# For messages: when these families have no mean.
HEAVY_TAILS = {
    "Cauchy": "a Cauchy has none",
    "HalfCauchy": "a HalfCauchy has none",
    "StudentT": "a StudentT has none where df is 1 or less, which a prior truncated at 1 rules out",
    "InverseGamma": "an InverseGamma has none where its shape is 1 or less",
    "LBA": "a lone accumulator's time has none",
}


def _tails(family: str, y: Array, *arguments: Array) -> Tails:
    formula = FORMULAS[family].tails
    assert formula is not None
    return formula(y, *arguments)


def _wald_by_size(y: Array, mean: Array, shape: Array) -> Tails:
    lower, upper = _tails("Wald", mean * (mean / y), mean, shape)
    return upper, lower


# The tails of the density y f(y) / mean, for families that are never negative. It is mostly of the same family.
# The mean between two bounds is then the whole mean, times the mass of this density over the mass of f.
WEIGHTED_BY_SIZE: dict[str, Callable[..., Tails]] = {
    "HalfNormal": lambda y, sd: _tails("Weibull", y, np.asarray(2.0), sd * np.sqrt(2)),
    "LogNormal": lambda y, mean, sd: _tails("LogNormal", y, mean + sd * sd, sd),
    "Exponential": lambda y, rate: _tails("Gamma", y, np.asarray(2.0), rate),
    "Gamma": lambda y, shape, rate: _tails("Gamma", y, shape + 1, rate),
    "InverseGamma": lambda y, shape, scale: _tails("InverseGamma", y, np.where(shape > 1, shape - 1, np.nan), scale),
    "Beta": lambda y, a, b: _tails("Beta", y, a + 1, b),
    "Weibull": lambda y, shape, scale: sp.gamma_tails(1 + 1 / shape, (y / scale) ** shape, shape * np.log(y / scale)),
    "Wald": _wald_by_size,
    "Bernoulli": lambda y, log_p, log_q: (np.full_like(y, -np.inf), np.zeros_like(y)),
    "Binomial": lambda y, n, log_p, log_q: _tails("Binomial", y - 1, n - 1, log_p, log_q),
    "BetaBinomial": lambda y, n, a, b: _tails("BetaBinomial", y - 1, n - 1, a + 1, b),
    "Poisson": lambda y, log_rate: _tails("Poisson", y - 1, log_rate),
    "NegativeBinomial": lambda y, mean, shape: _tails("NegativeBinomial", y - 1, mean + mean / shape, shape + 1),
}


def _student_excess(y: Array, df: Array, mean: Array, scale: Array) -> Array:
    z = (y - mean) / scale
    return FORMULAS["StudentT"].logpdf(y, df, mean, scale) + 2 * np.log(scale) + np.log((df + z * z) / (df - 1))


def _logistic_excess(y: Array, mean: Array, scale: Array) -> Array:
    z = np.abs(y - mean) / scale
    return np.log(scale * (z * special.expit(-z) - special.log_expit(z)))


def _laplace_excess(y: Array, mean: Array, scale: Array) -> Array:
    z = np.abs(y - mean) / scale
    return np.log(scale * (1 + z) / 2) - z


def _ex_gaussian_excess(y: Array, mean: Array, sd: Array, tau: Array) -> Array:
    """Its density f solves f + tau f' = the Normal's density, which gives the integral by parts."""
    z = (y - mean) / sd
    density = FORMULAS["ExGaussian"].logpdf(y, mean, sd, tau)
    return np.log(sd * np.exp(sp.log_phi(z)) + tau * (y - mean) * np.exp(density))


# The log of the integral of (t - mean) f(t) over all t above y, for families without bounds.
EXCESS: dict[str, Callable[..., Array]] = {
    "Normal": lambda y, mean, sd: np.log(sd) + sp.log_phi((y - mean) / sd),
    "StudentT": _student_excess,
    "Laplace": _laplace_excess,
    "Logistic": _logistic_excess,
    "ExGaussian": _ex_gaussian_excess,
}


def wiener(drift: Array, boundary: Array, bias: Array, ndt: Array) -> tuple[Array, Array]:
    """The mean time, and the probabilities of the lower and the upper boundary along a last axis."""
    pull = np.abs(drift) * boundary
    behind, ahead = np.where(drift < 0, 1 - bias, bias), np.where(drift < 0, bias, 1 - bias)
    whole = special.exprel(-2 * pull)
    along = behind * special.exprel(-2 * pull * behind) / whole
    against = ahead * special.exprel(-2 * pull * ahead) / whole * np.exp(-2 * pull * behind)
    # On average the path moves by drift times time. Without drift that says nothing, and a series takes over.
    moved = np.where(behind < ahead, along - behind, ahead - against)
    time = np.where(pull > 1e-4, moved / pull, behind * ahead * (1 + (ahead - behind) * pull / 3))
    shares = np.where(drift < 0, [along, against], [against, along]).T
    return ndt + boundary**2 * time, shares
