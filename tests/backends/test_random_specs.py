"""Each backend against the reference, on random specs."""

import sys

import pytest

from specc.plugins import find_backend
from specc.verify import verify
from support.marks import slow_but_for
from support.random_specs import random_problem, seeds

# CI runs Python 3.11, with PyMC 5.28, and a later one, with PyMC 6. Each takes half of the specs.
HALF = range(5) if sys.version_info < (3, 12) else range(12, 17)


def disagreements(seed, names, optimize, **table):
    problem = random_problem(seed, **table)
    verdicts = verify(problem, {name: find_backend(name) for name in names}, points=5, seed=seed, optimize=optimize)
    return [f"{name}: {verdict.failure}\n{problem.spec.text}" for name, verdict in verdicts.items() if not verdict.ok]


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("seed", slow_but_for(range(10), range(24)))
def test_stan_agrees_with_the_reference(seed, optimize):
    assert not disagreements(seed, ["stan"], optimize)


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(range(24, 48)))
def test_native_agrees_with_the_reference(seed):
    """Every fifth has enough rows and people for cells, kinds of rows and long reductions."""
    table = {"rows": 300, "people": 14} if seed % 5 == 0 else {}
    assert not disagreements(seed, ["native"], optimize=seed % 4 != 3, **table)


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(HALF))
def test_all_backends_agree(seed):
    assert not disagreements(seed, ["stan", "pymc", "numpyro"], optimize=seed % 4 != 3)
