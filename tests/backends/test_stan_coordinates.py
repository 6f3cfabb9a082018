"""The maps that the CmdStan engine computes by itself, against Stan's own as stanli has them."""

import numpy as np
import pytest

from specc.inference import Executable
from specc.inference.starts import find_starts
from specc_stan.coordinates import StanCoordinates
from support.compiled import compiled_for, problem_of
from support.random_specs import random_problem

EVERY_CONSTRAINT = """\
dim j = 2
dim k = 4
top ~ HalfNormal(1)
below[j, k] ~ Normal(0, 1) in [-inf, top]
mixed[k] ~ Normal(0, 1) in [if index(k) > 2 then 0 else -inf, if index(k) == 3 then inf else 2]
rising[j, k] ~ Normal(0, 1) ordered(k)
shares[j, k] ~ Dirichlet(2, over=k)
R[j, k, k'] ~ LKJ(2)
"""


@pytest.mark.parametrize("seed", [None, *range(12)])
def test_points_map_there_and_back_as_in_stan(seed):
    problem = problem_of(EVERY_CONSTRAINT) if seed is None else random_problem(seed)
    executable = Executable(problem, compiled_for(problem))
    points = executable.sampled(find_starts(problem.reference, 3, np.random.default_rng(0)))
    values = executable.runner.values
    ours = StanCoordinates(values)
    for point, expected in zip(values.to_stan(points), executable.runner.unconstrain(points), strict=True):
        assert ours.unconstrain(point) == pytest.approx(expected, abs=1e-9)
        for name, value in ours.constrain(expected).items():
            assert value == pytest.approx(point[name], abs=1e-9)
