"""Legal specs at the edges, against densities written out by hand and then on each backend."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import log_expit, log_softmax, logsumexp

from specc.errors import SpeccError
from specc.simulate import simulate_histories
from support.compiled import BACKENDS, assert_same_model, compiled_for, problem_of
from support.interpreted import logp

PRELUDE = """\
dim d = 3
table t from "t.csv" { y: real, hit: bool, g: factor?, pick: factor of d, w[d]: real = "w{d}" }
m ~ Normal(0, 1)
s ~ Exponential(1)
"""
M, S = 0.4, 1.3
Y, HIT = np.array([0.5, 3.5, 1.2, 0.7, 2.0, 4.0]), np.array([0, 1, 0, 0, 1, 1])
GROUP, PICK = pd.Series(["a", None, "b", "a", None, "b"]), np.array([0, 2, 1, 2, 0, 1])
W = np.array([[1, 0, 2], [0, 1, 3], [2, 1, 0], [1, 1, 1], [3, 0, 0], [0, 2, 1.0]])
TABLE = {"y": Y, "hit": HIT, "g": GROUP, "pick": PICK + 1, **{f"w{at + 1}": W[:, at] for at in range(3)}}
RISING = np.array([0.1, 0.3, 0.6])
normal = stats.norm.logpdf


def chosen(scores):
    return log_softmax(scores, axis=1)[np.arange(len(PICK)), PICK]


def by_group(values, op):
    return pd.Series(values).groupby(GROUP).transform(op).fillna(0)


CASES = {
    "censored at the end of the support": (
        "observe y ~ Exponential(s) censored [0, 3]",
        lambda: np.where(Y >= 3, -3 * S, np.log(S) - S * Y),
    ),
    "censored at a constant end of the support": (
        "const low = 0\nobserve y ~ LogNormal(m, s) censored [low, inf]",
        lambda: normal(np.log(Y), M, S) - np.log(Y),
    ),
    "a certain probability from data alone": (
        "p = logistic(40)\nobserve hit ~ Bernoulli(p)",
        lambda: log_expit(40 * (2 * HIT - 1)),
    ),
    "reductions over rows without a group": (
        "z = sd(m * y, t, group=g) + sum(m * y, t, group=g)\nobserve y ~ Normal(if missing(g) then 0 else z[g], s)",
        lambda: normal(Y, by_group(M * Y, "std") + by_group(M * Y, "sum"), S),
    ),
    "a group computed from a missing label": (
        'side = if g == "a" then pick[t=1] else pick[t=2]\nobserve sum(y, t, group=side) ~ Normal(m, s)',
        lambda: normal([1.2, 0, 5.2], M, S),
    ),
    "a lag in rows without a group": (
        "before = lag(y, t, 1, group=g)\nobserve y ~ Normal(if missing(before) then 0 else m * before, s)",
        lambda: normal(Y, M * np.array([0, 0, 0, 0.5, 0, 1.2]), S),
    ),
    "a power of a sum by group": (
        "observe y ~ Normal((sum(exp(m * y), t, group=pick) ^ s)[pick], s)",
        lambda: normal(Y, np.bincount(PICK, np.exp(M * Y))[PICK] ** S, S),
    ),
    "a vector density in a branch": (
        "observe y ~ Density(if hit then logpdf(MvNormal(m, cov=s * (d == d')), w) else 0)",
        lambda: normal(W[HIT == 1], M, np.sqrt(S)),
    ),
    "a vector outcome that a constant masks": (
        "const on = 0\nobserve w ~ MvNormal(m, cov=s * (d == d')) where on",
        lambda: 0,
    ),
    "options that the data rule out": (
        "observe pick ~ Categorical(softmax(s * (log(w) - m * index(d)), d))",
        lambda: chosen(S * (np.log(W) - M * np.arange(1, 4))),
    ),
    "an answer that the data make certain": (
        "observe hit ~ Bernoulli(Phi(m + s * log(hit + (y > 1)) + (if y == 4 then inf else 0)))",
        lambda: stats.norm.logcdf((2 * HIT - 1) * (M + S * np.log(HIT + (Y > 1)) + np.where(Y == 4, np.inf, 0))),
    ),
    "a speaker who reasons about a listener": (
        "weight = w * exp(m * index(d))\nlistener = weight / sum(weight, d)\n"
        "observe pick ~ Categorical(softmax(s * log(listener), d))",
        lambda: chosen(S * (np.log(W) + M * np.arange(1, 4))),
    ),
    "a state of data beside one of parameters": (
        "recur t { level starts m then level + hits * s\nhits starts 0 then hits + hit }\n"
        "observe y ~ Normal(level, s) where hits > 0",
        lambda: normal(Y[2:], M + S * np.arange(4), S),
    ),
    "a latent count of another latent": (
        "z ~ Bernoulli(0.3)\nn ~ Binomial(1 + z, 0.5) in [0, 2]\nobserve y ~ Normal(n, s)",
        lambda: logsumexp([normal(Y, n, S).sum() for n in range(3)], b=[0.425, 0.5, 0.075]),
    ),
    "counts that the mask leaves none of": (
        "observe hit ~ Poisson(s + m * y) where y > 9\nobserve hit ~ Poisson(s) where y > 9",
        lambda: 0,
    ),
    "data at an end that a shape of 1 closes": (
        "observe hit ~ Gamma(1, s)\nobserve hit ~ Weibull(1, s)\n"
        "observe y / 4 ~ Mixture(0.5: Beta(1, 1), 0.5: Beta(s, 1))",
        lambda: -S * HIT - HIT / S + np.log(0.5 + 0.5 * S * (Y / 4) ** (S - 1)),
    ),
    "a missing value in the last update of a state": (
        "x = if index(t) < 6 then y else lag(y, t, 9)\nrecur t { total starts 0 then total + m * x }\n"
        "observe y ~ Normal(total, s)",
        lambda: normal(Y, M * (Y.cumsum() - Y), S),
    ),
    "the mean of a level without rows, never read": (
        "side = if hit then pick[t=1] else pick[t=2]\nscaled = m / mean(y, t, group=side)\n"
        "observe y ~ Normal(scaled[side], s)",
        lambda: normal(Y, M / np.where(HIT, 9.5 / 3, 0.8), S),
    ),
    "ordered and flat": ("v[d] ~ Flat() in [0, 1] ordered", lambda: 0),
    "ordered, with one mean under a name": (
        "centre[d] = m\nv[d] ~ Normal(centre, s) ordered",
        lambda: normal(RISING, M, S).sum() + np.log(6),
    ),
}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", CASES)
def test_density(name, backend):
    statements, by_hand = CASES[name]
    problem = problem_of(PRELUDE + statements, t=TABLE)
    with np.errstate(divide="ignore"):
        expected = np.sum(by_hand()) + normal(M) - S
    assert logp(problem.reference, m=M, s=S, v=RISING) == pytest.approx(expected, rel=1e-12)
    assert_same_model(compiled_for(problem, backend), problem)


@pytest.mark.parametrize(
    "statements",
    [
        "observe hit ~ Bernoulli(if y > 1 then logistic(40 * y) else logistic(m))",
        "dim k = 2\nobserve hit + 1 ~ Categorical(softmax(if k == 1 and y > 3 then -inf else m * index(k), k))",
    ],
    ids=["probabilities that round alike", "one of two options ruled out"],
)
def test_collapsing_many_rows_keeps_extreme_probabilities(statements):
    problem = problem_of(PRELUDE + statements, t=pd.concat([pd.DataFrame(TABLE)] * 20, ignore_index=True))
    assert_same_model(compiled_for(problem), problem)


def test_unique_checks_values_that_hold_parameters():
    problem_of(PRELUDE + "u = unique(m * index(pick), t, group=pick)", t=TABLE)
    with pytest.raises(SpeccError, match="'m \\* y' changes along 't'"):
        problem_of(PRELUDE + "u = unique(m * y, t, group=pick)", t=TABLE)


def test_a_state_of_data_hands_simulated_outcomes_to_one_of_parameters():
    block = "recur t { last starts 0 then y\nlevel starts m then last + m }\nobserve y ~ Normal(level, s)"
    reference = problem_of(PRELUDE + block, t=TABLE).reference
    (y,) = simulate_histories(reference, {"m": np.ones(1), "s": np.full(1, 1e-9)}, np.random.default_rng(0))["y"]
    assert y[0] == pytest.approx([1, 1, 2, 2, 3, 3])


@pytest.mark.parametrize("backend", BACKENDS)
def test_values_that_tie_share_one_gradient(backend):
    problem = problem_of(PRELUDE + "observe y ~ Normal(max(m * w, d) + min(m * w, d), s)", t=TABLE)
    assert_same_model(compiled_for(problem, backend), problem)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("term", ["if y > 1 then log(s * (y - 1)) else 0", "if y < 1 then 0 else sqrt(s * (y - 1))"])
def test_a_product_with_a_branch_that_is_otherwise_zero_has_a_gradient(term, backend):
    problem = problem_of(PRELUDE + f"observe y ~ Normal(m * ({term}), 1)", t=TABLE)
    assert_same_model(compiled_for(problem, backend), problem)


@pytest.mark.parametrize("backend", BACKENDS)
def test_rows_that_are_grouped_by_other_rows(backend):
    spec = """table p from "p.csv" key name { boss: factor of p, x: real }
    a ~ Normal(0, 1)
    observe x ~ Normal(max(a * x, p, group=boss)[boss] + logsumexp(a * x, p, group=boss)[boss], 1)"""
    problem = problem_of(spec, p={"name": list("abcde"), "boss": list("aabba"), "x": [0.3, -1, 2, 0.5, 1]})
    assert_same_model(compiled_for(problem, backend), problem)
