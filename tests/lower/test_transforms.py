"""A constraint that the IR writes out carries its own Jacobian. A wrong one would still obey the passes' law."""

from dataclasses import replace

import numpy as np
import pytest

from specc.compiler import compile_model
from specc.inference import Executable
from specc.plugins import find_backend
from support.compiled import problem_of


def below_diagonal(matrix):
    return matrix[np.tril_indices(len(matrix), -1)]


# A prior on x, and the coordinates of x in which its density is defined.
PRIORS = {
    "four kinds of bound": (
        "x[k] ~ Normal(0, 2) in [match(k, 1: 0, 2: -inf, 3: -1, 4: -inf), match(k, 1: inf, 2: 1, 3: 2, 4: inf)]",
        np.ravel,
    ),
    "ordered": ("x[k] ~ Normal(0, 1) ordered", np.ravel),
    "ordered and bounded": ("x[k] ~ Beta(2, 3) ordered", np.ravel),
    "simplex": ("x[k] ~ Dirichlet(index(k))", lambda x: x[1:]),
    "correlation": ("x[k, k'] ~ LKJ(1.5)", below_diagonal),
    "non-centred": ("x[k] ~ LogNormal(index(k), 0.5) noncentered", np.ravel),
}


@pytest.mark.parametrize(("prior", "free"), PRIORS.values(), ids=PRIORS)
def test_the_target_is_the_prior_times_a_numerical_jacobian(prior, free):
    problem, stan = problem_of(f"dim k = 4\n{prior}"), type(find_backend("stan"))()
    stan.dialect = replace(stan.dialect, families=frozenset(), constraints=frozenset())
    executable = Executable(problem, compile_model(problem.model, stan))
    size, step = executable.runner.model.n_unconstrained, 1e-5
    for centre in np.random.default_rng(0).normal(size=(3, size)):
        probe = executable.runner.probe(centre + np.vstack([np.zeros(size), step * np.eye(size), -step * np.eye(size)]))
        moved = np.array([free(x) for x in probe.values["x"][1:]])
        _, log_jacobian = np.linalg.slogdet((moved[:size] - moved[size:]) / (2 * step))
        density = problem.reference.log_density({"x": probe.values["x"][:1]})[0]
        assert probe.log_density[0] == pytest.approx(density + log_jacobian, abs=1e-6)
