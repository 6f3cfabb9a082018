"""Specs from text, compiled and loaded."""

import pandas as pd
import pytest

from specc.compiler import compile_model
from specc.frontend import parse_spec
from specc.inference import Executable, plan_for
from specc.plugins import find_backend
from specc.problem import bind
from specc.verify.at_points import Comparison, Curves

# stanli builds a program in milliseconds, the native backend in tenths of a second, PyMC and NumPyro in seconds.
READABLE_BACKENDS = ["stan", *(pytest.param(name, marks=pytest.mark.slow) for name in ("pymc", "numpyro"))]
BACKENDS = [*READABLE_BACKENDS, pytest.param("native", marks=pytest.mark.slow)]


def problem_of(spec, **tables):
    """Each table is a dict of columns."""
    return bind(parse_spec(spec), {name: pd.DataFrame(columns) for name, columns in tables.items()})


def compiled_for(problem, backend="stan", optimize=True):
    return compile_model(problem.model, find_backend(backend), optimize=optimize, plan=plan_for(problem))


def fired(compiled, rewrite):
    """Whether it fired, each time that a pass said what it did."""
    return [note.fired for note in compiled.program.notes if note.rewrite == rewrite]


def assert_same_model(compiled, problem):
    """The emitted code has the reference's density, gradient, support and outputs on this problem's data."""
    comparison = Comparison(Executable(problem, compiled), Curves(problem, 5, 0), 0)
    comparison.run()
    assert comparison.verdict.points >= 5
