"""Tails of counts near an end of the support, and tails that rows share: exact, and with no needless quadrature."""

from itertools import product
from math import comb, factorial, prod

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from specc.inference import Executable
from specc.ir import expr as e
from specc.ir import walk
from specc.lower import expressions
from support.compiled import BACKENDS, assert_same_model, compiled_for, problem_of
from support.interpreted import point

HEAD = 'table t from "t.csv" { y: int, n: int }\nu ~ Flat()\nv ~ Flat()\nobserve y ~ '
N = 20


def rising(x, count):
    return prod(x + step for step in range(count))


def poisson(y, u, v):
    return mp.exp(y * u - mp.exp(u)) / factorial(y)


def negative_binomial(y, u, v):
    mean, shape = mp.exp(u), mp.exp(v)
    return rising(shape, y) / factorial(y) * (mean / (mean + shape)) ** y * (shape / (mean + shape)) ** shape


def binomial(y, u, v):
    return comb(N, y) * mp.exp(u * y) / (1 + mp.exp(u)) ** N


def beta_binomial(y, u, v):
    a, b = mp.exp(u), mp.exp(v)
    return comb(N, y) * rising(a, y) * rising(b, N - y) / rising(a + b, N)


MASSES = {
    "Poisson(exp(u))": poisson,
    "NegativeBinomial(exp(u), exp(v))": negative_binomial,
    "Binomial(n, logistic(u))": binomial,
    "BetaBinomial(n, exp(u), exp(v))": beta_binomial,
}
POISSON, NEGATIVE_BINOMIAL, BINOMIAL, BETA_BINOMIAL = MASSES
# The bounds, the one outcome, and the counts whose mass a truncation keeps or a censored outcome stands for.
CASES = [
    (POISSON, "in [1, inf]", 2, (1, None)),
    (POISSON, "censored [-inf, 13]", 13, (13, None)),
    (POISSON, "in [2, 5]", 3, (2, 5)),
    (NEGATIVE_BINOMIAL, "in [1, inf]", 1, (1, None)),
    (NEGATIVE_BINOMIAL, "censored [-inf, 2]", 2, (2, None)),
    (NEGATIVE_BINOMIAL, "censored [-inf, 13]", 13, (13, None)),
    (NEGATIVE_BINOMIAL, "censored [3, inf]", 3, (0, 3)),
    (BINOMIAL, "censored [-inf, 4]", 4, (4, N)),
    (BINOMIAL, "in [1, n - 1]", 7, (1, N - 1)),
    (BINOMIAL, "censored [n - 2.5, inf]", N - 3, (0, N - 3)),
    (BETA_BINOMIAL, "censored [-inf, 1]", 1, (1, N)),
    (BETA_BINOMIAL, "censored [-inf, 6]", 6, (6, N)),
    (BETA_BINOMIAL, "censored [n - 2, inf]", N - 2, (0, N - 2)),
]
POINTS = list(product([-40, -9, -5.2, -2, 0.3, 1.4, 3, 12], [-6, 0.5, 7]))


def exactly(family, bounds, y, counts, u, v):
    mass, (low, high) = MASSES[family], counts
    if high is None:
        inside = 1 - sum(mass(count, u, v) for count in range(low))
    else:
        inside = sum(mass(count, u, v) for count in range(low, high + 1))
    return mp.log(inside if "censored" in bounds else mass(y, u, v) / inside)


def integrals(executable):
    """How many a gradient takes."""
    program, sizes = executable.program, executable.runner.staged_sampler().sizes
    parts = {part for step in program.steps for part in walk(*expressions(step)) if isinstance(part, e.Reduce)}
    return sum(np.prod([sizes[dim] for dim in part.dims]) for part in parts if part.dim.startswith("node"))


