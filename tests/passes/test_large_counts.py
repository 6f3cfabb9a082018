"""Counts, and the sums that a pass makes of them, may be larger than a library's integers."""

import mpmath
import pytest

from specc.errors import SpeccError
from specc.inference import Executable
from support.commands import command_json
from support.compiled import BACKENDS, compiled_for, fired, problem_of
from support.interpreted import point

HEAD = 'table t from "d.csv" { n: int, k: int }\nu ~ Normal(0, 1)\nobserve k ~ '
BINOMIAL, POISSON = "Binomial(%s, logistic(u))", "Poisson(1 + 1e10 * exp(u))"


def log_density(family, n, rows, backend):
    """At u = -1, with k = 3n/10 in every row."""
    problem = problem_of(HEAD + family, t={"n": [n] * rows, "k": [3 * n // 10] * rows})
    executable = Executable(problem, compiled_for(problem, backend))
    assert any(fired(executable.compiled, "collapse rows")) == (rows >= 100)
    return executable.log_density(point(u=-1))[0]


@mpmath.workdps(40)
def exactly(family, n, rows):
    k, p, rate = 3 * n // 10, 1 / (1 + mpmath.e), 1 + 10**10 / mpmath.e
    if family == POISSON:
        row = k * mpmath.log(rate) - rate - mpmath.loggamma(k + 1)
    else:
        row = mpmath.log(mpmath.binomial(n, k) * p**k * (1 - p) ** (n - k))
    return float(rows * row + mpmath.log(mpmath.npdf(-1)))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("family", "n", "rows"),
    [
        (BINOMIAL % "n", 10**7, 300),
        (BINOMIAL % 10**7, 10**7, 300),
        (BINOMIAL % "n", 10**12, 300),
        (POISSON, 10**12, 300),
        (BINOMIAL % "n", 2**31 - 1, 30),
        (BINOMIAL % (2 * 10**9), 2 * 10**9, 30),
    ],
)
def test_large_counts_keep_their_density(backend, family, n, rows):
    assert log_density(family, n, rows, backend) == pytest.approx(exactly(family, n, rows), rel=1e-9)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("family", [BINOMIAL % "n", BINOMIAL % 10**10, POISSON])
def test_only_stan_refuses_a_single_count_past_32_bits(backend, family):
    if backend == "stan":
        with pytest.raises(SpeccError, match=r"0,000,000 in .* too large for Stan.*--backend numpyro"):
            log_density(family, 10**10, 3, backend)
    else:
        assert log_density(family, 10**10, 3, backend) == pytest.approx(exactly(family, 10**10, 3), rel=1e-9)


def test_collapsed_counts_do_not_overflow(tmp_path):
    (tmp_path / "d.csv").write_text("n,k\n" + "10000000,3000000\n" * 300)
    (tmp_path / "m.cog").write_text(HEAD + BINOMIAL % "n")
    fit = command_json("fit", tmp_path / "m.cog", "--seed", 1)
    assert fit["parameters"]["u"]["mean"] == pytest.approx(float(mpmath.log(3 / 7)), abs=1e-4)


@pytest.mark.parametrize(("n", "rows"), [(10**9, 3), (10**9, 300), (10**12, 300)])
def test_rounding_in_large_counts_is_not_taken_for_a_wrong_engine(tmp_path, n, rows):
    (tmp_path / "d.csv").write_text("n,k\n" + f"{n},{3 * n // 10}\n" * rows)
    (tmp_path / "m.cog").write_text(HEAD + BINOMIAL % "n")
    fit = command_json("fit", tmp_path / "m.cog", "--seed", 1)
    assert fit["parameters"]["u"]["mean"] == pytest.approx(float(mpmath.log(3 / 7)), abs=1e-4)
