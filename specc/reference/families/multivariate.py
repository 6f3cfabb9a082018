"""The families of continuous vectors and matrices."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import special

from specc.arrays import Array
from specc.ir import Domain
from specc.reference.families import special as sp
from specc.reference.families.domains import in_domain
from specc.reference.families.formulas import Formulas
from specc.reference.families.matrices import cholesky, correlation_from_partials, diagonal, solve_lower


def _dirichlet(y: Array, concentration: Array) -> Array:
    kernel = (special.xlogy(concentration - 1, y) - special.gammaln(concentration)).sum(-1)
    return np.where(in_domain(Domain.SIMPLEX, y), kernel + special.gammaln(concentration.sum(-1)), -np.inf)


def _draw_dirichlet(rng: Generator, size: tuple[int, ...], concentration: Array) -> Array:
    # Gamma(a) is Gamma(a + 1) U^(1/a), whose logarithm does not underflow for a small a.
    logs = np.log(rng.standard_gamma(concentration + 1, size)) - rng.standard_exponential(size) / concentration
    return np.maximum(special.softmax(logs, axis=-1), np.finfo(float).tiny)


def _partial_shapes(eta: Array, size: int) -> Array:
    """Under LKJ each partial correlation is an independent, symmetric Beta on (-1, 1), with this shape."""
    return eta[..., None] + (size - 2 - np.tril_indices(size, -1)[1]) / 2


def _lkj_of_factor(factor: Array, eta: Array) -> Array:
    shapes = _partial_shapes(eta, factor.shape[-1])
    log_volume = sp.log_beta(shapes, np.asarray(0.5)).sum(-1)
    return 2 * (eta - 1) * np.log(diagonal(factor)).sum(-1) - log_volume


def _lkj_cholesky(factor: Array, eta: Array) -> Array:
    return _lkj_of_factor(factor, eta) + np.log(diagonal(factor)) @ np.arange(factor.shape[-1])[::-1]


def _draw_lkj(rng: Generator, size: tuple[int, ...], eta: Array) -> Array:
    shapes = _partial_shapes(eta, size[-1])
    return correlation_from_partials(2 * rng.beta(shapes, shapes, (*size[:-2], shapes.shape[-1])) - 1, size[-1])


def _normal_vectors(factor_from: Callable[..., Array]) -> Formulas:
    def logpdf(y: Array, mean: Array, *spread: Array) -> Array:
        factor = factor_from(*spread)
        return (sp.log_phi(solve_lower(factor, y - mean)) - np.log(diagonal(factor))).sum(-1)

    def draw(rng: Generator, size: tuple[int, ...], mean: Array, *spread: Array) -> Array:
        return mean + (factor_from(*spread) @ rng.standard_normal((*size, 1)))[..., 0]

    return Formulas(logpdf, draw)


MULTIVARIATE: dict[str, Formulas] = {
    "Dirichlet": Formulas(_dirichlet, _draw_dirichlet),
    "LKJ": Formulas(
        lambda y, eta: np.where(in_domain(Domain.CORRELATION, y), _lkj_of_factor(cholesky(y), eta), -np.inf), _draw_lkj
    ),
    "LKJCholesky": Formulas(_lkj_cholesky, None),
    "MvNormal": _normal_vectors(lambda scale, corr: scale[..., None] * cholesky(corr)),
    "MvNormalCov": _normal_vectors(cholesky),
    "MvNormalCholesky": _normal_vectors(np.tril),
}