@pytest.mark.parametrize(("family", "bounds", "y", "counts"), CASES, ids=[" ".join(case[:2]) for case in CASES])
@mp.workdps(300)
def test_a_short_tail_has_the_value_and_gradient_of_its_sum(family, bounds, y, counts):
    problem = problem_of(f"{HEAD}{family} {bounds}", t={"y": [y], "n": [N]})
    executable = Executable(problem, compiled_for(problem))
    assert integrals(executable) == 0
    probe, step = executable.runner.probe(np.array(POINTS, dtype=float)), mp.mpf("1e-20")
    for (u, v), got, gradient in zip(POINTS, probe.log_density, probe.gradient, strict=True):
        nearby = [(mp.mpf(u), mp.mpf(v)), (u + step, mp.mpf(v)), (mp.mpf(u), v + step)]
        value, *moved = (exactly(family, bounds, y, counts, *at) for at in nearby)
        assert got == pytest.approx(float(value), rel=1e-10, abs=1e-10), (u, v)
        assert gradient == pytest.approx([float((each - value) / step) for each in moved], rel=1e-7, abs=1e-8), (u, v)


@pytest.mark.parametrize("family", [POISSON, NEGATIVE_BINOMIAL, BINOMIAL])
def test_a_mean_that_underflows_leaves_the_mass_of_a_single_count(family):
    problem = problem_of(f"{HEAD}{family} censored [-inf, 1]", t={"y": [1], "n": [N]})
    probe = Executable(problem, compiled_for(problem)).runner.probe(np.array([[-900.0, 0.5]]))
    assert probe.log_density[0] == pytest.approx(-900 + np.log(N) * (family == BINOMIAL), rel=1e-14)
    assert probe.gradient[0] == pytest.approx([1, 0], abs=1e-12)


@pytest.mark.parametrize(
    ("observed", "y", "unsure"),
    [
        ("Poisson(exp(u) * (n > 3)) in [0, 2]", 0, stats.poisson(1)),
        ("Binomial(n, if n > 3 then logistic(u) else 0) in [0, 2]", 0, stats.binom(5, 0.5)),
        ("Binomial(n, if n > 3 then logistic(u) else 1) in [0, 2]", 2, stats.binom(5, 0.5)),
    ],
)
def test_a_row_whose_count_is_certain_adds_nothing(observed, y, unsure):
    problem = problem_of(HEAD + observed, t={"y": [y, 1], "n": [2, 5]})
    probe = Executable(problem, compiled_for(problem)).runner.probe(np.zeros((1, 2)))
    assert probe.log_density[0] == pytest.approx(unsure.logpmf(1) - unsure.logcdf(2), rel=1e-12)
    assert np.isfinite(probe.gradient).all()


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "observed",
    [
        "Binomial(n, logistic(u + v * n)) censored [2, n]",
        "BetaBinomial(n, exp(u), n * exp(v)) in [1, inf]",
        "Mixture(0.5: NegativeBinomial(exp(u * n), exp(v)), 0.5: Poisson(exp(v))) in [2, inf]",
    ],
)
def test_rows_may_have_fewer_trials_than_a_short_tail_has_terms(backend, observed):
    spec = HEAD.replace("Flat()", "Normal(0, 0.3)") + observed
    problem = problem_of(spec, t={"y": [2, 3, 2, 5, 9], "n": [3, 3, 4, 5, 11]})
    assert_same_model(compiled_for(problem, backend), problem)


@pytest.mark.parametrize(("rate", "limit", "distinct"), [("r[1]", "2", 1), ("r[g]", "2", 3), ("r[1]", "limit", 2)])
@pytest.mark.parametrize("rows", [30, 300])
def test_censored_rows_share_their_tails(rate, limit, distinct, rows):
    g, limits = np.arange(rows) % 3, 2 + np.arange(rows) % 2 * (limit == "limit")
    y = np.minimum(np.random.default_rng(0).gamma(3, 1, rows), limits)
    spec = f"""\
dim k = 3
table t from "t.csv" {{ y: real, g: factor of k, limit: real }}
shape ~ Flat() in [0, inf]
r[k] ~ Flat() in [0, inf]
observe y ~ Gamma(shape, {rate}) censored [-inf, {limit}]
"""
    problem = problem_of(spec, t={"y": y, "g": g + 1, "limit": limits})
    executable, r = Executable(problem, compiled_for(problem)), np.array([0.7, 1.1, 1.6])
    assert integrals(executable) == distinct
    gamma = stats.gamma(2.5, scale=1 / r[g * (rate == "r[g]")])
    by_hand = np.where(y < limits, gamma.logpdf(y), gamma.logsf(y)).sum()
    assert executable.log_density(point(shape=2.5, r=r))[0] == pytest.approx(by_hand, rel=1e-11)
