"""Mixtures with Points and truncated arms, each with the probability or density of its rows from SciPy."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from support.compiled import problem_of

_HEAD = """
dim heap = (5, 10)
table trial from "d.csv" { y: %s, x: real, at: int, top: real }
p ~ Beta(2, 2)
q ~ Beta(2, 2)
m ~ Normal(0, 1)
s ~ LogNormal(0, 0.5)
"""
AT = {"p": 0.3, "q": 0.6, "m": 0.4, "s": 0.7}
p, q, m, s = AT.values()
x, at, top = np.array([-1, 0.5, 0, 1, 2, -0.5]), np.array([0, 0, 2, 2, 3, 3]), np.array([2, 3, 3, 4, 9, 3.5])
bell, skewed, counts = stats.norm(m, s), stats.lognorm(s, 0, np.exp(m)), stats.poisson(3 * s)


class Case(NamedTuple):
    call: str
    y: tuple
    chance: Callable  # of the outcomes, at `AT`
    kind: str = "real"


def _hurdle(p, chance):
    return lambda y: np.where(y == 0, p, (1 - p) * chance(y))


def _inflated(p, chance):
    return lambda y: p * (y == 0) + (1 - p) * chance(y)


def _zero_truncated(law):
    return lambda y: law.pmf(y) / law.sf(0)


def _rating(y):
    return np.diff(special.expit(np.array([-np.inf, -np.inf, 1, 2, np.inf]) - m))[y.astype(int)]


_AMOUNTS, _SIGNED, _COUNTS = (0, 0.5, 2, 0, 3, 1), (0, -0.5, 2, 0, 3, 1), (0, 1, 2, 0, 3, 5)
_GAMMA, _SPREAD = stats.gamma(s, 0, np.exp(m + x) / s), stats.nbinom(s, s / (s + np.exp(m * x)))

# fmt: off
CASES = {
    "hurdle lognormal": Case("Hurdle(logistic(m * x), LogNormal(m, s))", _AMOUNTS,
                             _hurdle(special.expit(m * x), skewed.pdf)),
    "hurdle gamma, infinite at 0": Case("Hurdle(p, Gamma(s, s / exp(m + x)))", _AMOUNTS, _hurdle(p, _GAMMA.pdf)),
    "hurdle with a shifted arm": Case("Hurdle(p, Shifted(LogNormal(m, s), 0.4 * q))", _AMOUNTS,
                                      _hurdle(p, lambda y: skewed.pdf(y - 0.4 * q))),
    "hurdle with a truncated arm": Case("Hurdle(p, Normal(m, s) in [0, top])", _AMOUNTS,
                                        _hurdle(p, lambda y: bell.pdf(y) / (bell.cdf(top) - bell.cdf(0)))),
    "hurdle of two arms": Case("Hurdle(p, Mixture(q: LogNormal(m, s), 1 - q: Gamma(s, 1)))", _AMOUNTS,
                               _hurdle(p, lambda y: q * skewed.pdf(y) + (1 - q) * stats.gamma.pdf(y, s))),
    "hurdle without zeros": Case("Hurdle(p, LogNormal(m, s))", (1, 2, 3, 4, 5, 6), _hurdle(p, skewed.pdf)),
    "hurdle of zeros alone": Case("Hurdle(p, LogNormal(m, s))", (0,) * 6, _hurdle(p, skewed.pdf)),
    "hurdle poisson": Case("Hurdle(p, Poisson(3 * s))", _COUNTS, _hurdle(p, _zero_truncated(counts)), "int"),
    "hurdle negative binomial": Case("Hurdle(Phi(m), NegativeBinomial(exp(m * x), s))", _COUNTS,
                                     _hurdle(special.ndtr(m), _zero_truncated(_SPREAD)), "int"),
    "hurdle binomial": Case("Hurdle(p, Binomial(at + 4, q))", _COUNTS,
                            _hurdle(p, _zero_truncated(stats.binom(at + 4, q))), "int"),
    "hurdle with a top": Case("Hurdle(p, Poisson(3 * s) in [0, 6])", _COUNTS,
                              _hurdle(p, lambda y: counts.pmf(y) / (counts.cdf(6) - counts.cdf(0))), "int"),
    "hurdle of ratings": Case("Hurdle(p, OrderedLogistic(m, index(heap), over=heap))", (0, 1, 2, 0, 3, 3),
                              _hurdle(p, _rating), "int"),
    "hurdle of inflated counts": Case("Hurdle(p, ZeroInflated(q, Poisson(3 * s)))", _COUNTS,
                                      _hurdle(p, _zero_truncated(counts)), "int"),
    "inflated poisson": Case("ZeroInflated(p, Poisson(3 * s))", _COUNTS, _inflated(p, counts.pmf), "int"),
    "inflated negative binomial": Case("ZeroInflated(logistic(m), NegativeBinomial(exp(m * x), s))", _COUNTS,
                                       _inflated(special.expit(m), _SPREAD.pmf), "int"),
    "inflated binomial": Case("ZeroInflated(p, Binomial(2 * at, logistic(m)))", (0, 0, 2, 0, 3, 6),
                              _inflated(p, stats.binom(2 * at, special.expit(m)).pmf), "int"),
    "inflated normal": Case("ZeroInflated(p, Normal(m, s))", _SIGNED, _hurdle(p, bell.pdf)),
    "slider": Case("Mixture(p * (1 - q): Point(0), p * q: Point(1), 1 - p: Beta(s, exp(m)))", (0, 1, 0.2, 1, 0.9, 0),
                   lambda y: np.select([y == 0, y == 1], [p * (1 - q), p * q],
                                       (1 - p) * stats.beta.pdf(y, s, np.exp(m)))),
    "points that meet": Case("Mixture(p * q: Point(0), 1 - p: Normal(m, s), p * (1 - q): Point(at))", _SIGNED,
                             lambda y: p * q * (y == 0) + p * (1 - q) * (y == at)
                             + (1 - p) * bell.pdf(y) * (y != 0) * (y != at)),
    "a point for each row": Case("Mixture(p: Point(at), 1 - p: Binomial(2, q))", (0, 1, 2, 0, 3, 1),
                                 lambda y: p * (y == at) + (1 - p) * stats.binom.pmf(y, 2, q), "int"),
    "heaps": Case("Mixture(p / 2: Point(value(heap)), 1 - p: LogNormal(m, s), over=heap)", (5, 10, 1, 2, 5, 7),
                  lambda y: np.where(y % 5 == 0, p / 2, (1 - p) * skewed.pdf(y))),
    "heaped counts": Case("Mixture(p / 2: Point(value(heap)), 1 - p: Poisson(3 * s), over=heap)", (5, 10, 1, 2, 5, 7),
                          lambda y: p / 2 * (y % 5 == 0) + (1 - p) * counts.pmf(y), "int"),
    "a point and two arms": Case("Mixture(p: Point(0), (1 - p) * q: LogNormal(m, s), (1 - p) * (1 - q): Gamma(s, 1))",
                                 _AMOUNTS, _hurdle(p, lambda y: q * skewed.pdf(y) + (1 - q) * stats.gamma.pdf(y, s))),
    "a point inside one arm": Case("Mixture(q: Hurdle(p, LogNormal(m, s)), 1 - q: Normal(m, s))", _SIGNED,
                                   lambda y: np.where(y, q * (1 - p) * skewed.pdf(y) + (1 - q) * bell.pdf(y), q * p)),
    "points on two levels": Case("Hurdle(p, Mixture(q: Point(1), 1 - q: LogNormal(m, s)))", _AMOUNTS,
                                 _hurdle(p, lambda y: np.where(y == 1, q, (1 - q) * skewed.pdf(y)))),
    "points alone": Case("Mixture(p: Point(0.5), 1 - p: Point(2))", (0.5, 2, 2, 2, 0.5, 2),
                         lambda y: np.where(y == 2, 1 - p, p)),
    "shifted": Case("Shifted(Hurdle(p, LogNormal(m, s)), at)", (0, 1, 2, 3, 3, 5),
                    lambda y: _hurdle(p, skewed.pdf)(y - at)),
    "truncated": Case("Hurdle(p, LogNormal(m, s)) in [-at, top]", _AMOUNTS,
                      lambda y: _hurdle(p, skewed.pdf)(y) / (p + (1 - p) * skewed.cdf(top))),
    "truncated counts": Case("Hurdle(p, Poisson(3 * s)) in [0, 5]", _COUNTS,
                             lambda y: _hurdle(p, _zero_truncated(counts))(y)
                             / (1 - (1 - p) * counts.sf(5) / counts.sf(0)), "int"),
    "truncated to a gap": Case(
        "Mixture(p: Normal(m - 9, s), (1 - p) * q: Normal(m + 9, s), (1 - p) * (1 - q): Point(20)) in [-1, 3]", _SIGNED,
        lambda y: (p * bell.pdf(y + 9) + (1 - p) * q * bell.pdf(y - 9))
        / (p * (bell.sf(8) - bell.sf(12)) + (1 - p) * q * (bell.cdf(-6) - bell.cdf(-10)))),
    "shifted, truncated to a gap": Case(
        "Shifted(Mixture(p: Normal(m - 19, s), 1 - p: Normal(m + 19, s)), at) in [-1, top]", _SIGNED,
        lambda y: (p * bell.pdf(y - at + 19) + (1 - p) * bell.pdf(y - at - 19))
        / (p * (bell.sf(18 - at) - bell.sf(top - at + 19))
           + (1 - p) * (bell.cdf(top - at - 19) - bell.cdf(-20 - at)))),
    "censored": Case("Hurdle(p, LogNormal(m, s)) censored [-inf, top]", (*_AMOUNTS[:-1], 4),
                     lambda y: np.where(y >= top, (1 - p) * skewed.sf(top), _hurdle(p, skewed.pdf)(y))),
    "censored counts": Case("Hurdle(p, Poisson(3 * s)) censored [-inf, 3]", _COUNTS,
                            lambda y: np.where(y >= 3, (1 - p) * counts.sf(2) / counts.sf(0),
                                               _hurdle(p, _zero_truncated(counts))(y)), "int"),
    "censored at a point": Case("ZeroInflated(p, Normal(m, s)) in [-1, 3] censored [-inf, 0]", _SIGNED,
                                lambda y: np.where(y >= 0, p + (1 - p) * (bell.cdf(3) - bell.cdf(0)),
                                                   (1 - p) * bell.pdf(y))
                                / (p + (1 - p) * (bell.cdf(3) - bell.cdf(-1)))),
    "tobit with extra zeros": Case("ZeroInflated(p, Normal(m, s)) censored [0, inf]", _AMOUNTS,
                                   lambda y: np.where(y == 0, p + (1 - p) * bell.cdf(0), (1 - p) * bell.pdf(y))),
    "an inner mixture that is impossible": Case(
        "Mixture(q: Mixture(p: LogNormal(m, s), 1 - p: Exponential(s)), 1 - q: Normal(m, s))", (-1, 0.5, 2, -2, 3, 1),
        lambda y: q * (p * skewed.pdf(y) + (1 - p) * stats.expon.pdf(y, 0, 1 / s)) + (1 - q) * bell.pdf(y)),
    "an arm that may be invalid": Case("Hurdle(p, LogNormal(m, s + m * x / 4))", _AMOUNTS,
                                       _hurdle(p, stats.lognorm(s + m * x / 4, 0, np.exp(m)).pdf)),
    "one of two arms may be invalid": Case("Mixture(p: Normal(0, 1), 1 - p: Normal(m, s + m * x / 4))", _SIGNED,
                                           lambda y: p * stats.norm.pdf(y)
                                           + (1 - p) * stats.norm.pdf(y, m, s + m * x / 4)),
    "truncated arms": Case("Mixture(p: Normal(m, s) in [-inf, 0], 1 - p: Gamma(s, 1) in [0.2, top])",
                           (-1, 0.5, 2, -2, 3, 1),
                           lambda y: np.where(y < 0, p * bell.pdf(y) / bell.cdf(0), (1 - p) * stats.gamma.pdf(y, s)
                                              / (stats.gamma.cdf(top, s) - stats.gamma.cdf(0.2, s)))),
    "truncated arms of counts": Case("Mixture(p: Poisson(3 * s) in [0, 2], 1 - p: Poisson(3 * s) in [2, inf])", _COUNTS,
                                     lambda y: counts.pmf(y) * (p * (y <= 2) / counts.cdf(2)
                                                                + (1 - p) * (y >= 2) / counts.sf(1)), "int"),
}
# fmt: on


def problem_for(case, repeats=1):
    columns = {"y": case.y, "x": x, "at": at, "top": top}
    spec = f"{_HEAD % case.kind}observe y ~ {case.call}"
    return problem_of(spec, trial={name: np.tile(values, repeats) for name, values in columns.items()})
