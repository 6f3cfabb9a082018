"""A fit stops if its engine's gradient is wrong, and only then."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import specc
from specc.errors import CheckFailed
from specc.inference import Executable, checked, sample
from specc.plugins import Draws, Sampling
from specc_native.runner import NativeRunner
from specc_stan.stanli_runner import StanliRunner
from support.compiled import compiled_for, problem_of
from support.random_specs import random_problem, seeds

SHORT = Sampling(chains=1, draws=30, warmup=100, max_depth=6)
NOISE = np.random.default_rng(0).normal(size=600)
TABLE = 'table t from "t.csv" { g: factor, x: real, y: real }\n'
MANY = (
    "mu ~ Normal(0, 1e7)\nu[g] ~ Normal(0, 1) centered\ntiny ~ HalfNormal(1e-9)\nobserve y ~ Normal(mu / 1e6 + u[g], 1)"
)


def sampled(statements, y=NOISE):
    """The executable and its draws, which have passed the check."""
    problem = problem_of(TABLE + statements, t={"g": np.arange(600) % 300, "x": np.linspace(-2, 2, 600), "y": y})
    executable = Executable(problem, compiled_for(problem))
    return executable, sample(executable, SHORT, np.random.default_rng(1))


def check(executable, public):
    pooled = {name: values[0] for name, values in public.items()}
    outputs = {name: values[None] for name, values in (executable.sampled(pooled) | pooled).items()}
    checked(executable, Draws(outputs), np.random.default_rng(0))


def spoil(monkeypatch, method, element, factor, runner=StanliRunner):
    right = getattr(runner, method)

    def wrong(self, positions):
        result = right(self, positions)
        gradient = np.array(result.gradient if method == "probe" else result[1])
        gradient[..., element] *= factor
        return replace(result, gradient=gradient) if method == "probe" else (result[0], gradient)

    monkeypatch.setattr(runner, method, wrong)


@pytest.fixture(scope="module")
def many():
    return sampled(MANY)


@pytest.mark.parametrize("method", ["probe", "density_and_gradient"])
@pytest.mark.parametrize("factor", [0, -1, 1.05, np.nan])
@pytest.mark.parametrize("element", [0, 177, 301])
def test_one_wrong_element_of_hundreds_is_found_whatever_its_unit(many, monkeypatch, method, factor, element):
    executable, draws = many
    spoil(monkeypatch, method, element, factor)
    with pytest.raises(CheckFailed, match="its gradient"):
        check(executable, draws.values)


@pytest.mark.parametrize(("backend", "runner"), [("stan", StanliRunner), ("native", NativeRunner)])
def test_a_wrong_gradient_leaves_no_fit(monkeypatch, tmp_path, backend, runner):
    spoil(monkeypatch, "probe", 0, 2, runner)
    model = specc.parse('table t from "t.csv" { y: real }\nmu ~ Normal(0, 1)\nobserve y ~ Normal(mu, 1)')
    with pytest.raises(CheckFailed, match=r"did not sample this model.*gradient"):
        model.fit(data=pd.DataFrame({"y": NOISE}), backend=backend, draws=20, seed=1, output=tmp_path / "fit.nc")
    assert not list(tmp_path.iterdir())


def test_an_engine_without_any_gradient_is_not_judged(many, monkeypatch):
    spoil(monkeypatch, "probe", slice(None), np.nan)
    check(many[0], many[1].values)


AWKWARD = {
    "kinks": ("a ~ Normal(0, 1)\nobserve y ~ Normal(abs(x - a) + minimum(a, x) + maximum(a, 0), 1)", NOISE),
    "jumps": ("a ~ Normal(0, 1)\nobserve y ~ Normal(a + (if x > a then 0.1 else 0), 1)", NOISE),
    "against a bound": ("a ~ Uniform(0, 1)\nobserve y ~ Normal(a, 0.01)", NOISE / 100 + 2),
    "an angle at its seam": ("a ~ VonMises(0, 0.1)\nobserve y ~ VonMises(a, 20)", NOISE / 5 % (2 * np.pi) - np.pi),
    "an offset in the parameter": ("a ~ Normal(1e9, 1)\nobserve y ~ Normal(a, 1)", 1e9 + NOISE),
    "an offset beside the parameter": ("a ~ Normal(0, 1)\nobserve y ~ StudentT(5, 1e10 + a, 1)", 1e10 + NOISE),
    "a tiny scale": ("a ~ HalfNormal(1e-12)\nobserve y ~ Normal(0, a)", NOISE * 1e-12),
    "a funnel": ("a ~ Normal(-8, 3)\nu[g] ~ Normal(5, exp(a)) noncentered\nobserve y ~ Normal(u[g], 1)", NOISE + 5),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_an_awkward_density_passes_and_a_fault_in_it_does_not(case, monkeypatch):
    executable, draws = sampled(*AWKWARD[case])
    spoil(monkeypatch, "probe", 0, -1)
    with pytest.raises(CheckFailed, match="its gradient"):
        check(executable, draws.values)


@pytest.mark.parametrize("beside", [0, 1e-12, 1e-8, 1e-6, 1e-5, 1e-4])
@pytest.mark.parametrize("mean", ["abs(a)", "maximum(a, 0)", "minimum(a, -a)", "if a > 0 then 1 + a else a"])
def test_draws_on_or_beside_a_kink_pass(mean, beside):
    problem = problem_of(f"{TABLE}a ~ Normal(0, 1)\nobserve y ~ Normal({mean}, 1)", t={"g": [1], "x": [0], "y": [3]})
    check(Executable(problem, compiled_for(problem)), {"a": np.full((1, 5), float(beside))})


def test_a_chain_that_is_stuck_in_a_very_narrow_density_passes():
    spec = f"{TABLE}a ~ Normal(0, 1)\nobserve y ~ StudentT(4, a, 1e-30)"
    problem = problem_of(spec, t={"g": [1], "x": [0], "y": [3e-30]})
    check(Executable(problem, compiled_for(problem)), {"a": np.full((1, 5), 1e-30)})


@pytest.mark.parametrize("seed", seeds(range(8)))
def test_random_specs_pass(seed):
    problem = random_problem(seed)
    sample(Executable(problem, compiled_for(problem)), Sampling(1, 10, 30, max_depth=4), np.random.default_rng(seed))
