"""What the sampler is left to compute, against densities written out by hand."""

import numpy as np
import pytest
from scipy import stats

from specc.inference import Executable, tuned_executable
from specc.plugins import find_backend
from support.compiled import compiled_for, fired, problem_of
from support.interpreted import point

REGRESSION = """\
table t from "t.csv" { x: real, y: real }
a ~ Flat()
b ~ Flat()
s ~ Flat() in [0, inf]
observe y ~ Normal(%s, s)
"""
HIERARCHY = """\
table t from "t.csv" { g: factor, y: real }
mu ~ Normal(0, 5)
tau ~ HalfCauchy(5)
u[g] ~ Normal(mu, tau)
observe y ~ Normal(u[g], %s)
"""


@pytest.mark.parametrize(("mean", "rewrite"), [("a + b * x", "Gram matrix"), ("a + abs(b * x)", "collapse rows")])
@pytest.mark.parametrize("rows", [200, 20_000])
def test_the_work_is_flat_in_the_rows_and_exact_far_from_zero(mean, rewrite, rows):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 20, rows)
    y = 1e6 + 0.5 * x + rng.normal(0, 0.1, rows)
    problem = problem_of(REGRESSION % mean, t={"x": x, "y": y})
    executable = Executable(problem, compiled_for(problem))
    assert any(fired(executable.compiled, rewrite))
    assert max(map(np.size, executable.inputs.values())) <= 20
    by_hand = stats.norm.logpdf(y, 1e6 + 0.5 * x, 0.1).sum()
    assert executable.log_density(point(a=1e6, b=0.5, s=0.1))[0] == pytest.approx(by_hand, rel=1e-8)


@pytest.mark.parametrize(("noise", "noncentred"), [(30, True), (0.1, False)])
def test_the_pilot_sees_how_much_the_data_say_and_repeats(noise, noncentred):
    rng = np.random.default_rng(0)
    g = np.arange(300) % 10  # as many rows in both, so that counting them cannot tell
    problem = problem_of(HIERARCHY % noise, t={"g": g, "y": rng.normal(rng.normal(size=10)[g], noise)})
    first, second = (tuned_executable(problem, find_backend("stan"), seed=3).compiled for _ in range(2))
    assert fired(first, "non-centre") == [noncentred]
    assert first.notes == second.notes


@pytest.mark.parametrize("mean", ["a + b * x", "u[g] + b * x + a", "b * x + (a + u)[g]"])
def test_the_gram_matrix_keeps_its_digits_on_timestamps(mean):
    """Milliseconds since 1970 are 0.0002 apart as doubles, so the residuals by hand subtract the large part first."""
    rng = np.random.default_rng(0)
    g, x, start = np.arange(2000) % 3, rng.normal(size=2000), 1.7e12
    u = np.array([0.25, -0.5, 1]) * ("u" in mean)
    y = start + 0.5 * x + u[g] + rng.normal(size=2000)
    spec = REGRESSION.replace("x: real", "g: factor, x: real").replace("observe", "u[g] ~ Flat()\nobserve") % mean
    problem = problem_of(spec, t={"g": g, "x": x, "y": y})
    executable = Executable(problem, compiled_for(problem))
    assert any(fired(executable.compiled, "Gram matrix"))
    by_hand = stats.norm.logpdf(y - start, 0.5 * x + u[g]).sum()
    assert executable.log_density(point(a=start, b=0.5, s=1, u=u))[0] == pytest.approx(by_hand, rel=1e-12)
