"""The discrete families."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import special

from specc.arrays import Array
from specc.reference.families import special as sp
from specc.reference.families.formulas import Formulas
from specc.reference.families.special import Tails

_LARGEST_RATE = 1e18  # NumPy's limit; beyond it a count's spread is below a billionth of its mean


def chosen(options: Array, position: Array) -> Array:
    """The entry of the last axis at `position`; -inf where there is none."""
    known = (position >= 0) & (position < options.shape[-1]) & (position == np.floor(position))
    index = np.where(known, position, 0).astype(np.intp)
    return np.where(known, np.take_along_axis(options, index[..., None], -1)[..., 0], -np.inf)


def draw_position(rng: Generator, size: tuple[int, ...], log_p: Array) -> Array:
    return np.argmax(log_p + rng.gumbel(size=(*size, log_p.shape[-1])), axis=-1)


def _log_choose(n: Array, k: Array) -> Array:
    return np.where((k == 0) | (k == n), 0.0, -np.log1p(n) - sp.log_beta(n - k + 1, k + 1))


def _binomial(y: Array, n: Array, log_p: Array, log_q: Array) -> Array:
    return _log_choose(n, y) + sp.times(y, log_p) + sp.times(n - y, log_q)


def _draw_binomial(rng: Generator, size: tuple[int, ...], n: Array, log_p: Array, log_q: Array) -> Array:
    rarer = rng.binomial(n.astype(np.int64), np.exp(np.minimum(log_p, log_q)), size)
    return np.where(log_p <= log_q, rarer, n - rarer)


def _beta_binomial(y: Array, n: Array, a: Array, b: Array) -> Array:
    return _log_choose(n, y) + sp.log_rising(a, y) + sp.log_rising(b, n - y) - sp.log_rising(a + b, n)


def _beta_binomial_tails(y: Array, n: Array, a: Array, b: Array) -> Tails:
    lower = upper = np.asarray(-np.inf)
    for count in np.arange(np.max(n, initial=0, where=np.isfinite(n)) + 1):
        term = np.where(count <= n, _beta_binomial(np.asarray(count), n, a, b), -np.inf)
        lower = np.logaddexp(lower, np.where(count <= y, term, -np.inf))
        upper = np.logaddexp(upper, np.where(count > y, term, -np.inf))
    return sp.balanced(lower, upper)


def _draw_poisson(rng: Generator, size: tuple[int, ...], rate: Array) -> Array:
    return np.where(rate < _LARGEST_RATE, rng.poisson(np.fmin(rate, _LARGEST_RATE), size), rate)


def _odds(mean: Array, shape: Array) -> tuple[Array, Array]:
    return -np.log1p(mean / shape), -np.log1p(shape / mean)


def _negative_binomial(y: Array, mean: Array, shape: Array) -> Array:
    log_p, log_q = _odds(mean, shape)
    return sp.log_rising(shape, y) - special.gammaln(y + 1) + shape * log_p + sp.times(y, log_q)


def _multinomial(y: Array, n: Array, log_p: Array) -> Array:
    counts = ((y >= 0) & (y == np.floor(y))).all(-1) & (y.sum(-1) == n)
    return np.where(counts, special.gammaln(n + 1) + (sp.times(y, log_p) - special.gammaln(y + 1)).sum(-1), -np.inf)


def _draw_multinomial(rng: Generator, size: tuple[int, ...], n: Array, log_p: Array) -> Array:
    return rng.multinomial(n.astype(np.int64), special.softmax(log_p, axis=-1), size[:-1])


def _ordinal(tails: Callable[[Array], Tails], noise: Callable[..., Array]) -> Formulas:
    def logpdf(y: Array, eta: Array, cuts: Array) -> Array:
        ends = np.full((*cuts.shape[:-1], 1), np.inf)
        edges = np.concatenate([-ends, cuts, ends], axis=-1)
        mass = sp.log_mass(tails(chosen(edges, y - 1) - eta), tails(chosen(edges, y) - eta))
        return np.where(y <= cuts.shape[-1] + 1, mass, -np.inf)

    return Formulas(logpdf, lambda rng, size, eta, cuts: 1 + ((eta + noise(rng, size=size))[..., None] > cuts).sum(-1))


_POISSON = Formulas(
    lambda y, log_rate: sp.times(y, log_rate) - np.exp(log_rate) - special.gammaln(y + 1),
    lambda rng, size, log_rate: _draw_poisson(rng, size, np.exp(log_rate)),
    lambda y, log_rate: sp.gamma_tails(y + 1, np.exp(log_rate), log_rate)[::-1],
)

DISCRETE: dict[str, Formulas] = {
    "Bernoulli": Formulas(
        lambda y, log_p, log_q: np.where(y == 1, log_p, log_q),
        lambda rng, size, log_p, log_q: rng.random(size) < np.exp(log_p),
        lambda y, log_p, log_q: (log_q, log_p),
    ),
    "Binomial": Formulas(
        _binomial, _draw_binomial, lambda y, n, log_p, log_q: sp.beta_tails(n - y, y + 1, log_q, log_p)
    ),
    "BetaBinomial": Formulas(
        _beta_binomial,
        lambda rng, size, n, a, b: rng.binomial(n.astype(np.int64), rng.beta(a, b, size)),
        _beta_binomial_tails,
    ),
    "Poisson": _POISSON,
    "NegativeBinomial": Formulas(
        _negative_binomial,
        lambda rng, size, mean, shape: _draw_poisson(rng, size, rng.standard_gamma(shape, size) * mean / shape),
        lambda y, mean, shape: sp.beta_tails(shape, y + 1, *_odds(mean, shape)),
    ),
    "Categorical": Formulas(lambda y, log_p: chosen(log_p, y), draw_position),
    "Multinomial": Formulas(_multinomial, _draw_multinomial),
    "OrderedLogistic": _ordinal(sp.logistic_tails, Generator.logistic),
    "OrderedProbit": _ordinal(sp.normal_tails, Generator.standard_normal),
    "BernoulliLogit": Formulas(lambda y, logit: special.log_expit((2 * y - 1) * logit), None),
    "BinomialLogit": Formulas(lambda y, n, logit: _binomial(y, n, *sp.logistic_tails(logit)), None),
    "PoissonLog": _POISSON,
}
