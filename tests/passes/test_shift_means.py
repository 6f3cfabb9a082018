"""Shifted coordinates make a hierarchy's posterior round, and verify holds them to a determinant."""

import numpy as np
import pytest

from specc.inference import Executable
from specc.ir import expr as e
from specc.passes import shift_means
from specc.verify.at_points import Mismatch
from support.compiled import assert_same_model, compiled_for, fired, problem_of
from support.interpreted import point

HEAD = """\
dim coef = 2
table t from "t.csv" { pupil: factor, school: factor, item: factor, task: factor, x: real, y: real }
X = match(coef, 1: 1, 2: x)
tau ~ HalfNormal(1)
"""
DESIGNS = {
    "crossed": "a ~ Normal(0, 5)\nu[pupil] ~ Normal(0, tau)\nw[item] ~ Normal(0, tau) noncentered\n"
    "observe y ~ Normal(a + u[pupil] - w[item], 1)",
    "nested": "a ~ Normal(0, 5)\nu[pupil] ~ Normal(0, tau)\nv[school] ~ Normal(0, tau)\nw[item] ~ Normal(0, tau)\n"
    "observe y ~ Normal(a + u[pupil] + v[school] + w[item], 1)",
    "between": "a[school] ~ Normal(0, 5)\nu[pupil] ~ Normal(0, tau)\nobserve y ~ Normal(a[school] + u[pupil], 1)",
    "within": "a[task] ~ Normal(0, 5)\nu[pupil] ~ Normal(0, tau)\nobserve y ~ Normal(a[task] + u[pupil], 1)",
    "slopes": "a ~ Normal(0, 5)\nb ~ Normal(0, 5)\nu[pupil, coef] ~ Normal(0, tau)\n"
    "observe y ~ Normal(a + b * x + sum(u[pupil] * X, coef), 1)",
    "a prior's location": "a ~ Normal(0, 5)\nu[pupil] ~ Normal(a, tau) noncentered\nobserve y ~ Normal(u[pupil], 1)",
}


def design(name, pupils=24):
    rng, rows = np.random.default_rng(0), 100 * pupils
    pupil = rng.choice(pupils, rows, p=rng.dirichlet(np.full(pupils, 5)))  # some have far more rows than others
    factors = {"pupil": pupil, "school": pupil % 4, "item": rng.integers(0, 20, rows), "task": rng.integers(0, 3, rows)}
    return problem_of(HEAD + DESIGNS[name], t=factors | {"x": rng.normal(size=rows), "y": rng.normal(size=rows)})


def elongation(problem, optimize):
    """How many times longer than wide the posterior is for tau = 0.5, under the best diagonal metric.

    Given tau it is Normal, so differences of gradients give its precision exactly.
    """
    executable = Executable(problem, compiled_for(problem, optimize=optimize))
    zeros = {name: np.zeros(problem.dataset.shape(prior.ref.dims)) for name, prior in problem.model.parameters.items()}
    centre, wider = (executable.positions(point(**zeros | {"tau": tau}))[0] for tau in (0.5, 1))
    others = centre == wider
    gradients = executable.runner.probe(np.vstack([centre, centre + np.eye(len(centre))[others]])).gradient[:, others]
    precision = gradients[0] - gradients[1:]
    scale = (np.diag(np.linalg.inv(precision)) / np.diag(precision)) ** 0.25
    return np.sqrt(np.linalg.cond(precision * np.outer(scale, scale)))


@pytest.mark.parametrize("name", DESIGNS)
def test_the_posterior_becomes_round(name):
    problem = design(name)
    assert elongation(problem, optimize=True) < 2.5 < 6 < elongation(problem, optimize=False)


def test_the_rows_are_still_summarised():
    assert fired(compiled_for(design("slopes")), "Gram matrix") == [True]
    assert fired(compiled_for(design("within")), "collapse rows") == [True]


@pytest.mark.parametrize("pupils", [24, 90], ids=["all groups", "some groups"])
def test_verify_finds_a_change_of_volume_that_the_density_hides(monkeypatch, pupils):
    problem = design("a prior's location", pupils)
    assert_same_model(compiled_for(problem), problem)
    sample_instead = shift_means.sample_instead

    def stretched(draft, name, suffix, forward, back):
        """It doubles the mean of the groups, and undoes that in the model."""

        def mean(value):
            return e.total(value, value.dims) / e.count_cells(value.dims)

        if suffix != "reflected":
            return sample_instead(draft, name, suffix, forward, back)
        return sample_instead(draft, name, suffix, lambda old: old + mean(old), lambda new: new - mean(new) / 2)

    monkeypatch.setattr(shift_means, "sample_instead", stretched)
    with pytest.raises(Mismatch, match="log Jacobian"):
        assert_same_model(compiled_for(problem), problem)
