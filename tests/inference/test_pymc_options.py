"""What specc asks of a sampler reaches both of PyMC's engines."""

import numpy as np
import pytest

from specc.inference import Executable
from specc.plugins import Sampling
from support.compiled import compiled_for, problem_of


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["pymc", "nutpie"])
def test_the_depth_and_the_metric_are_heeded(engine):
    problem = problem_of("x ~ Normal(0, 1)\ny ~ Normal(x, 0.02)")
    runner = Executable(problem, compiled_for(problem, "pymc", optimize=False), engine).runner

    def stats(**options):
        return runner.sample({"x": np.array([0.5]), "y": np.array([0.51])}, Sampling(1, 100, 300, **options)).stats

    diagonal = stats()
    assert 0.6 < diagonal["acceptance_rate"].mean() < 1
    assert stats(max_depth=2)["tree_depth"].max() == 2 < diagonal["tree_depth"].max()
    assert stats(dense_metric=True)["n_steps"].mean() < diagonal["n_steps"].mean() / 3
