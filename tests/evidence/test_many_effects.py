"""With hundreds of group effects, estimates are within their stated errors of the exact answers.

`SPECC_EVIDENCE_SEEDS=10 pytest -s` repeats each case, and prints the figures of docs/evidence.md.
"""

import os
from functools import cache, partial

import numpy as np
import pytest

import specc
from specc.comparison import log_marginal_likelihood
from specc.seeds import stream
from support.exact_evidence import bernoulli, crossed, intercepts

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::specc.SpeccWarning")]

SEEDS = range(1, 1 + int(os.environ.get("SPECC_EVIDENCE_SEEDS", "1")))
STUDIES = {
    "300 intercepts": partial(intercepts, 300, 5, 0.7),
    "300 faint intercepts": partial(intercepts, 300, 4, 0.2),
    "2,000 intercepts": partial(intercepts, 2000, 3, 0.7),
    "300 Bernoulli intercepts": partial(bernoulli, 300, 8, 0.4),
    "300 crossed effects": partial(crossed, 135, 15),
}


@cache
def study(name):
    return STUDIES[name]()


@cache
def fitted(name, seed):
    return specc.parse(study(name).text).fit(data=study(name).rows, seed=seed)


def hold_to(exact, found, what):
    estimates, errors = np.array(found).T
    misses = estimates - exact
    print(f"\n{what}: exact {exact:.3f}, missed by {np.sqrt((misses**2).mean()):.3f}, stated {errors.mean():.3f}")
    print("In stated errors:", (misses / errors).round(1))
    assert errors.max() < 0.1
    assert (np.abs(misses) < 4 * errors).all()


@pytest.mark.parametrize(
    "name", ["300 intercepts", "2,000 intercepts", "300 Bernoulli intercepts", "300 crossed effects"]
)
def test_the_marginal_likelihood(name):
    found = [log_marginal_likelihood(fitted(name, seed)._posterior, name, stream(seed, "bridge")) for seed in SEEDS]
    hold_to(study(name).exact["full"], found, name)


@pytest.mark.parametrize(
    ("name", "null"),
    [
        ("300 intercepts", "b"),
        ("300 faint intercepts", "tau"),
        ("300 Bernoulli intercepts", "a"),
        ("300 Bernoulli intercepts", "tau"),
        ("300 crossed effects", "b"),
    ],
)
def test_the_bayes_factor(name, null):
    rows = [fitted(name, seed).evidence({null: 0}, seed=seed)["results"][0] for seed in SEEDS]
    methods, exact = [row["method"] for row in rows], study(name).exact
    what = f"{name}, {null} = 0, {methods.count('density ratio')} by ratio"
    hold_to(exact["full"] - exact[null], [(row["log_bayes_factor"], row["se"]) for row in rows], what)
    assert null != "tau" or set(methods) == {"bridge sampling"}
