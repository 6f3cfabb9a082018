"""The built-in backends run the suite that specc.testing offers to plugins, and the suite catches planted faults."""

from dataclasses import replace
from pathlib import Path

import pytest

import specc
from specc import testing
from specc.frontend import load_spec
from specc.plugins import Draws, find_backend
from specc.problem import bind
from specc.testing import CASES, check_backend
from specc.verify import verify
from specc_stan.stanli_runner import StanliRunner
from support.compiled import BACKENDS
from support.planted import Edited


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("backend", BACKENDS)
def test_default_engine(backend, case):
    check_backend(backend, case)


@pytest.mark.slow
@pytest.mark.parametrize("case", ["log_density", "sample"])
def test_nutpie(case):
    """In the other cases it would run just what the engine pymc runs, or what test_exported_runs.py does."""
    check_backend("pymc", case, "nutpie")


@pytest.mark.cmdstan
def test_cmdstan_samples():
    check_backend("stan", "log_density", "cmdstan")
    check_backend("stan", "sample", "cmdstan")  # the same program, so no second build


@pytest.mark.cmdstan
@pytest.mark.parametrize(("name", "readable"), [("tallying", False), ("diffusion", True)])
def test_cmdstan_matches_the_reference(name, readable):
    """The suite's own specs would take many minutes to build."""
    problem = bind(load_spec(Path(__file__).parents[2] / "specs" / f"{name}.cog"))
    verdict = verify(problem, {"stan": find_backend("stan")}, engine="cmdstan", seed=1, readable=readable)["stan"]
    assert verdict.ok, verdict.failure


def assert_fails(case, message):
    with pytest.raises(AssertionError, match=message):
        check_backend("stan", case)


@pytest.mark.parametrize(
    ("case", "pattern", "replacement", "message"),
    [
        ("log_density", r"model \{", "model { target += 1e-6;", "SciPy"),
        ("families", "weibull_lpdf", "gamma_lpdf", r"families.cog:\d+: the log density"),
        ("bounds", "real<lower=0.5> above", "real<lower=0.4> above", "support|density"),
        ("export", r"model \{", "model { target += 5 * log(chance);", "its mean"),
    ],
)
def test_a_wrong_program_fails(monkeypatch, case, pattern, replacement, message):
    planted = Edited(pattern, replacement)
    planted.export = planted.stan.export
    monkeypatch.setattr(testing, "find_backend", lambda name: planted)
    assert_fails(case, message)


@pytest.mark.parametrize(
    ("case", "change", "message"),
    [
        ("emit", lambda files: {name: text for name, text in files.items() if name != "run.py"}, "lack run.py"),
        ("export", lambda files: files | {"run.py": "__import__('specc')\n" + files["run.py"]}, "imports specc"),
    ],
)
def test_wrong_files_fail(monkeypatch, case, change, message):
    stan = testing.find_backend("stan")
    emit = type(stan).emit
    monkeypatch.setattr(type(stan), "emit", lambda *a: replace(emit(*a), files=change(emit(*a).files)))
    assert_fails(case, message)


def ignores_seed(sample, starts, options):
    return sample(starts, replace(options, seed=7))


def keeps_warmup(sample, starts, options):
    return sample(starts, replace(options, draws=options.draws + options.warmup))


def is_biased(sample, starts, options):
    draws = sample(starts, options)
    return Draws(draws.values | {"wait": 1.15 * draws.values["wait"]}, draws.stats)


@pytest.mark.parametrize(
    ("fault", "message"), [(ignores_seed, "same draws"), (keeps_warmup, "kept draw"), (is_biased, "draws of wait")]
)
def test_a_wrong_sampler_fails(monkeypatch, fault, message):
    sample = StanliRunner.sample
    monkeypatch.setattr(StanliRunner, "sample", lambda self, *arguments: fault(sample.__get__(self), *arguments))
    assert_fails("sample", message)


def test_an_unknown_case_is_bad_input():
    with pytest.raises(specc.SpeccError, match="The cases are: emit"):
        check_backend("stan", "everything")
