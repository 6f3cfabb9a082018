"""Mixtures with Points and truncated arms: the reference against SciPy, and all emitted code against the reference."""

import numpy as np
import pytest

from specc.compiler import compile_readable
from specc.plugins import find_backend
from specc.reference import simulate_outcomes
from support.compiled import BACKENDS, assert_same_model, compiled_for, problem_of
from support.exported import prediction_surprises, readable_for, verdict_on
from support.interpreted import point
from support.point_cases import AT, CASES, problem_for

EVERYDAY = ("hurdle gamma, infinite at 0", "inflated poisson")
# The other backends print the same arithmetic, and take seconds each. These are the cases where they could differ.
BRANCHING = ("hurdle gamma, infinite at 0", "hurdle negative binomial", "truncated", "a point inside one arm")
SORTED = (*EVERYDAY, "hurdle poisson", "hurdle without zeros", "slider", "censored")  # with 120 rows, by a pass
READ = (*SORTED, *BRANCHING[1:], "hurdle of two arms", "hurdle of ratings", "heaps", "truncated arms of counts")


def _cases(backend, names):
    for name in names:
        marks = [pytest.mark.slow] * (backend != "stan" or name not in EVERYDAY)
        yield pytest.param(backend, name, marks=marks, id=f"{backend}-{name}")


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_reference_has_each_rows_probability_or_density(case):
    found = problem_for(case).reference.pointwise(point(**AT))["y"].values[0]
    assert found == pytest.approx(np.log(case.chance(np.array(case.y, float))), abs=1e-10)


@pytest.mark.parametrize("name", ["hurdle poisson", "inflated poisson", "slider", "truncated", "shifted", "heaps"])
def test_simulated_values_lie_on_a_point_as_often_as_it_says(name):
    case, count = CASES[name], 4000
    points = {key: np.full(count, value) for key, value in AT.items()}
    (drawn,) = simulate_outcomes(problem_for(case).reference, points, np.random.default_rng(0))["y"]
    chance = case.chance(np.array(case.y, float))[0]  # each case's first value is on a Point
    assert np.mean(drawn[:, 0] == case.y[0]) == pytest.approx(chance, abs=4 * np.sqrt(chance / count))


@pytest.mark.parametrize(
    ("backend", "name"),
    [
        *_cases("stan", CASES),
        *_cases("native", BRANCHING),
        *_cases("numpyro", (*BRANCHING[:3], "truncated to a gap")),
        *_cases("pymc", EVERYDAY),
    ],
)
def test_the_tuned_program_has_the_density_and_gradient(backend, name):
    for repeats in (1, 20) if backend == "stan" and name in SORTED else (1,):
        problem = problem_for(CASES[name], repeats)
        assert_same_model(compiled_for(problem, backend), problem)


@pytest.mark.parametrize(
    ("backend", "name"), [*_cases("stan", READ), *_cases("numpyro", EVERYDAY), *_cases("pymc", EVERYDAY)]
)
def test_the_readable_program_scores_and_predicts(backend, name):
    executable = readable_for(problem_for(CASES[name]), backend)
    assert verdict_on(executable).observations
    assert not prediction_surprises(executable)


@pytest.mark.parametrize(
    ("backend", "name", "spelt"),
    [
        ("stan", "inflated poisson", "poisson_lpmf(y | rate)"),
        ("stan", "hurdle lognormal", "real hurdle_lognormal_lpdf(real y, real logit_p_zero, real mean, real sd)"),
        ("pymc", "hurdle lognormal", "pm.HurdleLogNormal("),
        ("pymc", "hurdle poisson", "hurdle_poisson_log"),
        ("numpyro", "inflated poisson", "dist.ZeroInflatedDistribution("),
    ],
)
def test_an_export_uses_the_librarys_family_where_it_is_the_same(backend, name, spelt):
    compiled = compile_readable(problem_for(CASES[name]).model, find_backend(backend))
    assert any(spelt in text for text in compiled.files.values())


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_tails_of_a_hurdle_in_an_expression(backend):
    spec = """table t from "d.csv" { y: real }
p ~ Beta(2, 2)
m ~ Normal(0, 1)
below = exp(logcdf(Hurdle(p, LogNormal(m, 1)), y))
observe y ~ Density(log(below + exp(logpdf(Hurdle(p, Gamma(exp(m), 1)), y + 1))))"""
    problem = problem_of(spec, t={"y": [-1, -0.5, 0, 2]})
    assert_same_model(compiled_for(problem, backend), problem)
