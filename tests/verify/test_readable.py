"""verify holds the readable program to each observation, and states a library's known differences."""

import pytest

from specc.plugins import find_backend
from specc.verify import verify
from support.commands import command
from support.compiled import problem_of
from support.documented import ROOT
from support.planted import EditedReadable

SPEC = """\
table row from "d.csv" { y: real, hits: int }
m ~ Normal(0, 1)
observe y ~ Normal(m, 1)
observe hits ~ Binomial(10, Phi(m))
"""


@pytest.fixture(scope="module")
def problem():
    return problem_of(SPEC, row={"y": [0.5, 2, -1], "hits": [3, 5, 9]})


def test_a_difference_far_in_a_tail_is_stated(problem):
    verdict = verify(problem, {"stan": find_backend("stan")})["stan"]
    assert verdict.ok, verdict.failure
    assert verdict.observations >= 6 * 15
    (difference,) = verdict.differences
    assert "model.cog:4: its probability is rounded" in difference
    assert "At one such point the log density is" in difference


FAULTS = {
    "the rows in another order": (r"normal_lpdf\(y\[(\w)\]", r"normal_lpdf(y[4 - \1]", "observations", 3),
    "one observation's constant": (r"(log_lik\[\w\] = )", r"\g<1>1e-6 + ", "observations", 3),
    "a wrong prior": (r"std_normal_lpdf\(m\)", "normal_lpdf(m | 0, 1.001)", "density", 2),
    "a constant that no caution allows": (r"(?m)^model \{", "model { target += 1;", "density", 2),
    # Its statement has a caution, which covers the far tail only.
    "a wrong link": (r"\bPhi\(m\)", "Phi(1.0001 * m)", "density", 4),
}


@pytest.mark.parametrize(("pattern", "replacement", "check", "line"), FAULTS.values(), ids=FAULTS)
def test_a_planted_fault_is_caught_and_located(problem, pattern, replacement, check, line):
    verdict = verify(problem, {"faulty": EditedReadable(pattern, replacement)}, points=8)["faulty"]
    assert (verdict.ok, verdict.check, verdict.line) == (False, check, line), verdict.failure
    assert "in the readable program" in verdict.failure


@pytest.mark.slow
def test_a_constant_that_a_library_leaves_out_is_stated():
    problem = problem_of("dim k = 3\ncut[k] ~ Normal(0, 1) ordered")
    verdict = verify(problem, {"numpyro": find_backend("numpyro")}, points=5)["numpyro"]
    assert verdict.ok, verdict.failure
    assert "off by -1.79176" in verdict.differences[0]  # the log of 3!


def test_the_command_prints_the_differences():
    done = command("verify", ROOT / "specs" / "signal_detection.cog", "--backend", "stan", "--seed", 1)
    assert done.code == 0
    assert "stan, readable program:" in done.out
    assert "signal_detection.cog:19: its probability is rounded" in done.out
