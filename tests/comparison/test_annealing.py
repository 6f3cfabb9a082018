"""The bridge of many spans, which works in an engine's coordinates, counts every constant of theirs."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import specc
from specc.comparison import Bell, factor_text, log_marginal_likelihood, quick_density
from specc.inference import EngineChoice

pytestmark = pytest.mark.filterwarnings("ignore::specc.SpeccWarning")

EVERY_KIND = """
table t from "t.csv" { y: real }
dim k = 4
dim g = 6
m ~ Normal(0, 3)
R[k, k'] ~ LKJ(2)
s[k] ~ Gamma(9, 9)
u[g, k] ~ MvNormal(m, scale=s, corr=R)
c[k] ~ Normal(m, 1) ordered
a ~ Normal(m, 1) in [m, m + 2]
p[k] ~ Dirichlet(2)
angle[k] ~ VonMises(3, 0.5)
w ~ Beta(2, 2)
z ~ Bernoulli(w)
v ~ Normal(z, 1)
observe y ~ Normal(m, 2)
"""


@pytest.fixture(scope="module")
def fit():
    return specc.parse(EVERY_KIND).fit(data=pd.DataFrame({"y": [1]}), seed=1)


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["stan", "native"])
def test_priors_of_every_kind_integrate_to_one(fit, backend, monkeypatch):
    monkeypatch.setattr(quick_density, "quickest_for", lambda problem: [EngineChoice(backend)])
    estimate, error = log_marginal_likelihood(fit._posterior, "fit", np.random.default_rng(1))
    assert error < 0.04
    assert estimate == pytest.approx(stats.norm.logpdf(1, 0, 13**0.5), abs=4 * error)


def test_a_bell_is_exact_for_a_normal_posterior_from_few_draws():
    rng = np.random.default_rng(1)
    root = rng.normal(size=(20, 20)) + 6 * np.eye(20)
    normal = stats.multivariate_normal(rng.normal(size=20), root @ root.T)
    draws = normal.rvs(50, rng)
    bell, z = Bell(draws, (normal.mean - draws) @ np.linalg.inv(normal.cov)), rng.normal(size=(5, 20))
    assert -(z**2).sum(1) / 2 - bell.log_volume == pytest.approx(normal.logpdf(bell.positions(z)), abs=0.01)
    assert bell.standardised(bell.positions(z)) == pytest.approx(z)


@pytest.mark.parametrize(
    ("log", "text"),
    [
        (np.log(52.34), "52.3"),
        (np.log(12345), "12,300"),
        (np.log(0.01934), "0.0193"),
        (np.log(9.99e8), "1.0e+09"),
        (1000, "2.0e+434"),
        (-1000, "5.1e-435"),
    ],
)
def test_factors_of_any_size_can_be_written(log, text):
    assert factor_text(log) == text
